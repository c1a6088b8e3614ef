//! The verdict on a release, from Helm's error or from its many writes.

use preapply_core::ObjectId;
use preapply_core::unstable::{ChartTrial, ChartWrite, Reply, Trial};

use super::*;

const APP: &str = "helm_release.app";
const BLOCKED: &str = "refused blocked";
const WARNING: &str = "refused warning";

fn release() -> ObjectId {
    ObjectId::release("team", "app")
}

fn scene() -> Scene {
    Scene::new().create(APP, json!({"name": "app", "namespace": "team"}))
}

fn trial(chart: ChartTrial) -> Trial {
    Trial { chart: Some(chart), ..Trial::default() }
}

fn failed(error: &str) -> Trial {
    trial(ChartTrial { failure: Some(Reply::of_helm(&release(), error)), ..ChartTrial::default() })
}

/// A chart whose objects, each of a kind, get these replies.
fn sent(writes: &[(&str, u16, &str)]) -> ChartTrial {
    let write = |&(kind, code, message): &(&str, u16, &str)| ChartWrite {
        object: ObjectId::new("v1", kind, Some("team"), "x"),
        reply: status(&format!("{}s", kind.to_lowercase()), code, message),
        stand_in: None,
    };
    ChartTrial { writes: writes.iter().map(write).collect(), ..ChartTrial::default() }
}

fn rbac(verb: &str) -> String {
    format!(r#"x is forbidden: User "ci" cannot {verb} resource "x""#)
}

#[test]
fn an_error_of_helm_is_as_certain_as_its_kind() {
    for (error, outcome, words) in [
        (r#"failed parsing key "a" with value b,c, key "c" has no value"#, BLOCKED, "backslash"),
        (r#"Failed parsing value: Failed parsing key "a""#, BLOCKED, "backslash"),
        (r#"release name "A_": invalid release name"#, BLOCKED, "name or values"),
        ("---> error unmarshaling JSON: cannot unmarshal array", BLOCKED, "name or values"),
        ("resource name may not be empty", BLOCKED, "does not render"),
        (r#"ConfigMap "a" is rendered twice"#, BLOCKED, "twice"),
        ("execution error at (a.yaml:1:3): that is forbidden", BLOCKED, "does not render"),
        ("could not download chart: Chart.yaml file is missing", BLOCKED, "Chart.yaml"),
        ("found in Chart.yaml, but missing in charts/ directory: a", BLOCKED, "dependency build"),
        ("error while running post render on files: parse error", WARNING, "post-renderer"),
        (r#"could not download chart: path "./a" not found"#, BLOCKED, "`repository`"),
        ("could not download chart: r.test/a:1.0.0: not found", BLOCKED, "a:1.0.0"),
        ("failed to fetch https://r.test/a.tgz : 404 Not Found", BLOCKED, "404"),
        ("the moon is full", WARNING, "the moon is full"),
        ("could not download chart: dial tcp: i/o timeout", "unchecked", "i/o timeout"),
        ("another operation (install/upgrade/rollback) is in progress", "unchecked", "pending"),
        ("template: a: error calling lookup: timeout", "unchecked", "did not answer"),
    ] {
        scene().foretells(APP, failed(error), outcome, words);
    }
}

#[test]
fn a_chart_that_is_not_there_may_be_published_after_a_check() {
    let mut scene = scene().create(CONFIG_MAP, named("c")).refers(APP, CONFIG_MAP);
    scene.policy.is_check = true;
    scene.foretells(APP, failed("no chart version found for a-2.0.0"), WARNING, "published");
}

#[test]
fn an_earlier_step_may_supply_files_but_cannot_mend_arguments() {
    let scene = scene().create("local_file.f", json!({})).refers(APP, "local_file.f");
    for (error, outcome) in [
        (r#"could not download chart: path "./a" not found"#, "unchecked"),
        ("unable to find binary at ./render", "unchecked"),
        ("parse error at (a.yaml:1)", WARNING),
        ("invalid release name", BLOCKED),
    ] {
        scene.foretells(APP, failed(error), outcome, "");
    }
}

#[test]
fn dependencies_that_the_apply_fetches_are_not_missing() {
    let scene = scene().change(APP, |change| change.after["dependency_update"] = true.into());
    scene.foretells(APP, failed("missing in charts/ directory: a"), "unchecked", "dependencies");
}

#[test]
fn the_gravest_write_decides_unless_the_chart_itself_may_lift_it() {
    let (fine, invalid) = (("ConfigMap", 201, ""), ("Service", 422, "spec.ports: Required value"));
    let over = ("Secret", 403, "is forbidden: exceeded quota: tight");
    for (writes, outcome) in [
        (&[fine][..], "checked"),
        (&[fine, over, invalid], BLOCKED),
        (&[over], BLOCKED),
        (&[("ResourceQuota", 201, ""), over], "unchecked"),
        (&[fine, ("Secret", 500, "no such version")], WARNING),
        (&[], "unchecked"),
    ] {
        scene().foretells(APP, trial(sent(writes)), outcome, "");
    }
    let hooked = |write| trial(ChartTrial { may_prepare: true, ..sent(&[write]) });
    scene().foretells(APP, hooked(over), WARNING, "hook");
    scene().foretells(APP, hooked(invalid), BLOCKED, "Required value");
}

#[test]
fn the_refused_object_is_named_unless_its_name_is_at_fault() {
    let denied = ("Service", 400, r#"admission webhook "guard" denied the request: no owner"#);
    let chart = sent(&[("ConfigMap", 201, ""), denied]);
    scene().foretells(APP, trial(chart), BLOCKED, "write Service team/x of Release team/app: ");

    let mut chart = sent(&[("Service", 422, "")]);
    let cause = json!({"field": "metadata.name", "message": "Invalid value"});
    chart.writes[0].reply.body["details"] = json!({"causes": [cause]});
    scene().foretells(APP, trial(chart), BLOCKED, "write Release team/app: metadata.name");
}

#[test]
fn every_permission_that_helm_lacks_is_named() {
    let create = rbac("create");
    let chart = sent(&[("Secret", 403, &create), ("Service", 403, &create)]);
    let words = "create secrets in namespace team and create services";
    scene().foretells(APP, trial(chart), "forbidden blocked", words);

    let read = reply("list", "pods", 403, json!({"message": rbac("list")}));
    let stopped = trial(ChartTrial { failure: Some(read), ..ChartTrial::default() });
    let mut scene = scene();
    scene.foretells(APP, stopped.clone(), "forbidden blocked", "list pods");
    scene.policy.is_check = true;
    scene.foretells(APP, stopped, "unchecked", "may not");
}
