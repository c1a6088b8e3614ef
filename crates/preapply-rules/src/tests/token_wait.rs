use super::prelude::*;

fn old_provider() -> Scene {
    Scene::new().provider("2.12.1").kubernetes("1.24.0")
}

#[test]
fn the_account_is_created_ahead_with_no_token_and_the_upgrade_is_advised() {
    let scene = old_provider().create(ACCOUNT, named("app")).create_tokens();
    scene.finds("token-wait repairable: create team/app", "Upgrade the provider to 2.13");
}

#[test]
fn a_newer_provider_or_an_older_cluster_is_fine() {
    let scene = old_provider().create(ACCOUNT, named("app"));
    assert_eq!(scene.clone().provider("2.13.0").outcome(), SILENT);
    assert_eq!(scene.kubernetes("1.23.17").outcome(), SILENT);
}

#[test]
fn a_live_account_is_left_to_already_exists() {
    let scene = old_provider().create(ACCOUNT, named("app")).live(account("app"), json!({}));
    assert_eq!(scene.outcome(), ["already-exists blocked"]);
}

#[test]
fn a_replacement_gets_a_warning() {
    let scene = old_provider().applied(ACCOUNT, account("app"), named("app"));
    scene.plan(ACCOUNT, REPLACE, named("app")).finds("token-wait blocked", "the plan replaces it");
}

#[test]
fn the_default_account_type_is_adopted_within_the_consent_rules() {
    let scene = old_provider().create(DEFAULT_ACCOUNT, named("default"));
    assert_eq!(scene.outcome(), ["token-wait repairable: adopt team/default"]);
    assert_eq!(scene.entry().attributes["metadata"][0].get("generate_name"), None);
    let labelled = scene.live(account("default"), json!({"metadata": {"labels": {"a": "b"}}}));
    labelled.finds("token-wait blocked", "--adopt");
}

#[test]
fn a_default_account_is_awaited_and_never_created() {
    let scene = Scene::new_namespace().provider("2.11.0");
    assert_eq!(
        scene.clone().create(DEFAULT_ACCOUNT, named("default")).outcome(),
        ["token-wait repairable: create team, await team/default"]
    );
    assert_eq!(
        scene.create(ACCOUNT, named("default")).outcome(),
        ["default-account-race repairable: create team, await team/default"]
    );
}
