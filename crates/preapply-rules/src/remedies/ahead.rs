//! Decides whether an account or namespace may be created before the apply.

use preapply_core::unstable::{Action, ClusterWrite, Proposal, Repair, Step, Token, Verb, listing};
use preapply_core::{Address, ObjectId, Rule};
use preapply_picture::unstable::{Unread, World, all_at_once};
use preapply_providers::unstable::{EntryContent, provider_for};
use serde_json::Value;

use super::{Diagnosis, adoption, entry};
use crate::facts::accounts::is_account_type;
use crate::facts::home::{self, Home, referenced_namespaces};
use crate::facts::tokens;

/// The work, or a sentence on what stands in its way. No work means that an adoption must
/// come first, after which the plan will say more.
pub(crate) type Ahead = Result<Vec<Repair>, String>;

/// Creates namespaces as planned.
pub(crate) fn namespaces(world: &World<'_>, namespaces: &[Step]) -> Result<Ahead, Unread> {
    let all =
        all_at_once(namespaces.iter().map(|namespace| create(world, namespace, &[], Token::None)))?;
    Ok(all.into_iter().collect())
}

/// Creates an account as planned, and its namespace if need be.
pub(crate) fn account(world: &World<'_>, step: &Step) -> Result<Ahead, Unread> {
    if must_wait(world, step)? {
        return Ok(Ok(Vec::new()));
    }
    let homes = match home::of(world, step)? {
        Home::Live => Vec::new(),
        Home::Planned(homes) => homes,
        Home::Missing => {
            let why = format!(
                "{} cannot be created ahead: its namespace is missing or not known yet.",
                step.address
            );
            return Ok(Err(why));
        }
    };
    let token = if world.cluster(&step.provider)?.generates_tokens() {
        Token::Generated
    } else if world.policy.create_tokens
        && !world.policy.skips(Rule::DefaultSecretName, Some(&step.address))
        && tokens::is_read(world, &step.address)
    {
        Token::Created
    } else {
        Token::None
    };
    // The namespace is settled first, so waiting for it is no reason to stop.
    let namespace_ids = step.object.iter().filter_map(ObjectId::home);
    let own =
        namespace_ids.flat_map(|id| world.objects.on(&id)).filter(|home| home.holds_afterwards());
    let referenced =
        if step.object.is_none() { referenced_namespaces(world, step) } else { Vec::new() };
    let excused: Vec<Address> = own.chain(referenced).map(|home| home.address.block()).collect();

    let mut repairs = match namespaces(world, &homes)? {
        Ok(repairs) => repairs,
        obstacle => return Ok(obstacle),
    };
    // What is not known of the account may be once its namespace is in state.
    if step.namespace().is_none()
        || (!homes.is_empty() && creation(step).is_err() && is_account_type(&step.address))
    {
        return Ok(check_order(world, step, &excused).map(|()| repairs));
    }
    Ok(create(world, step, &excused, token)?.map(|account| {
        repairs.push(account);
        repairs
    }))
}

/// "Namespace a and ServiceAccount a/b".
pub(crate) fn created_objects(repairs: &[Repair]) -> String {
    listing(repairs.iter().filter_map(|repair| match repair {
        Repair::Cluster(_, ClusterWrite::CreateAhead { entry, .. }) => Some(&entry.object),
        _ => None,
    }))
}

impl Diagnosis {
    /// Creates ahead if that is allowed; else warns, with `fix` as the configuration that would do.
    pub(crate) fn create_ahead(self, ahead: Ahead, fix: &str) -> Option<Proposal> {
        match ahead {
            Err(obstacle) => Some(self.and(obstacle).warning(fix)),
            Ok(repairs) if repairs.is_empty() => None,
            Ok(repairs) => {
                let objects = created_objects(&repairs);
                let done = format!("Created {objects} ahead, as planned and in state.");
                let proposal = self.repairable(&format!("create {objects} ahead"), done, repairs);
                let prerequisites = proposal.created_ahead().map(|it| it.address.clone()).collect();
                Some(Proposal { prerequisites, ..proposal })
            }
        }
    }
}

/// Whether another rule must act first: the account is live, or its namespace is going or is
/// someone else's.
fn must_wait(world: &World<'_>, step: &Step) -> Result<bool, Unread> {
    let Some(object) = &step.object else { return Ok(false) };
    let provider = &step.provider;
    if (step.change.action == Action::Create && world.live(provider, object)?.is_some())
        || world.terminating_home(provider, object)?.is_some()
    {
        return Ok(true);
    }
    let Some(home) = object.home() else { return Ok(false) };
    for namespace in world.custody(provider, &home)?.holders() {
        if namespace.change.action == Action::Create
            && namespace.release.is_none()
            && let Some(live) = world.live(&namespace.provider, &home)?
            && !adoption::is_due(world, namespace, &home, live)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn create(
    world: &World<'_>,
    step: &Step,
    excused: &[Address],
    token: Token,
) -> Result<Result<Repair, String>, Unread> {
    let creation = check_order(world, step, excused)
        .and_then(|()| creation(step).map_err(|why| obstacle(step, &why)));
    let ((content, body), object) = match (creation, &step.object) {
        (Ok(creation), Some(object)) => (creation, object),
        (creation, _) => {
            return Ok(Err(creation
                .err()
                .unwrap_or_else(|| obstacle(step, "its name is not known yet"))));
        }
    };
    let custody = world.custody(&step.provider, object)?;
    let is_rival = |other: &&Step| {
        (other.address != step.address || other.is_deposed()) && !other.subject.is_patch
    };
    if let Some(rival) = custody.possible().find(is_rival) {
        // An entry whose object is gone would take the new one for its own, and be destroyed with it.
        let reason = match rival.verb {
            Verb::Creates => "another resource declares the same object".into(),
            _ => format!("{} still names it in state, until an apply or a refresh", rival.address),
        };
        return Ok(Err(obstacle(step, &reason)));
    }
    let entry = entry::new(world, &step.address, &step.provider, object, None, content);
    Ok(Ok(Repair::Cluster(step.provider.clone(), ClusterWrite::CreateAhead { entry, body, token })))
}

fn creation(step: &Step) -> Result<(EntryContent, Value), String> {
    provider_for(&step.provider).accounts().ok_or("it is a manifest")?.creation(step)
}

/// Fails if Terraform would do something before or around the create that preapply would skip.
fn check_order(world: &World<'_>, step: &Step, excused: &[Address]) -> Result<(), String> {
    let Some(block) = world.config.resource(&step.address) else {
        return Err(obstacle(step, "its block was not found"));
    };
    let pending = block
        .depends_on
        .iter()
        .find(|other| world.plan.is_pending(other) && !excused.contains(other));
    let reason = if step.release.is_some() {
        "it is in a chart".into()
    } else if step.change.action != Action::Create {
        "the plan replaces it".into()
    } else if block.has_provisioner {
        "it has a provisioner".into()
    } else if block.has_condition {
        "it has a condition".into()
    } else if let Some(pending) = pending {
        format!("its depends_on waits for {pending}")
    } else {
        return Ok(());
    };
    Err(obstacle(step, &reason))
}

fn obstacle(step: &Step, reason: &str) -> String {
    format!("{} cannot be created ahead: {reason}.", step.address)
}
