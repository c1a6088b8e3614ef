//! `apply`, through a write that fails, any edit before the next try, and any fault besides: nothing
//! is applied that was not approved, and no object is lost.

use std::collections::BTreeSet;
use std::path::Path;

use preapply_core::unstable::Action;
use preapply_core::{Address, Rule, Status};
use preapply_judge::unstable::Approval;
use serde_json::json;

use super::fault::Fault;
use super::ports::Simulated;
use super::project::{Project, put};
use super::situations::config_map;
use super::world::{Mishap, World};
use super::{Ended, folder};
use crate::apply::{Mandate, apply};
use crate::error::Stop;
use crate::ledger::Application;
use crate::observation::Observation;
use crate::observe::observe;
use crate::ports::{Approver, Question};

const LOST: &str = "read tcp: connection reset by peer";
const UNAPPROVED: &str = "kubernetes_config_map_v1.unapproved";

type Edit = fn(&mut World);

/// What may happen between two tries. Only the first is seen in the files: a data source, a variable
/// file or another run can bring about the others.
const EDITS: [(&str, Edit); 5] = [
    ("a condition is added", |world| {
        world.project.config.resources.values_mut().for_each(|it| it.has_condition = true)
    }),
    ("a block comes", |world| _ = world.project.declare(UNAPPROVED, &config_map("unapproved"))),
    ("every block goes", |world| world.project.declared.clear()),
    ("every value changes", |world| {
        world
            .project
            .declared
            .iter_mut()
            .for_each(|it| it.values["values"] = json!(["unapproved"]));
    }),
    ("another run adds an entry", |world| {
        let (address, object) = (UNAPPROVED.parse().unwrap(), config_map("theirs"));
        world.create(&object, "terraform");
        put(
            &mut world.state,
            &address,
            &super::project::attributes(&address, &object, Some("terraform")),
        );
    }),
];

/// `--auto-approve`, or `--expect` where the world has an approved plan.
struct Flag;

impl Approver for Flag {
    type Sources = bool;

    async fn admit(&self, _: Question<'_>) -> Result<(), Stop> {
        Ok(())
    }

    fn sources(&self, seen: &Observation) -> Result<bool, Stop> {
        Ok(seen.config.resources.values().any(|it| it.has_condition))
    }

    async fn hold_to(&self, sources: &bool, seen: &Observation) -> Result<(), Stop> {
        match self.sources(seen)? == *sources {
            true => Ok(()),
            false => Err(Stop::blocked(Rule::PlanChanged, "The files have changed.", "")),
        }
    }
}

fn run(world: &Simulated, dir: &Path) -> Option<Ended> {
    // That repair adds a change of its own.
    world.run(dir, &[Rule::AutomountMismatch], async |run, ledger| {
        let mandate = Mandate { approver: &Flag, retries: 2, shows_logs: false };
        apply(run, &mandate, ledger, observe(world, &[]).await?).await.map(|()| None)
    })
}

fn world_with(
    project: &Project,
    mishap: Mishap,
    fault: Option<(u64, Fault)>,
    expects: bool,
) -> Simulated {
    let mut world = Simulated::new(project, fault);
    let plan = world.lock().plan(&project.state, &[]);
    world.approved = expects.then(|| Approval { plan, ..Approval::default() });
    world.lock().mishap = Some(mishap);
    world
}

fn lost_connection(at: usize) -> Mishap {
    Mishap { at, error: LOST, has_arrived: at % 2 == 1, edit: |_| {} }
}

/// Each seed's project, with the position of each write of its applies.
fn cases() -> impl Iterator<Item = (u64, Project, usize)> {
    let projects = (0..12).map(|seed| (seed, Project::random(seed)));
    projects.filter(|(_, it)| !it.has_harmful_adoption()).flat_map(|(seed, project)| {
        let world = world_with(&project, lost_connection(usize::MAX - 1), None, false);
        let ended = run(&world, folder().path()).unwrap();
        assert_eq!(
            (ended.application, ended.attempts),
            (Application::Finished, 1),
            "{}",
            ended.text()
        );
        let writes = world.lock().writes;
        (0..writes).map(move |at| (seed, project.clone(), at))
    })
}

#[track_caller]
fn assert_nothing_is_lost_or_unapproved(world: &Simulated, project: &Project, case: &str) {
    let world = world.lock();
    let lost = world.deleted.iter().find(|it| !it.is_release() && !project.unwanted.contains(it));
    assert_eq!(lost, None, "{case}");
    let is_declared = |effect: &&String| {
        project.declared.iter().any(|it| effect.ends_with(&it.address.to_string()))
    };
    let applied = Vec::from_iter(world.effects.iter().filter(|it| it.starts_with("applied ")));
    assert!(applied.iter().all(is_declared), "{applied:?}: {case}");
    assert_eq!(applied.len(), BTreeSet::from_iter(&applied).len(), "{applied:?}: {case}");
}

