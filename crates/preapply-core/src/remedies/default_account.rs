//! Sees to it that a namespace has its `default` account before the apply.

use super::{Diagnosis, Examined, ahead};
use crate::facts::World;
use crate::facts::home::{self, Home};
use crate::model::{ObjectId, ProviderRef, Repair, Unread};
use crate::providers::{Change, ResourceType};

/// Makes sure that the default account of `change`'s namespace exists before the apply.
pub(crate) fn provide(
    world: &World<'_>,
    change: &Change,
    diagnosis: Diagnosis,
    fix: &str,
) -> Examined {
    let account = change.metadata()["namespace"]
        .as_str()
        .map(|namespace| ObjectId::account(namespace, "default"));
    match (home::of(world, change)?, account) {
        (Home::Planned(namespaces), _) => {
            let diagnosis =
                diagnosis.and("This plan creates the namespace, so waiting alone cannot work.");
            let Some(mut proposal) =
                diagnosis.create_ahead(ahead::namespaces(world, &namespaces), fix)
            else {
                return Ok(None);
            };
            if !proposal.repairs.is_empty() {
                for namespace in namespaces.iter().filter_map(|namespace| namespace.object.as_ref())
                {
                    proposal.repairs.push(wait(
                        world,
                        &change.provider,
                        ObjectId::account(&namespace.name, "default"),
                    )?);
                }
                proposal.finding.help +=
                    " What else the account needs is known only once it exists.";
                proposal.done += " Waited for the default account.";
            }
            Ok(Some(proposal))
        }
        (Home::Missing, Some(_)) if waits_for_another_provider(world, change) => Ok(Some(
            diagnosis
                .and("The namespace does not exist yet, and this apply may be what creates it.")
                .warning(fix),
        )),
        (_, Some(account)) if world.terminating_home(&change.provider, &account)?.is_none() => {
            let repairs = vec![wait(world, &change.provider, account)?];
            Ok(Some(diagnosis.repairable(
                "wait for it",
                "Waited for the default account.",
                repairs,
            )))
        }
        _ => Ok(None),
    }
}

/// Whether something like a Helm release, which may create namespaces, comes first.
fn waits_for_another_provider(world: &World<'_>, change: &Change) -> bool {
    world.config.dependencies(&change.address).any(|block| {
        world.plan.is_pending(block) && ResourceType::parse(block.resource_type()).is_none()
    })
}

fn wait(world: &World<'_>, provider: &ProviderRef, account: ObjectId) -> Result<Repair, Unread> {
    let with_token = world.cluster(provider)?.generates_tokens();
    Ok(Repair::AwaitAccount { provider: provider.clone(), account, with_token })
}
