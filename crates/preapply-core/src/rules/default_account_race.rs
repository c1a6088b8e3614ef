//! `default-account-race`: something needs a `default` account, and nothing waits for it.

use serde_json::json;

use super::Logic;
use crate::facts::World;
use crate::model::{Action, Address, ObjectId, ProviderRef, Rule, Step, Unread, mentions};
use crate::providers::{Change, ResourceType, Role};
use crate::remedies::{Examined, default_account};

pub(super) const LOGIC: Logic = Logic { check, explains };

const MISSING: &[&str] = &["serviceaccounts \"default\" not found"];
const MANAGES: &str = "manages";
const PATCHES: &str = "patches";
const USE_DEFAULT_TYPE: &str =
    "To need none of this, use kubernetes_default_service_account, which waits for the account.";
const WAIT_IN_PROVIDER: &str = "Set wait_for_default_service_account = true on the namespace \
                                (provider 2.22+) and refer to it, or depend on a \
                                kubernetes_default_service_account.";

fn check(world: &World<'_>) -> Vec<Examined> {
    if world.plan.failed_with(MISSING) {
        return failed_reads(world);
    }
    // Looking upstream of every resource is wasted where nothing waits.
    let may_wait = world.changes.managed().any(|change| change.creates() && waits(change));
    let patches = world
        .plan
        .steps()
        .filter_map(|(address, step)| Change::of_patched_account(address, step, world.config));
    let patches = patches.filter(|patch| patch.metadata()["name"] == "default");
    let patches = patches.map(|patch| provide(world, &patch, PATCHES, may_wait));
    world.changes.all().map(|change| examine(world, change, may_wait)).chain(patches).collect()
}

fn examine(world: &World<'_>, change: &Change, may_wait: bool) -> Examined {
    need(world, change).map_or(Ok(None), |need| provide(world, change, need, may_wait))
}

fn provide(world: &World<'_>, change: &Change, need: &str, may_wait: bool) -> Examined {
    let manages = need == MANAGES;
    if !manages && may_wait && provider_waits(world, change) {
        return Ok(None);
    }
    let account = change.metadata()["namespace"]
        .as_str()
        .map(|namespace| ObjectId::account(namespace, "default"));
    if let Some(account) = &account {
        let live = match world.live(&change.provider, account) {
            Err(Unread::Denied(_)) if need == PATCHES => return Ok(None),
            live => live?,
        };
        if live.is_some() {
            return Ok(None);
        }
    }
    let message = format!("This {need} the namespace's default account, which does not exist yet.");
    let diagnosis =
        world.diagnose(Rule::DefaultAccountRace, &change.address, account.as_ref(), message);
    default_account::provide(
        world,
        change,
        diagnosis,
        if manages { USE_DEFAULT_TYPE } else { WAIT_IN_PROVIDER },
    )
}

/// How `change` needs its namespace's default account, if it does.
fn need(world: &World<'_>, change: &Change) -> Option<&'static str> {
    let after = &change.step.after;
    let names_default = change.role() == Role::Account && change.metadata()["name"] == "default";
    if change.address.is_data() {
        // From provider 2.29, reading a missing account succeeds with empty values.
        let unread = change.step.action == Action::Read
            || change.metadata()["uid"].as_str().is_none_or(str::is_empty);
        return (names_default && unread).then_some("reads");
    }
    // A name that is set but not known yet comes from another resource, and so is not `default`.
    let runs_as_default = |name: &serde_json::Value, is_set: bool| {
        name.as_str().map_or(!is_set, |name| name.is_empty() || name == "default")
    };
    let is_bare_pod = match change.role() {
        Role::Manifest => {
            let is_set = change.step.unknown["manifest"]["spec"]["serviceAccountName"] == true;
            after["manifest"]["kind"] == "Pod"
                && runs_as_default(&after["manifest"]["spec"]["serviceAccountName"], is_set)
        }
        _ => {
            let is_set = || world.config.resource(&change.address).is_some_and(|b| b.names_account);
            change.resource_type.kind() == "Pod"
                && runs_as_default(&after["spec"][0]["service_account_name"], is_set())
        }
    };
    match () {
        () if !change.creates() => None,
        () if names_default => Some(MANAGES),
        () if change.token_account() == Some("default") => Some("holds a token of"),
        () => is_bare_pod.then_some("runs a pod as"),
    }
}

/// Whether `change` comes after something that waits for the account.
fn provider_waits(world: &World<'_>, change: &Change) -> bool {
    let namespace = change.metadata()["namespace"].as_str();
    let is_ours = |name: &serde_json::Value| namespace.is_none_or(|namespace| *name == namespace);
    let dependencies = world.config.dependencies(&change.address);
    dependencies.flat_map(|block| world.changes.instances(block)).any(|other| {
        other.creates()
            && waits(other)
            && match other.role() {
                Role::Namespace => is_ours(&other.metadata()["name"]),
                _ => other.metadata().get("namespace").is_none_or(is_ours),
            }
    })
}

/// Whether the provider, in creating `change`, waits for a default account.
fn waits(change: &Change) -> bool {
    change.role() == Role::DefaultAccount
        || change.step.after["wait_for_default_service_account"] == true
}

/// Through provider 2.28 a missing account fails the plan itself, which then leaves the data
/// source out. Its block may still say which account it reads.
fn failed_reads(world: &World<'_>) -> Vec<Examined> {
    let blocks = world.config.resources.iter().filter(|(address, _)| {
        address.is_data()
            && ResourceType::parse(address.resource_type()).is_some_and(ResourceType::is_account)
    });
    let mut examined = Vec::new();
    for (address, block) in blocks {
        let referenced = block.references.iter().flat_map(|other| world.changes.instances(other));
        let namespaces = referenced.filter(|other| other.role() == Role::Namespace);
        let default_of = |namespace: &Change| {
            Some(ObjectId::account(&namespace.object.as_ref()?.name, "default"))
        };
        let accounts: Vec<ObjectId> = match &block.object {
            Some(account) => vec![account.clone()],
            None => namespaces.filter_map(default_of).collect(),
        };
        let reads = accounts
            .into_iter()
            .filter(ObjectId::is_default_account)
            .filter_map(|account| read_of(address, &block.provider, account));
        examined.extend(reads.map(|read| examine(world, &read, true)));
    }
    examined
}

/// The change that the plan would have had for a data source.
fn read_of(address: &Address, provider: &ProviderRef, account: ObjectId) -> Option<Change> {
    let after = json!({"metadata": [{"name": account.name, "namespace": account.namespace}]});
    Some(Change {
        address: address.clone(),
        resource_type: ResourceType::parse(address.resource_type())?,
        provider: provider.clone(),
        object: Some(account),
        step: Step { action: Action::Read, after, ..Step::default() }.into(),
    })
}

fn explains(error: &str) -> bool {
    mentions(error, MISSING)
}
