//! `--skip` and `--deny` for some addresses, and a headline that tells how far Ready reaches.

use serde_json::json;

use crate::support::*;

#[test]
fn a_rule_is_skipped_at_one_address_and_the_headline_says_what_is_unchecked() {
    let project = project_with_namespace();
    project.create("configmaps/a", json!({}));
    project.create("configmaps/b", json!({}));
    project.configure(hcl![resource("config_map_v1.a", "a"), resource("config_map_v1.b", "b")]);
    let skipping =
        project.report(&["check", "--skip", "already-exists=kubernetes_config_map_v1.a"]);
    skipping.exits(3).reports("already-exists", "blocked", &["kubernetes_config_map_v1.b"]);
    project.preapply(&["check", "--skip", "already-exists="]).exits(1).says("RULE[=PATTERN]");

    project.write("main.tf", hcl![resource("config_map_v1.c", "c")]);
    project.preapply(&["check"]).exits(0).says("Ready: Nothing to repair.");
    project
        .preapply(&["check", "--no-dry-run"])
        .exits(0)
        .says("Ready, with 1 of 1 write unchecked:");
}

#[test]
fn what_a_namespace_would_take_along_is_found_past_the_first_page() {
    let project = project();
    project.configure(hcl![hcl::namespace()]);
    project.apply(&[]).exits(0);
    // Their owner is what counts, so these are no loss. They are listed before the one that is.
    let owner = json!({"apiVersion": "v1", "kind": "Secret", "name": "owner", "uid": "1"});
    for number in 0..510 {
        project.create(
            &format!("configmaps/a{number}"),
            json!({"metadata": {"ownerReferences": [owner]}}),
        );
    }
    project.create("configmaps/zebra", json!({}));
    project.write("main.tf", "");

    let elsewhere = project.report(&["check", "--deny", "destroys-data=module.other.*"]);
    elsewhere.exits(0).finding("destroys-data", "warning").mentions("zebra");
    let here = project.report(&["check", "--deny", "destroys-data=kubernetes_namespace_v1.*"]);
    here.exits(3).finding("destroys-data", "blocked");
}
