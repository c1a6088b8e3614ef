//! Joins two dry runs of one step, each with other made-up values. What both show holds for the
//! real values too, and a made-up value is never the ground of a refusal.

use std::collections::BTreeMap;

use preapply_core::ObjectId;
use preapply_core::unstable::{
    ChartTrial, ChartWrite, FieldPath, Hook, Rendering, Reply, Trial, Tried, in_common, items,
};
use serde_json::Value;

use crate::unknown_places::{is_free_text, unknown_places};
use crate::verdict::cause::Cause;
use crate::verdict::helm_error::HelmError;

/// The rules of validation whose message shows the value at fault.
const SHOWS_ITS_VALUE: [&str; 3] = ["Invalid value", "Unsupported value", "Duplicate value"];
/// What the server quotes in place of a Secret's value, and for a CRD's rule.
const NO_VALUE: [&str; 7] = [
    "\"<secret",
    "\"array\"",
    "\"boolean\"",
    "\"integer\"",
    "\"number\"",
    "\"object\"",
    "\"string\"",
];

/// How far made-up values have shaped an object.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shaped {
    Not,
    /// Only free text in its pod template, which no rule of validation looks at.
    InItsPods,
    Anywhere,
}

/// What holds of a step whose dry runs with made-up values went as `first` and `second`.
pub fn what_both_show(mut first: Trial, second: Trial) -> Trial {
    first.secrets.extend(second.secrets);
    first.rewrites.retain(|ours| {
        second.rewrites.iter().any(|it| it.path == ours.path && it.planned == ours.planned)
    });
    let both = |ours: &Reply, theirs: &Reply| common_reply(ours, theirs, Shaped::Anywhere);
    first.stand_in = first.stand_in.zip(second.stand_in).and_then(|(a, b)| both(&a, &b));
    first.result = match (first.result, second.result) {
        (Tried::Replied(ours), Tried::Replied(theirs)) => {
            both(&ours, &theirs).map_or_else(|| open("the server's answer"), Tried::Replied)
        }
        (Tried::Reviewed, Tried::Reviewed) => Tried::Reviewed,
        (Tried::Not(ours), Tried::Not(theirs)) if ours == theirs => Tried::Not(ours),
        _ => open("how far it gets"),
    };
    first.chart = first.chart.zip(second.chart).and_then(|(ours, theirs)| {
        let (chart, doubt) = common_chart(ours, &theirs);
        first.result = doubt.map_or(std::mem::take(&mut first.result), |what| open(&what));
        chart
    });
    Trial { has_made_up_values: true, ..first }
}

fn open(what: &str) -> Tried {
    Tried::Not(format!("{what} depends on a value that will not be known until the apply"))
}

/// Beside it comes what is left open, if anything is.
fn common_chart(mut ours: ChartTrial, theirs: &ChartTrial) -> (Option<ChartTrial>, Option<String>) {
    let is_same = |failure: &Reply| {
        theirs.failure.as_ref().is_some_and(|it| it.message() == failure.message())
    };
    let has_failed = ours.failure.is_some() || theirs.failure.is_some();
    ours.failure = ours.failure.filter(|it| is_same(it) && fails_for_any_values(it));
    let mut doubt = (has_failed && ours.failure.is_none()).then(|| "what Helm makes of it".into());
    let Some((first, second)) = ours.rendering.take().zip(theirs.rendering.as_ref()) else {
        (ours.writes, ours.foreign_objects) = Default::default();
        return (ours.failure.is_some().then_some(ours), doubt.or(Some("its chart".into())));
    };

    let rendering = common_rendering(first, second);
    let all = rendering.all();
    let is_open = |object: &ObjectId| {
        rendering.open_kinds.contains(&object.kind) && theirs.write_to(object).is_none()
    };
    let shaped = |object: &ObjectId| {
        let same_name = || all.iter().find(|(it, _)| it.in_namespace(None) == *object);
        let content = all.get(object).or_else(|| Some(same_name()?.1));
        content.map_or(Shaped::Not, |content| shaped(content))
    };
    doubt = doubt.or(rendering.open_kinds.first().map(|kind| format!("which {kind} it has")));
    let sent = std::mem::take(&mut ours.writes).into_iter().filter(|it| !is_open(&it.object));
    for write in sent {
        let common = match theirs.write_to(&write.object) {
            // The release stands for each write to its record.
            _ if write.object.is_release() => Some(write.clone()),
            Some(other) => common_write(&write, other, shaped(&write.object)),
            // The other value was the live one.
            None if write.reply.is_success() => continue,
            None => None,
        };
        doubt = doubt.or(common.is_none().then(|| format!("the answer for {}", write.object)));
        ours.writes.extend(common);
    }
    ours.foreign_objects.retain(|(object, _)| theirs.is_foreign(object));
    (Some(ChartTrial { rendering: Some(rendering), positions: Default::default(), ..ours }), doubt)
}

/// A chart may insist on a form of value that nothing made up has.
fn fails_for_any_values(failure: &Reply) -> bool {
    match HelmError::of(failure) {
        _ if failure.missing_kind().is_some() || failure.lacks_permission() => true,
        HelmError::Source => !failure.message().contains("meet the specifications"),
        HelmError::MissingChart | HelmError::MissingDependency => true,
        _ => false,
    }
}

