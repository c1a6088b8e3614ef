//! `default-account-race`: something needs a `default` account, and nothing waits for it.

use serde_json::json;

use super::ahead::{self, Home};
use super::world::Problem;
use super::{Verdict, World};
use crate::address::ProviderRef;
use crate::kinds::Role;
use crate::model::{Action, Change, Repair, Step, Unread};
use crate::{Address, ObjectId, ResourceType, Rule};

const USE_DEFAULT_TYPE: &str =
    "Manage the account with kubernetes_default_service_account, which waits for it.";
const WAIT_IN_PROVIDER: &str = "Set wait_for_default_service_account = true on the namespace \
                                (provider 2.22+) and refer to it, or depend on a \
                                kubernetes_default_service_account.";

pub(crate) fn check(world: &World<'_>) -> Vec<Verdict> {
    if world.plan.failed_with(&["serviceaccounts \"default\" not found"]) {
        return failed_reads(world);
    }
    world.plan.changes().map(|change| examine(world, change)).collect()
}

/// Makes sure that the default account of `change`'s namespace exists before the apply.
pub(super) fn provide(world: &World<'_>, change: &Change, problem: Problem, fix: &str) -> Verdict {
    let account = change.metadata()["namespace"]
        .as_str()
        .map(|namespace| ObjectId::account(namespace, "default"));
    match (ahead::home(world, change)?, account) {
        (Home::Planned(namespaces), _) => {
            let problem =
                problem.and("This plan creates the namespace, so waiting alone cannot work.");
            let Some(mut proposal) =
                problem.create_ahead(ahead::namespaces(world, &namespaces), fix)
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
            problem
                .and("The namespace does not exist yet, and this apply may be what creates it.")
                .warning(fix),
        )),
        (_, Some(account)) if world.terminating_home(&change.provider, &account)?.is_none() => {
            let repairs = vec![wait(world, &change.provider, account)?];
            Ok(Some(problem.repairable("wait for it", "Waited for the default account.", repairs)))
        }
        _ => Ok(None),
    }
}

fn examine(world: &World<'_>, change: &Change) -> Verdict {
    let Some(need) = need(world, change) else { return Ok(None) };
    let manages = change.role() == Role::Account && !change.address.is_data();
    if !manages && provider_waits(world, change) {
        return Ok(None);
    }
    let account = change.metadata()["namespace"]
        .as_str()
        .map(|namespace| ObjectId::account(namespace, "default"));
    if let Some(account) = &account
        && world.live(&change.provider, account)?.is_some()
    {
        return Ok(None);
    }
    let message = format!("This {need} the namespace's default account, which does not exist yet.");
    let problem =
        world.problem(Rule::DefaultAccountRace, &change.address, account.as_ref(), message);
    provide(world, change, problem, if manages { USE_DEFAULT_TYPE } else { WAIT_IN_PROVIDER })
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
        () if names_default => Some("manages"),
        () if change.token_account() == Some("default") => Some("holds a token of"),
        () => is_bare_pod.then_some("runs a pod as"),
    }
}

/// Whether `change` comes after something that waits for the account.
fn provider_waits(world: &World<'_>, change: &Change) -> bool {
    let namespace = change.metadata()["namespace"].as_str();
    let is_ours = |name: &serde_json::Value| namespace.is_none_or(|namespace| *name == namespace);
    let dependencies = world.config.dependencies(&change.address);
    dependencies.iter().flat_map(|block| world.plan.instances(block)).any(|other| {
        other.creates()
            && match other.role() {
                Role::Namespace => {
                    other.step.after["wait_for_default_service_account"] == true
                        && is_ours(&other.metadata()["name"])
                }
                Role::DefaultAccount => other.metadata().get("namespace").is_none_or(is_ours),
                _ => false,
            }
    })
}

/// Whether something like a Helm release, which may create namespaces, comes first.
fn waits_for_another_provider(world: &World<'_>, change: &Change) -> bool {
    let dependencies = world.config.dependencies(&change.address);
    dependencies.iter().any(|block| {
        world.plan.is_pending(block) && ResourceType::parse(block.resource_type()).is_none()
    })
}

/// Through provider 2.28 a missing account fails the plan itself, which then leaves the data
/// source out. Its block may still say which account it reads.
fn failed_reads(world: &World<'_>) -> Vec<Verdict> {
    let blocks = world.config.resources.iter().filter(|(address, _)| {
        address.is_data()
            && ResourceType::parse(address.resource_type()).is_some_and(ResourceType::is_account)
    });
    let mut verdicts = Vec::new();
    for (address, block) in blocks {
        let referenced = block.references.iter().flat_map(|other| world.plan.instances(other));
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
        verdicts.extend(reads.map(|read| examine(world, &read)));
    }
    verdicts
}

/// The change that the plan would have had for a data source.
fn read_of(address: &Address, provider: &ProviderRef, account: ObjectId) -> Option<Change> {
    let after = json!({"metadata": [{"name": account.name, "namespace": account.namespace}]});
    Some(Change {
        address: address.clone(),
        resource_type: ResourceType::parse(address.resource_type())?,
        provider: provider.clone(),
        object: Some(account),
        step: Step { action: Action::Read, after, ..Step::default() },
    })
}

fn wait(world: &World<'_>, provider: &ProviderRef, account: ObjectId) -> Result<Repair, Unread> {
    let with_token = world.cluster(provider)?.generates_tokens();
    Ok(Repair::AwaitAccount { provider: provider.clone(), account, with_token })
}
