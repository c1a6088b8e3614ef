//! What the report says of an apply: why each step has failed and what that has left, or which
//! workloads are failing though all steps have worked.

use std::collections::{BTreeMap, BTreeSet};

use preapply_core::unstable::{Action, Step, listing, shell_word};
use preapply_core::{Address, Finding, Rule, Status};
use preapply_forecast::unstable::{Reason, Severity, Trouble};
use preapply_helm::unstable::History;
use preapply_picture::unstable::options;
use preapply_tfstate::State;
use preapply_watch::unstable::Sighting;

use super::Applied;
use super::errors::{KnownError, Nature, webhook};
use super::leftovers::{Before, Left};
use super::shown::{Wording, shown};
use super::steps::due;
use crate::inquiry::Inquiry;
use crate::observation::Observation;
use crate::ports::{Clusters, Terraform};
use crate::run::Run;

const MOST_NAMED: usize = 3;
const FAILED: (Rule, Status) = (Rule::ApplyFailed, Status::Blocked);

/// The errors of an apply, by the step that each is about.
pub(crate) struct Errors {
    /// A step that was interrupted has none.
    pub(super) of_steps: BTreeMap<Address, Vec<String>>,
    pub(super) has_others: bool,
}

/// One failed step, and what it has left.
struct Failed<'a> {
    address: &'a Address,
    errors: &'a [String],
    step: Option<(&'a Step, &'a Before, Left)>,
}

impl Errors {
    pub(crate) fn of(applied: &Applied, seen: &Observation) -> Self {
        let unfinished: BTreeSet<&Address> = applied.steps.unfinished().collect();
        let mut of_steps: BTreeMap<_, _> =
            unfinished.iter().map(|&it| (it.clone(), Vec::new())).collect();
        let (mut unplaced, mut has_others) = (Vec::new(), false);
        for error in applied.end.iter().flatten().flat_map(|it| it.errors()) {
            let is_meant = |it: &&Address| error.is_about(it) == Some(true);
            let mut meant = Vec::from_iter(unfinished.iter().copied().filter(is_meant));
            if meant.is_empty() {
                meant.extend(seen.plan.changes().map(|(address, _)| address).find(is_meant));
            }
            for address in &meant {
                of_steps.entry((*address).clone()).or_default().push(error.text.clone());
            }
            unplaced.extend(meant.is_empty().then_some(error.text));
        }
        if !unplaced.is_empty() {
            let silent = Vec::from_iter(of_steps.values_mut().filter(|it| it.is_empty()));
            has_others = silent.is_empty();
            silent.into_iter().for_each(|errors| errors.clone_from(&unplaced));
        }
        Self { of_steps, has_others }
    }
}

/// The findings of an apply that has failed, and a sentence on how far it got.
pub(crate) async fn of_failure<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    inquiry: &mut Inquiry<'_, C>,
    seen: &Observation,
    applied: &Applied,
    errors: &Errors,
) -> (Vec<Finding>, String) {
    let errored_state = applied.end.iter().flatten().find_map(|it| it.errored_state.as_ref());
    let state = if errored_state.is_some() { None } else { run.terraform.pull().await.ok() };
    let mut failed = Vec::new();
    for (address, errors) in &errors.of_steps {
        let mut it = Failed { address, errors, step: None };
        if let Some((step, before)) = seen.objects.step(address).zip(applied.before.get(address)) {
            let may_be_own =
                it.known().is_none_or(|it| it.nature != Nature::Lasting) || step.is_release();
            let left =
                Left::by(run.clusters, step, before, may_be_own && !it.has_met_its_name()).await;
            it.step = Some((step, before, left));
        }
        failed.push(it);
    }

    let is_lost = |it: &&Failed<'_>| {
        it.step.as_ref().is_some_and(|(.., left)| left.own.is_some())
            && state.as_ref().is_some_and(|state| state.get(it.address).is_none())
    };
    let adoptions =
        failed.iter().filter(is_lost).map(|it| format!(" --adopt {}", shell_word(it.address)));
    let go_on = format!("Then go on with:\npreapply apply{}", adoptions.collect::<String>());
    let word = |wording: &Wording<'_>| {
        let each =
            failed.iter().map(|it| it.finding(wording, seen, applied, state.as_ref(), &go_on));
        each.collect()
    };
    let mut findings = shown(run, inquiry, seen, &word).await;

    if let Some(file) = errored_state {
        let message = format!(
            "The apply could not save its state. What it has done is recorded only in {}.",
            file.display()
        );
        let help = "Keep that file, also where the runner is thrown away. Once the backend works, \
                    run `terraform state push errored.tfstate` before anything else.";
        findings.push(Finding::new(Rule::ErroredState, Status::Blocked, message, help));
    } else if errors.has_others || (findings.is_empty() && applied.end.is_ok()) {
        let message = "The apply failed with an error that is about no one resource.";
        let help = format!("Terraform's error is in the log. {go_on}");
        findings.push(Finding::new(FAILED.0, FAILED.1, message, help));
    }
    (findings, extent(seen, applied))
}

