use super::prelude::*;

const BLOCKED: &str = "wrong-cluster blocked";
const ADOPTED: &str = "already-exists repairable: adopt team/default";

fn stranger(scene: Scene, name: &str) -> Scene {
    let object = in_team("ConfigMap", name);
    let scene =
        scene.applied(&format!("kubernetes_config_map.{name}"), object.clone(), named(name));
    scene.live(object, json!({"metadata": {"uid": "foreign"}}))
}

fn write_is_due() -> Scene {
    stranger(Scene::new(), "c").create(ACCOUNT, named("default"))
}

#[test]
fn other_uids_block_the_write_and_hide_every_other_finding() {
    write_is_due().finds(BLOCKED, "https://main");
    write_is_due().finds(BLOCKED, "uid foreign there, and uid-c in state");
    assert_eq!(write_is_due().skip(Rule::WrongCluster).outcome(), [ADOPTED]);
}

#[test]
fn every_kind_of_write_is_guarded() {
    let foreign = || stranger(Scene::new(), "c").live(account("app"), json!({}));
    let off = named("app").with(json!({"automount_service_account_token": false}));
    let unfinished = json!({"attributes": {"metadata": [{"uid": ""}]}});
    let rotated = || json!({"metadata": {"uid": "foreign"}});
    let held =
        |values| foreign().applied(ACCOUNT, account("app"), values).live(account("app"), rotated());
    for scene in [
        foreign().provider("2.11.0").create(ACCOUNT, named("new")),
        foreign().create(ACCOUNT, named("app")),
        foreign().stored(ACCOUNT, "team/app", unfinished).plan(ACCOUNT, REPLACE, named("app")),
        held(named("app")).reads_secret_name(ACCOUNT).create_tokens(),
        held(off).block(ACCOUNT, |block| block.automount = Automount::Literal(false)),
        foreign()
            .plan(CONFIG_MAP, Action::Delete, named("c"))
            .create("kubernetes_config_map_v1.c", named("c")),
    ] {
        assert_eq!(scene.outcome(), [BLOCKED]);
    }
}

#[test]
fn with_no_write_due_it_does_not_look() {
    assert_eq!(stranger(Scene::new(), "c").outcome(), SILENT);
    let waits = stranger(Scene::new(), "c").absent(account("default"));
    assert_eq!(
        waits.create(SECRET, token_for("default")).outcome(),
        ["default-account-race repairable: await team/default"]
    );
}

#[test]
fn apply_is_guarded_where_it_would_change_or_delete_and_needs_no_repair() {
    let applying = |mut scene: Scene| {
        scene.policy.is_apply = true;
        scene.outcome()
    };
    for action in [Action::Update, Action::Delete, REPLACE] {
        let planned = || stranger(Scene::new(), "c").plan(CONFIG_MAP, action, named("c"));
        assert_eq!(applying(planned()), [BLOCKED]);
        let vouched = planned().applied(SECRET, in_team("Secret", "s"), named("s"));
        assert_eq!(applying(vouched), SILENT);
    }
    let only_creates = stranger(Scene::new(), "c").create(SECRET, named("s"));
    assert_eq!(applying(only_creates.absent(in_team("Secret", "s"))), SILENT);
}

#[test]
fn one_match_settles_it_wherever_it_stands() {
    let many = |scene| (0..20).fold(scene, |scene, n| stranger(scene, &format!("c{n}")));
    let genuine = |scene: Scene| scene.applied(SECRET, in_team("Secret", "s"), named("s"));
    assert_eq!(genuine(many(write_is_due())).outcome(), [ADOPTED]);

    let (proposals, queries) = many(genuine(write_is_due())).run().unwrap();
    assert_eq!(proposals[0].finding.rule, Rule::AlreadyExists);
    assert!(!queries.contains(&Query::Object(in_team("ConfigMap", "c19"))));
}

#[test]
fn absent_objects_and_unfinished_entries_are_no_evidence() {
    assert_eq!(write_is_due().absent(in_team("ConfigMap", "c")).outcome(), [ADOPTED]);
    let unfinished = json!({"attributes": {"metadata": [{"uid": ""}]}});
    let scene =
        Scene::new().stored(SECRET, "team/s", unfinished).live(in_team("Secret", "s"), json!({}));
    assert_eq!(scene.create(ACCOUNT, named("default")).outcome(), [ADOPTED]);
}

#[test]
fn each_provider_block_is_judged_by_its_own_entries() {
    let other = |scene: Scene| scene.via(alias("b"), Ok("https://elsewhere"));
    let vouched = other(write_is_due()).applied(SECRET, in_team("Secret", "s"), named("s"));
    assert_eq!(vouched.outcome(), [BLOCKED]);
    let accused = stranger(other(Scene::new().create(ACCOUNT, named("default"))), "c");
    assert_eq!(accused.outcome(), [ADOPTED]);
}
