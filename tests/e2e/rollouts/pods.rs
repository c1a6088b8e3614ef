//! Waits for pods, claims and addresses that cannot come.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use super::*;

const POD: &str = "/spec/template/spec";

fn raw(name: &str, object: &Value, timeout: u32) -> String {
    format!(
        "resource \"kubectl_manifest\" \"{name}\" {{\n yaml_body = jsonencode({object})\n timeouts {{ create = \"{timeout}s\" }}\n}}\n"
    )
}

fn manifest(name: &str, object: &Value, timeout: u32) -> String {
    format!(
        "resource \"kubernetes_manifest\" \"{name}\" {{\n manifest = {object}\n wait {{ rollout = true }}\n timeouts {{ create = \"{timeout}s\" }}\n}}\n"
    )
}

#[test]
fn each_provider_would_wait_for_pods_that_cannot_start() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    project.create("secrets/login", json!({"stringData": {"user": "a"}}));
    let main = |[cpu, os, key, class, strategy]: [&str; 5], timeout| {
        let variable =
            json!([{"name": "A", "valueFrom": {"secretKeyRef": {"name": "login", "key": key}}}]);
        let claim = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": {"requests": {"storage": "1Gi"}}});
        let claims = json!([{"metadata": {"name": "data"}, "spec": claim}]);
        let set =
            |name| with(workload("StatefulSet", name, 1, "10m"), "/spec/serviceName", json!("db"));
        hcl![
            raw("large", &workload("Deployment", "large", 1, cpu), timeout),
            raw(
                "picky",
                &with(
                    workload("Deployment", "picky", 1, "10m"),
                    &format!("{POD}/nodeSelector"),
                    json!({"kubernetes.io/os": os})
                ),
                timeout
            ),
            raw(
                "keyless",
                &with(
                    workload("Deployment", "keyless", 1, "10m"),
                    &format!("{POD}/containers/0/env"),
                    variable
                ),
                timeout
            ),
            manifest(
                "diskless",
                &with(set("diskless"), "/spec/volumeClaimTemplates", claims),
                timeout
            ),
            manifest(
                "manual",
                &with(set("manual"), "/spec/updateStrategy", json!({"type": strategy})),
                timeout
            ),
        ]
    };
    project.write("main.tf", main(["64", "plan9", "password", "fast", "OnDelete"], BRIEFLY));
    let run = project.report(&["check"]).exits(3);
    let expected = [
        (
            "kubectl_manifest.large",
            "warning",
            "each requests 64 of cpu, and the largest node that could take them has 4",
        ),
        ("kubectl_manifest.picky", "warning", "none of the 2 nodes has kubernetes.io/os=plan9"),
        ("kubectl_manifest.keyless", "warning", "the key password of Secret"),
        ("kubernetes_manifest.diskless", "warning", "there is no storage class fast"),
        ("kubernetes_manifest.manual", "blocked", "OnDelete"),
    ];
    let mut applied = project.apply(&[]).exits(1);
    for (address, status, words) in expected {
        let finding = run.about(address);
        assert_eq!(
            (&*finding.rule, &*finding.mentions(words).mentions("wait up to 3s").status),
            ("would-hang", status)
        );
        applied = applied.says(&format!("with {address},"));
    }

    let twin = project_on(&cluster).with_namespace();
    twin.create("secrets/login", json!({"stringData": {"user": "a"}}));
    works(&twin, main(["10m", "linux", "user", "standard", "RollingUpdate"], PATIENTLY));
}

