//! `automount-mismatch`: the provider reads an unset field as `false`, so `false` is never sent.

use super::Logic;
use crate::facts::{World, succession};
use crate::model::{Action, Address, Automount, Repair, Rule};
use crate::providers::{AUTOMOUNT, Change, Role};
use crate::remedies::{Examined, adoption, default_account};

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    let says_false = |change: &&Change| {
        change.resource_type.is_account()
            && change.step.after[AUTOMOUNT] == false
            && !world.config.ignores(&change.address, &[AUTOMOUNT])
    };
    world.changes.managed().filter(says_false).map(|change| examine(world, change)).collect()
}

fn examine(world: &World<'_>, change: &Change) -> Examined {
    // Provider 1.x also plans false for a value that is omitted or null.
    let is_explicit = match world.config.resource(&change.address).map(|block| &block.automount) {
        Some(Automount::Literal(false)) => true,
        Some(Automount::Computed) => !world.provider_below(2, 0),
        _ => return Ok(None),
    };
    // Before 2.12, taking over the default account skips a false.
    let takes_over = change.role() == Role::DefaultAccount && change.step.action == Action::Create;
    let is_sent = matches!(change.step.action, Action::Replace { .. })
        || (takes_over && !world.provider_below(2, 12));
    if is_sent || succession::takes_over(world, change)? {
        return Ok(None);
    }
    let message = format!(
        "{AUTOMOUNT} is false, but the provider will not send that, so pods still get the token."
    );
    let diagnosis =
        world.diagnose(Rule::AutomountMismatch, &change.address, change.object.as_ref(), message);
    let live = change
        .object
        .as_ref()
        .map(|object| world.live(&change.provider, object))
        .transpose()?
        .flatten();

    // On 1.24+, `token-wait` puts such an account into state already.
    let needs_entry =
        takes_over && is_explicit && world.cluster(&change.provider)?.generates_tokens();
    let (Some(object), Some(live)) = (&change.object, live) else {
        let fix = "Upgrade the provider to 2.12 or later.";
        return if needs_entry {
            default_account::provide(world, change, diagnosis, fix)
        } else {
            Ok(None)
        };
    };
    if live.automount_service_account_token.is_some() || live.is_terminating() {
        return Ok(None);
    }
    if needs_entry {
        return adoption::propose(world, change, object, live, diagnosis).map(Some);
    }
    if !is_explicit {
        let help =
            "If false is meant, write it as a literal: provider 1.x plans the same for null.";
        return Ok(Some(diagnosis.warning(help)));
    }
    if change.step.action == Action::Create && !adoption::is_due(world, change, object, live)? {
        return Ok(None);
    }
    if change.step.action != Action::Update
        && let Some(doomed) = replaced_on_update(world, &change.address)
    {
        let why = format!(
            "The update that mends this would replace {doomed}, through replace_triggered_by."
        );
        let help =
            "Set automountServiceAccountToken to false with kubectl, which triggers nothing.";
        return Ok(Some(diagnosis.and(why).warning(help)));
    }
    let mount = Repair::MountToken {
        provider: change.provider.clone(),
        account: object.clone(),
        resource_version: live.metadata.resource_version.clone(),
    };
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
        let mut instances = world.plan.steps().filter(|(instance, _)| instance.block() == *other);
        Some(instances.find(|(_, step)| matches!(step.action, Action::Nothing | Action::Update))?.0)
    })
}
