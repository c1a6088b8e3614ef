//! Destroys, and the deletes in them that cannot end.

use super::*;

const DESTROY: [&str; 3] = ["check", "--", "-destroy"];
const FINALIZER: &str = "lab.test/clean-up";

fn own_namespace() -> String {
    hcl::namespace().with(&format!("timeouts {{ delete = \"{BRIEFLY}s\" }}")).to_string()
}

#[test]
fn a_healthy_destroy_is_silent_adopts_nothing_and_leaves_its_plan() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    let main = awaited(&project, "app", &[workload("Deployment", "web", 1, "10m")], PATIENTLY, "");
    works(&project, &main);
    project.write("main.tf", hcl![main, hcl::default_account()]);
    let run =
        project.report(&["repair", "--strict", "--out", "down", "--", "-destroy"]).finds_nothing();
    assert_eq!(
        (&run.json()["plan"], &run.json()["writes"]),
        (&json!({"add": 0, "change": 0, "destroy": 1}), &json!([]))
    );
    project.report(&["repair", "--strict", "--expect", "down", "--out", "final"]).finds_nothing();
    project.apply(&["final"]).exits(0);
    assert!(project.entries().is_empty());
}

#[test]
fn a_controller_goes_before_the_objects_that_it_must_finalize() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster);
    let main = |order: &str| {
        let service = object("v1", "Service", "web", json!({"ports": [{"port": 80}]}));
        let after = |more| format!("depends_on = [kubernetes_namespace_v1.team{more}]");
        hcl![
            own_namespace(),
            awaited(
                &project,
                "balancer",
                &[workload("Deployment", "lb-balancer", 1, "10m")],
                PATIENTLY,
                &after("")
            ),
            awaited(&project, "app", &[service], PATIENTLY, &after(order)),
        ]
    };
    works(&project, main(""));
    let finalize = |object: &str| {
        cluster.patch(
            &format!("{}?fieldManager=balancer", project.path(object)),
            json!({"metadata": {"finalizers": [FINALIZER]}}),
        )
    };
    finalize("services/web");
    let finding = project.report(&DESTROY).exits(0).finding("missing-dependency", "warning");
    finding
        .mentions("lab.test/clean-up, which balancer has set")
        .mentions("depends_on = [helm_release.balancer] # in helm_release.app");
    project.write("main.tf", main(", helm_release.balancer"));
    project.report(&DESTROY).finds_nothing();

    project.create("configmaps/theirs", json!({"data": {"a": "b"}}));
    finalize("configmaps/theirs");
    let finding = project.report(&DESTROY).exits(0).finding("would-hang", "warning");
    finding
        .mentions("goes first, with helm_release.balancer")
        .mentions("kubectl delete configmap/theirs");
    cluster.patch(&project.path("services/web"), json!({"metadata": {"finalizers": null}}));
    project.apply(&["-destroy"]).exits(1).says("context deadline exceeded");
}

#[test]
fn a_volume_is_held_by_its_claim_and_a_claim_by_its_pod() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    let wanted = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "@NS@", "resources": {"requests": {"storage": "1Gi"}}});
    let offer = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "@NS@", "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/disk"}});
    let volume = awaited(
        &project,
        "disk",
        &[with(
            object("v1", "PersistentVolume", "@NS@", offer),
            "/metadata/namespace",
            Value::Null,
        )],
        PATIENTLY,
        "",
    );
    let claim = awaited(
        &project,
        "app",
        &[object("v1", "PersistentVolumeClaim", "data", wanted)],
        PATIENTLY,
        "depends_on = [helm_release.disk]",
    );
    works(&project, hcl![volume, claim]);
    let quiet = ["check", "--skip", "destroys-data", "--", "-destroy"];
    project.report(&quiet).finds_nothing();

    let spec = json!({"containers": [{"name": "a", "image": "a"}], "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]});
    project.create("pods/user", json!({"spec": spec}));
    cluster.wait_for(&project.path("pods/user"), |it| it["spec"]["nodeName"].is_string());
    project
        .report(&quiet)
        .exits(0)
        .finding("would-hang", "warning")
        .mentions("pvc-protection")
        .mentions("pod user");

    project.terraform(&["state", "rm", "helm_release.app"]).exits(0);
    shorten_timeouts(&project);
    project
        .report(&quiet)
        .exits(3)
        .finding("would-hang", "blocked")
        .mentions("pv-protection")
        .mentions("/data is bound");
    project.apply(&["-destroy"]).exits(1).says("context deadline exceeded");
}

#[test]
fn an_unavailable_api_holds_a_namespace() {
    let cluster = Cluster::start(CURRENT).unwrap();
    let project = Project::new(&cluster, Package::TERRAFORM, PROVIDER).unwrap();
    project.configure(own_namespace());
    project.apply(&[]).exits(0);
    project.report(&DESTROY).finds_nothing();

    // Its Service is absent, so nothing is dialled.
    let (apis, service) = (
        "/apis/apiregistration.k8s.io/v1/apiservices",
        json!({"namespace": "default", "name": "absent"}),
    );
    let spec = json!({"group": "lab.test", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100, "service": service});
    cluster.create(apis, json!({"metadata": {"name": "v1.lab.test"}, "spec": spec}));
    cluster.wait_for(&format!("{apis}/v1.lab.test"), |it| {
        it["status"]["conditions"][0]["status"] == "False"
    });
    let finding = project
        .report(&["check", "--timeout", "1s", "--", "-destroy"])
        .exits(0)
        .finding("would-hang", "warning");
    finding.mentions("APIService v1.lab.test is unavailable (ServiceNotFound)");
    project.apply(&["-destroy"]).exits(1).says("context deadline exceeded");
}

#[test]
fn an_uninstall_leaves_custom_objects_without_their_operator_and_pods_without_their_secret() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    let group = format!("{}.test", project.namespace);
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("ledgers.{group}")},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": "Ledger", "plural": "ledgers"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    project.write("operator/crds/ledgers.yaml", definition.to_string());
    let login = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}});
    let objects = [login, workload("Deployment", "operator", 1, "10m")];
    works(&project, awaited(&project, "operator", &objects, PATIENTLY, ""));
    project.report(&DESTROY).finds_nothing();

    let [ledgers, deployments] =
        [(&*group, "ledgers"), ("apps", "deployments")].map(|(group, plural)| {
            format!("/apis/{group}/v1/namespaces/{}/{plural}", project.namespace)
        });
    let books = json!({"apiVersion": format!("{group}/v1"), "kind": "Ledger", "metadata": {"name": "books"}});
    cluster.create(&ledgers, books);
    let from = json!([{"secretRef": {"name": "login"}}]);
    let mut web = with(
        workload("Deployment", "web", 1, "10m"),
        "/spec/template/spec/containers/0/envFrom",
        from,
    );
    web["metadata"]["namespace"].take();
    cluster.create(&deployments, web);
    cluster.wait_for(&format!("{deployments}/web"), |it| it["status"]["readyReplicas"] == 1);
    let run = project.report(&DESTROY).exits(0);
    run.says("which looks after Ledger").says("/login, which the pods of Deployment");

    project.apply(&["-destroy"]).exits(0);
    assert!(cluster.get(&format!("{ledgers}/books")).is_some());
    cluster.delete(&project.path("pods"));
    cluster.wait_for(&project.path("pods"), |it| {
        it.to_string().contains("CreateContainerConfigError")
    });
}
