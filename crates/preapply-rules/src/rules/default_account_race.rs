//! `default-account-race`: something needs a `default` account, and nothing waits for it.

use std::sync::Arc;

use preapply_core::unstable::{Action, OnExisting, ProviderRef, Step, Subject, Verb, mentions};
use preapply_core::{Address, ObjectId, Rule};
use preapply_picture::unstable::{Unread, World};
use preapply_providers::unstable::provider_for;

use super::Logic;
use crate::facts::accounts::{is_account_type, token_account};
use crate::remedies::{Diagnose, Examined, default_account};

pub(super) const LOGIC: Logic = Logic { check, explains, ..Logic::NONE };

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
    let may_wait = world.objects.planned().any(waits);
    world.objects.planned().map(|step| examine(world, step, may_wait)).collect()
}

fn examine(world: &World<'_>, step: &Step, may_wait: bool) -> Examined {
    need(world, step).map_or(Ok(None), |need| provide(world, step, need, may_wait))
}

fn provide(world: &World<'_>, step: &Step, need: &str, may_wait: bool) -> Examined {
    let manages = need == MANAGES;
    if !manages && may_wait && provider_waits(world, step) {
        return Ok(None);
    }
    let account = step.namespace().map(|namespace| ObjectId::account(namespace, "default"));
    if let Some(account) = &account {
        let live = match world.live(&step.provider, account) {
            Err(Unread::Denied(_)) if need == PATCHES => return Ok(None),
            live => live?,
        };
        if live.is_some() {
            return Ok(None);
        }
    }
    let message = format!("This {need} the namespace's default account, which does not exist yet.");
    let diagnosis =
        world.diagnose(Rule::DefaultAccountRace, &step.address, account.as_ref(), message);
    default_account::provide(
        world,
        step,
        diagnosis,
        if manages { USE_DEFAULT_TYPE } else { WAIT_IN_PROVIDER },
    )
}

/// How `step` needs its namespace's default account, if it does.
fn need(world: &World<'_>, step: &Step) -> Option<&'static str> {
    let names_default = step.is_kind("ServiceAccount") && step.name() == Some("default");
    let runs_as_default = || {
        world.content(step)["spec"]["serviceAccountName"]
            .as_str()
            .is_none_or(|name| name.is_empty() || name == "default")
    };
    match step.verb {
        // From provider 2.29, reading a missing account succeeds with empty values.
        Verb::Reads if names_default => {
            let is_unread = step.change.action == Action::Read
                || world.content(step)["metadata"]["uid"].as_str().is_none_or(str::is_empty);
            is_unread.then_some("reads")
        }
        Verb::Patches if names_default && step.change.action.creates() => Some(PATCHES),
        Verb::Creates if names_default => {
            (step.subject.on_existing == OnExisting::Fails).then_some(MANAGES)
        }
        Verb::Creates if token_account(world, step).as_deref() == Some("default") => {
            Some("holds a token of")
        }
        Verb::Creates if step.is_kind("Pod") && runs_as_default() => Some("runs a pod as"),
        _ => None,
    }
}

/// Whether `step` comes after something that waits for the account.
fn provider_waits(world: &World<'_>, step: &Step) -> bool {
    let mut earlier = world
        .objects
        .graph
        .upstream(&step.address)
        .flat_map(|block| world.objects.instances(block));
    earlier.any(|other| {
        let home = if other.is_kind("Namespace") { other.name() } else { other.namespace() };
        waits(other) && step.namespace().zip(home).is_none_or(|(ours, theirs)| ours == theirs)
    })
}

/// Whether the provider, in creating `step`, waits for a default account.
fn waits(step: &Step) -> bool {
    step.creates()
        && provider_for(&step.provider)
            .accounts()
            .is_some_and(|it| it.waits_for_default_account(step))
}

/// Through provider 2.28 a missing account fails the plan itself, which then leaves the data
/// source out. Its block may still say which account it reads.
fn failed_reads(world: &World<'_>) -> Vec<Examined> {
    let blocks = world
        .config
        .resources
        .iter()
        .filter(|(address, _)| address.is_data() && is_account_type(address));
    let mut examined = Vec::new();
    for (address, block) in blocks {
        let referenced = block.references.iter().flat_map(|other| world.objects.instances(other));
        let namespaces =
            referenced.filter(|other| other.is_kind("Namespace") && other.holds_afterwards());
        let default_of =
            |namespace: &Step| Some(ObjectId::account(&namespace.object.as_ref()?.name, "default"));
        let accounts: Vec<ObjectId> = match &block.object {
            Some(account) => vec![account.clone()],
            None => namespaces.filter_map(default_of).collect(),
        };
        let reads = accounts
            .into_iter()
            .filter(ObjectId::is_default_account)
            .map(|account| read_of(address, &block.provider, account));
        examined.extend(reads.map(|read| examine(world, &read, true)));
    }
    examined
}

/// The step that the plan would have had for a data source.
fn read_of(address: &Address, provider: &ProviderRef, account: ObjectId) -> Step {
    Step {
        address: address.clone(),
        block: address.block(),
        provider: provider.clone(),
        verb: Verb::Reads,
        subject: Subject::of(&account),
        object: Some(account),
        release: None,
        replaces: None,
        entry: None,
        is_planned: false,
        change: Arc::default(),
    }
}

fn explains(error: &str) -> bool {
    mentions(error, MISSING)
}
