//! The write of a resource that stands for one object.

use std::borrow::Cow;

use preapply_core::unstable::{OnExisting, Step, Trial, Tried, Verb, differences};
use preapply_helm::unstable::as_stored;
use preapply_providers::unstable::provider_for;
use serde_json::Value;

use super::fields::patched_fields;
use super::write::{Known, Source, Write};
use crate::snapshot::Unread;
use crate::world::World;

pub(super) fn write<'a>(world: &World<'a>, step: &'a Step) -> Result<Write<'a>, Unread> {
    let mut write = Write::new(step.clone(), step, Source::Plan);
    let is_deleted_first = step.keeps_name() && step.removal().is_some();
    if !(step.creates() && (is_deleted_first || step.subject.on_existing == OnExisting::Fails)) {
        write.before = before(world, step)?;
    }
    write.trial = world.trials.get(&step.address);
    if step.destroys() {
        return Ok(write);
    } else if step.creates() && write.before.get().is_some() {
        write.step.verb = Verb::Updates;
    }

    write.written = Cow::Owned(as_stored(world.content(step)));
    write.answer = match write.trial.map(|it| &it.result) {
        Some(Tried::Replied(reply)) => Known::Is(reply),
        Some(Tried::Not(reason)) => Known::Unknown(reason.clone()),
        _ => Known::Unknown("the server was not asked about it".into()),
    };
    let accepted = write.trial.and_then(|it| it.accepted());
    write.after = match (accepted, &write.answer) {
        (Some(reply), _) => Known::Is(Cow::Borrowed(&reply.body)),
        (None, _) if write.trial.is_some_and(Trial::sends_nothing) && write.live().is_object() => {
            Known::Is(Cow::Borrowed(write.live()))
        }
        // What it replaces keeps the server from being asked, and it sends its manifest as it is.
        (None, _)
            if is_deleted_first
                && step.subject.on_existing == OnExisting::Overwrites
                && write.written["kind"].is_string() =>
        {
            Known::Is(write.written.clone())
        }
        (None, Known::Unknown(reason)) => Known::Unknown(reason.clone()),
        // A reader gets no object back, but a manifest is in the server's own shape.
        (None, _) if write.written["kind"].is_string() => Known::Is(write.written.clone()),
        (None, _) => Known::Unknown("the server did not say what it would store".into()),
    };
    write.fields = match (write.before.get(), write.after.get(), write.answer.get()) {
        (Some(live), Some(after), Some(reply)) if reply.is_success() => differences(live, after),
        (Some(live), Some(after), _) => patched_fields(&Value::Null, after, live, true),
        _ => Vec::new(),
    };
    let wait = provider_for(&step.provider).wait(step, write.content(), world.context(step));
    Ok(Write { wait: wait.filter(|_| !step.is_custom()), ..write })
}

/// The live object of `step`.
pub(super) fn before<'a>(world: &World<'a>, step: &Step) -> Result<Known<&'a Value>, Unread> {
    // `adopt` minds one address, and connects to no other's cluster.
    let is_minded = world.policy.only.as_ref().is_none_or(|only| *only == step.address);
    let Some(object) = step.object.as_ref().filter(|_| is_minded) else {
        return Ok(Known::Unknown("its name is not known yet".into()));
    };
    Ok(match world.live_content(&step.provider, object)? {
        Some(Value::Null) => Known::Absent,
        Some(live) => Known::Is(live),
        None => Known::Unknown(format!("the live {} cannot be read", object.kind)),
    })
}
