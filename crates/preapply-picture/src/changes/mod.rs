//! The writes as a report lists them.

mod diff;

use std::collections::{BTreeMap, HashSet};

use preapply_core::unstable::{FieldPath, Verb};
use preapply_core::{Address, Change, ChangeAction};

use crate::disclosure::screen::Screen;
use crate::snapshot::{Undecided, Unread, gather};
use crate::world::World;
use crate::writes::Writes;
use crate::writes::write::{Source, Write};
use diff::Differ;

/// The changes that `writes` make, deletes first.
pub(crate) fn changes(world: &World<'_>, writes: &Writes<'_>) -> Result<Vec<Change>, Undecided> {
    let mut by_address = BTreeMap::<&Address, Vec<&Write<'_>>>::new();
    for write in writes.iter().filter(|it| it.step.object.is_some()) {
        by_address.entry(&write.step.address).or_default().push(write);
    }
    let each = by_address.into_values().map(|writes| of_address(world, writes));
    let mut changes = gather(each)?.concat();
    changes.sort_by_key(|change| change.action);
    Ok(changes)
}

fn of_address(world: &World<'_>, mut writes: Vec<&Write<'_>>) -> Result<Vec<Change>, Unread> {
    // A release stands in for its objects where those are not known.
    let is_unlisted = writes.iter().any(|it| it.step.is_release() && it.after.reason().is_some());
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

    let names = writes.iter().flat_map(|it| it.object.namespace.iter().chain([&it.object.name]));
    let keys = writes.iter().flat_map(|it| &it.fields).flat_map(FieldPath::texts);
    let shown: HashSet<String> = names.cloned().chain(keys).collect();
    let has_diff = world.policy.diff && step.is_release() && !is_unlisted;
    let screen = Screen::new(world, step, &|text, _| has_diff || shown.contains(text))?;
    let differ = has_diff.then(|| Differ::new(world, step, &writes, &screen)).transpose()?;

    let change = |write: &&Write<'_>| {
        let action = match write.step.verb {
            Verb::Creates if write.step.keeps_name() => ChangeAction::Replace,
            Verb::Creates => ChangeAction::Create,
            Verb::Deletes => ChangeAction::Delete,
            _ => ChangeAction::Update,
        };
        let mut change = Change::new(step.address.clone(), action, screen.object(&write.object));
        change.fields = write.fields.iter().map(|it| screen.path(it).to_string()).collect();
        change.restarts_pods = write.restarts_pods();
        change.is_in_release = write.source != Source::Plan;
        change.is_hook = write.source == Source::Hook;
        let differ = differ.as_ref().filter(|_| write.source == Source::Manifest);
        change.diff = differ.map(|differ| differ.diff(write));
        change
    };
    Ok(writes.iter().map(change).collect())
}

/// Whether it becomes the release's, which is a change though no field of the chart's differs.
fn is_handed_over(write: &Write<'_>) -> bool {
    write.trial.and_then(|it| it.chart.as_ref()).is_some_and(|it| it.is_foreign(&write.object))
}
