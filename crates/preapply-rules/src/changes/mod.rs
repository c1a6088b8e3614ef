//! What the apply does to each object.

mod diff;

use std::collections::{BTreeMap, HashSet};

use preapply_core::unstable::{HIDDEN, Redaction, Step, Verb, differences};
use preapply_core::{Change, ChangeAction, ObjectId};
use preapply_providers::unstable::provider_for;
use serde_json::Value;

use crate::facts::World;
use crate::facts::updates::Update;
use crate::rules::{Undecided, unanswered};
use crate::snapshot::{Unread, all_at_once};
use diff::Differ;

/// The changes of a plan whose dry run has been made, deletes first.
pub fn changes(world: &World<'_>) -> Result<Vec<Change>, Undecided> {
    let each = world.objects.all().filter(|step| step.writes()).map(|step| {
        let found =
            if step.is_release() { of_release(world, step) } else { of_resource(world, step) };
        match found {
            Err(Unread::Denied(_) | Unread::Unknown) => Ok(Vec::from_iter(bare(step))),
            found => found,
        }
    });
    let all = match all_at_once(each) {
        Ok(all) => all,
        Err(unread) => return unanswered(unread).map_or(Ok(Vec::new()), Err),
    };
    let mut by_object = BTreeMap::new();
    for mut change in all.into_iter().flatten() {
        // Objects whose names are hidden are not thereby one.
        let number = (change.object.name == HIDDEN).then_some(by_object.len());
        let key = (change.address.clone(), change.object.clone(), number);
        // The two halves of a replacement.
        let is_second =
            by_object.get(&key).is_some_and(|first: &Change| first.action != change.action);

        if is_second {
            (change.action, change.restarts_pods) =
                (ChangeAction::Replace, runs_pods(&change.object));
        }
        by_object.insert(key, change);
    }
    let mut changes: Vec<Change> = by_object.into_values().collect();
    changes.sort_by_key(|change| change.action);
    Ok(changes)
}

/// All that the plan itself tells.
fn bare(step: &Step) -> Option<Change> {
    let action = match step.verb {
        Verb::Creates => ChangeAction::Create,
        Verb::Deletes => ChangeAction::Delete,
        _ => ChangeAction::Update,
    };
    let mut change = Change::new(step.address.clone(), action, step.object.clone()?);
    change.is_in_release = step.release.is_some();
    Some(change)
}

fn of_resource(world: &World<'_>, step: &Step) -> Result<Vec<Change>, Unread> {
    let Some(mut change) = bare(step) else { return Ok(Vec::new()) };
    if change.action == ChangeAction::Update
        && !step.destroys()
        && let Some(update) = world.update(step)?
    {
        describe(&mut change, &update, &provider_secrets(step));
    }
    Ok(vec![change])
}

fn of_release(world: &World<'_>, release: &Step) -> Result<Vec<Change>, Unread> {
    let contents = world.contents(release)?;
    if !contents.is_known() {
        return Ok(Vec::from_iter(bare(release)));
    }
    let parts = world.parts(&contents)?;
    let stored = world
        .latest(release)?
        .and_then(|it| it.deployed.as_ref().unwrap_or(&it.manifest).contents());
    let differ =
        world.policy.diff.then(|| Differ::new(world, release, &contents, stored)).transpose()?;
    let secrets = provider_secrets(release);
    let sent = contents.chart.iter().flat_map(|it| &it.writes);
    let created: HashSet<&ObjectId> =
        sent.filter(|it| it.reply.operation.verb == "create").map(|it| &it.object).collect();
    let of_part = |part: &Step| {
        let Some(mut change) = bare(part).filter(|_| part.verb != Verb::Forgets) else {
            return Ok(None);
        };
        let (object, after) = (change.object.clone(), world.rendered(part).unwrap_or(&Value::Null));
        let whole =
            |before, after| Update { live: before, after, fields: differences(before, after) };
        let update = match part.verb {
            Verb::Deletes
                if world.live_content(&part.provider, &object)?.is_some_and(Value::is_null) =>
            {
                return Ok(None);
            }
            Verb::Deletes => {
                whole(stored.and_then(|it| it.get(&object)).unwrap_or(&Value::Null), &Value::Null)
            }
            Verb::Creates if created.contains(&object) => whole(&Value::Null, after),
            _ => match world.upgrade(release, part)? {
                Some(update) if update.live.is_null() => {
                    change.action = ChangeAction::Create;
                    whole(&Value::Null, after)
                }
                Some(update) if !update.fields.is_empty() || contents.is_foreign(&object) => {
                    change.action = ChangeAction::Update;
                    describe(&mut change, &update, &secrets);
                    update
                }
                _ => return Ok(None),
            },
        };
        change.diff = differ.as_ref().map(|differ| differ.diff(&object, &update));
        if secrets.is_secret(&object.name) {
            change.object.name = HIDDEN.into();
        }
        Ok(Some(change))
    };
    let mut changes: Vec<Change> =
        all_at_once(parts.iter().map(of_part))?.into_iter().flatten().collect();

    // Before its record, Helm creates what is in `crds/`, and its namespace.
    let early =
        contents.chart.iter().flat_map(|it| &it.writes).take_while(|it| !it.object.is_release());
    let early = early
        .filter(|it| it.reply.code == 201)
        .filter_map(|it| bare(&release.part(Verb::Creates, &it.object)));
    changes.extend(early);
    Ok(changes)
}

fn describe(change: &mut Change, update: &Update<'_>, secrets: &Redaction) {
    let spec = &update.after["spec"];
    let is_held = spec["paused"] == true || spec["updateStrategy"]["type"] == "OnDelete";
    change.restarts_pods = runs_pods(&change.object)
        && !is_held
        && update.fields.iter().any(|path| path.is_under(&["spec", "template"]));
    change.fields =
        update.fields.iter().map(|path| path.hiding(|it| secrets.is_in(it)).to_string()).collect();
}

/// Whether a new template makes it replace its pods.
fn runs_pods(object: &ObjectId) -> bool {
    object.group() == "apps" && matches!(&*object.kind, "DaemonSet" | "Deployment" | "StatefulSet")
}

/// A secret can end up as a key, or as the name of an item.
fn provider_secrets(step: &Step) -> Redaction {
    let mut secrets = Redaction::default();
    provider_for(&step.provider).add_secrets(step, &mut secrets);
    secrets
}