#[test]
fn a_hook_is_refused_at_an_install_and_at_an_uninstall() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    let enforce = |level: &str| {
        project.kubectl(&[
            "label",
            "--overwrite",
            "namespace",
            &project.namespace,
            &format!("pod-security.kubernetes.io/enforce={level}"),
        ])
    };
    let main = awaited(&project, "app", &[hook("pre-install,pre-delete")], PATIENTLY, "");
    project.write("main.tf", &main);
    enforce("restricted");
    project
        .report(&["check"])
        .exits(3)
        .finding("would-hang", "blocked")
        .mentions("the hook Job")
        .mentions("violates PodSecurity");
    enforce("baseline");
    works(&project, &main);

    project.report(&["check", "--strict", "--", "-destroy"]).finds_nothing();
    shorten_timeouts(&project);
    enforce("restricted");
    project
        .report(&["check", "--", "-destroy"])
        .exits(3)
        .finding("would-hang", "blocked")
        .mentions("wait up to 3s");
    project.apply(&["-destroy"]).exits(1).says("timed out waiting");
}

#[test]
fn a_failed_rollout_is_green_on_the_rerun_and_holds_up_an_upgrade() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    let main = |image: &str, timeout| {
        let web = with(
            workload("Deployment", "web", 1, "10m"),
            &format!("{POD}/containers/0/image"),
            json!(image),
        );
        awaited(&project, "app", &[web], timeout, "")
    };
    project.write("main.tf", main("absent:1", BRIEFLY).replace("wait = true", "wait = false"));
    project.report(&["check", "--strict"]).finds_nothing();
    project.apply(&[]).exits(0);
    cluster.wait_for(&project.path("pods"), |pods| pods.to_string().contains("ImagePullBackOff"));
    cluster.wait_for(
        &format!("/apis/apps/v1/namespaces/{}/deployments/web", project.namespace),
        |it| it["status"]["updatedReplicas"] == 1,
    );
    project
        .report(&["check"])
        .exits(0)
        .finding("unhealthy", "warning")
        .mentions("is in ImagePullBackOff");

    project.write("main.tf", main("absent:1", BRIEFLY));
    project
        .report(&["check"])
        .exits(0)
        .finding("would-hang", "warning")
        .mentions("cannot pull absent:1");
    project.apply(&[]).exits(1).says("context deadline exceeded");
    works(&project, main("web:2", PATIENTLY));
    project.report(&["check", "--strict"]).finds_nothing();
}

#[test]
fn a_load_balancer_is_doubted_once_another_has_long_had_no_address() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    let spec = json!({"type": "LoadBalancer", "ports": [{"port": 80}]});
    project.write(
        "main.tf",
        awaited(&project, "app", &[object("v1", "Service", "web", spec.clone())], 1, ""),
    );
    project.create("services/old", json!({"spec": spec}));
    let created = Instant::now();

    std::thread::sleep(Duration::from_secs(3).saturating_sub(created.elapsed()));
    project
        .report(&["check"])
        .exits(0)
        .finding("would-hang", "warning")
        .mentions("to get an address")
        .mentions("/old has waited");
    project.apply(&[]).exits(1).says("context deadline exceeded");

    cluster.patch(
        &project.path("services/old/status"),
        json!({"status": {"loadBalancer": {"ingress": [{"hostname": "a.test"}]}}}),
    );
    let twin = project_on(&cluster).with_namespace();
    twin.write("main.tf", awaited(&twin, "app", &[object("v1", "Service", "web", spec)], 1, ""));
    twin.report(&["check", "--strict"]).finds_nothing();
}

