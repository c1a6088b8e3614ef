//! `automount-default` and `automount-mismatch`.

use super::prelude::*;

const AUTOMOUNT: &str = "automount_service_account_token";
const DEPLOYMENT: &str = "kubernetes_deployment.web";
const WARNING: &str = "automount-default warning";
const EDIT: &str = "automount-default repairable: edit main.tf";
const MOUNT: &str = "automount-mismatch repairable: mount team/app at version 7";

fn says(scene: Scene, at: &str, automount: Automount) -> Scene {
    scene.block(at, |block| block.automount = automount)
}

fn omitted(line: usize) -> Automount {
    let edit = Insertion { file: "main.tf".into(), offset: line, text: "line".into() };
    Automount::Omitted(Location::new("main.tf", line), Some(edit))
}

fn provider_1() -> Scene {
    Scene::new().provider("1.13.3").kubernetes("1.22.4").fix_config()
}

fn workload(account: &str) -> Value {
    let pod = json!({"spec": [{"service_account_name": account}]});
    named("web").with(json!({"spec": [{"template": [pod]}]}))
}

fn deployment() -> Scene {
    let scene = provider_1().live(account("app"), json!({})).create(DEPLOYMENT, workload("app"));
    says(scene, DEPLOYMENT, omitted(12))
}

fn off(name: &str) -> Value {
    named(name).with(json!({AUTOMOUNT: false}))
}

fn mismatch() -> Scene {
    says(
        Scene::new().applied(ACCOUNT, account("app"), off("app")),
        ACCOUNT,
        Automount::Literal(false),
    )
}

#[test]
fn an_omitted_value_is_a_warning_at_its_block_until_edits_are_allowed() {
    let mut scene = deployment();
    assert_eq!(scene.outcome(), [EDIT]);
    scene.policy.fix_config = false;
    scene.finds(WARNING, "--fix-config");
    assert_eq!(scene.only().finding.location, Some(Location::new("main.tf", 12)));
}

#[test]
fn provider_2_and_explicit_values_are_fine() {
    assert_eq!(deployment().provider("2.0.0").outcome(), SILENT);
    for explicit in [Automount::Literal(false), Automount::Literal(true), Automount::Computed] {
        assert_eq!(says(deployment(), DEPLOYMENT, explicit).outcome(), SILENT);
    }
}

#[test]
fn a_block_with_many_instances_is_edited_once() {
    let scene = provider_1().create(&format!("{ACCOUNT}[0]"), named("a"));
    let scene = scene.create(&format!("{ACCOUNT}[1]"), named("b"));
    assert_eq!(says(scene, ACCOUNT, omitted(1)).outcome(), [EDIT]);
}

#[test]
fn a_pod_never_overrides_its_accounts_false() {
    let live = deployment().live(account("app"), json!({"automountServiceAccountToken": false}));
    assert_eq!(live.outcome(), SILENT);
    let planned = deployment().absent(account("app")).create(ACCOUNT, off("app"));
    assert_eq!(says(planned, ACCOUNT, Automount::Literal(false)).outcome(), SILENT);
    let shared = live.create(&format!("{DEPLOYMENT}[1]"), workload("default"));
    shared.skip(Rule::DeclaredTwice).finds(WARNING, "may say false");
}

#[test]
fn a_pod_whose_account_omits_it_too_is_edited_with_it() {
    let scene = deployment().applied(ACCOUNT, account("app"), off("app"));
    let scene = scene.live(account("app"), json!({"automountServiceAccountToken": false}));
    assert_eq!(says(scene, ACCOUNT, omitted(1)).outcome(), [EDIT, EDIT]);
}

#[test]
fn a_pod_whose_account_cannot_be_seen_is_not_edited() {
    let unnamed = deployment().create(DEPLOYMENT, named("web"));
    assert_eq!(unnamed.outcome(), [EDIT], "it runs as the default account");
    for scene in [
        unnamed.clone().block(DEPLOYMENT, |block| block.names_account = true),
        unnamed.create(DEFAULT_ACCOUNT, off("default")).unknown(DEFAULT_ACCOUNT, "namespace"),
        deployment().absent(account("app")),
        deployment().forbid(Query::Object(account("app"))),
        deployment().unknown(DEPLOYMENT, "namespace"),
        deployment().targeted(),
    ] {
        assert_eq!(scene.outcome(), [WARNING]);
    }
}

