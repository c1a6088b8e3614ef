use serde_json::{Value, json};

use crate::coming_kinds::{discovery, is_about};

/// It serves v1 and v2 of `Widget`, and v0 no longer.
pub(super) fn widgets() -> Value {
    let versions = [("v0", false), ("v1", true), ("v2", true)];
    json!({"kind": "CustomResourceDefinition", "spec": {
        "group": "example.com", "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": versions.map(|(name, served)| json!({"name": name, "served": served})),
    }})
}

#[test]
fn served_versions_join_the_groups_in_either_form_of_discovery() {
    let v1 = json!([{"version": "v1"}]);
    let names = ["apps", "example.com"];
    for said in [
        json!({"groups": names.map(|name| json!({"name": name, "versions": v1}))}),
        json!({"items": names.map(|name| json!({"metadata": {"name": name}, "versions": v1}))}),
    ] {
        let told = discovery(&[widgets()], "/apis/", &said).unwrap();
        let version =
            |group, name| json!({"groupVersion": format!("{group}/{name}"), "version": name});
        let group = |name, versions: &[Value]| json!({"name": name, "preferredVersion": versions[0], "versions": versions});
        let ours = [version("example.com", "v1"), version("example.com", "v2")];
        assert_eq!(told["kind"], "APIGroupList");
        assert_eq!(
            told["groups"],
            json!([group("apps", &[version("apps", "v1")]), group("example.com", &ours)])
        );
    }
}

#[test]
fn a_kind_joins_those_that_its_version_has() {
    let said = json!({"resources": [{"name": "gadgets"}]});
    let told = discovery(&[widgets()], "/apis/example.com/v1", &said).unwrap();
    assert_eq!(told["groupVersion"], "example.com/v1");
    let [old, new] = [0, 1].map(|at| &told["resources"][at]);
    assert_eq!(old["name"], "gadgets");
    assert_eq!(
        json!([new["name"], new["kind"], new["namespaced"]]),
        json!(["widgets", "Widget", true])
    );
    assert_eq!(discovery(&[widgets()], "/apis/example.com/v1", &told), None);
}

#[test]
fn the_servers_answer_stands_where_nothing_is_added() {
    for path in ["/apis/example.com/v0", "/apis/apps/v1", "/api/v1", "/version"] {
        assert_eq!(discovery(&[widgets()], path, &Value::Null), None, "{path}");
    }
    assert_eq!(discovery(&[], "/apis", &json!({"groups": []})), None);
}

#[test]
fn a_path_is_about_a_crd_only_by_its_whole_group() {
    assert!(is_about(&[widgets()], "/apis/example.com/v1/namespaces/team/widgets"));
    assert!(!is_about(&[widgets()], "/apis/example.community/v1/widgets"));
    assert!(!is_about(&[widgets()], "/api/v1/namespaces/example.com"));
}
