use super::*;

const DEPLOYMENT: &str = "kubernetes_deployment_v1.d";
const CLAIM: &str = "kubernetes_persistent_volume_claim_v1.c";
const WARNING: &str = "would-hang warning";
const BLOCKED: &str = "would-hang blocked";

fn waiting() -> Scene {
    Scene::new().create(DEPLOYMENT, named("d").with(json!({"wait_for_rollout": true})))
}

fn deployment(pod: Value) -> Value {
    let pod = json!({"containers": [{"name": "c", "volumeMounts": [{"name": "v"}]}]}).with(pod);
    let spec = json!({"selector": {"matchLabels": {"app": "d"}}, "template": {"spec": pod}});
    json!({"kind": "Deployment", "metadata": {"namespace": "team"}, "spec": spec})
}

fn stored(object: Value) -> Trial {
    Tried::Replied(reply("create", "others", 201, object)).into()
}

fn accepted(pod: Value) -> Trial {
    stored(deployment(pod))
}

fn mounting(source: Value) -> Trial {
    accepted(json!({"volumes": [json!({"name": "v"}).with(source)]}))
}

fn asking(cpu: &str) -> Value {
    json!({"containers": [{"resources": {"requests": {"cpu": cpu}}}]})
}

fn cluster_wide(api_version: &str, kind: &str, name: &str) -> ObjectId {
    ObjectId::new(api_version, kind, None, name)
}

fn with_node(scene: Scene) -> Scene {
    scene.live(cluster_wide("v1", "Node", "a"), json!({"status": {"allocatable": {"cpu": "4"}}}))
}

fn with_quota(scene: Scene, name: &str, hard: &str, used: &str) -> Scene {
    let status = json!({"hard": {name: hard}, "used": {name: used}});
    scene.live(
        in_team("ResourceQuota", "q"),
        json!({"spec": {"hard": {name: hard}}, "status": status}),
    )
}

fn listing_of(kind: &'static str, namespace: Option<&str>) -> Query {
    Query::Selection(Selection { kind, namespace: namespace.map(Into::into), labels: None })
}

#[test]
fn pods_wait_for_all_that_they_require() {
    let container = |fields| accepted(json!({"containers": [fields]}));
    let key = json!({"valueFrom": {"configMapKeyRef": {"name": "x", "key": "k"}}});
    for (trial, object) in [
        (accepted(json!({"serviceAccountName": "x"})), account("x")),
        (
            accepted(json!({"priorityClassName": "x"})),
            cluster_wide("scheduling.k8s.io/v1", "PriorityClass", "x"),
        ),
        (mounting(json!({"secret": {"secretName": "x"}})), in_team("Secret", "x")),
        (
            mounting(json!({"projected": {"sources": [{"configMap": {"name": "x"}}]}})),
            in_team("ConfigMap", "x"),
        ),
        (
            mounting(json!({"persistentVolumeClaim": {"claimName": "x"}})),
            in_team("PersistentVolumeClaim", "x"),
        ),
        (container(json!({"envFrom": [{"secretRef": {"name": "x"}}]})), in_team("Secret", "x")),
        (container(json!({"env": [key]})), in_team("ConfigMap", "x")),
    ] {
        waiting().foretells(DEPLOYMENT, trial.clone(), WARNING, &object.to_string());
        waiting()
            .live(object, json!({"data": {"k": ""}}))
            .foretells(DEPLOYMENT, trial, "checked", "");
    }
}

#[test]
fn a_custom_object_of_another_namespace_may_supply_only_if_it_names_this_one_or_comes_first() {
    let at = "kubernetes_manifest.app";
    let trial = || mounting(json!({"secret": {"secretName": "x"}}));
    let beside = |target| {
        let app = json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
            "metadata": {"name": "app", "namespace": "argocd"},
            "spec": {"destination": {"namespace": target}},
        });
        waiting().create(at, json!({"manifest": app})).tried(at, storing(app))
    };
    beside("else").foretells(DEPLOYMENT, trial(), WARNING, "Secret team/x");
    beside("team").foretells(DEPLOYMENT, trial(), "checked", "");
    beside("else").refers(DEPLOYMENT, at).foretells(DEPLOYMENT, trial(), "checked", "");
}

