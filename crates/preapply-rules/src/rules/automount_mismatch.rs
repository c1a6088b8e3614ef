//! `automount-mismatch`: the provider reads an unset field as `false`, so `false` is never sent.

use preapply_core::unstable::{Action, Automount, ClusterWrite, OnExisting, Repair, Step};
use preapply_core::{Address, Rule};
use preapply_picture::unstable::World;
use preapply_providers::unstable::kubernetes::AUTOMOUNT;

use super::Logic;
use crate::facts::accounts::accounts;
use crate::facts::succession;
use crate::remedies::{Diagnose, Examined, adoption, default_account};

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    let says_false = |step: &&Step| {
        step.change.after[AUTOMOUNT] == false && !world.config.ignores(&step.address, &[AUTOMOUNT])
    };
    accounts(world).filter(says_false).map(|step| examine(world, step)).collect()
}

fn examine(world: &World<'_>, step: &Step) -> Examined {
    // Provider 1.x also plans false for a value that is omitted or null.
    let is_explicit = match world.config.resource(&step.address).map(|block| &block.automount) {
        Some(Automount::Literal(false)) => true,
        Some(Automount::Computed) => !world.context(step).is_below(2, 0),
        _ => return Ok(None),
    };
    // Before 2.12, taking over the default account skips a false.
    let takes_over =
        step.subject.on_existing == OnExisting::TakesOver && step.change.action == Action::Create;
    let is_sent = matches!(step.change.action, Action::Replace { .. })
        || (takes_over && !world.context(step).is_below(2, 12));
    if is_sent || succession::takes_over(world, step)? {
        return Ok(None);
    }
    let message = format!(
        "{AUTOMOUNT} is false, but the provider will not send that, so pods still get the token."
    );
    let diagnosis =
        world.diagnose(Rule::AutomountMismatch, &step.address, step.object.as_ref(), message);
    let live = step
        .object
        .as_ref()
        .map(|object| world.live(&step.provider, object))
        .transpose()?
        .flatten();

    // On 1.24+ such a provider fails on the account, which must be adopted in any case.
    let needs_entry =
        takes_over && is_explicit && world.cluster(&step.provider)?.generates_tokens();
    let (Some(object), Some(live)) = (&step.object, live) else {
        let fix = "Upgrade the provider to 2.12 or later.";
        return if needs_entry {
            default_account::provide(world, step, diagnosis, fix)
        } else {
            Ok(None)
        };
    };
    if live.automount_service_account_token.is_some() || live.is_terminating() {
        return Ok(None);
    }
    if needs_entry {
        return adoption::propose(world, step, object, live, diagnosis).map(Some);
    }
    if !is_explicit {
        let help =
            "If false is meant, write it as a literal: provider 1.x plans the same for null.";
        return Ok(Some(diagnosis.warning(help)));
    }
    if step.change.action == Action::Create && !adoption::is_due(world, step, object, live)? {
        return Ok(None);
    }
    if step.change.action != Action::Update
        && let Some(doomed) = replaced_on_update(world, &step.address)
    {
        let why = format!(
            "The update that mends this would replace {doomed}, through replace_triggered_by."
        );
        let help =
            "Set automountServiceAccountToken to false with kubectl, which triggers nothing.";
        return Ok(Some(diagnosis.and(why).warning(help)));
    }
    let resource_version = live.metadata.resource_version.clone();
    let mount = Repair::Cluster(
        step.provider.clone(),
        ClusterWrite::MountToken { account: object.clone(), resource_version },
    );
    Ok(Some(diagnosis.repairable(
        "set the unset live field to true, which changes no behaviour but lets the apply see the \
         difference",
        "Set the unset live field to true, so that the apply changes it to false.",
        vec![mount],
    )))
}

/// An instance that the plan keeps, and would replace once `address` has an update.
fn replaced_on_update<'a>(world: &World<'a>, address: &Address) -> Option<&'a Address> {
    let block = address.block();
    let mut triggered =
        world.config.resources.iter().filter(|(_, other)| other.replace_triggers.contains(&block));
    triggered.find_map(|(other, _)| {
        let mut instances = world.plan.changes().filter(|(instance, _)| instance.block() == *other);
        Some(
            instances
                .find(|(_, change)| matches!(change.action, Action::Nothing | Action::Update))?
                .0,
        )
    })
}
