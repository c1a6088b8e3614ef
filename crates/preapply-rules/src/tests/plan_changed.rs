use super::prelude::*;
use crate::rules::unapproved_work;

/// The way out of each repair that goes beyond the plan of `scene`.
fn helps(scene: &Scene) -> Vec<String> {
    let work = unapproved_work(&scene.to_plan(), &scene.proposals(), &scene.policy);
    work.into_iter().map(|proposal| proposal.finding.help).collect()
}

#[test]
fn a_repair_that_would_add_a_change_is_blocked_before_it_is_made() {
    let off = named("app").with(json!({"automount_service_account_token": false}));
    let scene = Scene::new().block(ACCOUNT, |block| block.automount = Automount::Literal(false));
    let held = scene.clone().applied(ACCOUNT, account("app"), off.clone());
    assert!(helps(&held).concat().contains("--skip automount-mismatch"));
    let adopted = scene.live(account("app"), json!({})).create(ACCOUNT, off).adopt("*");
    assert_eq!(helps(&adopted), SILENT);

    let edit = Insertion { file: "main.tf".into(), offset: 0, text: "line".into() };
    let omitted = Automount::Omitted(Location::new("main.tf", 1), Some(edit));
    let edited = held.provider("1.13.3").fix_config().block(ACCOUNT, |b| b.automount = omitted);
    assert!(helps(&edited).concat().contains("--skip automount-default"));
}

#[test]
fn a_new_token_would_change_what_reads_its_name() {
    let held = Scene::new().applied(ACCOUNT, account("app"), named("app"));
    let scene = held.reads_secret_name(ACCOUNT).create_tokens();
    assert!(helps(&scene).concat().contains("--skip default-secret-name"));
}
