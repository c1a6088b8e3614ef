use super::prelude::*;

const BLOCKED: &str = "default-secret-name blocked";
const CREATE_TOKEN: &str = "default-secret-name repairable: create a token for team/app";

fn points_at(token: &str) -> String {
    format!(r#"default-secret-name repairable: default_secret_name="{token}""#)
}

/// An account in state that names `stored`, and lists the tokens `listed`.
fn stored(stored: &str, listed: &[&str]) -> Scene {
    let values = named("app").with(json!({"default_secret_name": stored}));
    let scene = Scene::new().kubernetes("1.22.4").applied(ACCOUNT, account("app"), values);
    let scene = scene.live(account("app"), json!({"secrets": names(listed)}));
    listed.iter().fold(scene, |scene, name| scene.live(in_team("Secret", name), token_of("app")))
}

fn read_without_token() -> Scene {
    stored("", &[]).kubernetes("1.34.0").reads_secret_name(ACCOUNT)
}

fn new_and_read() -> Scene {
    Scene::new().create(ACCOUNT, named("app")).reads_secret_name(ACCOUNT)
}

#[test]
fn a_stale_or_empty_name_is_pointed_at_the_live_token() {
    stored("old", &["new"]).finds(&points_at("new"), "is still old");
    stored("", &["new"]).finds(&points_at("new"), "is empty");
}

#[test]
fn a_good_name_stays_even_beside_a_generated_token() {
    assert_eq!(stored("mine", &["app-token-aaaaa", "mine"]).outcome(), SILENT);
    let unlisted =
        stored("mine", &["app-token-aaaaa"]).live(in_team("Secret", "mine"), token_of("app"));
    assert_eq!(unlisted.outcome(), SILENT);
    let invalid = unlisted.live(in_team("Secret", "mine"), invalid());
    assert_eq!(invalid.outcome(), [points_at("app-token-aaaaa")]);
}

#[test]
fn a_token_is_known_by_its_type_and_both_annotations() {
    for impostor in [
        json!({"type": "Opaque"}),
        json!({"metadata": {"annotations": {TOKEN_ACCOUNT_NAME: "other"}}}),
        json!({"metadata": {"annotations": {TOKEN_ACCOUNT_UID: "an-earlier-account"}}}),
        terminating(),
    ] {
        let scene = stored("old", &["app-token-aaaaa", "real"]);
        let scene = scene.live(in_team("Secret", "app-token-aaaaa"), impostor);
        assert_eq!(scene.outcome(), [points_at("real")]);
    }
}

#[test]
fn a_generated_token_is_preferred_and_a_real_choice_is_reported() {
    let scene = stored("old", &["a", "app-token-zzzzz"]);
    assert_eq!(scene.outcome(), [points_at("app-token-zzzzz")]);
    assert!(!scene.only().finding.message.contains("chosen"));
    stored("old", &["b", "a"]).finds(&points_at("a"), "Token a is chosen over b");
}

#[test]
fn a_token_in_a_secret_block_is_not_the_default_one() {
    let scene = stored("", &["t"]).change(ACCOUNT, |change| change.after["secret"] = names(&["t"]));
    assert_eq!(scene.outcome(), SILENT);
}

#[test]
fn a_role_that_may_not_read_secrets_changes_nothing() {
    let scene = stored("old", &["new"]).forbid(Query::Object(in_team("Secret", "old")));
    assert_eq!(scene.outcome(), SILENT);
}

#[test]
fn a_plan_that_the_name_fails_is_repaired_from_state() {
    let scene = Scene::new().stored(ACCOUNT, "team/app", json!({})).block(ACCOUNT, |_| {});
    let scene = scene.live(account("app"), json!({"secrets": names(&["t"])}));
    let scene = scene.live(in_team("Secret", "t"), token_of("app"));
    assert_eq!(scene.clone().fails("with data.kubernetes_secret.t").outcome(), [points_at("t")]);
    assert_eq!(scene.fails("Unsupported argument").outcome(), SILENT);
}

#[test]
fn a_read_with_no_token_is_blocked_until_tokens_are_allowed() {
    read_without_token().finds(BLOCKED, "outputs.tf:7 reads");
    assert!(read_without_token().only().repairs.is_empty());
    assert_eq!(read_without_token().create_tokens().outcome(), [CREATE_TOKEN]);
}

#[test]
fn no_token_is_made_that_nothing_reads_or_that_kubernetes_makes() {
    assert_eq!(stored("", &[]).kubernetes("1.34.0").create_tokens().outcome(), SILENT);
    assert_eq!(read_without_token().kubernetes("1.23.0").create_tokens().outcome(), SILENT);
    assert_eq!(new_and_read().kubernetes("1.23.0").create_tokens().outcome(), SILENT);
}

#[test]
fn an_unlisted_token_is_used_and_no_second_one_is_made() {
    let own = "app-token-uid-a";
    let scene = read_without_token().create_tokens().live(in_team("Secret", own), token_of("app"));
    assert_eq!(scene.outcome(), [points_at(own)]);
    assert_eq!(scene.forbid(Query::Tokens("team".into())).outcome(), [points_at(own)]);
}

#[test]
fn a_new_account_is_created_ahead_with_its_token() {
    new_and_read().finds(BLOCKED, "--create-tokens");
    let scene = new_and_read().create_tokens();
    assert_eq!(
        scene.outcome(),
        ["default-secret-name repairable: create team/app with a Created token"]
    );
    scene.block(ACCOUNT, |block| block.has_condition = true).finds(BLOCKED, "has a condition");
}

#[test]
fn a_new_account_is_not_created_in_a_namespace_that_is_going() {
    let scene = new_and_read().create_tokens().live(team(), terminating());
    assert_eq!(scene.outcome(), ["terminating-namespace repairable: outwait team"]);
}

#[test]
fn a_live_account_gets_a_token_only_if_it_is_adopted() {
    let scene = new_and_read().create_tokens().live(account("app"), json!({}));
    assert_eq!(scene.outcome(), ["already-exists blocked"]);
    assert_eq!(scene.clone().adopt("*").skip(Rule::AlreadyExists).outcome(), SILENT);
    assert_eq!(
        scene.adopt("*").outcome(),
        ["already-exists repairable: adopt team/app", CREATE_TOKEN]
    );
}

#[test]
fn the_default_account_type_is_adopted_so_that_it_can_get_a_token() {
    let scene = Scene::new().create(DEFAULT_ACCOUNT, named("default"));
    let scene = scene.reads_secret_name(DEFAULT_ACCOUNT);
    assert_eq!(scene.outcome(), [BLOCKED]);
    assert_eq!(
        scene.create_tokens().outcome(),
        ["default-secret-name repairable: adopt team/default"]
    );
}

#[test]
fn a_replacement_would_lose_the_token() {
    let scene = stored("t", &["t"]).kubernetes("1.34.0").reads_secret_name(ACCOUNT);
    scene
        .plan(ACCOUNT, REPLACE, named("app"))
        .create_tokens()
        .finds(BLOCKED, "replaces the account");
}

#[test]
fn an_empty_name_in_a_data_source_is_a_warning() {
    let data = "data.kubernetes_service_account.a";
    let read = |name: &str| {
        let values = named("app").with(json!({"default_secret_name": name}));
        Scene::new().plan(data, Action::Nothing, values).reads_secret_name(data).outcome()
    };
    assert_eq!(read(""), ["default-secret-name warning"]);
    assert_eq!(read("t"), SILENT);
}

#[test]
fn a_name_that_the_account_lists_costs_no_read_of_a_secret() {
    let (_, queries) = stored("t", &["t"]).run().unwrap();
    assert_eq!(queries, [Query::Cluster, Query::Object(account("app"))]);
}

#[test]
fn a_listed_token_is_preferred_to_any_unlisted_one() {
    let scene = stored("", &["listed"]).live(in_team("Secret", "app-token-aaaaa"), token_of("app"));
    assert_eq!(scene.reads_secret_name(ACCOUNT).outcome(), [points_at("listed")]);
}

#[test]
fn a_default_account_in_a_new_namespace_needs_the_flag_too() {
    let scene = Scene::new_namespace().create(DEFAULT_ACCOUNT, named("default"));
    let scene = scene.reads_secret_name(DEFAULT_ACCOUNT).refers(DEFAULT_ACCOUNT, NAMESPACE);
    assert_eq!(scene.outcome(), [BLOCKED]);
    assert_eq!(
        scene.create_tokens().outcome(),
        ["default-secret-name repairable: create team, await team/default"]
    );
}

#[test]
fn a_reader_with_no_instance_needs_no_token() {
    const READER: &str = "data.vault_generic.token";
    let scene = read_without_token()
        .block(ACCOUNT, |block| block.secret_name_readers = [address(READER)].into());
    assert_eq!(scene.outcome(), SILENT);
    assert_eq!(scene.clone().targeted().outcome(), [BLOCKED]);
    assert_eq!(
        scene.plan(&format!("{READER}[0]"), Action::Nothing, json!({})).outcome(),
        [BLOCKED]
    );
}
