//! Whatever strikes at whichever step: nothing is lost, every write is reported, the next run
//! finishes, and its plan applies.

use std::path::Path;
use std::thread;

use preapply_core::Status;
use preapply_tfstate::State;

use super::fault::Fault;
use super::ports::Simulated;
use super::project::{Project, bystander, harmful};
use super::{Ended, folder};

const SEEDS: u64 = 12;

/// Every step still meets two faults or more.
#[test]
fn every_fifth_pair_of_step_and_fault_is_survived() {
    survives_faults(5);
}

#[test]
#[ignore = "`cargo xtask pre-release` runs it"]
fn any_fault_at_any_step_is_survived() {
    survives_faults(1);
}

fn survives_faults(stride: usize) {
    let effects: String = thread::scope(|scope| {
        let runs =
            Vec::from_iter((0..SEEDS).map(|seed| scope.spawn(move || disturb(seed, stride))));
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    });
    for sign in [
        "created namespace",
        "patched configmap old/given",
        "applied kubernetes_namespace_v1.staged",
        "applied helm_release.found",
        "unwanted-2",
    ] {
        assert!(effects.contains(sign), "no seed leads to `{sign}`");
    }
}

/// Returns what an undisturbed repair of that seed's project does.
fn disturb(seed: u64, stride: usize) -> String {
    let project = Project::random(seed);
    let undisturbed = Simulated::new(&project, None);
    assert_the_next_run_finishes(&undisturbed, folder().path(), &format!("seed {seed}"));

    let counted = Simulated::new(&project, None);
    counted.repair(folder().path(), &[]);
    let steps = counted.lock().steps;
    let all = (0..steps).flat_map(|step| Fault::ALL.map(|fault| (step, fault)));
    for (step, fault) in all.skip(seed as usize % stride).step_by(stride) {
        let case = format!("seed {seed}, {fault:?} at step {step}");
        let (world, mut dir) = (Simulated::new(&project, Some((step, fault))), folder());
        let ended = world.repair(dir.path(), &[]);
        assert_nothing_is_lost(&world, &case);
        ended.iter().for_each(|ended| assert_writes_are_reported(&world, ended, &case));

        // With every other case the next run is on a fresh runner.
        if !project.has_harmful_adoption() && (seed + step) % 2 == 1 {
            dir = folder();
        }
        world.calm_down();
        assert_the_next_run_finishes(&world, dir.path(), &case);
    }
    format!("{:?} deleted {:?}", undisturbed.lock().effects, project.unwanted)
}

#[track_caller]
fn assert_nothing_is_lost(world: &Simulated, case: &str) {
    let world = world.lock();
    let text = |state: &State| Some(state.get(&bystander())?.entry.as_json().to_owned());
    for address in &world.theirs {
        assert!(world.state.get(address).is_some(), "{address} is gone: {case}");
    }
    assert_eq!(text(&world.state), text(&world.project.state), "{case}");
    assert_eq!(world.deleted, [], "{case}");
    assert!(!world.has_adopted_unseen, "an object was adopted unseen: {case}");
}

#[track_caller]
fn assert_writes_are_reported(world: &Simulated, ended: &Ended, case: &str) {
    let world = world.lock();
    let lines: Vec<String> = ended.writes.iter().map(|line| line.to_lowercase()).collect();
    for effect in &world.effects {
        let made = world.effects.iter().filter(|other| *other == effect).count();
        let reported = lines.iter().filter(|line| line.contains(effect)).count();
        assert!(reported >= made, "`{effect}` is not in {lines:?}: {case}");
    }
    let certain = lines.iter().filter(|line| !line.starts_with("may have")).count();
    assert!(certain <= world.effects.len(), "{lines:?} against {:?}: {case}", world.effects);
    if world.project.has_harmful_adoption() {
        let (is_in_state, text) = (world.state.get(&harmful()).is_some(), ended.text());
        assert!(text.contains("undo") || !is_in_state, "{text}: {case}");
        assert!(ended.plan.is_none(), "{case}");
    }
}

#[track_caller]
fn assert_the_next_run_finishes(world: &Simulated, dir: &Path, case: &str) {
    let ended = world.repair(dir, &[]).unwrap();
    assert_nothing_is_lost(world, case);
    let (state, project, rivals) = {
        let world = world.lock();
        (world.state.clone(), world.project.clone(), world.rivals.clone())
    };
    let case = format!("{}: {case}", ended.text());
    if project.has_harmful_adoption() || !rivals.is_empty() {
        assert!(ended.has(Status::Blocked) && ended.error.is_none(), "{case}");
        assert!(state.get(&harmful()).is_none(), "{case}");
        let mut taken = project.declared.iter().filter(|it| rivals.contains(&it.object));
        assert!(taken.all(|declared| state.get(&declared.address).is_none()), "{case}");
        return;
    }
    let plan = ended.plan.unwrap_or_else(|| panic!("{case}"));
    let again = world.repair(dir, &[]).unwrap();
    assert!(again.plan.is_some() && again.writes.is_empty(), "{}: {case}", again.text());
    assert_eq!(world.harm_of(&plan), None, "{case}");
}
