use super::prelude::*;

fn stored(entry: Value) -> Scene {
    Scene::new().stored(SECRET, "team/s", entry).block(SECRET, |_| {})
}

fn nulls() -> Value {
    json!({"status": "tainted", "identity": {"api_version": null, "kind": null, "name": null}})
}

#[test]
fn the_identity_is_dropped_and_the_taint_stays() {
    let scene = stored(nulls()).fails("Error: Unexpected Identity Change");
    assert_eq!(scene.outcome(), ["null-identity repairable: no identity"]);
}

#[test]
fn any_other_identity_stays() {
    let partial = nulls().with(json!({"identity": {"name": "s"}}));
    for entry in [partial, json!({}), json!({"identity": null})] {
        assert_eq!(stored(entry).fails("Error: Unexpected Identity Change").outcome(), SILENT);
    }
}

#[test]
fn it_is_harmless_while_plans_succeed() {
    assert_eq!(stored(nulls()).plan(SECRET, Action::Nothing, named("s")).outcome(), SILENT);
}
