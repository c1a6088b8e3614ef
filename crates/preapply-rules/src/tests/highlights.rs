//! What the changes tell a reviewer of one object.

use super::prelude::*;

const APP: &str = "helm_release.app";

fn web() -> ObjectId {
    ObjectId::new("apps/v1", "Deployment", Some("team"), "web")
}

fn running(container: Value) -> Value {
    json!({"spec": {"template": {"spec": {"containers": [json!({"name": "web"}).with(container)]}}}})
}

fn upgrade(object: &ObjectId, old: Value, new: Value) -> Scene {
    let chart =
        ChartTrial { rendering: Some(rendering([(object.clone(), new)])), ..ChartTrial::default() };
    let trial = Trial { chart: Some(chart), ..Trial::default() };
    Scene::new().installed(APP, Action::Update, object, old).tried(APP, trial)
}

fn said(scene: &Scene) -> String {
    let change = scene.listed_changes().remove(0);
    let highlights = change.highlights.into_iter().map(|it| it.text);
    let others = change.other_fields.into_iter().filter(|it| it != "metadata.name");
    Vec::from_iter(highlights.chain(others)).join("; ")
}

#[test]
fn an_image_is_told_as_old_and_new_but_never_one_that_was_set_by_hand() {
    let labels = |it| json!({"metadata": {"labels": {"helm.sh/chart": it, "app.kubernetes.io/version": it}}});
    let version =
        |it: &'static str| running(json!({"image": format!("r.test/a/web:{it}")})).with(labels(it));
    let scene = upgrade(&web(), version("1"), version("2"));
    assert_eq!(said(&scene), "image r.test/a/web:1 -> web:2");
    let patched = scene.live(web(), running(json!({"image": "hot-fix"})));
    assert_eq!(said(&patched), "image (not from the chart) -> r.test/a/web:2");
}

#[test]
fn an_image_that_a_secret_has_shaped_is_hidden_with_the_old_one() {
    let image = |it| running(json!({"image": it}));
    let mut scene = upgrade(&web(), image("web:1retnuh"), image("web:2retnuh")).change(APP, |it| {
        it.after["set_sensitive"] = json!([{"name": "tag", "value": "hunter2"}]);
    });
    scene.chart = Some(|_| Ok(rendering([(web(), running(json!({"image": "web:made-up"})))])));
    assert_eq!(said(&scene), "image (sensitive value)");
}

#[test]
fn a_role_tells_only_what_it_did_not_allow_before() {
    let role = ObjectId::new("rbac.authorization.k8s.io/v1", "ClusterRole", None, "web");
    let rule = |resources: Value, verbs: Value| json!({"apiGroups": [""], "resources": resources, "verbs": verbs});
    let old = json!({"rules": [rule(json!(["pods"]), json!(["*"]))]});
    let new = |resources| json!({"rules": [rule(resources, json!(["get", "list"]))]});
    let wider = upgrade(&role, old.clone(), new(json!(["nodes", "pods", "secrets"])));
    assert_eq!(said(&wider), "grants get/list on secrets, get/list on nodes; read Secrets");
    assert_eq!(said(&upgrade(&role, old, new(json!(["pods"])))), "rules");

    let binding = role.sibling("ClusterRoleBinding", "web");
    let bound = |names: &[&str]| json!({"roleRef": {"name": "admin"}, "subjects": Value::from_iter(names.iter().map(|it| json!({"kind": "User", "name": it})))});
    let scene = upgrade(&binding, bound(&["a"]), bound(&["a", "b"]));
    assert!(said(&scene).starts_with("grants the role admin to User b; act as admin"));
}

#[test]
fn what_becomes_reachable_or_cut_off_is_told() {
    let ports = |kind, ports: &[u16]| json!({"spec": {"type": kind, "ports": Value::from_iter(ports.iter().map(|it| json!({"port": it})))}});
    let service = upgrade(
        &in_team("Service", "web"),
        ports("ClusterIP", &[80, 81]),
        ports("LoadBalancer", &[80]),
    );
    assert!(
        said(&service).starts_with("opens load balancer port 80; closes port 81;"),
        "{}",
        said(&service)
    );
    let ingress = ObjectId::new("networking.k8s.io/v1", "Ingress", Some("team"), "web");
    let host = |it| json!({"spec": {"rules": [{"host": it, "http": {"paths": [{"path": "/"}]}}]}});
    assert!(
        said(&upgrade(&ingress, host("a.test"), host("b.test")))
            .starts_with("routes b.test/; no longer routes a.test/")
    );
}

#[test]
fn a_crd_is_its_versions_and_the_fields_that_go_or_become_required() {
    let crd =
        ObjectId::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", None, "a.b.test");
    let version =
        |name, schema| json!({"name": name, "served": true, "schema": {"openAPIV3Schema": schema}});
    let old = [version("v0", json!({})), version("v1", json!({"properties": {"a": {}, "b": {}}}))];
    let properties = json!({"a": {}, "labels": {"type": "array"}});
    let new = [version("v1", json!({"required": ["a"], "properties": properties}))];
    let within_one =
        upgrade(&crd, json!({"spec": {"versions": old[1..]}}), json!({"spec": {"versions": new}}));
    assert_eq!(said(&within_one), "drops b; requires a");
    let scene =
        upgrade(&crd, json!({"spec": {"versions": old}}), json!({"spec": {"versions": new}}));
    assert_eq!(said(&scene), "stops serving v0; drops b; requires a");
}

#[test]
fn changed_data_does_not_reach_a_variable_or_a_file_that_is_mounted_by_itself() {
    let map = in_team("ConfigMap", "c");
    let data = |colour| json!({"data": {"colour": colour, "size": "s"}});
    let read = |workload: Value| {
        let volumes = json!({"spec": {"template": {"spec": {"volumes": [{"name": "v", "configMap": {"name": "c"}}]}}}});
        said(&upgrade(&map, data("blue"), data("red")).live(web(), workload.with(volumes)))
    };
    let variable = |key| {
        running(json!({"env": [{"valueFrom": {"configMapKeyRef": {"name": "c", "key": key}}}]}))
    };
    let mount = |path| running(json!({"volumeMounts": [{"name": "v", "subPath": path}]}));
    for stale in [
        variable("colour"),
        mount("colour"),
        running(json!({"envFrom": [{"configMapRef": {"name": "c"}}]})),
    ] {
        assert_eq!(read(stale), "will not reach the running pods of Deployment web; data.colour");
    }
    let marks = json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "other"}}});
    let with_others = |names: &[&str]| {
        said(&names.iter().fold(upgrade(&map, data("blue"), data("red")), |scene, name| {
            let workload = variable("colour").with(marks.clone());
            let object = ObjectId::new("apps/v1", "Deployment", Some("team"), name);
            scene.live(object, workload)
        }))
    };
    assert!(with_others(&["a"]).contains("pods of a release's Deployment;"));
    assert!(with_others(&["a", "b"]).contains("pods of 2 workloads of releases;"));
    let reloaded = variable("colour")
        .with(json!({"metadata": {"annotations": {"reloader.stakater.com/auto": "true"}}}));
    for fresh in [variable("size"), mount(""), reloaded] {
        assert_eq!(read(fresh), "data.colour");
    }
}
