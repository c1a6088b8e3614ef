//! Drives `repair` through a fault at every step of seeded projects, with Terraform and the cluster
//! in memory. Whatever happens: nothing is lost, every write is reported, and the next run finishes.

mod ports;
mod project;
mod world;

use std::path::Path;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use preapply_core::unstable::{Action, Policy};
use preapply_core::{Address, Status};
use preapply_tfstate::State;

use super::{Ledger, Run, Secrets, observe, repair};
use crate::{Outcome, Report};
use ports::Simulated;
use project::Project;
use world::Fault;

const SEEDS: u64 = 12;

/// `None` if the run was killed.
fn run(world: &Simulated, dir: &Path) -> Option<Report> {
    let policy =
        &Policy { adopt: vec!["*_map*".parse().unwrap()], apply_first: true, ..Policy::default() };
    let (mut ledger, secrets) = (Ledger::new(dir), &Secrets::default());
    let run = Run {
        terraform: world,
        clusters: world,
        policy,
        approved: None,
        timeout: Duration::ZERO,
        secrets,
    };
    let end = {
        let mut work = pin!(async { repair(&run, &mut ledger, observe(world).await?).await });
        loop {
            match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(end) => break end,
                Poll::Pending if world.lock().is_killed => return None,
                Poll::Pending => {}
            }
        }
    };
    Some(ledger.close(end, secrets).0)
}

/// Each record is synced to disk, and there are thousands.
fn folder() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

#[test]
fn any_fault_at_any_step_is_survived() {
    let mut outcomes = Vec::new();
    for seed in 0..SEEDS {
        let project = Project::random(seed);
        let undisturbed = Simulated::new(&project, None);
        outcomes.push(run(&undisturbed, folder().path()).unwrap().outcome());
        let steps = undisturbed.lock().steps;
        for (step, fault) in (0..steps).flat_map(|step| Fault::ALL.map(|fault| (step, fault))) {
            let case = format!("seed {seed}, {fault:?} at step {step}");
            let (world, mut dir) = (Simulated::new(&project, Some((step, fault))), folder());
            let report = run(&world, dir.path());
            assert_nothing_is_lost(&project, &world, &case);
            report
                .iter()
                .for_each(|report| assert_writes_are_reported(&project, &world, report, &case));

            // With every other case the next run is on a fresh runner.
            let has_records = project.has_harmful_adoption || (seed + step) % 2 == 0;
            if !has_records {
                dir = folder();
            }
            world.calm_down();
            assert_the_next_run_finishes(&project, &world, dir.path(), &case);
            assert_nothing_is_lost(&project, &world, &case);
        }
    }
    assert!(
        outcomes.contains(&Outcome::Repaired) && outcomes.contains(&Outcome::Blocked),
        "{outcomes:?}"
    );
}

#[track_caller]
fn assert_nothing_is_lost(project: &Project, world: &Simulated, case: &str) {
    let world = world.lock();
    let text = |state: &State, address| Some(state.get(address)?.entry.as_json().to_owned());
    for address in &world.theirs {
        assert!(world.state.get(address).is_some(), "{address} is gone: {case}");
    }
    let bystander = project::bystander();
    assert_eq!(text(&world.state, &bystander), text(&project.state, &bystander), "{case}");
    for (old, new) in &project.renames {
        let entries = [old, new].into_iter().filter(|address| world.state.get(address).is_some());
        assert_eq!(entries.count(), 1, "{old} and {new}: {case}");
    }
    assert!(project.objects.keys().all(|object| world.objects.contains_key(object)), "{case}");
    assert!(!world.has_adopted_a_stranger, "an object was adopted unseen: {case}");
}

#[track_caller]
fn assert_writes_are_reported(project: &Project, world: &Simulated, report: &Report, case: &str) {
    let world = world.lock();
    let lines: Vec<String> = report.writes.iter().map(|line| line.to_lowercase()).collect();
    for effect in &world.effects {
        let made = world.effects.iter().filter(|other| *other == effect).count();
        let reported = lines.iter().filter(|line| line.contains(effect)).count();
        assert!(reported >= made, "`{effect}` is not in {lines:?}: {case}");
    }
    let certain = lines.iter().filter(|line| !line.starts_with("may have")).count();
    assert!(certain <= world.effects.len(), "{lines:?} against {:?}: {case}", world.effects);

    let is_reported = |address: &Address, status| {
        report
            .findings
            .iter()
            .any(|finding| finding.address.as_ref() == Some(address) && finding.status == status)
    };
    for declared in &project.declared {
        let address = &declared.address;
        if is_reported(address, Status::Repaired) && report.outcome() == Outcome::Repaired {
            assert!(world.state.get(address).is_some(), "{address} is called repaired: {case}");
        }
    }
    if project.has_harmful_adoption {
        let is_in_state = world.state.get(&project::harmful()).is_some();
        let warns = format!("{report:?}").contains("undo");
        assert!(warns || !is_in_state, "{report:?}: {case}");
        assert_ne!(report.outcome(), Outcome::Repaired, "{case}");
    }
}

#[track_caller]
fn assert_the_next_run_finishes(project: &Project, world: &Simulated, dir: &Path, case: &str) {
    let report = run(world, dir).unwrap();
    let state = world.lock().state.clone();
    let rivals = world.lock().rivals.clone();
    let plan = world.lock().plan(&state);
    if project.has_harmful_adoption || !rivals.is_empty() {
        assert_eq!(report.outcome(), Outcome::Blocked, "{report:?}: {case}");
        assert!(state.get(&project::harmful()).is_none(), "{report:?}: {case}");
        let mut taken =
            project.declared.iter().filter(|declared| rivals.contains(&declared.object));
        assert!(taken.all(|declared| state.get(&declared.address).is_none()), "{report:?}: {case}");
        return;
    }
    assert_eq!(report.exit_code(), 0, "{report:?}: {case}");
    for (address, step) in plan.steps() {
        assert!(matches!(step.action, Action::Nothing | Action::Update), "{address}: {case}");
    }
    let again = run(world, dir).unwrap();
    assert_eq!((again.outcome(), again.writes.len()), (Outcome::Ready, 0), "{again:?}: {case}");
}
