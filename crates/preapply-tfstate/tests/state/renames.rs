use preapply_tfstate::{Error, State};
use serde_json::{Value, json};

use crate::samples::*;

fn rename(state: &mut State, moves: &[(&str, &str)]) -> Result<(), Error> {
    state.rename(&Vec::from_iter(moves.iter().map(|(from, to)| (address(from), address(to)))))
}

fn counted(name: &str) -> Value {
    resource("t", name, json!([{"index_key": 0}, {"index_key": 1}]))
}

fn user(dependencies: &[&str]) -> Value {
    resource("t", "user", json!([{"dependencies": dependencies}]))
}

fn dependencies(state: &State, at: &str) -> Value {
    parse(&written(state)).get(&address(at)).unwrap().entry.get(&["dependencies"]).unwrap()
}

#[test]
fn dependencies_follow_and_look_alikes_stay() {
    let mut state = state(&[counted("a"), user(&["module.m.t.a", "t.a", "t.ab"])]);
    rename(&mut state, &[("t.a[0]", "t_v1.a[0]"), ("t.a[1]", "t_v1.a[1]")]).unwrap();
    assert_eq!(dependencies(&state, "t.user"), json!(["module.m.t.a", "t.ab", "t_v1.a"]));
    assert_eq!(value(&state)["resources"].as_array().unwrap().len(), 2, "t.a is left empty");
}

#[test]
fn a_resource_that_moves_in_part_is_depended_on_in_both_places() {
    let mut state = state(&[counted("a"), user(&["t.a"])]);
    rename(&mut state, &[("t.a[0]", "t_v1.a[0]")]).unwrap();
    assert_eq!(dependencies(&state, "t.user"), json!(["t.a", "t_v1.a"]));
    rename(&mut state, &[("t.a[1]", "t_v1.a[1]")]).unwrap();
    assert_eq!(dependencies(&state, "t.user"), json!(["t_v1.a"]));
}

#[test]
fn dependencies_follow_a_chain_of_moves_to_its_end() {
    let mut state = state(&[resource("t", "a", json!([{}])), user(&["t.a"])]);
    rename(&mut state, &[("t.a", "t.b"), ("t.b", "t.c")]).unwrap();
    assert_eq!(dependencies(&state, "t.user"), json!(["t.c"]));
}

#[test]
fn an_entry_that_takes_its_dependencys_place_does_not_depend_on_itself() {
    let mut state = state(&[resource("t", "a", json!([{}])), user(&["t.a"])]);
    rename(&mut state, &[("t.a", "t.b"), ("t.user", "t.a")]).unwrap();
    assert_eq!(dependencies(&state, "t.a"), json!(["t.b"]));
}

#[test]
fn dependencies_name_modules_without_keys_and_0_12_names_them_relatively() {
    let within = |mut resource: Value| {
        resource["module"] = json!("module.m[0]");
        resource
    };
    let user = json!([{"dependencies": ["module.m.t.a"], "depends_on": ["t.a"]}]);
    let resources = [resource("t", "a", json!([{}])), resource("t", "user", user)];
    let mut state = state(&resources.map(within));
    rename(&mut state, &[("module.m[0].t.a", "module.m[0].t_v1.a")]).unwrap();
    assert_eq!(
        value(&state)["resources"][0]["instances"],
        json!([{"dependencies": ["module.m.t_v1.a"], "depends_on": ["t_v1.a"]}])
    );
}

#[test]
fn check_results_follow_and_keep_every_other_value() {
    let checks = r#"[
        {"config_addr": "t.a", "objects": [{"object_addr": "t.a[\"\\u00e9\"]", "x": 1.50e999}]},
        {"config_addr": "t.ab", "objects": [{"object_addr": "t.ab"}]},
        {"config_addr": "t.b", "objects": null}
    ]"#;
    let resources =
        json!([resource("t", "a", json!([{"index_key": "é"}])), resource("t", "b", json!([{}]))]);
    let file = |resources: &Value, checks: &str| {
        format!(
            r#"{{"version": 4, "serial": 1, "resources": {resources}, "check_results": {checks}}}"#
        )
    };
    let mut state = parse(&file(&resources, checks));
    rename(&mut state, &[(r#"t.a["é"]"#, "u.a[0]"), ("t.b", "u.b")]).unwrap();

    let resources =
        json!([resource("u", "a", json!([{"index_key": 0}])), resource("u", "b", json!([{}]))]);
    let checks = checks
        .replace(r#""t.a""#, r#""u.a""#)
        .replace(r#"t.a[\"\\u00e9\"]"#, "u.a[0]")
        .replace("t.b", "u.b");
    assert_eq!(exact(&written(&state)), exact(&file(&resources, &checks)));
}

#[test]
fn a_rename_that_fails_changes_nothing() {
    let mut state = state(&[counted("a"), counted("b"), user(&["t.a"])]);
    let before = written(&state);
    let occupied = rename(&mut state, &[("t.a[0]", "t.c"), ("t.a[1]", "t.b[1]")]);
    assert_eq!(occupied.unwrap_err().to_string(), "t.b[1] is already in the state");
    let missing = rename(&mut state, &[("t.a[0]", "t.c"), ("t.a[2]", "t.d")]);
    assert_eq!(missing.unwrap_err().to_string(), "t.a[2] is not in the state");
    assert_eq!(written(&state), before);
}

#[test]
fn a_deposed_entry_is_never_overwritten() {
    let deposed = json!({"deposed": "0badc0de"});
    let resources =
        [resource("t", "a", json!([{}, deposed])), resource("t", "b", json!([deposed]))];
    assert!(matches!(rename(&mut state(&resources), &[("t.a", "t.b")]), Err(Error::Occupied(_))));
}