/// A warning for each address whose objects are failing after an apply that has worked.
pub(crate) async fn of_success<T, C: Clusters>(
    run: &Run<'_, T, C>,
    inquiry: &mut Inquiry<'_, C>,
    seen: &Observation,
    applied: &Applied,
) -> Vec<Finding> {
    // A kubelet or a controller takes a while to find what has come after its pod.
    let late = due(&seen.plan).filter_map(|(address, _)| seen.objects.step(address)?.name());
    let late = Vec::from_iter(late);
    let may_clear = |trouble: &Trouble| {
        let text = trouble.describe(false, str::to_owned);
        let names = |name: &&str| {
            [format!("\"{name}\""), format!("/{name}")].iter().any(|it| text.contains(it))
        };
        matches!(trouble.reason, Reason::Configuration | Reason::Refused | Reason::Volume)
            && late.iter().any(names)
    };
    let failing = applied.sightings.iter().filter_map(|(address, all)| {
        all.iter().filter(|it| !it.is_gone).find_map(|it| {
            let trouble = it.health.trouble.as_ref()?;
            (trouble.severity == Severity::Failing && !may_clear(trouble))
                .then_some((address, it, trouble))
        })
    });
    let failing =
        Vec::from_iter(failing.filter(|it| !run.policy.skips(Rule::Unhealthy, Some(it.0))));
    if failing.is_empty() {
        return Vec::new();
    }
    let word = |wording: &Wording<'_>| {
        let each = failing.iter().map(|&(address, it, trouble)| {
            let message = format!(
                "The apply has worked, but what it wrote is failing. {}.",
                wording.trouble(address, it, trouble)
            );
            let about = (address, Some(&it.object));
            wording.finding(
                (Rule::Unhealthy, Status::Warning),
                about,
                message,
                advice(trouble.reason).into(),
            )
        });
        each.collect()
    };
    shown(run, inquiry, seen, &word).await
}

impl Failed<'_> {
    fn known(&self) -> Option<&'static KnownError> {
        self.errors.iter().find_map(|it| KnownError::of(it))
    }

    fn has_met_its_name(&self) -> bool {
        self.known().is_some_and(KnownError::is_about_a_name)
    }

    fn finding(
        &self,
        wording: &Wording<'_>,
        seen: &Observation,
        applied: &Applied,
        state: Option<&State>,
        go_on: &str,
    ) -> Finding {
        let (address, known) = (self.address, self.known());
        let action = seen.plan.change(address).map(|it| it.action).unwrap_or_default();
        let is_destroy = applied.steps.is_destroying(address);
        let operation = match action {
            _ if is_destroy => "destroy",
            _ if address.is_data() => "read",
            _ if action.creates() => "create",
            _ => "update",
        };
        let mut sentences = vec![match known {
            Some(known) => format!("Its {operation} failed, because {}.", known.cause),
            None if applied.end.is_err() => format!("Its {operation} was interrupted."),
            None => format!("Its {operation} failed."),
        }];
        let named = self.errors.iter().find_map(|it| webhook(it)).filter(|_| self.step.is_some());
        sentences.extend(named.map(|it| format!("The webhook is {}.", wording.quote(address, it))));

        let is_explained = known.is_some_and(|it| it.nature != Nature::Symptom);
        let evidence = gravest(applied.sightings.get(address).map_or(&[], |it| it), is_explained);
        let told = evidence.iter().take(MOST_NAMED);
        sentences.extend(
            told.map(|(it, trouble)| format!("{}.", wording.trouble(address, it, trouble))),
        );
        if evidence.len() > MOST_NAMED {
            sentences.push(format!(
                "{} more of its objects are not ready.",
                evidence.len() - MOST_NAMED
            ));
        }
        sentences.extend(self.fate_of_release());
        if action.creates() && applied.steps.is_destroyed(address) {
            sentences.push("What it replaces is destroyed.".into());
        }
        sentences.extend(
            state.and_then(|it| self.fate_of_entry(it, action, is_destroy)).map(Into::into),
        );

        let first = evidence.first().filter(|_| !is_explained);
        let advice = match (first, known) {
            (Some((_, trouble)), _) => advice(trouble.reason),
            (None, Some(known)) => known.advice,
            (None, None) if applied.end.is_err() => "See what stopped it.",
            (None, None) => "Terraform's error is in the log.",
        };
        let about = (address, first.map(|(it, _)| &it.object));
        wording.finding(FAILED, about, sentences.join(" "), format!("{advice} {go_on}"))
    }

    fn fate_of_release(&self) -> Option<String> {
        let (step, before, left) = self.step.as_ref()?;
        Some(match left.history.as_ref()? {
            History::Absent if step.creates() && options(step).is_atomic => {
                "Helm has uninstalled the release again, as `atomic` says.".into()
            }
            History::Absent => "Helm has no record of the release.".into(),
            History::Latest(it) if it.status != "deployed" => {
                format!(
                    "Revision {} of the release is {}, and was not rolled back.",
                    it.number, it.status
                )
            }
            History::Latest(it) if before.revision.is_some_and(|number| it.number > number + 1) => {
                format!("Helm has rolled the release back, as revision {}.", it.number)
            }
            History::Latest(it) => format!("The release is deployed, at revision {}.", it.number),
            History::Unreadable(..) | History::Elsewhere => return None,
        })
    }

    /// What the next run will meet.
    fn fate_of_entry(
        &self,
        state: &State,
        action: Action,
        is_destroy: bool,
    ) -> Option<&'static str> {
        let entry = state
            .get(self.address)
            .map(|it| it.entry.get(&["status"]).is_some_and(|it| it == "tainted"));
        Some(match (entry, &self.step) {
            _ if self.address.is_data() => return None,
            (Some(_), _) if is_destroy => "It stays in the state, for the next run to destroy.",
            (Some(true), Some((step, ..))) if step.is_release() => {
                "It is tainted in the state. The next run untaints it, and upgrades it in place."
            }
            (Some(true), Some(_)) => {
                "It is tainted in the state. The next run keeps it if it is healthy by then, and else replaces it."
            }
            (Some(true), None) => "It is tainted in the state, so the next run replaces it.",
            (Some(false), Some((step, ..))) if action == Action::Update && !step.is_release() => {
                "It stays in the state, and whatever was written stays in the cluster."
            }
            (Some(false), _) => "It stays in the state.",
            (None, Some((.., left))) if left.own.is_some() => {
                "It is in the cluster but not in the state, so the next run must adopt it."
            }
            (None, _) => "It is not in the state.",
        })
    }
}

