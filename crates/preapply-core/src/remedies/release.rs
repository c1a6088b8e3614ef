//! What to do about a release that is there already: adopt it, untaint it, or mend its entry.

use serde_json::json;

use super::{Diagnosis, Examined, adoption, entry};
use crate::facts::World;
use crate::facts::owner::owner;
use crate::model::{
    Action, Denied, History, NewEntry, Origin, Proposal, Provider, Repair, Revision, Rule, Unknown,
    Unread, listing, shell_word,
};
use crate::providers::{Holding, Verb};

/// Flux labels every object that it renders.
const FLUX_MARK: &str = "helm.toolkit.fluxcd.io/name";

/// For each release that the plan installs under a name that is in use.
pub(crate) fn adoptions(world: &World<'_>) -> Vec<Examined> {
    let is_wanted = |release: &Holding<'_>| {
        release.step.action.creates()
            && world.policy.only.as_ref().is_none_or(|only| only == release.address)
    };
    world.holdings(Provider::Helm).filter(is_wanted).map(|it| in_use(world, &it)).collect()
}

/// For each release that a failed install has tainted, and that an upgrade can mend.
pub(crate) fn untaintings(world: &World<'_>) -> Vec<Examined> {
    let tainted = world.state.current().filter(|entry| entry.tainted && entry.is_failed_install);
    let examine = |stored: &crate::model::Stored| {
        let address = world.config.destination(&stored.address);
        let release = world.holdings(Provider::Helm).find(|it| *it.address == address);
        let Some(release) = release.filter(|it| {
            it.step.action.destroys() && it.keeps_name() && !it.step.is_replace_requested
        }) else {
            return Ok(None);
        };
        if world.latest(&release)?.is_none_or(Revision::is_uninstalled) {
            return Ok(None);
        }
        let message = format!(
            "The install of {} failed and tainted it, so the apply would uninstall it, volumes and \
             all, and install it again.",
            release.object
        );
        let mut diagnosis = diagnose(world, Rule::FailedCreate, &release, message);
        if world.config.has_provisioner(&address) {
            diagnosis = diagnosis.and("Its provisioners never ran, and will not.");
        }
        let fields = vec![entry::field(&["status"], None)];
        Ok(Some(diagnosis.repairable(
            "untaint it, so that the apply upgrades it in place",
            "Untainted it, so that the apply upgrades it in place.",
            vec![Repair::Amend { address: stored.address.clone(), fields }],
        )))
    };
    tainted.map(examine).collect()
}

/// For each entry from provider 2.8 or earlier, which provider 3 has no upgrade for. The schema
/// that followed differs only in its number.
pub(crate) fn schema_upgrades(world: &World<'_>) -> Vec<Examined> {
    let old = world.state.current().filter(|entry| {
        entry.provider.provider == Provider::Helm && entry.schema_version == 0 && world.has_helm_3()
    });
    let examine = |stored: &crate::model::Stored| {
        let address = world.config.destination(&stored.address);
        let message = "This entry was written by helm provider 2.8 or earlier. Provider 3 cannot \
                       upgrade it, so every plan fails.";
        let mut diagnosis =
            world.diagnose(Rule::UnreadableEntry, &address, stored.object(), message.into());
        if world.config.resource(&address).is_some_and(|it| it.arguments.contains("set_wo")) {
            diagnosis = diagnosis.and(
                "Provider 3 will take it to have set_wo_revision 1, so set_wo is sent only with a \
                 higher one.",
            );
        }
        let fields = vec![entry::field(&["schema_version"], Some(json!(1)))];
        Ok(Some(diagnosis.repairable(
            "give it the schema version that provider 3 can upgrade",
            "Gave it the schema version that provider 3 can upgrade.",
            vec![Repair::Amend { address: stored.address.clone(), fields }],
        )))
    };
    old.map(examine).collect()
}

pub(crate) fn diagnose(
    world: &World<'_>,
    rule: Rule,
    holding: &Holding<'_>,
    message: String,
) -> Diagnosis {
    world.diagnose(rule, holding.address, Some(&holding.object), message)
}

