//! What the server would refuse is known before the apply, and nothing is written.

mod gate;
mod identities;
mod manifests;
mod no_false_blocks;
mod providers;
mod refusals;
mod waits;

use std::collections::BTreeMap;

use preapply_tests::{Project, Run, eventually};
use serde_json::{Value, json};

use crate::support::Scenario;

/// The provider plans it, and the server wants a name for each port.
const UNNAMED_PORTS: &str = "spec {\n port { port = 80 }\n port { port = 81 }\n }";
const ENFORCE: &str = "pod-security.kubernetes.io/enforce";

fn pod(spec: &str) -> String {
    format!(
        "target_state = [\"Pending\"]\n spec {{\n {spec}\n container {{\n name = \"shop\"\n \
         image = \"shop:1\"\n }}\n }}"
    )
}

fn claim(size: &str, class: &str) -> String {
    format!(
        "spec {{\n access_modes = [\"ReadWriteOnce\"]\n storage_class_name = \"{class}\"\n \
         resources {{ requests = {{ storage = \"{size}\" }} }}\n }}"
    )
}

/// A manifest named as its block is, in the project's namespace unless `fields` says otherwise.
fn manifest(name: &str, api_version: &str, kind: &str, mut fields: Value, extra: &str) -> String {
    (fields["apiVersion"], fields["kind"]) = (json!(api_version), json!(kind));
    fields["metadata"]["name"] = json!(name);
    if fields["metadata"]["namespace"].is_null() {
        fields["metadata"]["namespace"] = json!("@NS@");
    }
    format!("resource \"kubernetes_manifest\" \"{name}\" {{\n manifest = {fields}\n {extra}\n}}\n")
}

/// A quota that is used up. The lab has no controller to count it.
fn fill_quota(project: &Project, plural: &str, count: &str) {
    let hard = json!({plural: count});
    project.create("resourcequotas/tight", json!({"spec": {"hard": hard}}));
    let status = json!({"status": {"hard": hard, "used": hard}});
    project.cluster.patch(&project.path("resourcequotas/tight/status"), status);
}

/// Admission learns of policies and labels a moment after they are stored.
fn await_refusal(project: &Project, plural: &str, object: Value, words: &str) {
    let path = format!("{}?dryRun=All", project.path(plural));
    eventually(words, || {
        let refusal = project.cluster.request("POST", &path, Some(object.clone())).err()?;
        format!("{refusal:#}").contains(words).then_some(())
    });
}

/// Asserts that the findings are exactly these: address, rule, status and words of the text.
#[track_caller]
fn assert_findings(run: &Run, expected: &[(&str, &str, &str)]) {
    for (address, verdict, words) in expected {
        let finding = run.about(&format!("kubernetes_{address}"));
        assert_eq!(format!("{} {}", finding.rule, finding.status), *verdict, "{finding:#?}");
        assert!(finding.mentions(words).location["line"].is_u64(), "{finding:#?}");
    }
    assert_eq!(run.findings().len(), expected.len(), "{run}");
}

/// The reason for each unchecked address, without its `kubernetes_`.
fn unchecked(run: &Run) -> BTreeMap<String, String> {
    let text = |value: &Value| value.as_str().unwrap().trim_start_matches("kubernetes_").to_owned();
    let listed = run.json()["unchecked"].as_array().unwrap().clone();
    listed.iter().map(|it| (text(&it["address"]), text(&it["reason"]))).collect()
}

/// Asserts that the plain apply fails for each of `expected`, and for nothing else.
#[track_caller]
fn assert_apply_fails(project: &Project, expected: &[(&str, &str, &str)]) {
    let applied = project.apply(&["-json"]).exits(1);
    let events = applied.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let errors = events.filter(|event| event["type"] == "apply_errored");
    let mut failed: Vec<_> = errors.map(|it| it["hook"]["resource"]["addr"].to_string()).collect();
    let mut foretold: Vec<_> =
        expected.iter().map(|it| format!("\"kubernetes_{}\"", it.0)).collect();
    failed.sort();
    foretold.sort();
    assert_eq!(failed, foretold, "{applied}");
}