#[test]
fn a_file_that_is_not_the_users_is_not_edited() {
    let downloaded = Automount::Omitted(Location::new(".terraform/modules/m/main.tf", 1), None);
    says(deployment(), DEPLOYMENT, downloaded).finds(WARNING, "does not edit");
}

#[test]
fn an_edit_that_would_replace_the_object_is_not_made() {
    let (job, id) = ("kubernetes_job.j", ObjectId::new("batch/v1", "Job", Some("team"), "web"));
    let new = says(provider_1().create(job, workload("default")), job, omitted(1));
    assert_eq!(new.outcome(), [EDIT]);
    new.applied(job, id, workload("default")).finds(WARNING, "replacing");
}

#[test]
fn an_unset_live_field_is_set_so_that_false_reaches_the_cluster() {
    assert_eq!(mismatch().outcome(), [MOUNT]);
    assert_eq!(says(mismatch(), ACCOUNT, Automount::Computed).outcome(), [MOUNT]);
}

#[test]
fn a_live_field_that_is_set_is_never_changed() {
    for value in [true, false] {
        let scene = mismatch().live(account("app"), json!({"automountServiceAccountToken": value}));
        assert_eq!(scene.outcome(), SILENT);
    }
}

#[test]
fn only_an_explicit_false_counts() {
    assert_eq!(says(mismatch(), ACCOUNT, omitted(1)).outcome(), SILENT);
    assert_eq!(mismatch().ignore_changes(ACCOUNT, &[AUTOMOUNT]).outcome(), SILENT);
    let maybe_null = says(mismatch(), ACCOUNT, Automount::Computed).provider("1.13.3");
    maybe_null.finds("automount-mismatch warning", "write it as a literal");
}

#[test]
fn a_create_or_replacement_sends_the_false_itself() {
    assert_eq!(mismatch().plan(ACCOUNT, REPLACE, off("app")).outcome(), SILENT);
    assert_eq!(mismatch().create(ACCOUNT, off("app")).absent(account("app")).outcome(), SILENT);
}

#[test]
fn an_account_that_may_not_be_adopted_is_not_patched() {
    let scene = Scene::new().live(account("app"), json!({})).create(ACCOUNT, off("app"));
    let scene = says(scene, ACCOUNT, Automount::Literal(false));
    assert_eq!(scene.outcome(), ["already-exists blocked"]);
    assert_eq!(scene.adopt("*").outcome(), ["already-exists repairable: adopt team/app", MOUNT]);
}

#[test]
fn before_2_12_the_default_account_is_adopted_so_that_false_is_sent() {
    let scene = Scene::new()
        .kubernetes("1.22.4")
        .live(account("default"), json!({"secrets": names(&["t"])}))
        .live(in_team("Secret", "t"), token_of("default"))
        .create(DEFAULT_ACCOUNT, off("default"));
    let scene = says(scene, DEFAULT_ACCOUNT, Automount::Literal(false));
    assert_eq!(scene.clone().provider("2.12.0").outcome(), SILENT);
    assert_eq!(
        scene.provider("2.11.0").outcome(),
        ["automount-mismatch repairable: adopt team/default"]
    );
}

#[test]
fn a_partial_plan_is_no_ground_for_an_edit() {
    assert_eq!(deployment().fails("Error: Invalid reference").outcome(), SILENT);
}

#[test]
fn an_account_is_edited_whatever_else_is_known() {
    let scene = provider_1().create(ACCOUNT, named("app")).unknown(ACCOUNT, "namespace");
    assert_eq!(says(scene, ACCOUNT, omitted(1)).targeted().outcome(), [EDIT]);
}

#[test]
fn a_pod_whose_account_says_true_is_edited() {
    let scene =
        deployment().applied(ACCOUNT, account("app"), named("app").with(json!({AUTOMOUNT: true})));
    assert_eq!(scene.outcome(), [EDIT]);
}

#[test]
fn an_expression_that_is_true_or_an_account_that_is_going_is_no_mismatch() {
    let scene = says(mismatch(), ACCOUNT, Automount::Computed);
    assert_eq!(
        scene.change(ACCOUNT, |change| change.after[AUTOMOUNT] = json!(true)).outcome(),
        SILENT
    );
    assert_eq!(mismatch().live(account("app"), terminating()).outcome(), SILENT);
}
