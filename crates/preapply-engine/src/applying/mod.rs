//! Applies one saved plan, a first stage's or the whole, and watches its objects meanwhile.

pub(crate) mod errors;
pub(crate) mod findings;
mod leftovers;
mod narration;
pub(crate) mod second_try;
mod shown;
mod steps;
mod targets;

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Mutex, PoisonError};

use futures::future::{Either, select};
use preapply_core::unstable::Action;
use preapply_core::{Address, Rule};
use preapply_terraform::unstable::ApplyFailure;
use preapply_watch::unstable::Sighting;

use crate::error::{Error, Stop};
use crate::inquiry::Inquiry;
use crate::ledger::{Ledger, Written};
use crate::observation::Observation;
use crate::ports::{Clusters, Terraform};
use crate::run::Run;
use leftovers::Before;
use narration::Narrator;
use steps::Steps;

/// What came of an apply that has begun.
pub(crate) struct Applied {
    before: BTreeMap<Address, Before>,
    steps: Steps,
    sightings: BTreeMap<Address, Vec<Sighting>>,
    /// `None` if it has worked. It is an error if Terraform was interrupted, or lost track of.
    pub(crate) end: Result<Option<ApplyFailure>, Stop>,
}

/// Applies the plan that is `seen`, which `inquiry` has judged. An error says that nothing was applied.
pub(crate) async fn apply_plan<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    inquiry: &mut Inquiry<'_, C>,
    ledger: &mut Ledger,
    seen: &Observation,
    shows_logs: bool,
) -> Result<Applied, Stop> {
    let file =
        seen.file.as_deref().ok_or_else(|| Error::Terraform("there is no plan to apply".into()))?;
    let before = {
        let filled = inquiry.unknowns.fill(run, seen, |_| true).await?;
        let world = inquiry.world(filled.as_ref().unwrap_or(seen));
        world.objects.planned().map(|it| (it.address.clone(), Before::of(&world, it))).collect()
    };
    let mut narrator = Narrator::start(run, inquiry, seen, shows_logs).await;
    let write = |(address, action): (&Address, Action)| match action {
        Action::Delete => Written::Destroyed(address.clone()),
        _ => Written::Applied(address.clone()),
    };
    let attempts = Vec::from_iter(steps::due(&seen.plan).map(|it| ledger.attempt(write(it))));

    let steps = Mutex::new(Steps::default());
    let so_far = || steps.lock().unwrap_or_else(PoisonError::into_inner);
    let noted = |address, phase| so_far().note(address, phase);
    let end = {
        let apply = pin!(run.terraform.apply(file.as_ref(), &noted));
        let telling = pin!(narrator.tell_as_it_goes(run, inquiry, seen, &steps));
        match select(apply, telling).await {
            Either::Left((end, _)) => end,
            Either::Right((never, _)) => match never {},
        }
    };
    let steps = so_far().clone();

    let end = match end {
        Ok(Some(failure)) if failure.is_stale() => Err(Stop::blocked(
            Rule::StateChanged,
            "Someone else has written the state since the plan was made, so Terraform refuses it.",
            "Let that run finish, and run again.",
        )),
        end => end,
    };
    let has_begun = !steps.is_empty() || end.is_ok();
    for (attempt, (address, action)) in attempts.into_iter().zip(steps::due(&seen.plan)) {
        // An import or a `removed` block leaves no line to go by.
        let is_untold = matches!(action, Action::Nothing | Action::Forget);
        if matches!(end, Ok(None)) || steps.is_done(address, action) {
            ledger.settle(attempt, true);
        } else if !(steps.has_begun(address) || (is_untold && has_begun)) {
            ledger.settle(attempt, false);
        }
    }
    let sightings = narrator.finish(run, inquiry, seen, &steps).await;
    match end {
        Err(stop) if !has_begun => Err(stop),
        end => Ok(Applied { before, steps, sightings, end }),
    }
}