#[test]
fn a_custom_object_of_any_namespace_may_give_a_load_balancer_its_address() {
    let (service, at) = ("kubernetes_service_v1.s", "kubernetes_manifest.pool");
    let balancer = json!({"spec": {"type": "LoadBalancer"}});
    let trial = || storing(whole(&in_team("Service", "s"), balancer.clone()));
    let long_ago = json!({"metadata": {"creationTimestamp": "1970-01-01T00:00:00Z"}});
    let scene = Scene::new()
        .create(service, named("s").with(json!({"wait_for_load_balancer": true})))
        .live(in_team("Service", "old"), balancer.clone().with(long_ago));
    scene.foretells(service, trial(), WARNING, "team/old has waited");
    let pool = json!({
        "apiVersion": "metallb.io/v1beta1", "kind": "IPAddressPool",
        "metadata": {"name": "pool", "namespace": "metallb"},
    });
    let scene = scene.create(at, json!({"manifest": pool})).tried(at, storing(pool));
    scene.foretells(service, trial(), "checked", "");
}

#[test]
fn nothing_is_said_of_what_may_come_or_is_not_needed() {
    let trial = || mounting(json!({"secret": {"secretName": "x"}}));
    let certificate = json!({"manifest": {
        "apiVersion": "cert-manager.io/v1", "kind": "Certificate",
        "metadata": {"name": "c", "namespace": "team"},
    }});
    for scene in [
        waiting().create(SECRET, named("x")),
        waiting().create(SECRET, named("x")).unknown(SECRET, "name"),
        waiting().create("kubernetes_manifest.c", certificate),
        waiting().forbid(Query::Object(in_team("Secret", "x"))),
        Scene::new().create(DEPLOYMENT, named("d")),
    ] {
        scene.foretells(DEPLOYMENT, trial(), "checked", "");
    }
    let optional = mounting(json!({"secret": {"secretName": "x", "optional": true}}));
    waiting().foretells(DEPLOYMENT, optional, "checked", "");
    let beside =
        waiting().create("helm_release.other", json!({"name": "other", "namespace": "else"}));
    let beside = beside.renders("helm_release.other", &[]);
    beside.foretells(DEPLOYMENT, trial(), WARNING, "Secret team/x");
    let chart =
        ChartTrial { may_prepare: true, rendering: Some(Default::default()), ..Default::default() };
    let hooked =
        beside.tried("helm_release.other", Trial { chart: Some(chart), ..Trial::default() });
    assert_eq!(hooked.clone().tried(DEPLOYMENT, trial()).with_dry_run().outcome(), [WARNING]);
    let first = hooked.refers(DEPLOYMENT, "helm_release.other").tried(DEPLOYMENT, trial());
    assert_eq!(first.with_dry_run().outcome(), SILENT);
    let too_late = waiting().create(SECRET, named("x")).refers(SECRET, DEPLOYMENT);
    too_late.foretells(DEPLOYMENT, trial(), WARNING, "Secret team/x");
}

#[test]
fn only_a_refusal_that_the_controller_would_get_too_blocks() {
    for (message, outcome) in [
        ("violates PodSecurity \"restricted:latest\"", BLOCKED),
        ("failed quota: q: must specify limits.cpu", BLOCKED),
        ("maximum cpu usage per Container is 1", BLOCKED),
        ("admission webhook \"no.test\" denied the request", WARNING),
        ("cannot create resource \"pods\"", "checked"),
    ] {
        let mut scene = waiting();
        scene.pod = Some(refusal("pods", 403, message));
        scene.foretells(DEPLOYMENT, accepted(json!({})), outcome, "");
    }
}

