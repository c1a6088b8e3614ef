//! The writes of a release: its manifest, its prerequisites, its record and its hooks.

use std::borrow::Cow;
use std::collections::BTreeSet;

use preapply_core::ObjectId;
use preapply_core::unstable::{ChartWrite, Hook, Step, Verb, differences, text};
use preapply_helm::unstable::Revision;
use preapply_providers::unstable::provider_for;
use serde_json::Value;

use super::fields::{is_patched_three_way, patched_fields};
use super::resource::before;
use super::write::{Known, Source, Timing, Write};
use crate::releases::{Contents, options};
use crate::snapshot::{Unread, all_at_once};
use crate::world::World;

pub(super) fn writes<'a>(world: &World<'a>, release: &'a Step) -> Result<Vec<Write<'a>>, Unread> {
    let contents = world.contents(release)?;
    let mut whole = Write::new(release.clone(), release, Source::Plan);
    if !contents.is_known() {
        whole.after = Known::Unknown("its objects are not known".into());
    }
    let hooks = due_hooks(world, &contents)?;

    let sent = contents.chart.iter().flat_map(|chart| &chart.writes);

    let listed: BTreeSet<&ObjectId> = contents.objects().collect();
    // A manifest gives the release's namespace to a kind that may have none.
    let is_listed = |it: &ObjectId| {
        listed.contains(it)
            || (it.namespace.is_none() && listed.contains(&it.in_namespace(release.namespace())))
            || hooks.iter().any(|hook| hook.object == *it)
    };
    let (mut source, mut each) = (Source::Prerequisite, Vec::new());
    for sent in sent {
        if sent.object.is_release() {
            each.push(Ok(Vec::from_iter(record(release, sent))));
            source = Source::Manifest;
        // Helm goes on where its namespace, or a CRD from `crds/`, is there already.
        } else if sent.reply.code != 409 && !is_listed(&sent.object) {
            each.push(part(world, &contents, &sent.object, source).map(Vec::from_iter));
        }
    }
    let of_manifest = listed.iter().map(|it| part(world, &contents, it, Source::Manifest));
    each.extend(of_manifest.map(|write| write.map(Vec::from_iter)));
    each.extend(hooks.iter().map(|it| hook(world, release, it)));

    let trial = world.trials.get(&release.address);
    let all = [whole].into_iter().chain(all_at_once(each)?.into_iter().flatten());
    Ok(all.map(|write| Write { trial, ..write }).collect())
}

