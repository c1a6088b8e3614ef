//! With `--expect`, every repair goes through, and nothing else does.

use std::path::Path;

use preapply_core::{Rule, Status};
use preapply_judge::unstable::Approval;

use super::fault::Fault;
use super::ports::Simulated;
use super::project::Project;
use super::situations::config_map;
use super::{Ended, folder};
use crate::observation::Source;
use crate::observe::observe;
use crate::rounds::repair;

const SOURCES: [Source; 3] = [Source::Planned, Source::Saved, Source::SavedAndSelfContained];

/// One whose present plan is approved.
fn approved(project: &Project, fault: Option<(u64, Fault)>) -> Simulated {
    let mut world = Simulated::new(project, fault);
    let plan = world.lock().plan(&project.state, &[]);
    world.approved = Some(Approval { plan, ..Approval::default() });
    world
}

/// Starts from a plan that passes for one of `source`, and then lets `meanwhile` happen.
fn repair_from(
    world: &Simulated,
    source: Source,
    dir: &Path,
    meanwhile: fn(&mut Project),
) -> Option<Ended> {
    // That repair adds a change of its own.
    world.run(dir, &[Rule::AutomountMismatch], async |run, ledger| {
        if source == Source::Planned {
            meanwhile(&mut world.lock().project);
        }
        let mut seen = observe(world, &[]).await?;
        meanwhile(&mut world.lock().project);
        seen.source = source;
        Ok(repair(run, ledger, seen).await?.file)
    })
}

fn add_a_block(project: &mut Project) {
    let address = "kubernetes_config_map_v1.unapproved";
    if project.config.resource(&address.parse().unwrap()).is_none() {
        project.declare(address, &config_map("unapproved"));
    }
}

fn projects() -> impl Iterator<Item = (u64, Project)> {
    (0..12).map(|seed| (seed, Project::random(seed))).filter(|(_, it)| !it.has_harmful_adoption())
}

#[test]
fn repairs_stay_within_the_approved_plan() {
    for ((seed, project), source) in projects().zip(SOURCES.into_iter().cycle()) {
        let world = approved(&project, None);
        let ended = repair_from(&world, source, folder().path(), |_| {}).unwrap();
        let plan = ended.plan.as_ref().unwrap_or_else(|| panic!("seed {seed}: {}", ended.text()));
        assert_eq!(world.harm_of(plan), None, "seed {seed}");
    }
}

#[test]
fn a_change_after_the_approval_leaves_the_entries_as_they_were() {
    for (seed, project) in projects() {
        for source in SOURCES {
            let world = approved(&project, None);
            let ended = repair_from(&world, source, folder().path(), add_a_block).unwrap();
            let case = format!("seed {seed}, {source:?}: {}", ended.text());
            let is_stopped = |it: &preapply_core::Finding| {
                (it.rule, it.status) == (Rule::PlanChanged, Status::Blocked)
            };
            assert!(ended.plan.is_none() && ended.findings.iter().any(is_stopped), "{case}");
            assert!(world.lock().state.has_same_content(&project.state), "{case}");
        }
    }
}

#[test]
fn no_fault_lets_such_a_change_through() {
    let mut project = Project::new();
    project.default_account();
    for fault in Fault::ALL {
        for step in 0..16 {
            let (world, dir) = (approved(&project, Some((step, fault))), folder());
            let first = repair_from(&world, Source::SavedAndSelfContained, dir.path(), add_a_block);
            world.calm_down();
            let second = repair_from(&world, Source::Planned, dir.path(), add_a_block).unwrap();
            let case = format!("{fault:?} at step {step}: {}", second.text());
            assert!(
                first.is_none_or(|it| it.plan.is_none()) && second.has(Status::Blocked),
                "{case}"
            );
            assert!(world.lock().state.get(&project.declared[0].address).is_none(), "{case}");
        }
    }
}
