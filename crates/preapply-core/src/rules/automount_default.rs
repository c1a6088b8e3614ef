//! `automount-default`: provider 1.x sends `false` where the configuration says nothing.

use std::collections::BTreeMap;

use super::Logic;
use crate::facts::World;
use crate::model::{Automount, Insertion, Location, ObjectId, Optional, Repair, Rule, Unread};
use crate::providers::{AUTOMOUNT, Change};
use crate::remedies::Examined;

pub(super) const LOGIC: Logic = Logic::new(check);

/// What a pod's account says about mounting its token.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AccountSays {
    Mount,
    DoNotMount,
    Unknown,
}

fn check(world: &World<'_>) -> Vec<Examined> {
    if !world.provider_below(2, 0) || world.plan.failure.is_some() {
        return Vec::new();
    }
    // One block can stand for many instances, and one file for many module calls.
    let mut sites = BTreeMap::<_, Vec<&Change>>::new();
    for change in world.changes.managed().filter(|change| !change.step.after.is_null()) {
        if let Some(Automount::Omitted(location, edit)) =
            world.config.resource(&change.address).map(|block| &block.automount)
        {
            sites.entry((location, edit.as_ref(), change.address.name())).or_default().push(change);
        }
    }
    sites
        .into_iter()
        .map(|((location, edit, _), changes)| examine(world, location, edit, &changes))
        .collect()
}

fn examine(
    world: &World<'_>,
    location: &Location,
    edit: Option<&Insertion>,
    changes: &[&Change],
) -> Examined {
    let accounts: Vec<AccountSays> =
        changes.iter().map(|change| account_says(world, change)).collect::<Result<_, _>>()?;
    let Some((change, _)) =
        changes.iter().zip(&accounts).find(|(_, says)| **says != AccountSays::DoNotMount)
    else {
        return Ok(None);
    };
    let message = format!(
        "{AUTOMOUNT} is not set, so provider {} sends false and pods get no token. Kubernetes' \
         default is true.",
        world.kubernetes_provider()
    );
    let mut diagnosis =
        world.diagnose(Rule::AutomountDefault, &change.address, change.object.as_ref(), message);
    diagnosis.0.location = Some(location.clone());

    let by_hand = format!("Set {AUTOMOUNT} to true or false here, or upgrade to provider 2.");
    let is_immutable = |change: &&Change| {
        matches!(change.resource_type.kind(), "Pod" | "Job") && !change.creates()
    };
    Ok(Some(match edit {
        _ if accounts.iter().any(|says| *says != AccountSays::Mount) => diagnosis
            .and("Its account may say false, which true here would override.")
            .warning(by_hand),
        _ if changes.iter().any(is_immutable) => {
            diagnosis.and("Changing it means replacing the object.").warning(by_hand)
        }
        // The block's other instances, and their accounts, may be outside the plan.
        _ if world.plan.is_targeted && !change.resource_type.is_account() => {
            diagnosis.and("A targeted plan does not show every account.").warning(by_hand)
        }
        None => diagnosis.and("preapply does not edit this file or block.").warning(by_hand),
        Some(_) if !world.policy.fix_config => diagnosis.warning(format!(
            "Add {AUTOMOUNT} = true (--fix-config does), or false if that is what you mean."
        )),
        Some(edit) => diagnosis.repairable(
            "add the line",
            format!("Added {AUTOMOUNT} = true. Commit the change."),
            vec![Repair::Insert(edit.clone())],
        ),
    }))
}

fn account_says(world: &World<'_>, change: &Change) -> Result<AccountSays, Unread> {
    let path = change.resource_type.automount_path().unwrap_or_default();
    if path.is_empty() {
        return Ok(AccountSays::Mount);
    }
    let spec = path.iter().fold(&change.step.after, |value, block| &value[block][0]);
    let name = spec["service_account_name"].as_str().filter(|name| !name.is_empty());
    let is_set = world.config.resource(&change.address).is_some_and(|block| block.names_account);
    let (Some(namespace), true) =
        (change.metadata()["namespace"].as_str(), name.is_some() || !is_set)
    else {
        return Ok(AccountSays::Unknown);
    };
    let account = ObjectId::account(namespace, name.unwrap_or("default"));

    if let Some(managed) = world.planned(&change.provider, &account)?.first() {
        return Ok(match world.config.resource(&managed.address).map(|block| &block.automount) {
            Some(Automount::Omitted(..)) => AccountSays::Mount,
            _ if managed.step.after[AUTOMOUNT] == true => AccountSays::Mount,
            _ if managed.step.after[AUTOMOUNT] == false => AccountSays::DoNotMount,
            _ => AccountSays::Unknown,
        });
    }
    let may_hold_it = |other: &Change| {
        other.resource_type.is_account() && other.metadata()["name"] == account.name.as_str()
    };
    if world.changes.unnamed().any(may_hold_it) {
        return Ok(AccountSays::Unknown);
    }
    Ok(match world.live(&change.provider, &account).if_allowed()? {
        Some(Some(live)) if live.automount_service_account_token == Some(false) => {
            AccountSays::DoNotMount
        }
        Some(Some(_)) => AccountSays::Mount,
        // A default account starts out with the field unset; any other may be planned under an unknown name.
        Some(None) if account.is_default_account() => AccountSays::Mount,
        _ => AccountSays::Unknown,
    })
}
