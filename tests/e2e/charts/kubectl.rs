//! `kubectl_manifest`

use serde_json::json;

use super::*;

fn manifest(label: &str, kind: &str, name: &str, mut fields: Value) -> String {
    fields["kind"] = json!(kind);
    if fields["apiVersion"].is_null() {
        fields["apiVersion"] = json!("v1");
    }
    fields["metadata"]["name"] = json!(name);
    if fields["metadata"]["namespace"].is_null() {
        fields["metadata"]["namespace"] = json!("@NS@");
    }
    format!("resource \"kubectl_manifest\" \"{label}\" {{\n yaml_body = yamlencode({fields})\n}}\n")
}

#[test]
fn manifests_are_checked_as_other_resources_are() {
    let project = project_with_namespace();
    let required =
        "terraform {\n required_providers {\n kubectl = { source = \"alekc/kubectl\" }\n }\n}\n";
    let block =
        format!("provider \"kubectl\" {{ config_path = {:?} }}\n", project.cluster.kubeconfig);
    project.write("providers.tf", required.to_owned() + &block);
    let frozen = |pin| json!({"immutable": true, "stringData": {"pin": pin}});
    let first = [
        manifest("old", "ConfigMap", "moving", json!({})),
        manifest("pin", "Secret", "pin", frozen("a")),
    ];
    project.write("main.tf", first.concat());
    project.init_with(&[KUBECTL]);
    project.apply(&[]).exits(0);
    project.create("configmaps/taken", json!({"data": {"colour": "red"}}));

    let elsewhere = json!({"metadata": {"namespace": "@NS@-new"}});
    let second = [
        manifest("new", "ConfigMap", "moving", json!({})),
        manifest("pin", "Secret", "pin", frozen("b")),
        manifest("taken", "ConfigMap", "taken", json!({"data": {"colour": "blue"}})),
        manifest(
            "label",
            "ConfigMap",
            "label",
            json!({"metadata": {"labels": {"a": "hunter2 pin"}}}),
        )
        .replace("yaml_body", "sensitive_fields = [\"metadata.labels.a\"]\n yaml_body"),
        manifest("kind", "Gadget", "one", json!({"apiVersion": "absent.example.com/v1"})),
        manifest("home", "Namespace", "@NS@-new", json!({})),
        manifest("guest", "ConfigMap", "guest", elsewhere),
    ];
    project.write("main.tf", second.concat());
    let run = project.report(&["check"]).exits(3).never_says("hunter2");
    let expected = [
        ("new", "renamed blocked", "from = kubectl_manifest.old"),
        ("pin", "refused blocked", "immutable"),
        ("taken", "already-exists warning", "overwrite"),
        ("label", "refused blocked", "Invalid value"),
        ("kind", "missing-crd blocked", "Gadget"),
        ("guest", "missing-namespace warning", "nothing makes it wait"),
    ];
    for (label, verdict, words) in expected {
        let finding = run.about(&format!("kubectl_manifest.{label}"));
        assert_eq!(format!("{} {}", finding.mentions(words).rule, finding.status), verdict);
    }
    assert_eq!(run.findings().len(), expected.len(), "{run}");
    // Its object is there already, as it is written.
    assert!(unchecked_reason(&run, "kubectl_manifest.new").contains("sends nothing"));
    assert_eq!(run.json()["unchecked"].as_array().unwrap().len(), 1, "{run}");
    assert_eq!(project.live("configmaps/taken")["data"]["colour"], "red");
    assert!(project.cluster.get(&format!("{}-new", project.path(""))).is_none());
}
