//! What the audit has found, and each of the forecast's false blocks and misses.

use super::*;

const WEB: &str = "kubernetes_deployment_v1.web";
const RAW: &str = "kubectl_manifest.web";
const RANGE: &str = "kubernetes_limit_range_v1.r";
const WARNING: &str = "would-hang warning";
const BLOCKED: &str = "would-hang blocked";

fn web() -> ObjectId {
    ObjectId::new("apps/v1", "Deployment", Some("team"), "web")
}

fn template(image: &str, resources: Value) -> Value {
    let container = json!({"name": "c", "image": image, "resources": resources});
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}})
}

fn sized(replicas: u64, image: &str, cpu: &str) -> Value {
    let template = template(image, json!({"requests": {"cpu": cpu}}));
    let selector = json!({"matchLabels": {"app": "web"}});
    whole(
        &web(),
        json!({"spec": {"replicas": replicas, "selector": selector, "template": template}}),
    )
}

/// Has `object` be live with all its pods, which are ready unless they wait for a `reason`.
fn running(scene: Scene, object: &Value, reason: Option<&str>) -> Scene {
    let replicas = object["spec"]["replicas"].as_u64().unwrap();
    let ready = if reason.is_some() { 0 } else { replicas };
    let status = json!({"replicas": replicas, "updatedReplicas": replicas, "readyReplicas": ready});
    let state = reason.map_or(json!({"running": {}}), |it| json!({"waiting": {"reason": it}}));
    let containers = json!([{"name": "c", "restartCount": 9, "state": state}]);
    let pod = object["spec"]["template"]
        .clone()
        .with(json!({"status": {"containerStatuses": containers}}));
    let scene = scene.live(web(), object.clone().with(json!({"status": status})));
    (0..replicas)
        .fold(scene, |scene, it| scene.live(in_team("Pod", &format!("web-{it}")), pod.clone()))
}

fn planning(action: Action) -> Scene {
    Scene::new().plan(WEB, action, named("web").with(json!({"wait_for_rollout": true})))
}

fn quota(scene: Scene, name: &str, hard: &str, used: &str) -> Scene {
    let status = json!({"hard": {name: hard}, "used": {name: used}});
    scene.live(
        in_team("ResourceQuota", "q"),
        json!({"spec": {"hard": {name: hard}}, "status": status}),
    )
}

fn node(scene: Scene, name: &str, taints: Value) -> Scene {
    let node = json!({"spec": {"taints": taints}, "status": {"allocatable": {"cpu": "4"}}});
    scene.live(ObjectId::new("v1", "Node", None, name), node)
}

fn range(size: &str) -> Value {
    let limit = json!({"type": "Container", "default": {"memory": size}, "max": {"memory": size}});
    json!({"spec": {"limits": [limit]}})
}

#[test]
fn the_last_step_of_a_rolling_update_must_fit() {
    let scene = running(planning(UPDATE), &sized(2, "web:1", "100m"), None);
    let scene = quota(scene, "requests.cpu", "1", "200m");
    scene.foretells(WEB, storing(sized(2, "web:1", "500m")), BLOCKED, "that would be 1100m");
    scene.foretells(WEB, storing(sized(2, "web:1", "450m")), "checked", "");
}

#[test]
fn more_replicas_with_a_new_template_need_room_for_the_surge_too() {
    let scene = running(planning(UPDATE), &sized(1, "web:1", "1"), None);
    let new = || storing(sized(2, "web:2", "1"));
    quota(scene.clone(), "pods", "2", "1").foretells(WEB, new(), BLOCKED, "that would be 3");
    quota(scene, "pods", "3", "1").foretells(WEB, new(), "checked", "");
}

#[test]
fn a_replaced_workload_frees_its_pods_and_is_forecast_as_a_new_one() {
    let replacing = |object| {
        let taken = refusal("deployments", 409, "already exists");
        Trial { stand_in: Some(reply("create", "deployments", 201, object)), ..taken }
    };
    let scene = running(planning(REPLACE), &sized(2, "web:1", "1"), None);
    let tight = quota(scene.clone(), "pods", "2", "2");
    tight.foretells(WEB, replacing(sized(2, "web:2", "1")), "checked", "");
    tight.foretells(WEB, replacing(sized(3, "web:2", "1")), BLOCKED, "that would be 3");
    node(scene, "a", json!([])).foretells(
        WEB,
        replacing(sized(1, "web:2", "5")),
        WARNING,
        "5 of cpu",
    );
}

