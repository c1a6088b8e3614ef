//! What to do about a release that the plan installs, and that is there already.

use preapply_core::unstable::{Proposal, StateEdit, Step, listing, shell_word};
use preapply_core::{ObjectId, Rule};
use preapply_helm::unstable::Revision;
use preapply_picture::unstable::{World, installs_over, options};
use preapply_providers::unstable::{Found, provider_for};

use super::{Diagnose, Diagnosis, Examined, adoption, entry};
use crate::facts::owner::owner;
use crate::facts::succession;

/// Adopts the release of `step` if its name is in use.
pub(crate) fn in_use(world: &World<'_>, step: &Step, release: &ObjectId) -> Examined {
    let Some(latest) = world.latest(step)? else { return Ok(None) };
    let is_whole = world.policy.only.is_none();
    if is_whole && (installs_over(step, latest) || succession::predecessor(world, step)?.is_some())
    {
        return Ok(None);
    }
    let message = format!(
        "{release} already exists ({}, revision {}, {}), so installing it would fail.",
        latest.chart, latest.number, latest.status
    );
    let diagnosis = world.diagnose_step(Rule::AlreadyExists, step, message);
    Ok(Some(match adoption::conflict(world, step, release, &latest.record)? {
        _ if step.keeps_name() => diagnosis
            .and("The plan replaces it, and installs the new one first.")
            .blocked("Remove create_before_destroy from it and from what depends on it."),
        Some((why, help)) => diagnosis.and(why).blocked(help),
        None if latest.status == "uninstalling" => diagnosis
            .and("Its uninstall never finished.")
            .blocked(format!("Finish that with `{}`.", uninstall_command(release))),
        None if latest.is_uninstalled() => {
            diagnosis.and("Only its history is left, which cannot be upgraded.").blocked(format!(
                "Set `replace = true`, or remove that history with `{}`.",
                uninstall_command(release)
            ))
        }
        None if step.replaces.is_some() => {
            diagnosis.and("This address still holds another release.").blocked(
                "Declare it in a block of its own, so that it can be adopted there and the old \
                 release uninstalled.",
            )
        }
        None => return adopt(world, step, release, latest, diagnosis),
    }))
}

/// The command that removes `release` with its history.
pub(crate) fn uninstall_command(release: &ObjectId) -> String {
    let namespace = shell_word(release.namespace.as_deref().unwrap_or_default());
    format!("helm uninstall {} --namespace {namespace}", shell_word(&release.name))
}

fn adopt(
    world: &World<'_>,
    step: &Step,
    release: &ObjectId,
    latest: &Revision,
    mut diagnosis: Diagnosis,
) -> Examined {
    let (address, names) = (&step.address, latest.values.names());
    let found =
        Found { live: &latest.record, token: "", ignored: &world.cluster(&step.provider)?.ignored };
    let Some(adoption) = provider_for(&step.provider)
        .adopts()
        .and_then(|it| it.adoption(step, found, world.context(step)))
    else {
        return Ok(Some(diagnosis.blocked("Bring it into state with `terraform import`.")));
    };
    let owner =
        owner(&latest.record).or_else(|| latest.manifest.is_from_flux().then(|| "Flux".into()));
    let replaces_values = !names.is_empty() && !options(step).reuses_values;
    let notes = [
        owner.as_ref().map(|owner| format!("It is managed by {owner}.")),
        replaces_values
            .then(|| format!("The apply would overwrite its values for {}.", listing(&names))),
        world
            .config
            .has_provisioner(address)
            .then(|| "Its provisioners do not run for an adopted release.".into()),
    ];
    for note in notes.into_iter().flatten() {
        diagnosis = diagnosis.and(note);
    }
    let repairs = vec![
        StateEdit::Adopt(entry::adopted(world, step, release, &latest.record, adoption.entry))
            .into(),
    ];
    let has_consent = match owner {
        Some(_) => world.policy.adopt.iter().any(|it| it.names(address)),
        None => world.policy.may_adopt(address, &latest.record.metadata.uid),
    };
    if has_consent {
        return Ok(Some(diagnosis.repairable("adopt it", "Adopted it into state.", repairs)));
    }
    let exactly =
        owner.map_or("", |_| " (exactly: no wildcard covers a release with another owner)");
    let help = format!(
        "If Terraform should own it, pass --adopt {}{exactly}. The apply then upgrades it in \
         place, and a destroy uninstalls it.",
        shell_word(address)
    );
    Ok(Some(Proposal { repairs, ..diagnosis.blocked(help) }))
}
