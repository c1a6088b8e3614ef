//! `automount-default`: provider 1.x sends `false` where the configuration says nothing.

use std::collections::BTreeMap;

use preapply_core::unstable::{Automount, Insertion, Repair, Step};
use preapply_core::{Location, ObjectId, Rule};
use preapply_picture::unstable::{Optional, Unread, World};
use preapply_providers::unstable::kubernetes::{AUTOMOUNT, KUBERNETES};
use preapply_providers::unstable::provider_for;

use super::Logic;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic::new(check);

/// What a pod's account says about mounting its token.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AccountSays {
    Mount,
    DoNotMount,
    Unknown,
}

fn check(world: &World<'_>) -> Vec<Examined> {
    let version = world.versions.get(&KUBERNETES);
    if version.is_none_or(|it| it.major >= 2) || world.plan.failure.is_some() {
        return Vec::new();
    }
    // One block can stand for many instances, and one file for many module calls.
    let mut sites = BTreeMap::<_, Vec<&Step>>::new();
    for step in world.objects.planned().filter(|step| step.holds_afterwards()) {
        if let Some(Automount::Omitted(location, edit)) =
            world.config.resource(&step.address).map(|block| &block.automount)
        {
            sites.entry((location, edit.as_ref(), step.address.name())).or_default().push(step);
        }
    }
    sites
        .into_iter()
        .map(|((location, edit, _), steps)| examine(world, location, edit, &steps))
        .collect()
}

fn examine(
    world: &World<'_>,
    location: &Location,
    edit: Option<&Insertion>,
    steps: &[&Step],
) -> Examined {
    let accounts: Vec<AccountSays> =
        steps.iter().map(|step| account_says(world, step)).collect::<Result<_, _>>()?;
    let Some((step, _)) =
        steps.iter().zip(&accounts).find(|(_, says)| **says != AccountSays::DoNotMount)
    else {
        return Ok(None);
    };
    let message = format!(
        "{AUTOMOUNT} is not set, so provider {} sends false and pods get no token. Kubernetes' \
         default is true.",
        world.version_of(step)
    );
    let mut diagnosis =
        world.diagnose(Rule::AutomountDefault, &step.address, step.object.as_ref(), message);
    diagnosis.0.location = Some(location.clone());

    let by_hand = format!("Set {AUTOMOUNT} to true or false here, or upgrade to provider 2.");
    let is_immutable =
        |step: &&Step| matches!(&*step.subject.kind, "Pod" | "Job") && !step.creates();
    Ok(Some(match edit {
        _ if accounts.iter().any(|says| *says != AccountSays::Mount) => diagnosis
            .and("Its account may say false, which true here would override.")
            .warning(by_hand),
        _ if steps.iter().any(is_immutable) => {
            diagnosis.and("Changing it means replacing the object.").warning(by_hand)
        }
        // The block's other instances, and their accounts, may be outside the plan.
        _ if world.plan.is_targeted && !step.is_kind("ServiceAccount") => {
            diagnosis.and("A targeted plan does not show every account.").warning(by_hand)
        }
        None => diagnosis.and("preapply does not edit this file or block.").warning(by_hand),
        Some(_) if !world.policy.fix_config => diagnosis.warning(format!(
            "Add {AUTOMOUNT} = true (--fix-config does), or false if that is what you mean."
        )),
        Some(edit) => diagnosis.repairable(
            "add the line",
            format!("Added {AUTOMOUNT} = true. Commit the change."),
            vec![Repair::File(edit.clone())],
        ),
    }))
}

fn account_says(world: &World<'_>, step: &Step) -> Result<AccountSays, Unread> {
    let path = provider_for(&step.provider)
        .accounts()
        .and_then(|it| it.account_site(step.address.resource_type()))
        .map_or(&[][..], |site| site.path);
    if path.is_empty() {
        return Ok(AccountSays::Mount);
    }
    let spec = path.iter().fold(&step.change.after, |value, block| &value[block][0]);
    let name = spec["service_account_name"].as_str().filter(|name| !name.is_empty());
    let is_set = world.config.resource(&step.address).is_some_and(|block| block.names_account);
    let (Some(namespace), true) = (step.namespace(), name.is_some() || !is_set) else {
        return Ok(AccountSays::Unknown);
    };
    let account = ObjectId::account(namespace, name.unwrap_or("default"));

    if let Some(managed) =
        world.custody(&step.provider, &account)?.holders().find(|it| it.is_planned)
    {
        return Ok(match world.config.resource(&managed.address).map(|block| &block.automount) {
            Some(Automount::Omitted(..)) => AccountSays::Mount,
            _ if managed.change.after[AUTOMOUNT] == true => AccountSays::Mount,
            _ if managed.change.after[AUTOMOUNT] == false => AccountSays::DoNotMount,
            _ => AccountSays::Unknown,
        });
    }
    let may_hold_it = |other: &Step| {
        other.is_kind("ServiceAccount")
            && other.holds_afterwards()
            && other.name() == Some(&account.name)
    };
    if world.objects.unnamed().any(may_hold_it) {
        return Ok(AccountSays::Unknown);
    }
    Ok(match world.live(&step.provider, &account).if_allowed()? {
        Some(Some(live)) if live.automount_service_account_token == Some(false) => {
            AccountSays::DoNotMount
        }
        Some(Some(_)) => AccountSays::Mount,
        // A default account starts out with the field unset; any other may be planned under an unknown name.
        Some(None) if account.is_default_account() => AccountSays::Mount,
        _ => AccountSays::Unknown,
    })
}
