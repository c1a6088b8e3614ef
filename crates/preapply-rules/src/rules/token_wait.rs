//! `token-wait`: a provider below 2.13 waits for a token that Kubernetes 1.24+ never makes.

use preapply_core::Rule;
use preapply_core::unstable::{Action, OnExisting, Proposal, Step};
use preapply_picture::unstable::{Unread, World};
use preapply_providers::unstable::kubernetes::KUBERNETES;

use super::Logic;
use crate::facts::accounts::accounts;
use crate::facts::succession;
use crate::remedies::stage::{self, Failure};
use crate::remedies::{Diagnose, Diagnosis, Examined, adoption, ahead, default_account};

pub(super) const LOGIC: Logic = Logic::new(check);

const UPGRADE: &str = "Upgrade the provider to 2.13 or later, which does not wait.";

fn check(world: &World<'_>) -> Vec<Examined> {
    let waits = |step: &&Step| {
        step.creates() && step.provider.name == KUBERNETES && world.context(step).is_below(2, 13)
    };
    accounts(world).filter(waits).map(|step| examine(world, step)).collect()
}

fn examine(world: &World<'_>, step: &Step) -> Examined {
    let cluster = world.cluster(&step.provider)?;
    if cluster.generates_tokens() || succession::takes_over(world, step)? {
        return Ok(None);
    }
    let mut live = None;
    if let Some(object) = &step.object {
        if world.terminating_home(&step.provider, object)?.is_some() {
            return Ok(None);
        }
        live = world.live(&step.provider, object)?.map(|live| (object, live));
    }
    let message = format!(
        "Provider {} would wait for a token that Kubernetes {}.{} never makes, and fail.",
        world.version_of(step),
        cluster.version.major,
        cluster.version.minor
    );
    let diagnosis = world.diagnose(Rule::TokenWait, &step.address, step.object.as_ref(), message);
    let is_unfinished = world.state.get(&step.address).is_some_and(|entry| entry.is_unfinished());

    let mut proposal = match (step.subject.on_existing, step.change.action, live) {
        // No create of a live account gets as far as the wait.
        (_, Action::Replace { .. }, Some(_)) if is_unfinished => None,
        (OnExisting::Fails, Action::Create, Some(_)) => None,
        (OnExisting::Fails, Action::Create, None) if step.name() == Some("default") => None,
        (OnExisting::TakesOver, Action::Create, Some((object, live))) => {
            Some(adoption::propose(world, step, object, live, diagnosis)?)
        }
        (OnExisting::TakesOver, Action::Create, None) => {
            default_account::provide(world, step, diagnosis, UPGRADE)?
        }
        _ => match ahead::account(world, step)? {
            Err(obstacle) => Some(clear_the_way(world, step, diagnosis.and(obstacle))?),
            ahead => diagnosis.create_ahead(ahead, UPGRADE),
        },
    };
    if let Some(proposal) = proposal.as_mut().filter(|proposal| !proposal.repairs.is_empty()) {
        proposal.finding.help += &format!(" {UPGRADE}");
        proposal.done += &format!(" {UPGRADE}");
    }
    Ok(proposal)
}

/// Once all that comes before a plain account is applied, it can be created ahead.
fn clear_the_way(world: &World<'_>, step: &Step, diagnosis: Diagnosis) -> Result<Proposal, Unread> {
    let block = world.config.resource(&step.address);
    let is_plain = step.change.action == Action::Create
        && block.is_some_and(|block| !block.has_provisioner && !block.has_condition);
    let earlier = stage::pending(world, world.objects.graph.upstream(&step.address));
    if is_plain && !earlier.is_empty() {
        diagnosis.first_stage(world, earlier.into(), Failure::Certain, UPGRADE)
    } else {
        Ok(diagnosis.blocked(UPGRADE))
    }
}