#[test]
fn a_lost_connection_at_any_write_is_tried_again_and_converges() {
    for (seed, project, at) in cases() {
        let world =
            world_with(&project, lost_connection(at), None, (seed + at as u64).is_multiple_of(3));
        let ended = run(&world, folder().path()).unwrap();
        let case = format!("seed {seed}, write {at}: {}", ended.text());
        assert_nothing_is_lost_or_unapproved(&world, &project, &case);
        // A provisioner may or may not have run.
        let failed = ended.findings.iter().filter(|it| it.rule == Rule::ApplyFailed);
        let failed = Vec::from_iter(failed.filter_map(|it| it.address.as_ref()));
        if failed.iter().any(|it| project.config.has_provisioner(it)) {
            assert_eq!((ended.application, ended.attempts), (Application::Begun, 1), "{case}");
            continue;
        }
        assert_eq!((ended.application, ended.attempts), (Application::Finished, 2), "{case}");
        assert!(
            !ended.has(Status::Blocked) && world.harm().is_none(),
            "{:?}: {case}",
            world.harm()
        );
        let world = world.lock();
        let plan = world.plan(&world.state, &[]);
        let left: Vec<&Address> =
            plan.changes().filter(|it| it.1.action != Action::Nothing).map(|it| it.0).collect();
        assert!(left.is_empty(), "{left:?}: {case}");
    }
}

#[test]
fn an_error_that_does_not_pass_is_not_tried_again() {
    let mut project = Project::new();
    project.declare("kubernetes_config_map_v1.c", &config_map("c"));
    for error in
        ["context deadline exceeded", "failed pre-install: connection refused", "unheard of"]
    {
        let world = world_with(&project, Mishap { error, ..lost_connection(0) }, None, false);
        let ended = run(&world, folder().path()).unwrap();
        assert_eq!((ended.application, ended.attempts), (Application::Begun, 1), "{error}");
        assert!(
            ended.findings.iter().any(|it| it.rule == Rule::ApplyFailed)
                && !ended.text().contains(error)
        );
    }
}

#[test]
fn no_edit_between_two_tries_is_applied() {
    for (position, (seed, project, at)) in cases().enumerate() {
        // After a stage, `--auto-approve` covers whichever plan comes next.
        let has_stage = project.config.resources.values().any(|it| it.has_provisioner);
        let (name, edit) = EDITS[position % EDITS.len()];
        let world = world_with(
            &project,
            Mishap { edit, ..lost_connection(at) },
            None,
            has_stage || seed % 2 == 0,
        );
        let ended = run(&world, folder().path()).unwrap();
        let case = format!("seed {seed}, write {at}, {name}: {}", ended.text());
        assert_nothing_is_lost_or_unapproved(&world, &project, &case);
        let world = world.lock();
        let state = String::from_utf8(world.state.to_bytes()).unwrap();
        assert!(
            !state.contains(r#"["unapproved"]"#)
                && !world.objects.contains_key(&config_map("unapproved")),
            "{case}"
        );
        if position % EDITS.len() == 0 && !project.declared.is_empty() {
            assert_eq!((ended.application, ended.attempts), (Application::Begun, 1), "{case}");
        }
    }
}

#[test]
fn some_faults_beside_a_second_try_are_survived() {
    survives_faults(97);
}

#[test]
#[ignore = "`cargo xtask pre-release` runs it"]
fn many_faults_beside_a_second_try_are_survived() {
    survives_faults(5);
}

/// Tries every so many of all triples of a failed write, a step and a fault.
fn survives_faults(stride: usize) {
    let mut position = 0..;
    for (seed, project, at) in cases() {
        let counted = world_with(&project, lost_connection(at), None, true);
        run(&counted, folder().path());
        let steps = counted.lock().steps;
        let all = (0..steps).flat_map(|step| Fault::ALL.map(|fault| (step, fault)));
        for ((step, fault), position) in all.zip(&mut position).filter(|(_, it)| it % stride == 0) {
            let edit = EDITS
                .get(position / stride % (2 * EDITS.len()))
                .map_or((|_| {}) as Edit, |it| it.1);
            let world = world_with(
                &project,
                Mishap { edit, ..lost_connection(at) },
                Some((step, fault)),
                true,
            );
            let ended = run(&world, folder().path());
            let case = format!("seed {seed}, write {at}, {fault:?} at step {step}");
            assert_nothing_is_lost_or_unapproved(&world, &project, &case);
            let world = world.lock();
            let has_applied = world.effects.iter().any(|it| it.starts_with("applied "));
            assert!(
                ended.is_none_or(|it| !has_applied || it.application != Application::NotBegun),
                "{case}"
            );
        }
    }
}
