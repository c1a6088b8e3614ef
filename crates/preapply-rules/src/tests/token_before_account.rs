use super::prelude::*;

const NAMESPACE_FIRST: &str = "token-before-account repairable: create team";

fn unordered(scene: Scene) -> Scene {
    scene.create(SECRET, token_for("app")).create(ACCOUNT, named("app"))
}

#[test]
fn the_account_is_created_ahead() {
    let scene = unordered(Scene::new());
    assert_eq!(scene.outcome(), ["token-before-account repairable: create team/app"]);
    assert_eq!(
        scene.kubernetes("1.22.4").outcome(),
        ["token-before-account repairable: create team/app with a Generated token"]
    );
}

#[test]
fn a_token_that_comes_after_its_account_is_fine() {
    let scene = unordered(Scene::new()).refers(SECRET, "time_sleep.s");
    assert_eq!(scene.depends_on("time_sleep.s", ACCOUNT).outcome(), SILENT);
}

#[test]
fn a_live_account_is_fine_and_a_forbidden_one_is_not_absent() {
    let scene = Scene::new().create(SECRET, token_for("app"));
    assert_eq!(scene.clone().live(account("app"), json!({})).outcome(), SILENT);
    assert_eq!(scene.forbid(Query::Object(account("app"))).outcome(), SILENT);
}

#[test]
fn only_a_token_secret_counts() {
    let opaque = token_for("app").with(json!({"type": "Opaque"}));
    assert_eq!(unordered(Scene::new()).create(SECRET, opaque).outcome(), SILENT);
}

#[test]
fn an_account_that_nothing_creates_is_blocked() {
    let scene = Scene::new().create(SECRET, token_for("app"));
    scene.finds("token-before-account blocked", "this plan does not");
    scene.clone().targeted().finds("token-before-account warning", "this plan does not");
    let unordered = scene.clone().create("helm_release.r", json!({}));
    unordered.finds("token-before-account warning", "this plan does not");
    let helm = scene.create("helm_release.r", json!({})).depends_on(SECRET, "helm_release.r");
    assert_eq!(helm.outcome(), SILENT);
}

#[test]
fn an_obstacle_gives_a_warning_that_names_the_fix() {
    let scene = unordered(Scene::new()).depends_on(ACCOUNT, SECRET);
    scene.finds("token-before-account warning", &format!("{ACCOUNT}.metadata[0].name"));
}

#[test]
fn either_may_take_its_namespace_from_a_new_ones_id() {
    for unknown in [&[SECRET][..], &[ACCOUNT], &[SECRET, ACCOUNT]] {
        let hide = |scene: Scene, at: &&str| scene.unknown(at, "namespace").refers(at, NAMESPACE);
        let scene = unknown.iter().fold(unordered(Scene::new_namespace()), hide);
        let outcome = scene.outcome();
        assert!(matches!(&outcome[..], [one] if one.starts_with(NAMESPACE_FIRST)), "{outcome:?}");
        assert_eq!(
            scene.refers(SECRET, ACCOUNT).refers(ACCOUNT, NAMESPACE).outcome(),
            SILENT,
            "{unknown:?}"
        );
    }
}

#[test]
fn a_live_account_is_never_created_ahead() {
    let scene = unordered(Scene::new()).create(NAMESPACE, team_namespace()).adopt(NAMESPACE);
    let scene = scene.unknown(SECRET, "namespace").refers(SECRET, NAMESPACE);
    assert_eq!(
        scene.live(account("app"), json!({})).outcome(),
        ["already-exists repairable: adopt team", "already-exists blocked"]
    );
}
