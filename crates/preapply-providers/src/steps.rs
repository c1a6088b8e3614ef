//! Fills the picture of objects from a plan and its state.

use std::collections::HashMap;
use std::sync::Arc;

use preapply_core::Address;
use preapply_core::unstable::{
    Action, Config, Graph, MADE_UP, Objects, Plan, ProviderRef, ResourceChange, Step, Stored,
    StoredState, Subject, Verb,
};
use serde_json::Value;

use crate::provider::Provider;
use crate::registry::{provider_for, provider_of};

/// What each address, of any provider, does to each object.
pub fn objects_of(plan: &Plan, state: &StoredState, config: &Config) -> Objects {
    let entries: Vec<_> =
        state.all().map(|entry| (config.destination(&entry.address), entry)).collect();
    // Terraform skips a move to an address that is taken, so an entry that is there already wins.
    let mut current = HashMap::new();
    for (address, entry) in entries.iter().filter(|(_, entry)| entry.deposed.is_none()) {
        let address = if plan.has(&entry.address) && state.get(address).is_some() {
            &entry.address
        } else {
            address
        };
        current.insert(address, *entry);
    }
    let mut steps = Vec::new();
    for (address, change) in plan.changes() {
        let Some(provider) = provider_of(address.resource_type()) else { continue };
        let stored_at = change.moved_from.as_ref().unwrap_or(address);
        let entry = match change.action {
            Action::Create | Action::Read => None,
            _ => current.remove(address).or_else(|| current.remove(&config.destination(stored_at))),
        };
        steps.extend(planned(provider, address, change, entry, config));
    }
    let left = entries
        .iter()
        .filter(|(_, entry)| entry.deposed.is_some())
        .map(|(address, entry)| (address, *entry));
    let mut left: Vec<_> = left.chain(current).collect();
    left.sort_by_key(|(address, _)| *address);
    steps.extend(
        left.into_iter().filter_map(|(address, entry)| unplanned(address, entry, plan, config)),
    );
    Objects::new(steps, Graph::new(config))
}

/// `step` with each of the two made-up values for what is unknown or write-only, if it has any such.
pub fn made_up_steps(step: &Step, config: &Config) -> Option<[Step; 2]> {
    let provider = provider_for(&step.provider);
    // A made-up namespace is not there, and Helm would not get far.
    let planned =
        step.change.made_up.as_ref().filter(|_| step.object.is_some() || !step.is_release());
    let [first, second] = [0, 1].map(|at| {
        let planned = planned.map(|all| {
            let change = Arc::clone(&all[at]);
            let subject =
                provider.subject(step.address.resource_type(), &change.after, &change.unknown);
            Step { object: subject.object(), subject, change, ..step.clone() }
        });
        let releases = provider.releases();
        let written = releases.and_then(|it| {
            it.with_write_only(planned.as_ref().unwrap_or(step), config, MADE_UP[at])
        });
        written.or(planned)
    });
    Some([first?, second?]).filter(|_| !step.destroys())
}

/// The steps of one change: the one that lets go of the old object, then the one that has the new.
fn planned(
    provider: &dyn Provider,
    address: &Address,
    change: &Arc<ResourceChange>,
    entry: Option<&Arc<Stored>>,
    config: &Config,
) -> Vec<Step> {
    let stored = entry.map(|entry| &entry.provider);
    let declared = config.resource(address).map(|block| &block.provider);
    // A replacement is destroyed through the block that it now names.
    let block = if change.after.is_null() { stored.or(declared) } else { declared.or(stored) };
    let block = ProviderRef { name: provider.name(), ..block.cloned().unwrap_or_default() };
    let step = |verb, subject: Subject| Step {
        address: address.clone(),
        block: address.block(),
        provider: block.clone(),
        verb,
        object: subject.object(),
        subject,
        release: None,
        replaces: None,
        entry: entry.cloned(),
        is_planned: true,
        change: Arc::clone(change),
    };
    let subject =
        |attributes, unknown| provider.subject(address.resource_type(), attributes, unknown);

    let old = (change.action.destroys() || change.action == Action::Forget).then(|| {
        let old = subject(&change.before, &Value::Null);
        let verb = match change.action {
            _ if old.is_kept || change.keeps_old => Verb::Forgets,
            Action::Forget => Verb::Forgets,
            _ if old.is_patch => Verb::Unpatches,
            _ => Verb::Deletes,
        };
        step(verb, old)
    });
    let made_up = change.made_up.iter().flatten().map(|it| subject(&it.after, &it.unknown));
    let new = match <[_; 2]>::try_from(Vec::from_iter(made_up)) {
        // A manifest that is one text is unknown as a whole, though its name may not be.
        Ok([first, second]) if first.object() == second.object() => first,
        _ => subject(&change.after, &change.unknown),
    };
    let verb = match change.action {
        _ if address.is_data() => {
            return Vec::from_iter(
                (!new.kind.is_empty() && old.is_none()).then(|| step(Verb::Reads, new)),
            );
        }
        Action::Delete | Action::Forget => return Vec::from_iter(old),
        _ if new.is_patch => Verb::Patches,
        Action::Create | Action::Replace { .. } => Verb::Creates,
        _ if change.importing => Verb::Imports,
        Action::Update => Verb::Updates,
        Action::Nothing | Action::Read => Verb::Holds,
    };
    let new = Step { replaces: old.as_ref().and_then(|old| old.object.clone()), ..step(verb, new) };
    old.into_iter().chain([new]).collect()
}

/// The step of an entry that no change of the plan starts from.
fn unplanned(address: &Address, entry: &Arc<Stored>, plan: &Plan, config: &Config) -> Option<Step> {
    let object = entry.object.as_ref()?;
    let is_whole = plan.failure.is_none() && !plan.is_targeted;
    let is_doomed = |key: &String| plan.deposed.iter().any(|(_, doomed)| doomed == key);
    let is_planned = entry.deposed.as_ref().is_some_and(is_doomed);
    let verb = match () {
        () if is_planned => Verb::Deletes,
        // The refresh has found its object gone.
        () if is_whole || (entry.deposed.is_none() && plan.has(address)) => Verb::Forgets,
        () if entry.deposed.is_some() => Verb::Deletes,
        () if config.resource(address).is_none() && !config.removes(address) => Verb::Deletes,
        () => Verb::Holds,
    };
    let of_type = provider_for(&entry.provider).subject(
        entry.address.resource_type(),
        &Value::Null,
        &Value::Null,
    );
    Some(Step {
        address: address.clone(),
        block: address.block(),
        provider: entry.provider.clone(),
        verb,
        object: Some(object.clone()),
        subject: Subject { on_existing: of_type.on_existing, ..Subject::of(object) },
        release: None,
        replaces: None,
        entry: Some(Arc::clone(entry)),
        is_planned,
        change: Arc::default(),
    })
}