/// The evidence of the highest severity. Where the error `is_explained`, only what is failing too.
fn gravest(sightings: &[Sighting], is_explained: bool) -> Vec<(&Sighting, &Trouble)> {
    let mut all =
        Vec::from_iter(sightings.iter().filter_map(|it| Some((it, it.evidence.as_ref()?))));
    let weight = |trouble: &Trouble| (trouble.severity, trouble.reason != Reason::Slow);
    let highest = all.iter().map(|(_, trouble)| weight(trouble)).max();
    all.retain(|(_, it)| {
        Some(weight(it)) == highest && (!is_explained || it.severity == Severity::Failing)
    });
    all
}

fn advice(reason: Reason) -> &'static str {
    match reason {
        Reason::Image => "Correct the image, or give the pods a pull secret for it.",
        Reason::Crash | Reason::FailedJob => {
            "Correct what makes it fail. With --logs, its last lines are printed as it fails."
        }
        Reason::OutOfMemory => "Raise the container's memory limit.",
        Reason::Probe => "Correct the probe or the program, or give it more time to start.",
        Reason::Configuration => "Create what the container lacks, or correct its name.",
        Reason::Node => "See to that node.",
        Reason::Unschedulable => "Add a node that fits, or have the pods ask for less.",
        Reason::Refused => "Change the pods, or what refuses them.",
        Reason::Volume => "See to that volume, or its storage class.",
        Reason::LoadBalancer => "See that a controller serves it.",
        Reason::Finalizer => "See why the controller of that finalizer does not finish.",
        Reason::Slow => "If it only needs more time, raise the resource's timeout.",
    }
}

fn extent(seen: &Observation, applied: &Applied) -> String {
    let all = Vec::from_iter(due(&seen.plan));
    let done =
        all.iter().filter(|(address, action)| applied.steps.is_done(address, *action)).count();
    let mut sentence = format!("The apply finished {done} of its {} steps.", all.len());
    let waiting = Vec::from_iter(
        all.iter().filter(|it| !applied.steps.has_begun(it.0)).map(|it| it.0.to_string()),
    );
    if !waiting.is_empty() {
        let more =
            (waiting.len() > MOST_NAMED).then(|| format!("{} more", waiting.len() - MOST_NAMED));
        sentence += &format!(
            " It did not begin {}.",
            listing(waiting.into_iter().take(MOST_NAMED).chain(more))
        );
    }
    sentence
}
