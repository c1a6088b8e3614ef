use super::*;

const APP: &str = "helm_release.app";
const WARNING: &str = "stale-crd warning";

fn crd() -> ObjectId {
    ObjectId::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", None, "apps.example.com")
}

fn definition(version: &str, spec: Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"properties": {"spec": spec}}});
    let version = json!({"name": version, "served": true, "schema": schema});
    whole(&crd(), json!({"spec": {"versions": [version]}}))
}

fn with_ports(port: Value) -> Value {
    json!({"properties": {"ports": {"items": {"properties": port}}}})
}

fn chart(hooks: Vec<Hook>) -> Trial {
    let definitions = vec![definition("v2", with_ports(json!({"number": {}})))];
    let rendering = Some(Rendering { definitions, hooks, ..Rendering::default() });
    Trial { chart: Some(ChartTrial { rendering, ..ChartTrial::default() }), ..Trial::default() }
}

fn upgrade() -> Scene {
    Scene::new().with_dry_run().release(APP, UPDATE, &[]).tried(APP, chart(Vec::new()))
}

fn upgrade_over(version: &str, spec: Value) -> Scene {
    upgrade().live(crd(), definition(version, spec))
}

#[test]
fn a_kind_version_or_field_that_the_cluster_lacks_is_named() {
    upgrade().finds(WARNING, "apps.example.com is absent");
    upgrade_over("v1", json!({})).finds(WARNING, "lacks v2");
    upgrade_over("v2", with_ports(json!({}))).finds(WARNING, "lacks spec.ports.number");
}

#[test]
fn a_cluster_that_keeps_every_field_is_not_behind() {
    let ahead = with_ports(json!({"number": {}, "name": {}}));
    for spec in [ahead, json!({"x-kubernetes-preserve-unknown-fields": true})] {
        assert_eq!(upgrade_over("v2", spec).outcome(), SILENT);
    }
}

#[test]
fn an_install_brings_an_absent_crd_but_updates_none() {
    let scene = Scene::new().create(APP, json!({"name": "app", "namespace": "team"}));
    let scene = scene.with_dry_run().tried(APP, chart(Vec::new()));
    assert_eq!(scene.outcome(), SILENT);
    scene.live(crd(), definition("v1", json!({}))).finds(WARNING, "lacks v2");
}

#[test]
fn a_crd_that_something_else_looks_after_is_left_alone() {
    let stale = || upgrade_over("v1", json!({}));
    let hook = |event: &str| Hook {
        object: ObjectId::new("batch/v1", "Job", Some("team"), "upgrade-crds"),
        content: json!({}),
        events: vec![event.into()],
        replaces_leftover: true,
    };
    for scene in [
        stale().change(APP, |it| it.after["skip_crds"] = true.into()),
        stale().plan("kubectl_manifest.crd", UPDATE, kubectl(&crd())),
        stale().tried(APP, chart(vec![hook("pre-upgrade")])),
    ] {
        assert_eq!(scene.outcome(), SILENT);
    }
    stale().tried(APP, chart(vec![hook("pre-install")])).finds(WARNING, "lacks v2");
}
