use preapply_tfstate::{Entry, State};
use serde_json::{Value, json};

fn resource(module: &str, id: &str) -> Value {
    json!({"module": module, "mode": "managed", "type": "t", "name": "a", "provider": "provider.t",
           "instances": [{"attributes": {"id": id}}]})
}

fn document() -> Value {
    json!({
        "version": 4, "terraform_version": "1.15.5", "serial": 3, "lineage": "l",
        "outputs": {"o": {"value": "x", "type": "string"}},
        "resources": [resource("module.a", "1"), resource("module.b", "2")],
        "check_results": [{"config_addr": "var.a"}, {"config_addr": "var.b"}],
    })
}

fn is_same_after(edit: impl FnOnce(&mut Value)) -> bool {
    let mut edited = document();
    edit(&mut edited);
    let [a, b] = [format!("{:#}", document()), edited.to_string()]
        .map(|text| State::parse(text.into()).unwrap());
    assert_eq!(a.has_same_content(&b), b.has_same_content(&a));
    a.has_same_content(&b)
}

#[test]
fn order_and_layout_are_not_content() {
    for list in ["check_results", "resources"] {
        assert!(is_same_after(|it| it[list].as_array_mut().unwrap().reverse()), "{list}");
    }
    assert!(is_same_after(|it| it["terraform_version"] = json!("1.16.0")));
}

#[test]
fn every_entry_and_output_is_content() {
    assert!(!is_same_after(|it| it["resources"][1] = resource("module.b", "3")));
    assert!(!is_same_after(|it| it["resources"][1] = resource("module.c", "2")));
    assert!(!is_same_after(|it| drop(it["resources"].as_array_mut().unwrap().pop())));
    assert!(!is_same_after(|it| it["resources"][0]["provider"] = json!("provider.t.other")));
    assert!(!is_same_after(|it| it["resources"][0]["instances"][0]["deposed"] = json!("0badc0de")));
    assert!(!is_same_after(|it| it["outputs"]["o"]["value"] = json!("y")));
}

#[test]
fn entries_are_equal_if_terraform_reads_them_alike() {
    for (a, b, is_equal) in [
        (r#"{"dependencies": ["t.a", "t.b"]}"#, r#"{"dependencies":["t.b","t.a"]}"#, true),
        (r#"{"sensitive_attributes": [[1], [2]]}"#, r#"{"sensitive_attributes":[[2],[1]]}"#, true),
        (r#"{"sensitive_attributes": [], "identity_schema_version": 0}"#, "{}", true),
        (r#"{"attributes": {"a": "<", "b": 1}}"#, r#"{"attributes":{"b":1,"a":"\u003c"}}"#, true),
        (r#"{"dependencies": ["t.a"]}"#, "{}", false),
        (r#"{"status": "tainted"}"#, "{}", false),
        (r#"{"attributes": {"a": [1, 2]}}"#, r#"{"attributes": {"a": [2, 1]}}"#, false),
        (r#"{"attributes": {"a": 0}}"#, r#"{"attributes": {"a": null}}"#, false),
        (r#"{"a": 12345678901234567890.5}"#, r#"{"a": 12345678901234567890.6}"#, false),
    ] {
        let [a, b] = [a, b].map(|text| Entry::parse(text).unwrap());
        assert_eq!((a == b, b == a), (is_equal, is_equal), "{} and {}", a.as_json(), b.as_json());
    }
}
