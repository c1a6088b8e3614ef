//! Sees to it that a namespace has its `default` account before the apply.

use preapply_core::unstable::{OnExisting, ProviderRef, Repair, Step, Waiting};
use preapply_core::{ObjectId, Rule};
use preapply_picture::unstable::{Unread, World};
use preapply_providers::unstable::subject_of_type;

use super::stage::{self, Failure};
use super::{Diagnosis, Examined, ahead};
use crate::facts::home::{self, Home};

/// Makes sure that the default account of `change`'s namespace exists before the apply.
pub(crate) fn provide(world: &World<'_>, step: &Step, diagnosis: Diagnosis, fix: &str) -> Examined {
    let account = step.namespace().map(|namespace| ObjectId::account(namespace, "default"));
    // Creating it loses to Kubernetes, and an old provider's wait never ends. All else is a race.
    let creates = step.creates()
        && step.is_kind("ServiceAccount")
        && step.subject.on_existing == OnExisting::Fails;
    let failure = if creates || diagnosis.0.rule == Rule::TokenWait {
        Failure::Certain
    } else {
        Failure::Likely
    };
    match (home::of(world, step)?, account) {
        (Home::Planned(namespaces), _) => {
            let diagnosis =
                diagnosis.and("This plan creates the namespace, so waiting alone cannot work.");
            let ahead = ahead::namespaces(world, &namespaces)?;
            if let Err(obstacle) = ahead {
                let targets: Vec<_> = namespaces.iter().map(|it| it.address.clone()).collect();
                return Ok(Some(diagnosis.and(obstacle).first_stage(
                    world,
                    targets.into(),
                    failure,
                    fix,
                )?));
            }
            let Some(mut proposal) = diagnosis.create_ahead(ahead, fix) else {
                return Ok(None);
            };
            if !proposal.repairs.is_empty() {
                for namespace in namespaces.iter().filter_map(|namespace| namespace.object.as_ref())
                {
                    proposal.repairs.push(wait(
                        world,
                        &step.provider,
                        ObjectId::account(&namespace.name, "default"),
                    )?);
                }
                proposal.finding.help +=
                    " What else the account needs is known only once it exists.";
                proposal.done += " Waited for the default account.";
            }
            Ok(Some(proposal))
        }
        (Home::Missing, account)
            if (account.is_some() || creates) && waits_for_another_provider(world, step) =>
        {
            let targets = stage::unseen_makers(world, &step.address);
            let diagnosis = match account {
                Some(_) => diagnosis.and(
                    "The namespace does not exist yet, and this apply may be what creates it.",
                ),
                None if targets.is_empty() => return Ok(None),
                None => diagnosis.and("Its namespace is known only during the apply."),
            };
            Ok(Some(if targets.is_empty() {
                diagnosis.warning(fix)
            } else {
                diagnosis.first_stage(world, targets.into(), failure, fix)?
            }))
        }
        (_, Some(account)) if world.terminating_home(&step.provider, &account)?.is_none() => {
            let repairs = vec![wait(world, &step.provider, account)?];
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
fn waits_for_another_provider(world: &World<'_>, step: &Step) -> bool {
    world
        .pending_upstream(&step.address)
        .any(|block| subject_of_type(block.resource_type()).is_none_or(|it| it.is_release()))
}

fn wait(world: &World<'_>, provider: &ProviderRef, account: ObjectId) -> Result<Repair, Unread> {
    let with_token = world.cluster(provider)?.generates_tokens();
    Ok(Repair::Wait(provider.clone(), Waiting::Account { account, with_token }))
}
