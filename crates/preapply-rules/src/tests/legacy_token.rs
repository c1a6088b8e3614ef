use super::prelude::*;

const WARNING: &str = "legacy-token warning";

fn with_token(values: Value) -> Scene {
    Scene::new()
        .applied(ACCOUNT, account("app"), named("app").with(values))
        .live(in_team("Secret", "token"), token_of("app"))
}

fn in_secret_block() -> Scene {
    let scene = with_token(json!({"secret": names(&["token"])}));
    scene.live(account("app"), json!({"secrets": names(&["token"])}))
}

#[test]
fn a_listed_token_is_a_warning_from_1_24() {
    in_secret_block().finds(WARNING, "lists token token");
    assert_eq!(in_secret_block().kubernetes("1.23.17").outcome(), SILENT);
}

#[test]
fn the_stored_token_counts_only_if_it_is_listed_or_invalid() {
    let scene = with_token(json!({"default_secret_name": "token"}));
    assert_eq!(scene.outcome(), SILENT);
    scene.clone().live(in_team("Secret", "token"), invalid()).finds(WARNING, "since 2025-01-01");
    scene.live(account("app"), json!({"secrets": names(&["token"])})).finds(WARNING, "lists token");
}

#[test]
fn a_token_that_the_plan_creates_counts() {
    let scene = in_secret_block().absent(in_team("Secret", "token"));
    assert_eq!(scene.outcome(), SILENT);
    assert_eq!(scene.create(SECRET, token_for("app")).outcome(), [WARNING]);
}

#[test]
fn other_secrets_and_forbidden_ones_are_passed_over() {
    let secret = in_team("Secret", "token");
    assert_eq!(in_secret_block().live(secret.clone(), json!({"type": "Opaque"})).outcome(), SILENT);
    assert_eq!(in_secret_block().forbid(Query::Object(secret)).outcome(), SILENT);
}
