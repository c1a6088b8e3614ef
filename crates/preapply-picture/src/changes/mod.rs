//! The writes as a report lists them.

mod diff;
mod highlights;
mod images;
mod rights;
mod rollback;
mod stale_pods;
mod traffic;
mod versions;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};

use preapply_core::unstable::{FieldPath, HIDDEN, Verb};
use preapply_core::{Address, Change, ChangeAction, ObjectId};
use serde_json::Value;

use crate::disclosure::screen::Screen;
use crate::snapshot::{Undecided, Unread, all_at_once, gather};
use crate::world::World;
use crate::writes::Writes;
use crate::writes::write::{Source, Write};
use diff::Differ;
use versions::Versions;

/// The changes that `writes` make, deletes first.
pub(crate) fn changes(world: &World<'_>, writes: &Writes<'_>) -> Result<Vec<Change>, Undecided> {
    let mut by_address = BTreeMap::<&Address, Vec<&Write<'_>>>::new();
    for write in writes.iter().filter(|it| it.step.object.is_some()) {
        by_address.entry(&write.step.address).or_default().push(write);
    }
    let each = by_address.into_values().map(|own| of_address(world, writes, own));
    let mut changes = gather(each)?.concat();
    changes.sort_by_key(|change| change.action);
    Ok(changes)
}

fn of_address(
    world: &World<'_>,
    all: &Writes<'_>,
    mut writes: Vec<&Write<'_>>,
) -> Result<Vec<Change>, Unread> {
    // A release stands in for its objects where those are not known.
    let is_unlisted = writes.iter().any(|it| it.step.is_release() && it.after.reason().is_some());
    let roles =
        writes.iter().filter(|it| it.step.is_kind("Role") || it.step.is_kind("ClusterRole"));
    let roles: HashSet<&str> = roles.map(|it| &*it.object.name).collect();
    let replaced: HashSet<_> = writes
        .iter()
        .filter(|it| it.step.creates() && it.step.keeps_name())
        .map(|it| &it.object)
        .collect();
    writes.retain(|write| match (write.source, write.step.verb) {
        _ if is_unlisted != write.step.is_release() => false,
        (Source::Record, _) | (_, Verb::Holds) => false,
        (_, Verb::Deletes) => !replaced.contains(&write.object),
        (Source::Manifest, Verb::Updates) => !write.fields.is_empty() || is_handed_over(write),
        _ => true,
    });
    writes.sort_by_key(|write| &write.object);
    let Some(first) = writes.first() else { return Ok(Vec::new()) };
    let step = world.objects.step(&first.step.address).unwrap_or(first.planned);

    let stored = if step.is_release() { world.contents(step)?.deployed() } else { None };
    let keepers = all_at_once(writes.iter().map(|it| stale_pods::keepers(world, all, it)))?;
    let are_kept = all_at_once(writes.iter().map(|it| rollback::keeps_its_pods(world, it)))?;
    let summarize = |at: usize, show: &dyn Fn(&str) -> String| {
        let write = writes[at];
        let old = stored.and_then(|all| all.get(&write.object)).unwrap_or(&Value::Null);
        let has_role = &|name: &str| roles.contains(name);
        let object = Versions { write, old, new: &write.written, show, has_role };
        // The plan shows the values of any other resource.
        let is_charted = write.source != Source::Plan && !write.step.destroys();
        let mut found = if is_charted { highlights::highlights(&object) } else { Vec::new() };
        found.extend(stale_pods::highlight(&keepers[at], show));
        let fields = highlights::other_fields(&object, &found);
        (found, Vec::from_iter(fields.iter().map(|it| object.path(it))))
    };

    // A first pass tells the screen which texts it must prove.
    let names = writes.iter().flat_map(|it| it.object.namespace.iter().chain([&it.object.name]));
    let keys = writes.iter().flat_map(|it| &it.fields).flat_map(FieldPath::texts);
    let shown: RefCell<HashSet<String>> = RefCell::new(names.cloned().chain(keys).collect());
    let note = |text: &str| {
        shown.borrow_mut().insert(text.into());
        text.to_owned()
    };
    (0..writes.len()).for_each(|at| drop(summarize(at, &note)));
    let shown = shown.into_inner();
    let has_diff = world.policy.diff && step.is_release() && !is_unlisted;
    let screen = Screen::new(world, step, &|text, _| has_diff || shown.contains(text))?;
    let differ = has_diff.then(|| Differ::new(world, step, &writes, &screen)).transpose()?;

    let show = |text: &str| if screen.hides(text) { HIDDEN } else { text }.to_owned();
    let change = |(at, write): (usize, &&Write<'_>)| {
        let action = match write.step.verb {
            Verb::Creates if write.step.keeps_name() => ChangeAction::Replace,
            Verb::Creates => ChangeAction::Create,
            Verb::Deletes => ChangeAction::Delete,
            _ => ChangeAction::Update,
        };
        let mut change =
            Change::new(step.address.clone(), action, screen.object(&as_served(write)));
        change.fields = write.fields.iter().map(|it| screen.path(it).to_string()).collect();
        (change.highlights, change.other_fields) = summarize(at, &show);
        change.restarts_pods = write.restarts_pods() && !are_kept[at];
        change.is_in_release = write.source != Source::Plan;
        change.is_hook = write.source == Source::Hook;
        let differ = differ.as_ref().filter(|_| write.source == Source::Manifest);
        change.diff = differ.map(|differ| differ.diff(write));
        change
    };
    Ok(writes.iter().enumerate().map(change).collect())
}

/// A manifest gives the release's namespace to a custom kind that may have none.
fn as_served(write: &Write<'_>) -> ObjectId {
    let reply = write.answer.get().filter(|it| it.is_success()).map(|it| &it.body);
    match write.before.get().copied().or(reply).map(|it| &it["metadata"]) {
        Some(it) if it["uid"].is_string() && it["namespace"].is_null() => {
            write.object.in_namespace(None)
        }
        _ => write.object.clone(),
    }
}

/// Whether it becomes the release's, which is a change though no field of the chart's differs.
fn is_handed_over(write: &Write<'_>) -> bool {
    write.trial.and_then(|it| it.chart.as_ref()).is_some_and(|it| it.is_foreign(&write.object))
}
