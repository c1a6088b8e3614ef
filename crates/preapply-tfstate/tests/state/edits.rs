use preapply_tfstate::{Entry, Error, State};
use serde_json::json;

use crate::samples::*;

fn empty_entry() -> Entry {
    Entry::parse("{}").unwrap()
}

#[test]
fn an_edit_of_terraforms_own_layout_changes_only_its_lines() {
    let (mut state, at) = (parse(PRETTY), address("t.a"));
    assert_eq!(written(&state), PRETTY);

    let mut entry = state.get(&at).unwrap().entry.clone();
    entry.set(&["attributes", "metadata", "0", "uid"], Some(&json!("u"))).unwrap();
    entry.set(&["status"], None).unwrap();
    state.put(&at, PROVIDER, entry).unwrap();
    state.advance_serial().unwrap();
    let expected = PRETTY
        .replace(r#""uid": """#, r#""uid": "u""#)
        .replace("          \"status\": \"tainted\",\n", "")
        .replace(r#""serial": 5"#, r#""serial": 6"#);
    assert_eq!(written(&state), expected);
}

#[test]
fn a_path_that_leads_nowhere_is_an_error_and_changes_nothing() {
    let json = r#"{"a": [{"b": 1}], "s": "text"}"#;
    let mut entry = Entry::parse(json).unwrap();
    for path in [&[][..], &["x", "y"], &["a", "1", "b"], &["a", "b", "c"], &["a", "0"], &["s", "x"]]
    {
        assert!(matches!(entry.set(path, Some(&json!(2))), Err(Error::Malformed(_))), "{path:?}");
    }
    assert_eq!(entry.as_json(), json);
    assert_eq!(entry.get(&["a", "0", "b"]), Some(json!(1)));
    assert_eq!(entry.get(&["a", "1", "b"]), None);
}

#[test]
fn a_new_resource_gets_its_header_and_the_entry_its_key() {
    let mut state = state(&[]);
    let stale = Entry::parse(r#"{"index_key": 3, "deposed": "0badc0de"}"#).unwrap();
    state.put(&address(r#"module.m["a"].data.t.a["k"]"#), PROVIDER, stale).unwrap();
    let expected = json!([{
        "module": r#"module.m["a"]"#, "mode": "data", "type": "t", "name": "a",
        "provider": PROVIDER, "instances": [{"index_key": "k"}],
    }]);
    assert_eq!(value(&state)["resources"], expected);
}

#[test]
fn terraform_0_12_gets_its_each_field() {
    for (at, each) in
        [("t.a", json!(null)), ("t.a[0]", json!("list")), (r#"t.a["k"]"#, json!("map"))]
    {
        let mut state = state(&[]);
        state.put(&address(at), "provider.null", empty_entry()).unwrap();
        assert_eq!(value(&state)["resources"][0]["each"], each);
    }
}

#[test]
fn a_provider_is_on_the_resource_or_on_each_instance_but_never_both() {
    let own = format!(r#"{PROVIDER}.each["a"]"#);
    let mut per_instance = resource("t", "a", json!([{"index_key": 0, "provider": own}]));
    per_instance.as_object_mut().unwrap().remove("provider");
    let mut state = state(&[per_instance, resource("t", "b", json!([{"index_key": 0}]))]);
    let with_own = state.get(&address("t.a[0]")).unwrap().entry.clone();
    state.put(&address("t.a[1]"), &own, empty_entry()).unwrap();
    state.put(&address("t.b[1]"), &own, with_own).unwrap();

    let resources = &value(&state)["resources"];
    assert_eq!(resources[0].get("provider"), None);
    assert_eq!(resources[0]["instances"][1], json!({"index_key": 1, "provider": own}));
    assert_eq!(resources[1], resource("t", "b", json!([{"index_key": 0}, {"index_key": 1}])));
}

#[test]
fn each_new_state_has_its_own_lineage() {
    let (one, other) = (State::new("1.15.5"), State::new("1.15.5"));
    assert_ne!(one.lineage(), other.lineage());
    let read = parse(&written(&one));
    assert_eq!((read.lineage(), read.serial()), (one.lineage(), 0));
    assert_eq!(read.terraform_version().as_deref(), Some("1.15.5"));
}

#[test]
fn the_serial_never_wraps() {
    let mut state = parse(&PRETTY.replace(r#""serial": 5"#, &format!(r#""serial": {}"#, u64::MAX)));
    assert!(state.advance_serial().is_err());
    assert_eq!(state.serial(), u64::MAX);
}

#[test]
fn debug_output_holds_no_attribute() {
    let state = parse(PRETTY);
    assert!(!format!("{state:?} {:?}", state.get(&address("t.a")).unwrap()).contains("canary"));
}
