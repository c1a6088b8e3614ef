use super::prelude::*;

const BLOCKED: &str = "cluster-unknown blocked";
const WARNING: &str = "cluster-unknown warning";

fn unknown(why: Unknown) -> Scene {
    Scene::new().provider("2.11.0").via(alias("eks"), Err(why))
}

#[test]
fn with_no_objects_in_state_it_gives_the_sequence_once() {
    let scene = unknown(Unknown::UntilApply).create(ACCOUNT, named("default"));
    let scene = scene.create(NAMESPACE, team_namespace());
    scene.finds(WARNING, "-target=...`), then run `preapply repair`");
    assert_eq!(scene.only().finding.location, Some(Location::new("providers.tf", 1)));
}

#[test]
fn with_objects_in_state_it_asks_for_a_kubeconfig() {
    let scene = unknown(Unknown::UntilApply).stored(SECRET, "team/s", json!({}));
    scene.clone().create(CONFIG_MAP, named("c")).finds(BLOCKED, "--kubeconfig");
    assert_eq!(scene.plan(SECRET, Action::Delete, named("s")).outcome(), SILENT);
}

#[test]
fn another_aliass_objects_are_checked_as_usual() {
    let scene = Scene::new()
        .applied(SECRET, in_team("Secret", "s"), named("s"))
        .create(ACCOUNT, named("default"))
        .via(alias("eks"), Err(Unknown::UntilApply))
        .create("kubernetes_service_account.eks", named("default"));
    assert_eq!(scene.outcome(), ["already-exists repairable: adopt team/default", WARNING]);
}

#[test]
fn a_plan_that_fails_for_want_of_a_connection_is_blocked() {
    let scene = unknown(Unknown::UntilApply);
    scene.clone().fails("Error: Failed to construct\nREST client").finds(BLOCKED, "plan fails");
    assert_eq!(scene.fails("Error: Unsupported argument").outcome(), SILENT);
}

#[test]
fn a_provider_with_for_each_is_a_warning() {
    unknown(Unknown::ForEach).create(SECRET, named("s")).finds(WARNING, "for_each");
}
