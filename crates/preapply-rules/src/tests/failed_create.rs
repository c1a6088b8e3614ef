use super::prelude::*;

const FILLED: &str = r#"failed-create repairable: uid="uid-app" resource_version="7" generation=0"#;

fn unfinished() -> Value {
    json!({"attributes": {"metadata": [{"uid": ""}]}})
}

fn tainted(entry: Value) -> Scene {
    Scene::new()
        .live(account("app"), json!({}))
        .stored(ACCOUNT, "team/app", entry.with(json!({"status": "tainted"})))
        .plan(ACCOUNT, REPLACE, named("app"))
}

#[test]
fn the_entry_is_untainted_and_filled_in() {
    let expected = [format!(r#"{FILLED} default_secret_name="" no status"#)];
    let scene = tainted(unfinished()).provider("2.11.0");
    assert_eq!(scene.outcome(), expected);
    let creates_first = Action::Replace { create_first: true };
    assert_eq!(scene.plan(ACCOUNT, creates_first, named("app")).outcome(), expected);
}

#[test]
fn the_entry_gets_the_token_that_came_late() {
    let scene = tainted(unfinished())
        .kubernetes("1.22.4")
        .live(account("app"), json!({"secrets": names(&["t"])}))
        .live(in_team("Secret", "t"), token_of("app"));
    assert_eq!(scene.outcome(), [format!(r#"{FILLED} default_secret_name="t" no status"#)]);
}

#[test]
fn a_deliberate_taint_stays() {
    assert_eq!(tainted(json!({})).outcome(), SILENT);
}

#[test]
fn an_account_that_is_gone_or_going_stays_tainted() {
    assert_eq!(tainted(unfinished()).absent(account("app")).outcome(), SILENT);
    assert_eq!(tainted(unfinished()).live(account("app"), terminating()).outcome(), SILENT);
    let destroyed = tainted(unfinished()).plan(ACCOUNT, Action::Delete, named("app"));
    assert_eq!(destroyed.reads_secret_name(ACCOUNT).outcome(), SILENT);
}

#[test]
fn other_kinds_stay_tainted() {
    for (at, object, values) in
        [(SECRET, in_team("Secret", "s"), named("s")), (NAMESPACE, team(), team_namespace())]
    {
        let entry = unfinished().with(json!({"status": "tainted"}));
        let scene = Scene::new().stored(at, &object.path(), entry).live(object, json!({}));
        assert_eq!(scene.plan(at, REPLACE, values).outcome(), SILENT, "{at}");
    }
}

#[test]
fn an_interrupted_create_ahead_is_finished() {
    assert_eq!(
        recorded("preapply-1", "preapply-1").outcome(),
        [FILLED.replace("uid-app", "uid-team")]
    );
}

#[test]
fn a_namespace_that_a_user_untainted_is_no_leftover() {
    assert_eq!(recorded("", "Terraform").outcome(), SILENT);
}

#[test]
fn a_taint_is_removed_only_where_the_entry_shows_a_failed_create() {
    let (at, object) = (
        "kubernetes_deployment_v1.web",
        ObjectId::new("apps/v1", "Deployment", Some("team"), "web"),
    );
    let ready = json!({"spec": {"replicas": 1}, "status": {"replicas": 1, "readyReplicas": 1, "updatedReplicas": 1, "availableReplicas": 1}});
    let scene = |entry: Value| {
        Scene::new()
            .live(object.clone(), ready.clone())
            .stored(at, "team/web", entry.with(json!({"status": "tainted"})))
            .plan(at, REPLACE, named("web"))
    };
    assert!(scene(unfinished()).outcome()[0].ends_with("no status"));
    assert_eq!(scene(json!({})).outcome(), SILENT);
}

#[test]
fn an_entry_whose_object_this_state_never_created_is_withdrawn() {
    let withdrawn = format!("failed-create repairable: withdraw {NAMESPACE}");
    for (creator, manager) in [("preapply-1", "preapply-2"), ("preapply-1", "preapply")] {
        recorded(creator, manager).finds(&withdrawn, "Someone else has created it");
    }
    recorded("preapply-1", "").absent(team()).finds(&withdrawn, "never created it");
}

/// An entry that names `creator`, for a namespace that `manager` made.
fn recorded(creator: &str, manager: &str) -> Scene {
    let entry =
        unfinished().with(json!({"attributes": {"metadata": [{"resource_version": creator}]}}));
    let scene =
        Scene::new().live(team(), json!({"metadata": {"managedFields": [{"manager": manager}]}}));
    scene.stored(NAMESPACE, "team", entry).plan(NAMESPACE, Action::Nothing, team_namespace())
}

#[test]
fn an_entry_is_amended_where_it_is_and_reported_where_it_moves() {
    let new = "kubernetes_service_account.new";
    let scene =
        Scene::new().live(account("app"), json!({})).stored(ACCOUNT, "team/app", unfinished());
    let proposal = scene.moved(ACCOUNT, new).plan(new, Action::Nothing, named("app")).only();
    assert_eq!(proposal.finding.address, Some(address(new)));
    assert!(
        matches!(&proposal.repairs[..], [Repair::State(StateEdit::Amend { address: at, .. })] if *at == address(ACCOUNT))
    );
}

#[test]
fn skipped_provisioners_are_mentioned() {
    let scene = tainted(unfinished()).block(ACCOUNT, |block| block.has_provisioner = true);
    assert!(scene.only().finding.message.contains("provisioners never ran"));
}
