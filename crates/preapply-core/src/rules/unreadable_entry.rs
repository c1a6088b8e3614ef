//! `unreadable-entry`: the provider cannot read an entry, so every plan fails.

use serde_json::Value;

use super::Logic;
use crate::facts::World;
use crate::facts::inventory::Fate;
use crate::model::{ObjectId, Proposal, Repair, Rule, Served, Stored, mentions, shell_word};
use crate::providers::{ResourceType, Role};
use crate::remedies::{Diagnosis, Examined, entry, release};

pub(super) const LOGIC: Logic = Logic { check, explains };

const UNSERVED: &[&str] = &[
    "no matches for kind",
    "failed to determine resource GVK",
    "Failed to determine GroupVersionResource",
    "Failed to get RESTMapper client",
    "cannot get OpenAPI foundry",
];
const NO_NODE: &[&str] = &["nodes \"", "Node has been deleted"];
const NO_UPGRADE: &[&str] = &["version 0 upgrade"];
const TOO_NEW: &[&str] = &["newer provider version"];

fn check(world: &World<'_>) -> Vec<Examined> {
    if world.plan.failure.is_none() {
        return Vec::new();
    }
    let mut examined = Vec::new();
    if world.plan.failed_with(TOO_NEW) {
        let errors = world.plan.errors();
        let errors: Vec<_> = errors.iter().filter(|error| mentions(error, TOO_NEW)).collect();
        examined.extend(world.state.current().map(|stored| Ok(too_new(world, stored, &errors))));
    }
    if world.plan.failed_with(UNSERVED) {
        examined.extend(world.entries().map(|stored| manifest(world, stored)));
    }
    if world.plan.failed_with(NO_UPGRADE) {
        examined.extend(release::schema_upgrades(world));
    }
    if world.plan.failed_with(NO_NODE) {
        examined.extend(world.entries().map(|stored| taint(world, stored)));
    }
    examined
}

fn manifest(world: &World<'_>, stored: &Stored) -> Examined {
    let resource_type = stored.resource_type().filter(|found| found.role() == Role::Manifest);
    let (Some(resource_type), Some(object)) = (resource_type, &stored.object) else {
        return Ok(None);
    };
    let ObjectId { api_version, kind, .. } = object;
    let message = format!(
        "The entry holds {object} as {api_version}, which the cluster no longer serves, so no plan can succeed."
    );
    let diagnosis = world.diagnose(Rule::UnreadableEntry, &stored.address, Some(object), message);
    match world.fate(&stored.provider, object)? {
        Fate::Served(versions) if versions.iter().any(|it| it.api_version == *api_version) => Ok(None),
        Fate::Served(versions) => reread(world, stored, resource_type, object, versions[0], diagnosis),
        Fate::Gone => Ok(Some(drop_entry(
            stored,
            diagnosis.and(format!("Nothing defines {kind} any more, so the object is gone.")),
        ))),
        Fate::Hidden => Ok(Some(
            diagnosis
                .and("The object may still be stored: a CRD of that group serves no version, or CRDs cannot be listed.")
                .blocked(format!("Have the CRD serve a version again. {}", by_hand(stored))),
        )),
    }
}

/// The object may live on under another version, at which the provider can import it.
fn reread(
    world: &World<'_>,
    stored: &Stored,
    resource_type: ResourceType,
    object: &ObjectId,
    served: &Served,
    diagnosis: Diagnosis,
) -> Examined {
    let (address, version) = (&stored.address, &served.api_version);
    let object = ObjectId { api_version: version.clone(), ..object.clone() };
    let Some(live) = world.live(&stored.provider, &object)? else {
        return Ok(Some(drop_entry(
            stored,
            diagnosis.and(format!("It is absent as {version} too.")),
        )));
    };
    let diagnosis = diagnosis.and(format!("The object lives on as {version}."));
    // An import would undo a taint, and has no block to answer to once that is gone.
    if stored.tainted || world.config.resource(address).is_none() {
        let help = format!(
            "Run `terraform state rm {}`, and delete the object yourself if it is to go.",
            shell_word(address)
        );
        return Ok(Some(diagnosis.blocked(help)));
    }
    let entry =
        entry::seed(world, address, resource_type, &stored.provider, &object, live, Value::Null);
    Ok(Some(diagnosis.repairable(
        &format!("have the provider read it as {version}"),
        format!("Had the provider read it as {version}."),
        vec![Repair::Drop { address: address.clone() }, Repair::Adopt(entry)],
    )))
}

fn taint(world: &World<'_>, stored: &Stored) -> Examined {
    let Some(node) = &stored.node else { return Ok(None) };
    if world.live(&stored.provider, node)?.is_some() {
        return Ok(None);
    }
    let message =
        format!("The entry is for a taint on {node}, which is gone, so no plan can succeed.");
    let diagnosis = world.diagnose(Rule::UnreadableEntry, &stored.address, Some(node), message);
    Ok(Some(drop_entry(stored, diagnosis)))
}

fn too_new(world: &World<'_>, stored: &Stored, errors: &[&String]) -> Option<Proposal> {
    let address = world.config.destination(&stored.address);
    errors.iter().find(|error| mentions(error, &[&format!(" of {address} was ")]))?;
    let provider = stored.provider.provider;
    let installed = world.versions.get(&provider).map(|version| format!(" ({version})"));
    let message = format!(
        "A newer {} provider than the installed one{} wrote this entry, so no plan can succeed.",
        provider.name(),
        installed.unwrap_or_default(),
    );
    let wanted = stored
        .least_provider()
        .map_or("the version that last applied it".into(), |it| format!("version {it} or later"));
    let help = format!(
        "Install {wanted}: allow it in required_providers, and run `terraform init -upgrade`."
    );
    Some(world.diagnose(Rule::UnreadableEntry, &address, stored.object(), message).blocked(help))
}

fn drop_entry(stored: &Stored, diagnosis: Diagnosis) -> Proposal {
    let repair = Repair::Drop { address: stored.address.clone() };
    diagnosis.repairable("drop the entry", "Dropped the entry.", vec![repair])
}

fn by_hand(stored: &Stored) -> String {
    format!(
        "If you know the object to be gone, run `terraform state rm {}`.",
        shell_word(&stored.address)
    )
}

fn explains(error: &str) -> bool {
    mentions(error, NO_UPGRADE)
        || [UNSERVED, NO_NODE, TOO_NEW].iter().any(|phrases| mentions(error, phrases))
}
