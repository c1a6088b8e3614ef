//! Releases that the plan leaves alone, and inputs that never arrive.

use preapply_core::unstable::Variant;

use super::prelude::*;

const APP: &str = "helm_release.app";
const WARNING: &str = "drifted warning";

fn map() -> ObjectId {
    in_team("ConfigMap", "c")
}

fn held(object: &ObjectId) -> Scene {
    let scene = Scene::new().installed(
        APP,
        Action::Nothing,
        object,
        json!({"data": {"colour": "blue", "ca": ""}}),
    );
    scene.change(APP, |it| it.after["chart"] = "./app".into())
}

#[test]
fn an_edit_counts_only_if_a_person_changed_what_the_chart_sets() {
    let edited = |manager, key| held(&map()).edited(&map(), manager, &["data", key], json!("x"));
    edited("kubectl-edit", "colour").finds(WARNING, "edited by hand, at data.colour");
    for (manager, key) in [
        ("operator", "colour"),
        ("helm", "colour"),
        ("kubectl-edit", "added"),
        ("kubectl-edit", "ca"),
    ] {
        assert_eq!(edited(manager, key).outcome(), SILENT, "{manager} at {key}");
    }
    held(&map()).live(map(), json!({"data": {"colour": null}})).finds(WARNING, "data.colour");
}

#[test]
fn an_object_is_gone_only_if_the_cluster_says_so_and_it_is_meant_to_last() {
    held(&map()).absent(map()).finds(WARNING, "ConfigMap team/c is gone");
    assert_eq!(held(&map()).absent(map()).forbid(Query::Content(map())).outcome(), SILENT);
    let job = ObjectId::new("batch/v1", "Job", Some("team"), "once");
    assert_eq!(held(&job).absent(job).outcome(), SILENT);
}

#[test]
fn reconciling_needs_consent_and_a_chart_that_cannot_change_by_the_way() {
    let mut scene = held(&map()).absent(map());
    scene.finds(WARNING, "--reconcile helm_release.app");
    scene.policy.reconcile.push("*".parse().unwrap());
    let reconciled = [r#"drifted repairable: chart="(drifted)""#];
    assert_eq!(scene.outcome(), reconciled);
    let remote = scene.change(APP, |it| {
        it.after =
            it.after.take().with(json!({"repository": "https://example.com", "version": "1.2.3"}))
    });
    remote.finds(WARNING, r#"First set `version = "1.2.3"`"#);
    assert_eq!(
        remote.block(APP, |it| it.arguments.extend(["version".into()])).outcome(),
        reconciled
    );
}

#[test]
fn a_healthy_release_is_not_rendered() {
    let (found, asked) = held(&map()).run().unwrap();
    assert!(
        found.is_empty()
            && !asked.iter().any(|it| matches!(it, Query::Rendering(..) | Query::Trial(_)))
    );
}

#[test]
fn a_value_is_unread_only_if_the_chart_renders_the_same_without_it() {
    let render: fn(&Variant) -> Rendered = |variant| {
        let lacks_it = matches!(variant, Variant::With(values) if !values.contains("read"));
        Ok(rendering([(map(), json!({"data": {"a": lacks_it}}))]))
    };
    let with = |keys: &[&str]| {
        let values = Value::from_iter(keys.iter().map(|&key| (key, 1))).to_string();
        let unmentioned = keys.iter().map(|key| FieldPath::of(&[key])).collect();
        let chart = ChartTrial {
            rendering: Some(Rendering {
                values,
                unmentioned,
                ..render(&Variant::Configured).unwrap()
            }),
            ..ChartTrial::default()
        };
        let mut scene =
            Scene::new().create(APP, json!({"name": "app", "namespace": "team"})).with_dry_run();
        scene.chart = Some(render);
        scene.tried(APP, Trial { chart: Some(chart), ..Trial::default() })
    };
    assert_eq!(with(&["read"]).outcome(), SILENT);
    with(&["read", "typo"]).finds("ignored-input warning", "does not read typo:");
    let anchored = with(&["brand", "x-common"]).change(APP, |it| {
        it.after["values"] = json!(["brand: {colour: &colour blue}\nread: *colour"]);
    });
    assert_eq!(anchored.outcome(), SILENT);
}

#[test]
fn values_that_were_set_by_hand_are_drift_where_the_configuration_gives_none() {
    let values = ReleaseValues::new(r#"{"colour": "red"}"#);
    let manifest =
        Manifest::new("{apiVersion: v1, kind: Job, metadata: {name: red}}".into(), "team".into());
    let latest = Revision { status: "deployed".into(), values, manifest, ..Revision::default() };
    let mut scene =
        held(&map()).history(ObjectId::release("team", "app"), History::Latest(latest.into()));
    scene.chart = Some(|variant| match variant {
        Variant::With(values) => Ok(Rendering { values: values.clone(), ..Rendering::default() }),
        _ => Err("Helm would keep the old values".into()),
    });
    scene.finds(WARNING, "`reset_values = true`");
    assert_eq!(scene.change(APP, |it| it.after["reuse_values"] = true.into()).outcome(), SILENT);
}

#[test]
fn a_second_document_is_blocked_where_the_plan_writes() {
    let body = |action, text: &str| {
        Scene::new().plan(
            "kubectl_manifest.m",
            action,
            kubectl(&map()).with(json!({"yaml_body": text})),
        )
    };
    body(Action::Create, "a: 1\n---\nb: 2").finds("ignored-input blocked", "2 documents");
    body(Action::Nothing, "a: 1\n---\nb: 2").finds("ignored-input warning", "2 documents");
    assert_eq!(body(Action::Create, "---\na: 1\n---\n# the end\n").outcome(), SILENT);
}

#[test]
fn a_recorded_version_that_is_going_is_a_warning() {
    let budget = |version| ObjectId::new(version, "PodDisruptionBudget", Some("team"), "web");
    let held = |version| {
        Scene::new().kubernetes("1.22.4").with_dry_run().release(
            APP,
            Action::Nothing,
            &[&budget(version)],
        )
    };
    held("policy/v1beta1").finds("removed-api warning", "only below 1.25");
    assert_eq!(held("policy/v1").outcome(), SILENT);
}

#[test]
fn reconciling_neither_sends_a_write_only_value_nor_overwrites_what_is_left_to_others() {
    let mut scene = held(&map()).absent(map());
    scene.policy.reconcile.push("*".parse().unwrap());
    let write_only = scene.clone().block(APP, |it| it.arguments.extend(["set_wo".into()]));
    let write_only = write_only.change(APP, |it| it.after["set_wo_revision"] = 1.into());
    write_only.finds(WARNING, "may rotate a password");
    for ignored in [&["values"][..], &["set", "value"], &[]] {
        scene.clone().ignore_changes(APP, ignored).finds(WARNING, "leaves to others");
    }
    assert!(scene.ignore_changes(APP, &["timeout"]).outcome()[0].starts_with("drifted repairable"));
}