fn in_use(world: &World<'_>, release: &Holding<'_>) -> Examined {
    let is_held = world.claims.entries(&release.object).iter().any(|holder| {
        !holder.deposed && world.config.destination(&holder.address) == *release.address
    });
    if is_held && release.step.action == Action::Create && world.has_helm_3() {
        return forgotten(world, release);
    } else if is_held && release.step.action == (Action::Replace { create_first: false }) {
        return Ok(None);
    }
    let Some(latest) = world.latest(release)? else { return Ok(None) };
    let is_renamed = world.policy.runs(Rule::Renamed) && world.former_holder(release)?.is_some();
    if is_renamed || (release.installs_over(latest) && world.policy.only.is_none()) {
        return Ok(None);
    }
    let message = format!(
        "{} already exists ({}, revision {}, {}), so installing it would fail.",
        release.object, latest.chart, latest.number, latest.status
    );
    let diagnosis = diagnose(world, Rule::AlreadyExists, release, message);
    let mut rivals = world.rivals(release, &release.object)?;
    rivals.sort_by_key(|claim| claim.verb != Verb::Deletes);
    Ok(Some(if let Some(claim) = rivals.first() {
        let (why, help) = adoption::conflict(claim, false);
        diagnosis.and(why).blocked(help)
    } else if latest.is_uninstalled() {
        diagnosis.and("Only its history is left, which cannot be upgraded.").blocked(format!(
            "Set `replace = true`, or remove that history with `helm uninstall {} --namespace {}`.",
            shell_word(&release.object.name),
            shell_word(release.object.namespace.as_deref().unwrap_or_default()),
        ))
    } else if is_held && release.step.action != Action::Create {
        diagnosis
            .and("The plan replaces it, and installs the new one first.")
            .blocked("Remove create_before_destroy from it and from what depends on it.")
    } else if release.step.action != Action::Create {
        diagnosis.and("This address still holds another release.").blocked(
            "Declare it in a block of its own, so that it can be adopted there and the old release \
             uninstalled.",
        )
    } else {
        adopt(world, release, latest, diagnosis)
    }))
}

/// Provider 3 takes any failure to read a release for its absence, and an apply saves that.
fn forgotten(world: &World<'_>, release: &Holding<'_>) -> Examined {
    let Holding { address, provider, object, .. } = release;
    let loss = format!(
        "provider {provider} takes {object} for gone, and an apply would lose the entry of {address}"
    );
    let error = |cause: &str, way_out: &str| {
        Err(Unread::Denied(Denied(format!("{cause}, so {loss}; {way_out}"))))
    };
    match (world.snapshot.get(provider), world.history(provider, object)) {
        (Some(Err(Unknown::Unauthorized)), _) => error(
            "the server rejected the credentials (401 Unauthorized)",
            "they may have expired, so log in again",
        ),
        (Some(Err(Unknown::Unreachable)), _) => {
            let message = format!(
                "{object} is in state, yet the plan installs it, and its cluster cannot be asked. \
                 If the provider could not ask either, an apply would lose the entry."
            );
            let help = "Check the provider's connection, and that the release is really gone.";
            Ok(Some(diagnose(world, Rule::AlreadyExists, release, message).warning(help)))
        }
        // `check` may run as a reader, whose plan is never applied.
        (_, Err(Unread::Denied(_))) if world.policy.is_check => Ok(None),
        (_, Err(Unread::Denied(Denied(why)))) => error(
            &format!("the release's records cannot be read ({why})"),
            "let the provider's identity read them",
        ),
        (_, Ok(History::Latest(_))) => error(
            "the release is there, but the plan could not read it",
            "check the provider's credentials, and plan again",
        ),
        (_, Ok(History::Unreadable(record, why))) => {
            error(&format!("{record} cannot be read ({why})"), "restore that record")
        }
        (_, Ok(History::Absent | History::Elsewhere)) => Ok(None),
        (_, Err(question)) => Err(question),
    }
}

fn adopt(
    world: &World<'_>,
    release: &Holding<'_>,
    latest: &Revision,
    mut diagnosis: Diagnosis,
) -> Proposal {
    let Holding { address, step, .. } = *release;
    let owner = owner(&latest.record)
        .or_else(|| latest.manifest.contains(FLUX_MARK).then(|| "Flux".into()));
    let replaces_values = !latest.values.is_empty() && step.after["reuse_values"] != true;
    let notes = [
        owner.as_ref().map(|owner| format!("It is managed by {owner}.")),
        replaces_values.then(|| {
            format!("The apply would overwrite its values for {}.", listing(latest.values.keys()))
        }),
        world
            .config
            .has_provisioner(address)
            .then(|| "Its provisioners do not run for an adopted release.".into()),
    ];
    for note in notes.into_iter().flatten() {
        diagnosis = diagnosis.and(note);
    }
    let repairs = vec![Repair::Adopt(NewEntry {
        address: address.clone(),
        provider: release.provider.clone(),
        object: release.object.clone(),
        uid: latest.record.metadata.uid.clone(),
        origin: Origin::Planned { sensitive: release.secret_attributes() },
        schema_version: step.schema_version,
        attributes: release.adopted_release(world.config),
        dependencies: entry::dependencies(world, address),
    })];
    let mut patterns = world.policy.adopt.iter();
    if patterns.any(|it| if owner.is_some() { it.names(address) } else { it.matches(address) }) {
        return diagnosis.repairable("adopt it", "Adopted it into state.", repairs);
    }
    let exactly =
        owner.map_or("", |_| " (exactly: no wildcard covers a release with another owner)");
    let help = format!(
        "If Terraform should own it, pass --adopt {}{exactly}. The apply then upgrades it in \
         place, and a destroy uninstalls it.",
        shell_word(address)
    );
    Proposal { repairs, ..diagnosis.blocked(help) }
}
