//! The edits that need no rehearsal, which would cost a whole plan.

use preapply_core::unstable::{Action, NewEntry, Origin, Proposal, ResourceChange, StateEdit};
use serde_json::{Value, json};

use crate::observation::Observation;

/// Whether the plan after the push, which can roll back, is check enough. So it is for entries that
/// are whole as they are, if nothing in the configuration can react to them.
pub(crate) fn suffices(edits: &[&StateEdit], real: &Observation) -> bool {
    let Observation { config, plan, objects, .. } = real;
    let is_whole = |edit: &&StateEdit| match edit {
        StateEdit::Adopt(entry) => entry.origin == Origin::Mapped,
        // What any other edit does to the plan, or what follows a replacement, is for a plan to say.
        StateEdit::Amend { address, .. } => {
            objects.step(address).is_some_and(|it| it.is_kind("ServiceAccount") && !it.creates())
                && config.resource(address).is_some_and(|block| block.secret_name_read_at.is_none())
        }
        StateEdit::Move { .. } | StateEdit::Withdraw { .. } | StateEdit::Drop { .. } => false,
    };
    let may_reveal_a_cluster = || {
        let affected = config.with_dependents(edits.iter().map(|edit| edit.address().block()));
        config.provider_sources.values().flatten().any(|source| affected.contains(source))
    };
    edits.iter().all(is_whole)
        && plan.failure.is_none()
        && real.stage.is_empty()
        && objects.unnamed().next().is_none()
        && config.moved.is_empty()
        && config
            .resources
            .values()
            .all(|block| !block.has_condition && block.replace_triggers.is_empty())
        && !may_reveal_a_cluster()
}

/// The plan as it will be after the adoptions among `proposals`, if there are any.
pub(crate) fn assume(real: &Observation, proposals: &[Proposal]) -> Option<Observation> {
    let mut adopted =
        proposals.iter().flat_map(Proposal::edits).filter_map(StateEdit::live_entry).peekable();
    adopted.peek()?;
    let mut plan = real.plan.clone();
    for NewEntry { address, attributes, .. } in adopted {
        plan.insert(address.clone(), as_update(real.plan.change(address)?, attributes));
    }
    Some(Observation::with_summary(
        real.config.clone(),
        real.state.clone(),
        real.stored.clone(),
        plan,
    ))
}

fn as_update(create: &ResourceChange, before: &Value) -> ResourceChange {
    let after = completed(&create.after, &create.unknown, before);
    let action = if is_same(before, &after) { Action::Nothing } else { Action::Update };
    ResourceChange { action, before: before.clone(), after, unknown: Value::Null, ..create.clone() }
}

/// `after`, with what is `unknown` taken from `before`.
fn completed(after: &Value, unknown: &Value, before: &Value) -> Value {
    let mut after = after.clone();
    match (unknown, &mut after) {
        (Value::Bool(true), _) => return before.clone(),
        (Value::Object(marks), Value::Object(fields)) => {
            for (key, mark) in marks {
                let field = fields.entry(key).or_insert(Value::Null);
                *field = completed(field, mark, &before[key]);
            }
        }
        (_, Value::Array(items)) => {
            for (at, item) in items.iter_mut().enumerate() {
                *item = completed(item, &unknown[at], &before[at]);
            }
        }
        _ => {}
    }
    after
}

/// The provider does not tell empty from unset.
fn is_same(a: &Value, b: &Value) -> bool {
    let is_empty = |it: &Value| [json!(null), json!(""), json!([]), json!({})].contains(it);
    match (a, b) {
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().chain(theirs.keys()).all(|key| is_same(&a[key], &b[key]))
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            ours.iter().zip(theirs).all(|(a, b)| is_same(a, b))
        }
        _ => a == b || (is_empty(a) && is_empty(b)),
    }
}