fn part<'a>(
    world: &World<'a>,
    contents: &Contents<'a>,
    object: &ObjectId,
    source: Source,
) -> Result<Option<Write<'a>>, Unread> {
    let Contents { release, chart, .. } = *contents;
    let step = world.part(contents, object)?.unwrap_or_else(|| release.part(Verb::Creates, object));
    let sent = chart.and_then(|chart| chart.write_to(object));
    let rendered = world.rendered(&step);

    let is_untold = sent.is_none() && rendered.is_none();
    if step.verb == Verb::Forgets || (is_untold && step.verb != Verb::Deletes) {
        return Ok(None);
    }

    let mut write = Write::new(step, release, source);
    if sent.is_none_or(|it| it.reply.operation.verb != "create") {
        write.before = before(world, &write.step)?;
    }
    if write.step.verb == Verb::Deletes {
        return Ok(Some(write).filter(|it| !matches!(it.before, Known::Absent)));
    }

    write.written = Cow::Borrowed(rendered.unwrap_or(&Value::Null));
    write.answer = sent.map_or(Known::Absent, |it| Known::Is(&it.reply));
    write.after = match sent.and_then(ChartWrite::stored).or(rendered) {
        Some(after) => Known::Is(Cow::Borrowed(after)),
        None => Known::Unknown("it depends on a value that is not known yet".into()),
    };
    let stored = contents.deployed().and_then(|all| all.get(object));
    write.fields = match (write.before.get().copied().or(stored), sent, rendered) {
        _ if matches!(write.before, Known::Absent) => Vec::new(),
        // Two versions of a kind may spell one thing differently, so only the manifests compare.
        (Some(live), _, Some(new)) if live["apiVersion"] != new["apiVersion"] => {
            differences(stored.unwrap_or(live), new)
        }
        (Some(live), Some(sent), _) if sent.reply.code == 200 && write.before.get().is_some() => {
            differences(live, &sent.reply.body)
        }
        (Some(live), _, Some(rendered)) => {
            let is_three_way = is_patched_three_way(object) || options(release).forces_update;
            // Helm starts from the new manifest where it takes an object over.
            let start = stored.unwrap_or(if is_three_way { &Value::Null } else { rendered });
            patched_fields(start, rendered, live, is_three_way)
        }
        _ => Vec::new(),
    };
    let is_sent = sent.is_some() || contents.is_foreign(object);
    write.step.verb = match write.before {
        Known::Absent => Verb::Creates,
        Known::Unknown(_) if sent.is_none() && write.step.creates() => Verb::Creates,
        _ if is_sent || !write.fields.is_empty() => Verb::Updates,
        _ => Verb::Holds,
    };
    let (step, provider) = (&write.step, provider_for(&release.provider));
    let wait = provider.wait(step, write.content(), world.context(step));
    Ok(Some(Write { wait: wait.filter(|_| !step.is_custom()), ..write }))
}

/// An upgrade that may prune the history adds no record to the count.
fn record<'a>(release: &'a Step, sent: &'a ChartWrite) -> Option<Write<'a>> {
    let stored = sent.stored().filter(|_| release.creates() || !options(release).prunes_history)?;
    let object = sent.object.sibling(text(&stored["kind"])?, text(&stored["metadata"]["name"])?);
    Some(Write {
        after: Known::Is(Cow::Borrowed(stored)),
        answer: Known::Is(&sent.reply),
        ..Write::new(release.part(Verb::Creates, &object), release, Source::Record)
    })
}

fn due_hooks(world: &World<'_>, contents: &Contents<'_>) -> Result<Vec<Hook>, Unread> {
    let release = contents.release;
    let mut hooks = match contents.chart.and_then(|it| it.rendering.as_ref()) {
        Some(rendering) => rendering.hooks.clone(),
        None if release.destroys() && contents.has_manifest() => {
            world.latest(release)?.map(Revision::hooks).unwrap_or_default()
        }
        None => Vec::new(),
    };
    hooks.retain(|hook| hook.runs_for(release) && options(release).runs_hooks);
    Ok(hooks)
}

/// Its create, after the delete of what an earlier run has left. That ignores the policy `keep`,
/// and spares only CRDs.
fn hook<'a>(world: &World<'a>, release: &'a Step, hook: &Hook) -> Result<Vec<Write<'a>>, Unread> {
    let timing = if hook.runs_early_for(release) { Timing::EarlyHook } else { Timing::LateHook };
    let write = |verb| Write {
        timing,
        ..Write::new(release.part(verb, &hook.object), release, Source::Hook)
    };
    let mut delete = write(Verb::Deletes);
    if hook.replaces_leftover && hook.object.defines().is_none() {
        delete.before = before(world, &delete.step)?;
    }
    let runs_pods = ["Job", "Pod"].contains(&&*hook.object.kind);
    let releases = provider_for(&release.provider).releases().filter(|_| runs_pods);
    let create = Write {
        after: Known::Is(Cow::Owned(hook.content.clone())),
        written: Cow::Owned(hook.content.clone()),
        wait: releases.map(|it| it.hook_wait(release)),
        ..write(Verb::Creates)
    };
    let leftover = Some(delete).filter(|it| !matches!(it.before, Known::Absent));
    Ok(leftover.into_iter().chain([create]).collect())
}