fn common_rendering(ours: Rendering, theirs: &Rendering) -> Rendering {
    let (first, second) = (ours.all(), theirs.all());
    let lone = first.keys().chain(second.keys());
    let lone = lone.filter(|it| !(first.contains_key(*it) && second.contains_key(*it)));
    let open_kinds = lone.map(|it| it.kind.clone()).collect();
    let common = |object: &ObjectId, content: &Value| Some(in_common(content, second.get(object)?));
    let objects =
        ours.objects.iter().filter_map(|(it, content)| Some((it.clone(), common(it, content)?)));
    let objects: BTreeMap<_, _> = objects.collect();
    let hook = |it: &Hook| Some(Hook { content: common(&it.object, &it.content)?, ..it.clone() });
    let hooks = ours.hooks.iter().filter_map(hook).collect();

    let [first, second] = [&ours, theirs].map(|it| it.values.parse().unwrap_or(Value::Null));
    let values = in_common(&first, &second);
    let mut rendering =
        Rendering { objects, hooks, open_kinds, values: values.to_string(), ..ours };
    rendering
        .unmentioned
        .retain(|it| theirs.unmentioned.contains(it) && unknown_places(it.get(&values)).is_empty());
    rendering
}

fn common_write(ours: &ChartWrite, theirs: &ChartWrite, shaped: Shaped) -> Option<ChartWrite> {
    let stand_ins = ours.stand_in.as_ref().zip(theirs.stand_in.as_ref());
    Some(ChartWrite {
        object: ours.object.clone(),
        reply: common_reply(&ours.reply, &theirs.reply, shaped)?,
        stand_in: stand_ins.and_then(|(ours, theirs)| common_reply(ours, theirs, shaped)),
    })
}

/// `None` if the real values may get another.
fn common_reply(ours: &Reply, theirs: &Reply, shaped: Shaped) -> Option<Reply> {
    let mut reply = ours.clone();
    reply.warnings.retain(|it| theirs.warnings.contains(it));
    if shaped == Shaped::Not {
        return Some(reply);
    } else if (&ours.operation, ours.code) != (&theirs.operation, theirs.code) {
        return None;
    } else if ours.is_success() {
        return Some(Reply { body: common_object(&ours.body, &theirs.body), ..reply });
    }
    match Cause::of(ours).ok()? {
        Cause::Invalid | Cause::Immutable | Cause::Allocated => {
            let stands = |cause: &&Value| {
                items(&theirs.body["details"]["causes"]).any(|it| it == *cause)
                    && (shaped == Shaped::InItsPods || shows_its_ground(cause))
            };
            let causes = Vec::from_iter(items(&ours.body["details"]["causes"]).filter(stands));
            let messages = causes.iter().filter_map(|it| it["message"].as_str());
            let message = Some(Vec::from_iter(messages).join("; ")).filter(|it| !it.is_empty())?;
            reply.body["details"]["causes"] = causes.into_iter().cloned().collect();
            reply.body["message"] = message.into();
            Some(reply)
        }
        // These may turn on the form of a value, and need not quote it.
        Cause::Policy
        | Cause::Webhook
        | Cause::FieldConflict
        | Cause::ServerError
        | Cause::Other => None,
        _ => (ours.message() == theirs.message()).then_some(reply),
    }
}

/// Each dry run gets a uid and a time of its own, which no made-up value has shaped.
fn common_object(ours: &Value, theirs: &Value) -> Value {
    let uids = [ours, theirs].map(|it| it["metadata"]["uid"].as_str().unwrap_or_default());
    let mut theirs = theirs.to_string().replace(uids[1], uids[0]).parse().unwrap_or(Value::Null);
    for name in ["creationTimestamp", "generation", "managedFields"] {
        let path = FieldPath::of(&["metadata", name]);
        match path.get(ours) {
            Value::Null => path.remove(&mut theirs),
            own => *path.entry(&mut theirs) = own.clone(),
        }
    }
    in_common(ours, &theirs)
}

fn shows_its_ground(cause: &Value) -> bool {
    let [field, message] = ["field", "message"].map(|it| cause[it].as_str().unwrap_or_default());
    match message.split_once(": ").unwrap_or((message, "")) {
        // A made-up map lacks the key that the real one has, such as `data[tls.crt]`.
        ("Required value", _) => !field.ends_with(']'),
        // Nothing made up comes near these limits, of 256 kB and more.
        ("Too long", _) => ["metadata.annotations", "data", "[]"].contains(&field),
        (rule, rest) => {
            SHOWS_ITS_VALUE.contains(&rule) && !NO_VALUE.iter().any(|it| rest.starts_with(it))
        }
    }
}

fn shaped(object: &Value) -> Shaped {
    let places = unknown_places(object);
    let is_in_its_pods = |it: &FieldPath| it.is_under(&["spec", "template"]) && is_free_text(it);
    match places.iter().all(is_in_its_pods) {
        true if places.is_empty() => Shaped::Not,
        true => Shaped::InItsPods,
        false => Shaped::Anywhere,
    }
}

#[cfg(test)]
mod tests;