#[test]
fn a_manifest_that_kubectl_replaces_is_forecast_as_it_is_written() {
    let mut object = sized(3, "web:2", "1");
    object["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = 1.into();
    let values =
        kubectl(&web()).with(json!({"yaml_body": object.to_string(), "yaml_body_parsed": object.to_string(), "wait_for_rollout": true}));
    let scene = running(Scene::new().plan(RAW, REPLACE, values), &sized(2, "web:1", "1"), None);
    quota(scene, "cpu", "2", "2").foretells(
        RAW,
        Trial::not("in the way"),
        BLOCKED,
        "that would be 3",
    );
}

#[test]
fn replicas_may_fit_the_nodes_singly_but_not_together() {
    let scene = node(node(planning(Action::Create), "a", json!([])), "b", json!([]));
    scene.foretells(WEB, storing(sized(3, "web:1", "2500m")), WARNING, "the nodes lack room");
    scene.foretells(WEB, storing(sized(2, "web:1", "2500m")), "checked", "");
}

#[test]
fn a_write_that_races_with_a_delete_for_a_quota_is_unchecked() {
    let map = |name| whole(&in_team("ConfigMap", name), json!({}));
    let scene = Scene::new()
        .create("kubernetes_config_map_v1.a", named("a"))
        .tried("kubernetes_config_map_v1.a", storing(map("a")))
        .create("kubernetes_config_map_v1.b", named("b"));
    let scene = quota(scene, "configmaps", "2", "1");
    let at = "kubernetes_config_map_v1.b";
    scene.foretells(at, storing(map("b")), "refused blocked", "that would be 3");
    let old = "kubernetes_config_map_v1.old";
    let scene = scene.applied(old, in_team("ConfigMap", "old"), named("old"));
    let scene = scene.plan(old, Action::Delete, named("old"));
    scene.foretells(at, storing(map("b")), "unchecked", "only if a delete comes first");
}

#[test]
fn a_daemon_set_has_no_pod_for_a_node_with_a_passing_taint() {
    let at = "kubernetes_daemon_set_v1.web";
    let scene = Scene::new().create(at, named("web").with(json!({"wait_for_rollout": true})));
    let scene = quota(node(scene, "a", json!([])), "pods", "1", "0");
    let set = || storing(sized(0, "web:1", "1").with(json!({"kind": "DaemonSet"})));
    let taint =
        json!({"key": "node.cloudprovider.kubernetes.io/uninitialized", "effect": "NoSchedule"});
    node(scene.clone(), "b", json!([taint])).foretells(at, set(), "checked", "");
    node(scene, "b", json!([])).foretells(at, set(), BLOCKED, "that would be 2");
}

#[test]
fn a_pod_that_will_end_is_no_obstacle_to_a_controller_and_only_a_warning_for_a_bare_pod() {
    let terminating = json!({"metadata": {"deletionTimestamp": "2020-01-01T00:00:00Z"}});
    let ending = [json!({"spec": {"restartPolicy": "Never"}}), terminating];
    let kinds = ending.map(|it| (it, "checked", "refused warning"));
    for (other, rollout, bare) in kinds.into_iter().chain([(json!({}), BLOCKED, "refused blocked")])
    {
        let beside =
            |scene| quota(scene, "pods", "1", "1").live(in_team("Pod", "other"), other.clone());
        beside(planning(Action::Create)).foretells(
            WEB,
            storing(sized(1, "web:1", "1")),
            rollout,
            "",
        );
        let refused = refusal("pods", 403, "exceeded quota: q");
        beside(Scene::new().create(POD, named("p"))).foretells(POD, refused, bare, "");
    }
}

#[test]
fn a_quota_ignores_the_limits_of_an_extended_resource() {
    let amounts = json!({"requests": {"a.test/gpu": "1"}, "limits": {"a.test/gpu": "1"}});
    let object = sized(2, "", "").with(json!({"spec": {"template": template("web:1", amounts)}}));
    for (name, outcome) in [("limits.a.test/gpu", "checked"), ("requests.a.test/gpu", BLOCKED)] {
        quota(planning(Action::Create), name, "1", "0").foretells(
            WEB,
            storing(object.clone()),
            outcome,
            "",
        );
    }
}

#[test]
fn a_changed_limit_range_is_judged_with_its_new_defaults() {
    let mut scene = planning(Action::Create)
        .plan(RANGE, UPDATE, named("r"))
        .live(in_team("LimitRange", "r"), range("1Gi"))
        .tried(RANGE, storing(range("512Mi")))
        .refers(WEB, RANGE);
    let large = template("web:1", json!({"limits": {"memory": "1Gi"}}));
    scene.pod = Some(storing(large.clone()));
    scene.foretells(WEB, storing(sized(1, "web:1", "1")), "checked", "");
    let stated = sized(1, "", "").with(json!({"spec": {"template": large}}));
    scene.foretells(WEB, storing(stated), BLOCKED, "the maximum memory per Container is 512Mi");
}

#[test]
fn a_limit_range_whose_namespace_is_not_known_is_not_absent() {
    let mut scene = quota(planning(Action::Create), "limits.memory", "9Gi", "0");
    scene.pod = Some(refusal("pods", 403, "failed quota: q: must specify limits.memory"));
    let new = || storing(sized(1, "web:1", "1"));
    scene.foretells(WEB, new(), BLOCKED, "must specify");
    let scene = scene.create(RANGE, named("r")).unknown(RANGE, "namespace").refers(WEB, RANGE);
    scene.foretells(WEB, new(), "unchecked", "LimitRange");
}

#[test]
fn an_update_waits_for_pods_that_crash_already() {
    let old = sized(1, "web:1", "1");
    let scene = running(planning(UPDATE), &old, Some("CrashLoopBackOff"));
    scene.foretells(WEB, storing(old.clone()), WARNING, "web-0 is in CrashLoopBackOff");
    scene.foretells(WEB, storing(sized(1, "web:1", "2")), WARNING, "keeps that container's image");
    scene.foretells(WEB, storing(sized(1, "web:2", "1")), "checked", "");

    let reading = json!([{"name": "c", "envFrom": [{"secretRef": {"name": "x"}}]}]);
    let old = old.with(json!({"spec": {"template": {"spec": {"containers": reading}}}}));
    let scene = running(planning(UPDATE), &old, Some("CreateContainerConfigError"));
    scene.foretells(WEB, storing(old.clone()), WARNING, "");
    let mended = scene.create(SECRET, named("x"));
    mended.foretells(WEB, storing(old.clone()), "checked", "");

    let late = json!({"status": {"conditions": [{"reason": "ProgressDeadlineExceeded"}]}});
    mended.live(web(), late).foretells(WEB, storing(old), WARNING, "progress deadline");
}

#[test]
fn a_hook_may_end_a_crash_but_supplies_no_image() {
    let at = "helm_release.app";
    let object = sized(1, "web:1", "1");
    let upgrading = |reason| {
        let scene = Scene::new().installed(at, UPDATE, &web(), object.clone());
        let scene = scene.change(at, |it| it.after["wait"] = true.into());
        let rendering = Some(rendering([(web(), object.clone())]));
        let chart = Some(ChartTrial { may_prepare: true, rendering, ..ChartTrial::default() });
        running(scene, &object, Some(reason)).tried(at, Trial { chart, ..Trial::default() })
    };
    let rules = |it: Scene| Vec::from_iter(it.foreseen().0.iter().map(|it| it.finding.rule));
    assert!(rules(upgrading("ImagePullBackOff")).contains(&Rule::WouldHang));
    assert!(!rules(upgrading("CrashLoopBackOff")).contains(&Rule::WouldHang));
}

#[test]
fn kubectl_waits_in_vain_for_a_write_that_changes_nothing() {
    let values = kubectl(&web()).with(json!({"wait_for_rollout": true}));
    let scene = running(Scene::new().plan(RAW, UPDATE, values), &sized(1, "web:1", "1"), None);
    let with = |version| scene.clone().version_of(KUBECTL, version);
    let annotated =
        || storing(sized(1, "web:1", "1").with(json!({"metadata": {"annotations": {"a": "b"}}})));
    with("2.1.3").foretells(RAW, annotated(), WARNING, "wait up to 20m");
    with("2.1.3").foretells(RAW, Trial::not(Trial::SENDS_NOTHING), WARNING, "stops no pod");
    with("2.1.3").foretells(RAW, storing(sized(1, "web:2", "1")), "checked", "");
    let set = ObjectId::new("apps/v1", "StatefulSet", Some("team"), "web");
    let new = Scene::new().create(RAW, kubectl(&set).with(json!({"wait_for_rollout": true})));
    for (replicas, outcome) in [(0, WARNING), (1, "checked")] {
        let object = sized(replicas, "web:1", "1").with(json!({"kind": "StatefulSet"}));
        new.clone().version_of(KUBECTL, "2.1.3").foretells(RAW, storing(object), outcome, "");
    }
    for mended in ["2.0.4", "2.3.0"] {
        with(mended).foretells(RAW, annotated(), "checked", "");
    }
}

fn manifest_with(wait: Value, annotations: Value) -> Scene {
    let object = json!({"metadata": {"annotations": annotations}});
    let values = json!({"manifest": sized(2, "web:2", "1"), "wait": [wait], "object": object});
    running(
        Scene::new().plan("kubernetes_manifest.web", UPDATE, values),
        &sized(2, "web:1", "1"),
        None,
    )
}

#[test]
fn the_old_pods_meet_a_wait_for_available() {
    let available = json!({"condition": [{"type": "Available", "status": "True"}]});
    for (wait, outcome, words) in
        [(available, WARNING, "would pass, but"), (json!({"rollout": true}), BLOCKED, "in vain")]
    {
        let scene = quota(manifest_with(wait, Value::Null), "pods", "2", "2");
        scene.foretells("kubernetes_manifest.web", storing(sized(2, "web:2", "1")), outcome, words);
    }
}

#[test]
fn a_manifest_that_waits_for_its_rollout_finds_another_revision_than_planned() {
    let (at, revision) =
        ("kubernetes_manifest.web", json!({"deployment.kubernetes.io/revision": "1"}));
    let scene = manifest_with(json!({"rollout": true}), revision);
    let new = || storing(sized(2, "web:2", "1"));
    scene.foretells(at, new(), "inconsistent-result warning", "revision");
    scene.foretells(at, storing(sized(3, "web:1", "1")), "checked", "");
    scene.provider("2.22.0").foretells(at, new(), "checked", "");
}

#[test]
fn the_server_labels_the_pods_of_a_job_that_a_manifest_replaces() {
    let (at, job) = ("kubernetes_manifest.j", ObjectId::new("batch/v1", "Job", Some("team"), "j"));
    let scene = Scene::new().plan(at, REPLACE, json!({"manifest": whole(&job, json!({}))}));
    let adding = |path: &str| Trial {
        stand_in: Some(reply("create", "jobs", 201, json!({}))),
        rewrites: vec![Rewrite { path: path.into(), planned: Value::Null, actual: "j".into() }],
        ..refusal("jobs", 409, "already exists")
    };
    let label = "spec.template.metadata.labels[\"job-name\"]";
    scene.foretells(at, adding(label), "inconsistent-result blocked", "job-name");
    scene.foretells(at, adding("spec.template.spec.nodeName"), "checked", "");
}

#[test]
fn an_object_that_is_there_already_needs_no_more_quota() {
    let raw = |name| kubectl(&in_team("ConfigMap", name));
    let scene =
        Scene::new().create("kubectl_manifest.a", raw("a")).create("kubectl_manifest.b", raw("b"));
    let scene = quota(scene, "configmaps", "2", "1");
    scene.foretells("kubectl_manifest.a", storing(json!({})), "refused blocked", "that would be 3");
    let adopting = scene.live(in_team("ConfigMap", "a"), json!({}));
    adopting.foretells("kubectl_manifest.a", storing(json!({})), "checked", "");
}