#[test]
fn a_reader_is_warned_of_pod_security_unless_a_webhook_may_mend_the_pod() {
    let labelled = |mode: &str| {
        let labels = json!({format!("pod-security.kubernetes.io/{mode}"): "restricted"});
        let mut scene = waiting().live(team(), json!({"metadata": {"labels": labels}}));
        scene.pod = Some(refusal("pods", 403, "cannot create resource \"pods\""));
        scene
    };
    labelled("enforce").foretells(DEPLOYMENT, accepted(json!({})), WARNING, "runAsNonRoot");
    labelled("warn").foretells(DEPLOYMENT, accepted(json!({})), "checked", "");
    let rules = json!([{"operations": ["*"], "apiGroups": [""], "resources": ["pods"]}]);
    let mutator =
        cluster_wide("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "m");
    labelled("enforce").live(mutator, json!({"webhooks": [{"rules": rules}]})).foretells(
        DEPLOYMENT,
        accepted(json!({})),
        "checked",
        "",
    );
}

#[test]
fn nothing_is_said_of_nodes_where_more_may_come() {
    let (large, small) = (|| accepted(asking("64")), || with_node(waiting()));
    small().foretells(DEPLOYMENT, large(), WARNING, "wait up to 10m");
    small().create("aws_s3_bucket.b", json!({})).foretells(
        DEPLOYMENT,
        large(),
        WARNING,
        "64 of cpu",
    );
    let fargate = cluster_wide(
        "admissionregistration.k8s.io/v1",
        "MutatingWebhookConfiguration",
        "0500-amazon-eks-fargate-mutation",
    );
    for scene in [
        waiting(),
        small().create("aws_eks_node_group.large", json!({})),
        small().live(
            ObjectId::new("v1", "ConfigMap", Some("kube-system"), "cluster-autoscaler-status"),
            json!({}),
        ),
        small().live(cluster_wide("karpenter.sh/v1", "NodePool", "any"), json!({})),
        small().live(fargate, json!({})),
    ] {
        scene.foretells(DEPLOYMENT, large(), "checked", "");
    }
    small().forbid(listing_of("Node", None)).foretells(DEPLOYMENT, large(), "unchecked", "Node");
}

#[test]
fn provider_2_passes_a_daemon_set_whose_pods_are_only_placed() {
    let at = "kubernetes_daemon_set_v1.d";
    let scene =
        with_node(Scene::new()).create(at, named("d").with(json!({"wait_for_rollout": true})));
    let trial = || {
        stored(
            deployment(json!({"volumes": [{"name": "v", "secret": {"secretName": "x"}}]}))
                .with(json!({"kind": "DaemonSet"})),
        )
    };
    scene.foretells(at, trial(), WARNING, "Secret team/x");
    scene.clone().provider("2.38.0").foretells(at, trial(), WARNING, "would pass, and none");
    scene.absent(cluster_wide("v1", "Node", "a")).foretells(at, trial(), "checked", "");
}

#[test]
fn a_quota_counts_replicas_defaults_and_what_the_apply_frees() {
    let three = || stored(deployment(asking("400m")).with(json!({"spec": {"replicas": 3}})));
    let tight = |used| with_quota(waiting(), "requests.cpu", "2", used);
    tight("800m").foretells(DEPLOYMENT, three(), "checked", "");
    tight("801m").foretells(DEPLOYMENT, three(), BLOCKED, "that would be 2001m");
    tight("801m").forbid(listing_of("ResourceQuota", Some("team"))).foretells(
        DEPLOYMENT,
        three(),
        "unchecked",
        "ResourceQuota",
    );

    let old = ObjectId::new("apps/v1", "Deployment", Some("team"), "old");
    let freed = tight("801m")
        .plan("kubernetes_deployment_v1.old", Action::Delete, named("old"))
        .live(old, deployment(json!({})))
        .live(
            in_team("Pod", "old"),
            json!({"metadata": {"labels": {"app": "d"}}, "spec": asking("1m")}),
        );
    freed.foretells(DEPLOYMENT, three(), "checked", "");

    let range =
        json!({"spec": {"limits": [{"type": "Container", "defaultRequest": {"cpu": "3"}}]}});
    let mut defaulted = tight("0").live(in_team("LimitRange", "r"), range);
    defaulted.pod = Some(refusal("pods", 403, "exceeded quota: q"));
    defaulted.foretells(DEPLOYMENT, accepted(json!({})), BLOCKED, "that would be 3");
}

#[test]
fn a_stateful_sets_claims_count_unless_they_are_there() {
    let at = "kubernetes_stateful_set_v1.db";
    let claim = json!({"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "6Gi"}}}});
    let set = || {
        stored(deployment(json!({})).with(json!({"kind": "StatefulSet", "metadata": {"name": "db"}, "spec": {"replicas": 2, "volumeClaimTemplates": [claim]}})))
    };
    let default = json!({"metadata": {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}});
    let scene = Scene::new()
        .create(at, named("db").with(json!({"wait_for_rollout": true})))
        .live(cluster_wide("storage.k8s.io/v1", "StorageClass", "fast"), default);
    let scene = with_quota(scene, "fast.storageclass.storage.k8s.io/requests.storage", "10Gi", "0");
    scene.foretells(at, set(), BLOCKED, "that would be 12Gi");
    scene.live(in_team("PersistentVolumeClaim", "data-db-0"), json!({})).foretells(
        at,
        set(),
        "checked",
        "",
    );
}

#[test]
fn a_new_quota_blocks_only_what_surely_comes_after_it() {
    let at = "kubernetes_resource_quota_v1.q";
    let scene = waiting()
        .create(at, named("q"))
        .tried(at, stored(json!({"spec": {"hard": {"pods": "1"}}})))
        .live(in_team("Pod", "there"), json!({}));
    scene.clone().refers(DEPLOYMENT, at).foretells(
        DEPLOYMENT,
        accepted(json!({})),
        BLOCKED,
        "1 is in use now",
    );
    scene.foretells(DEPLOYMENT, accepted(json!({})), WARNING, "that would be 2");
    scene.refers(at, DEPLOYMENT).foretells(DEPLOYMENT, accepted(json!({})), "checked", "");
}

#[test]
fn pods_may_slip_past_a_new_quota_unless_its_step_waits_until_it_is_counted() {
    let quota = in_team("ResourceQuota", "q");
    for (hard, why) in [(json!({"pods": "0"}), "that would be 1"), (json!({"cpu": "1"}), "cpu")] {
        for (at, attributes, outcome) in [
            ("kubernetes_resource_quota_v1.q", named("q"), BLOCKED),
            ("kubectl_manifest.q", kubectl(&quota), WARNING),
        ] {
            let written = storing(whole(&quota, json!({"spec": {"hard": hard}})));
            let scene = waiting().create(at, attributes).tried(at, written).refers(DEPLOYMENT, at);
            scene.foretells(DEPLOYMENT, accepted(json!({})), outcome, why);
        }
    }
}

#[test]
fn a_claim_hangs_without_a_class_or_a_consumer() {
    let scene = Scene::new().create(CLAIM, named("c").with(json!({"wait_until_bound": true})));
    let claim = || stored(json!({"spec": {"storageClassName": "disk"}}));
    scene.foretells(CLAIM, claim(), WARNING, "there is no storage class disk");
    scene
        .clone()
        .live(
            cluster_wide("v1", "PersistentVolume", "v"),
            json!({"spec": {"storageClassName": "disk"}}),
        )
        .foretells(CLAIM, claim(), "checked", "");
    for (mode, outcome) in [("WaitForFirstConsumer", WARNING), ("Immediate", "checked")] {
        let class = cluster_wide("storage.k8s.io/v1", "StorageClass", "disk");
        scene.clone().live(class, json!({"volumeBindingMode": mode})).foretells(
            CLAIM,
            claim(),
            outcome,
            "",
        );
    }
}

#[test]
fn a_finalizer_is_blamed_only_on_a_workload_that_is_its_controller() {
    let stalls = |manager: &str, finalizer: &str, name: &str, image: &str| {
        let managed = json!([{"manager": manager, "fieldsV1": {"f:metadata": {"f:finalizers": {format!("v:\"{finalizer}\""): {}}}}}]);
        let mut scene = Scene::new()
            .plan(NAMESPACE, Action::Delete, team_namespace())
            .live(
                in_team("Service", "s"),
                json!({"metadata": {"finalizers": [finalizer], "managedFields": managed}}),
            )
            .live(
                ObjectId::new("apps/v1", "Deployment", Some("team"), name),
                deployment(json!({"containers": [{"image": image}]})),
            )
            .skip(Rule::DestroysData);
        scene.is_destroy = true;
        scene.with_dry_run().outcome() == [WARNING]
    };
    assert!(stalls(
        "source-controller",
        "finalizers.fluxcd.io",
        "flux",
        "fluxcd/source-controller:v1"
    ));
    assert!(stalls(
        "controller",
        "service.k8s.aws/resources",
        "lb",
        "eks/aws-load-balancer-controller:v2"
    ));
    assert!(!stalls("controller", "service.k8s.aws/resources", "ingress", "nginx/controller:v1"));
    assert!(!stalls("elsewhere", "finalizers.fluxcd.io", "flux", "fluxcd/source-controller:v1"));
    assert!(!stalls("web", "kubernetes.io/pvc-protection", "web", "web:1"));
}

#[test]
fn a_plan_with_no_workload_lists_nothing() {
    let scene = Scene::new().create(SECRET, named("x")).create(CONFIG_MAP, named("x"));
    let (_, queries) = scene.ask(foretell).unwrap();
    assert!(
        !queries.iter().any(|it| matches!(it, Query::Selection(_) | Query::Pod(_))),
        "{queries:?}"
    );
}
