//! `token-wait`: a provider below 2.13 waits for a token that Kubernetes 1.24+ never makes.

use super::Logic;
use crate::facts::{World, succession};
use crate::model::{Action, Proposal, Rule};
use crate::providers::{Change, Role};
use crate::remedies::stage::{self, Failure};
use crate::remedies::{Diagnosis, Examined, adoption, ahead, default_account};

pub(super) const LOGIC: Logic = Logic::new(check);

const UPGRADE: &str = "Upgrade the provider to 2.13 or later, which does not wait.";

fn check(world: &World<'_>) -> Vec<Examined> {
    if !world.provider_below(2, 13) {
        return Vec::new();
    }
    let accounts = world
        .changes
        .managed()
        .filter(|change| change.resource_type.is_account() && change.creates());
    accounts.map(|change| examine(world, change)).collect()
}

fn examine(world: &World<'_>, change: &Change) -> Examined {
    let cluster = world.cluster(&change.provider)?;
    if cluster.generates_tokens() || succession::takes_over(world, change)? {
        return Ok(None);
    }
    let mut live = None;
    if let Some(object) = &change.object {
        if world.terminating_home(&change.provider, object)?.is_some() {
            return Ok(None);
        }
        live = world.live(&change.provider, object)?.map(|live| (object, live));
    }
    let message = format!(
        "Provider {} would wait for a token that Kubernetes {}.{} never makes, and fail.",
        world.kubernetes_provider(),
        cluster.version.major,
        cluster.version.minor
    );
    let diagnosis =
        world.diagnose(Rule::TokenWait, &change.address, change.object.as_ref(), message);
    let is_unfinished = world.state.get(&change.address).is_some_and(|entry| entry.is_unfinished());

    let mut proposal = match (change.role(), change.step.action, live) {
        // `failed-create` and `already-exists` take the create out of the plan.
        (_, Action::Replace { .. }, Some(_)) if is_unfinished => None,
        (Role::Account, Action::Create, Some(_)) => None,
        (Role::Account, Action::Create, None) if change.metadata()["name"] == "default" => None,
        (Role::DefaultAccount, Action::Create, Some((object, live))) => {
            Some(adoption::propose(world, change, object, live, diagnosis)?)
        }
        (Role::DefaultAccount, Action::Create, None) => {
            default_account::provide(world, change, diagnosis, UPGRADE)?
        }
        _ => match ahead::account(world, change)? {
            Err(obstacle) => Some(clear_the_way(world, change, diagnosis.and(obstacle))),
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
fn clear_the_way(world: &World<'_>, change: &Change, diagnosis: Diagnosis) -> Proposal {
    let block = world.config.resource(&change.address);
    let is_plain = change.step.action == Action::Create
        && block.is_some_and(|block| !block.has_provisioner && !block.has_condition);
    let earlier = stage::pending(world, world.config.dependencies(&change.address));
    if is_plain && !earlier.is_empty() {
        diagnosis.first_stage(world, earlier.into(), Failure::Certain, UPGRADE)
    } else {
        diagnosis.blocked(UPGRADE)
    }
}
