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
    let rendering = Rendering { definitions: definitions.clone(), hooks, ..Rendering::default() };
    Trial {
        chart: Some(ChartTrial {
            rendering: Some(rendering),
            definitions,
            ..ChartTrial::default()
        }),
        ..Trial::default()
    }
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
fn subcharts_cost_a_run_of_helm_only_where_there_are_some() {
    let own = Some(Rendering::default());
    let trial = Trial {
        chart: Some(ChartTrial { rendering: own, ..ChartTrial::default() }),
        ..Trial::default()
    };
    let mut scene =
        upgrade().tried(APP, trial).change(APP, |it| it.after["chart"] = "./app".into());
    scene.chart = Some(|_| Ok(chart(Vec::new()).chart.unwrap().rendering.unwrap()));
    assert_eq!(scene.clone().folder("./app", &["Chart.yaml"]).outcome(), SILENT);
    scene.folder("./app", &["charts/crds"]).finds(WARNING, "helm show crds ./app |");
}

#[test]
fn the_command_names_the_chart_without_its_credentials() {
    for (repository, chart, words) in [
        ("https://me:word@r.test/a?key=word", "app", "app --repo https://r.test/a --version 1.0.0"),
        ("oci://r.test/a/", "app", "oci://r.test/a/app --version 1.0.0"),
        ("", "it's/app", r"'it'\''s/app' --version 1.0.0"),
    ] {
        let source = json!({"repository": repository, "chart": chart, "version": "1.0.0"});
        let scene = upgrade().change(APP, |it| it.after = it.after.take().with(source));
        scene.finds(WARNING, &format!("helm show crds {words} |"));
    }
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
