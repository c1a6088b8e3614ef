//! Each way to lose an object or to fail halfway, with its guard and without it.

use preapply_core::unstable::listing;
use preapply_core::{ObjectId, Rule, Status};

use super::folder;
use super::ports::Simulated;
use super::project::{Project, harmful};
use super::situations::{TYPES, config_map};
use crate::observation::PlanFile;
use crate::undo::undo;

/// `blocked`, `safe`, or the harm that follows Ready.
fn fate(project: &Project, skipped: &[Rule]) -> String {
    let world = Simulated::new(project, None);
    let ended = world.repair(folder().path(), skipped).unwrap();
    assert!(ended.error.is_none(), "{}", ended.text());
    ended.plan.map_or("blocked".into(), |plan| world.harm_of(&plan).unwrap_or("safe".into()))
}

fn with(situation: impl FnOnce(&mut Project)) -> Project {
    let mut project = Project::new();
    situation(&mut project);
    project
}

#[track_caller]
fn assert_guards(guards: &[Rule], project: &Project, guarded: &str, harm: &str) {
    let addresses: Vec<_> = project
        .state
        .instances()
        .map(|it| it.address)
        .chain(project.declared.iter().map(|it| it.address.clone()))
        .collect();
    assert_eq!(fate(project, &[]), guarded, "{}", listing(&addresses));
    let unguarded = fate(project, guards);
    assert!(unguarded.contains(harm), "{unguarded}: {}", listing(&addresses));
}

fn pairs() -> impl Iterator<Item = (&'static str, &'static str)> {
    TYPES.into_iter().flat_map(|a| TYPES.map(|b| (a, b)))
}

#[test]
fn a_removed_holder_of_any_provider_does_not_delete_what_another_holds() {
    for (removed, kept) in pairs() {
        // No edit of the state keeps an uninstall from one of its objects.
        let guarded = if removed == "helm_release" { "blocked" } else { "safe" };
        let project = with(|it| it.holder_removed(removed, kept));
        assert_guards(&[Rule::DeclaredTwice], &project, guarded, "old/shared is lost");
    }
}

#[test]
fn an_object_that_changes_hands_between_any_providers_is_not_deleted() {
    for (from, to) in pairs() {
        let is_hand_over = to == "helm_release" && from != to;
        let harm = if to == "kubectl_manifest" { "old/given is lost" } else { "the apply fails" };
        let project = with(|it| it.changes_hands(from, to));
        let guards = [Rule::Renamed, Rule::AlreadyExists, Rule::DeclaredTwice];
        assert_guards(&guards, &project, if is_hand_over { "safe" } else { "blocked" }, harm);
    }
}

#[test]
fn two_creates_of_one_object_are_stopped_where_the_second_must_fail() {
    for first in TYPES {
        let project = with(|it| it.created_twice(first, TYPES[0]));
        assert_guards(&[Rule::DeclaredTwice], &project, "blocked", "already exists");
    }
}

#[test]
fn a_chart_does_not_drop_what_another_address_imports() {
    assert_guards(
        &[Rule::DeclaredTwice],
        &with(Project::dropped_by_its_chart),
        "blocked",
        "old/dropped is lost",
    );
}

#[test]
fn a_new_api_version_does_not_replace_the_object() {
    assert_guards(&[Rule::Renamed], &with(Project::new_api_version), "safe", "old/w is lost");
}

#[test]
fn an_abandoned_adoption_is_not_destroyed() {
    assert_guards(
        &[Rule::DestroysData],
        &with(Project::abandoned_adoption),
        "blocked",
        "old/abandoned is lost",
    );
}

#[test]
fn a_first_stage_is_not_applied_to_the_wrong_cluster() {
    let mut project = with(Project::wrong_cluster);
    project.first_stage();
    for (skipped, is_applied) in [(&[][..], false), (&[Rule::WrongCluster], true)] {
        let world = Simulated::new(&project, None);
        world.repair(folder().path(), skipped);
        assert_eq!(world.lock().objects.contains_key(&ObjectId::namespace("staged")), is_applied);
    }
}

#[test]
fn an_edit_within_a_first_stage_is_judged_on_the_whole_plan() {
    let mut project = with(Project::harmful_adoption);
    project.first_stage();
    project.block("kubernetes_namespace_v1.staged").depends_on.insert(harmful());
    let world = Simulated::new(&project, None);
    let ended = world.repair(folder().path(), &[]).unwrap();
    assert!(ended.text().contains("would replace terraform_data.bystander"), "{}", ended.text());
    assert_eq!(world.lock().effects, [""; 0]);
}

#[test]
fn a_release_on_a_dead_cluster_is_not_taken_for_gone() {
    let mut project = with(|it| drop(it.hold("helm_release.unread", &config_map("unread"))));
    project.is_down = true;
    for (skipped, is_ready) in [(&[][..], false), (&[Rule::UnreadableEntry], true)] {
        let ended = Simulated::new(&project, None).repair(folder().path(), skipped).unwrap();
        assert_eq!(ended.plan.is_some(), is_ready);
        assert_eq!(ended.text().contains("the cluster is down"), !is_ready);
    }
}

#[test]
fn undo_restores_no_entry_whose_object_a_release_holds_by_now() {
    for (is_applied, skipped, restores) in
        [(false, &[][..], true), (true, &[], false), (true, &[Rule::StateChanged], true)]
    {
        let (world, dir) =
            (Simulated::new(&with(|it| it.moves_into_a_chart(TYPES[0])), None), folder());
        let plan = world.repair(dir.path(), &[]).unwrap().plan.unwrap();
        assert!(!is_applied || world.harm_of(&plan).is_none());
        let lineage = world.lock().state.lineage().to_owned();
        let ended = world.run(dir.path(), skipped, async |run, ledger| {
            ledger.journal = ledger.journal.chain(&lineage, "", None)?.remove(0);
            undo(run, ledger, &mut []).await.map(|_| None)
        });
        assert_eq!(ended.unwrap().has(Status::Blocked), !restores);
        if is_applied {
            let plan: PlanFile = std::sync::Arc::new(world.lock().save_plan(&[]).1);
            let harm = restores.then(|| "ConfigMap old/given is lost".to_owned());
            assert_eq!(world.harm_of(&plan), harm);
        }
    }
}
