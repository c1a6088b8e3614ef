use super::prelude::*;

const OUTWAIT: [&str; 1] = ["terminating-namespace repairable: outwait team"];

fn going() -> Scene {
    Scene::new().live(team(), terminating()).provider("2.11.0").adopt("*")
}

#[test]
fn it_is_outwaited_once_and_nothing_is_adopted_or_created_in_it() {
    let scene = going()
        .absent(account("default"))
        .create(NAMESPACE, team_namespace())
        .create(ACCOUNT, named("app"))
        .create(SECRET, token_for("app"))
        .create("kubernetes_secret.default", token_for("default").meta(json!({"name": "d"})))
        .create(CONFIG_MAP, named("c"))
        .live(in_team("ConfigMap", "c"), json!({}));
    assert_eq!(scene.outcome(), OUTWAIT);
    assert_eq!(scene.only().finding.address, Some(address(NAMESPACE)));
}

#[test]
fn a_namespace_in_state_counts_though_the_plan_leaves_it_alone() {
    assert_eq!(going().applied(NAMESPACE, team(), team_namespace()).outcome(), OUTWAIT);
}

#[test]
fn only_a_plan_that_needs_it_waits() {
    let plan = |action| going().plan(CONFIG_MAP, action, named("c")).outcome();
    assert_eq!(plan(Action::Create), OUTWAIT);
    assert_eq!(plan(Action::Update), OUTWAIT);
    assert_eq!(plan(Action::Nothing), SILENT);
    assert_eq!(plan(Action::Delete), SILENT);
    assert_eq!(going().plan(NAMESPACE, Action::Delete, team_namespace()).outcome(), SILENT);
}

#[test]
fn skipping_the_rule_does_not_get_it_adopted() {
    let scene = going().create(NAMESPACE, team_namespace()).skip(Rule::TerminatingNamespace);
    assert_eq!(scene.adopt("*").outcome(), SILENT);
}

#[test]
fn the_obstacles_are_the_true_conditions_and_the_finalizers() {
    let conditions = json!([{"status": "False", "message": "All gone"}, {"status": "True", "message": "1 left"}]);
    let json = json!({"metadata": {"finalizers": ["a/b"]}, "status": {"conditions": conditions}});
    let live: Live = serde_json::from_value(json).unwrap();
    assert_eq!(live.deletion_obstacles(), ["1 left", "finalizer a/b"]);
}

#[test]
fn its_default_account_is_not_adopted_nor_its_tokens_warned_of() {
    let scene = going().create(DEFAULT_ACCOUNT, named("default")).create(SECRET, token_for("app"));
    assert_eq!(scene.outcome(), OUTWAIT);
}
