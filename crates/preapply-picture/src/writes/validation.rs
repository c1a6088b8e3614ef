//! Custom objects whose CRD the same apply installs or changes. The server judges them by the CRD
//! that it has now, or cannot judge them at all, so they are held to the coming one here.

use std::borrow::Cow;
use std::collections::HashMap;

use preapply_core::unstable::{Operation, Order, Reply, Step, UNKNOWN, Verb, fields};
use preapply_crds::unstable::{Definition, Request, Schema, Validated};
use preapply_providers::unstable::provider_for;
use serde_json::{Value, json};

use super::write::{Known, Source, Validation, Write};
use crate::snapshot::Unread;
use crate::world::World;

/// Gives each such write its [`Validation`].
pub(super) fn validate(world: &World<'_>, all: &mut [Write<'_>]) -> Result<(), Unread> {
    let mut definers = HashMap::<_, Vec<_>>::new();
    for write in all.iter().filter(|it| it.brings_definition()) {
        let definition = Definition(write.content());
        definers.entry((definition.group(), definition.kind())).or_default().push(write);
    }
    let (mut schemas, mut found) = (HashMap::new(), Vec::new());
    for (at, write) in all.iter().enumerate().filter(|(_, it)| it.answer.get().is_some()) {
        let candidates = definers.get(&(write.object.group(), &*write.object.kind));
        let mut candidates = Vec::from_iter(candidates.into_iter().flatten().filter_map(|it| {
            Some((order(world, it, write)?, *it)).filter(|_| write.written.is_object())
        }));
        candidates.sort_by_key(|(is_sure, _)| !is_sure);
        for (comes_first, definer) in candidates {
            if !world.same_object(&write.step.provider, &definer.step.provider, &definer.object)? {
                continue;
            }
            let (definition, version) = (Definition(definer.content()), version_of(write));
            let schema = schemas
                .entry((&definer.step.address, &definer.object, version))
                .or_insert_with(|| Schema::of(definition, version));
            if let Some(schema) = schema {
                let validated = schema.validate(Request {
                    object: &intended(write),
                    live: write.before.get().copied(),
                    is_strict: provider_for(&write.step.provider).applies_server_side(&write.step),
                    unknown: UNKNOWN,
                });
                let validation = Validation {
                    by: definer.step.address.clone(),
                    comes_first,
                    is_certain: validated.faults.iter().any(|it| it.is_certain),
                    is_complete: validated.is_complete,
                    reply: reply(write, definition, &validated),
                };
                found.push((at, validation));
            }
            break;
        }
    }
    for (at, validation) in found {
        let write = &mut all[at];
        if validation.reply.is_success() && write.answer.get().is_some_and(|it| it.lacks_api()) {
            write.after = Known::Is(Cow::Owned(validation.reply.body.clone()));
        }
        write.validation = Some(validation);
    }
    Ok(())
}

/// Whether the server is sure to have the CRD of `definer` by the time of `write`; `None` if it is
/// sure not to. Helm waits for what is in `crds/`, but not for a CRD among the templates.
fn order(world: &World<'_>, definer: &Write<'_>, write: &Write<'_>) -> Option<bool> {
    let is_own = |it: &Step| it.address == write.step.address;
    match world.order(&definer.step, &write.step) {
        _ if is_own(&definer.step) => {
            (definer.timing <= write.timing).then_some(definer.source != Source::Manifest)
        }
        Order::After => None,
        order => Some(order == Order::Before),
    }
}

fn version_of<'w>(write: &'w Write<'_>) -> &'w str {
    write.object.api_version.rsplit('/').next().unwrap_or_default()
}

/// What is written, over what else the object will have. The CRD of today has dropped from the
/// server's answer the fields that only the coming one knows.
fn intended(write: &Write<'_>) -> Value {
    let accepted =
        write.answer.get().filter(|it| it.is_success() && write.step.verb != Verb::Creates);
    let mut object = accepted.map_or(write.live(), |it| &it.body).clone();
    for dropped in write.fields.iter().filter(|it| it.get(&write.written).is_null()) {
        if !dropped.get(&object).is_null() {
            dropped.remove(&mut object);
        }
    }
    overlay(&mut object, &write.written);
    object
}

fn overlay(base: &mut Value, over: &Value) {
    if base.is_object() && over.is_object() {
        fields(over).for_each(|(key, field)| overlay(&mut base[key], field));
    } else {
        base.clone_from(over);
    }
}

/// In the server's own shape, so that it is worded and screened as any other.
fn reply(write: &Write<'_>, definition: Definition<'_>, validated: &Validated) -> Reply {
    let home = || write.object.namespace.clone().unwrap_or_else(|| "default".into());
    let operation = Operation {
        namespace: definition.is_namespaced().then(home),
        group: definition.group().into(),
        version: version_of(write).into(),
        plural: definition.plural().into(),
        verb: if write.step.creates() { "create" } else { "patch" },
    };
    let causes =
        validated.faults.iter().map(|it| json!({"field": it.field, "message": it.message}));
    let details = json!({
        "kind": write.object.kind, "name": write.object.name, "causes": Value::from_iter(causes),
    });
    let (code, body) = match validated.faults.is_empty() {
        true => (200, validated.stored.clone()),
        false => (422, json!({"kind": "Status", "details": details})),
    };
    Reply { operation, code, body, warnings: Vec::new() }
}