#[test]
fn a_webhook_is_registered_before_its_pods_run_and_outlives_them() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    // It never answers, as pods that are still starting do not.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let webhook = json!({
        "name": "gate.lab.test", "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 1,
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "@NS@"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["serviceaccounts"], "operations": ["CREATE"]}],
        "clientConfig": {"service": {"namespace": "@NS@", "name": "gate", "port": port}},
    });
    let metadata = json!({"name": "@NS@", "annotations": {"helm.sh/resource-policy": "keep", "role": "{{ .Values.role }}"}});
    let objects = [
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": metadata, "webhooks": [webhook]}),
        object(
            "v1",
            "Service",
            "gate",
            json!({"type": "ExternalName", "externalName": "127.0.0.1", "selector": {"app": "gate"}}),
        ),
        workload("Deployment", "gate", 1, "10m"),
    ];
    let main = |more: &str| {
        let unknown = r#"set = [{ name = "role", value = "r${terraform_data.role.id}" }]"#;
        hcl![
            r#"resource "terraform_data" "role" {}"#,
            awaited(&project, "gate", &objects, PATIENTLY, unknown),
            resource("service_account_v1.a", "a").with(more)
        ]
    };
    project.write("main.tf", main("depends_on = [helm_release.gate]"));
    project.report(&["check", "--strict"]).finds_nothing();
    project.write("main.tf", main(""));
    let finding = project.report(&["check"]).exits(0).finding("missing-dependency", "warning");
    finding.mentions("depends_on = [helm_release.gate] # in kubernetes_service_account_v1.a");
    project.apply(&["-target=helm_release.gate"]).exits(0);
    project.apply(&[]).exits(1).says("failed calling webhook");

    let destroy = ["check", "--", "-destroy"];
    project
        .report(&destroy)
        .exits(0)
        .finding("left-behind", "warning")
        .mentions("refuse the writes to serviceaccounts");
    let registration = format!(
        "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/{}",
        project.namespace
    );
    let mut webhooks = cluster.get(&registration).unwrap()["webhooks"].take();
    webhooks[0]["failurePolicy"] = json!("Ignore");
    cluster.patch(&registration, json!({"webhooks": webhooks}));
    project.report(&destroy).finds_nothing();
}

#[test]
fn a_read_that_is_forbidden_leaves_the_workload_unchecked() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    let user = cluster.user(&project.namespace);
    let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]);
    let roles =
        format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{}/roles", project.namespace);
    cluster.create(&roles, json!({"metadata": {"name": "own"}, "rules": rules}));
    project.kubectl(&[
        "create",
        "rolebinding",
        "own",
        "--role=own",
        &format!("--user={}", user.name),
    ]);
    project.write("main.tf", raw("large", &workload("Deployment", "large", 1, "64"), BRIEFLY));
    let run = project
        .report(&["check", "--strict", "--kubeconfig", user.kubeconfig.to_str().unwrap()])
        .finds_nothing();
    assert_eq!(
        run.json()["unchecked"][0]["reason"],
        "what comes of it is not known: this identity may not list nodes"
    );

    // The documented roles of a reader are enough to see it.
    let reader = cluster.user("reader");
    for role in ["check", "check-rollouts"] {
        project.kubectl(&[
            "create",
            "--filename",
            preapply_tests::repository().join(format!("docs/rbac/{role}.yaml")).to_str().unwrap(),
        ]);
        project.grant(&reader, &format!("preapply-{role}"));
    }
    project
        .report(&["check", "--kubeconfig", reader.kubeconfig.to_str().unwrap()])
        .exits(0)
        .finding("would-hang", "warning")
        .mentions("64 of cpu");
}

#[test]
fn a_rollback_to_the_pods_that_still_run_restarts_none() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    let configure = |image: &str| {
        let pointer = "/spec/template/spec/containers/0/image";
        let web = with(workload("Deployment", "web", 1, "10m"), pointer, image.into());
        let block = awaited(&project, "app", &[web], PATIENTLY, "");
        project.write("main.tf", block.replace("wait = true", "wait = false"));
    };
    for (image, pods) in [("web:1", 1), ("absent:1", 2)] {
        configure(image);
        project.apply(&[]).exits(0);
        let path = format!("/apis/apps/v1/namespaces/{}/deployments/web", project.namespace);
        cluster.wait_for(&path, |it| {
            it["status"]["replicas"] == pods && it["status"]["readyReplicas"] == 1
        });
    }
    for (image, restarts) in [("web:1", false), ("web:2", true)] {
        configure(image);
        let report = project.report(&["check"]).finds_nothing().json();
        let mut changes = preapply_tests::items(&report["changes"]);
        let web = changes.find(|it| it["object"]["kind"] == "Deployment").unwrap();
        assert_eq!(web["restarts_pods"], restarts, "{report}");
    }
}
