use super::prelude::*;

const BLOCKED: &str = "already-exists blocked";
const ADOPTED: &str = "already-exists repairable: adopt team/c";

fn collision() -> Scene {
    Scene::new().create(CONFIG_MAP, named("c")).live(in_team("ConfigMap", "c"), json!({}))
}

#[test]
fn the_finding_says_what_and_where() {
    let finding = collision().only().finding;
    assert_eq!(finding.address, Some(address(CONFIG_MAP)));
    assert_eq!(finding.object, Some(in_team("ConfigMap", "c")));
    assert_eq!(finding.location, Some(Location::new("main.tf", 1)));
}

#[test]
fn all_collisions_are_found_in_one_pass() {
    let scene = collision().create(NAMESPACE, team_namespace()).create(SECRET, named("absent"));
    assert_eq!(scene.outcome(), [BLOCKED, BLOCKED]);
}

#[test]
fn forbidden_is_not_absent() {
    let query = Query::Object(in_team("ConfigMap", "c"));
    assert_eq!(collision().forbid(query.clone()).run().unwrap_err().0, format!("{query:?}"));
}

#[test]
fn a_role_that_may_not_read_namespaces_can_adopt() {
    assert_eq!(collision().adopt("*").forbid(Query::Object(team())).outcome(), [ADOPTED]);
}

#[test]
fn what_an_import_block_covers_is_left_alone() {
    let scene = collision().plan(CONFIG_MAP, Action::Update, named("c"));
    assert_eq!(scene.change(CONFIG_MAP, |change| change.importing = true).outcome(), SILENT);
}

#[test]
fn an_unknown_namespace_is_not_guessed() {
    assert_eq!(collision().unknown(CONFIG_MAP, "namespace").outcome(), SILENT);
}

#[test]
fn a_skipped_rule_says_nothing() {
    assert_eq!(collision().skip(Rule::AlreadyExists).outcome(), SILENT);
}

#[test]
fn a_replacement_that_creates_first_collides_with_itself() {
    let scene = collision().stored(CONFIG_MAP, "team/c", json!({})).adopt("*");
    scene
        .plan(CONFIG_MAP, Action::Replace { create_first: true }, named("c"))
        .with_dry_run()
        .finds("refused blocked", "create_before_destroy");
}

#[test]
fn an_entry_for_another_object_is_never_overwritten() {
    let scene = collision().stored(CONFIG_MAP, "team/old", json!({})).adopt(CONFIG_MAP);
    let scene = scene.plan(CONFIG_MAP, REPLACE, named("c"));
    scene
        .change(CONFIG_MAP, |change| change.before = named("old"))
        .finds(BLOCKED, "another object");
}

#[test]
fn an_object_that_goes_with_its_namespace_is_no_collision() {
    let scene = collision().applied(NAMESPACE, team(), team_namespace());
    let scene = scene.plan(NAMESPACE, REPLACE, team_namespace());
    assert_eq!(scene.outcome(), [BLOCKED], "nothing orders the two");
    assert_eq!(scene.refers(CONFIG_MAP, NAMESPACE).outcome(), SILENT);
}

#[test]
fn the_adopt_command_looks_at_its_address_alone() {
    let mut scene = collision().create(DEFAULT_ACCOUNT, named("default")).provider("2.11.0");
    scene.policy.only = Some(address(DEFAULT_ACCOUNT));
    assert_eq!(scene.outcome(), ["already-exists repairable: adopt team/default"]);
}

#[test]
fn a_custom_resource_may_use_the_field_names_of_built_in_kinds() {
    let widget = ObjectId::new("example.com/v1", "Widget", Some("team"), "w");
    let metadata = json!({"name": "w", "namespace": "team"});
    let manifest = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata});
    let live = json!({
        "type": {"a": 1}, "data": [1], "binaryData": null, "secrets": "x", "imagePullSecrets": [1],
        "automountServiceAccountToken": "yes", "status": {"conditions": {"ready": true}},
    });
    let scene = Scene::new().create("kubernetes_manifest.w", json!({"manifest": manifest}));
    assert_eq!(
        scene.live(widget, live).adopt("*").entry().origin,
        Origin::Import("apiVersion=example.com/v1,kind=Widget,name=w,namespace=team".into())
    );
}

#[test]
fn below_1_24_an_account_is_adopted_only_once_it_has_its_token() {
    let scene = Scene::new().kubernetes("1.22.4").create(ACCOUNT, named("default"));
    assert_eq!(scene.outcome(), ["already-exists repairable: await team/default and its token"]);
}

#[test]
fn replacing_some_other_namespace_does_not_clear_the_way() {
    let replaced = |scene: Scene| {
        let scene = scene.applied(NAMESPACE, team(), team_namespace());
        scene.plan(NAMESPACE, REPLACE, team_namespace()).refers(CONFIG_MAP, NAMESPACE)
    };
    let elsewhere = replaced(collision().via(alias("b"), Ok("https://elsewhere")));
    let elsewhere = elsewhere.live(team(), json!({"metadata": {"uid": "another"}}));
    assert_eq!(elsewhere.outcome(), [BLOCKED]);
    let was_another =
        replaced(collision()).change(NAMESPACE, |change| change.before = named("old"));
    assert!(
        was_another
            .proposals()
            .iter()
            .any(|it| it.is_blocked() && it.finding.address == Some(address(CONFIG_MAP)))
    );
}
