//! `--diff`: the values of changed fields, as YAML. One is shown only if a witness has the same in
//! the same place, so that nothing secret, looked up or random can have shaped it.

use std::collections::{BTreeMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use preapply_core::ObjectId;
use preapply_core::unstable::{
    FieldPath, HIDDEN, Rendering, Side, Step, UNKNOWN, Verb, differences, has_arrived, leaves, text,
};
use serde_json::Value;
use similar::TextDiff;

use crate::disclosure::screen::Screen;
use crate::disclosure::witness::secret_inputs;
use crate::snapshot::Unread;
use crate::world::World;
use crate::writes::write::{Source, Write};

const CONTEXT_LINES: usize = 12;
const HIDDEN_ANEW: &str = "(another sensitive value)";
const GENERATED: [&str; 2] =
    ["(generated at the last rendering)", "(generated anew at each rendering)"];
const NOT_RENDERED: &str = "(not from the chart)";
/// The second net leaves out a shorter value of a Secret, which may be as harmless as `postgres`.
const SHORTEST_SECRET: usize = 10;

/// Shows the changes of one release.
pub(super) struct Differ<'a> {
    screen: &'a Screen,
    stored: Option<&'a BTreeMap<ObjectId, Value>>,
    /// The witnesses of the stored manifest and of the new one.
    witnesses: [Option<&'a Rendering>; 2],
    /// What stands for an old and a new value that is not proven.
    masks: [&'static str; 2],
    known_secrets: HashSet<String>,
}

/// One place in an object: what it holds, and what each witness has there.
struct Place<'v> {
    real: &'v Value,
    witnesses: [&'v Value; 2],
}

impl<'a> Differ<'a> {
    pub(super) fn new(
        world: &World<'a>,
        release: &'a Step,
        writes: &[&Write<'_>],
        screen: &'a Screen,
    ) -> Result<Self, Unread> {
        let contents = world.contents(release)?;
        let real = contents.chart.and_then(|it| it.rendering.as_ref());
        let has_old = writes.iter().any(|it| it.source == Source::Manifest && !it.step.creates());
        let ask =
            |side, is_needed: bool| is_needed.then(|| world.witness(release, side)).transpose();
        let (old, new) = (ask(Side::Before, has_old), ask(Side::After, real.is_some()));
        let (old, new) = match (old, new) {
            (Err(Unread::Pending(to, some)), Err(Unread::Pending(_, more))) => {
                return Err(Unread::Pending(to, [some, more].concat()));
            }
            (old, new) => (old?, new?),
        };
        let is_lenient = old.iter().chain(&new).any(|it| it.is_lenient);
        let witnesses = [old, new].map(|it| it?.rendered.as_ref().ok());

        let objects = contents
            .deployed()
            .into_iter()
            .flatten()
            .chain(real.into_iter().flat_map(Rendering::all));
        let data = objects.filter(|(it, _)| it.is_core("Secret")).map(|(_, it)| it["data"].clone());
        let data =
            leaves(data.chain(contents.chart.iter().flat_map(|it| it.looked_up.clone())).collect());
        let decoded = data
            .iter()
            .filter_map(|it| String::from_utf8(BASE64_STANDARD.decode(text(it)?).ok()?).ok());
        let inputs = leaves(
            [Side::Before, Side::After].map(|it| secret_inputs(release, it)).concat().into(),
        );
        let inputs =
            inputs.iter().filter_map(text).filter(|it| is_lenient || it.len() >= SHORTEST_SECRET);
        let known_secrets = decoded
            .filter(|it| it.len() >= SHORTEST_SECRET)
            .chain(inputs.map(Into::into))
            .collect();

        // With no secret anywhere, only chance can make two renderings of the same values differ.
        let given =
            [world.latest(release)?.map(|it| it.values.as_json()), real.map(|it| &*it.values)];
        let mask = |at: usize, side| match witnesses[at] {
            Some(it) if Some(&*it.values) == given[at] && !world.needs_witness(release, side) => {
                GENERATED[at]
            }
            _ => HIDDEN,
        };
        let masks = [mask(0, Side::Before), mask(1, Side::After)];
        Ok(Self { screen, stored: contents.deployed(), witnesses, masks, known_secrets })
    }

    pub(super) fn diff(&self, write: &Write<'_>) -> String {
        let of = |all: Option<&'a BTreeMap<ObjectId, Value>>| {
            all.and_then(|it| it.get(&write.object)).unwrap_or(&Value::Null)
        };
        let (stored, witnesses) =
            (of(self.stored), self.witnesses.map(|it| of(it.map(|it| &it.objects))));
        let (live, fields) = match write.step.verb {
            Verb::Creates => (&Value::Null, differences(&Value::Null, &write.written)),
            Verb::Deletes => (stored, differences(stored, &Value::Null)),
            _ => (write.before.get().copied().unwrap_or(stored), write.fields.clone()),
        };
        let (mut before, mut after) = (Value::Null, Value::Null);
        for path in &fields {
            let [old, new] = [stored, &write.written].map(|it| path.get(it));
            let is_data = write.object.is_core("Secret")
                && (!path.is_under(&["metadata"]) || path.is_under(&["metadata", "annotations"]));
            let show = |real, mask| match is_data {
                true => HIDDEN.into(),
                false => {
                    self.show(&Place { real, witnesses: witnesses.map(|it| path.get(it)) }, mask)
                }
            };
            let mut new_shown = show(new, self.masks[1]);
            let is_image = path.to_string().ends_with(".image") && new_shown == *new;
            let old_shown = match path.get(live) {
                // What only the server fills in is no value of the chart's.
                _ if old.is_null() && new.is_null() => continue,
                Value::Null => Value::Null,
                _ if !is_data && (old.is_null() || !has_arrived(path, stored, live)) => {
                    NOT_RENDERED.into()
                }
                _ if is_image && !new.is_null() => old.clone(),
                _ => show(old, self.masks[0]),
            };
            if new_shown == HIDDEN && old_shown == HIDDEN {
                new_shown = HIDDEN_ANEW.into();
            }
            let place = self.screen.path(path);
            put(&mut before, &place, old_shown);
            put(&mut after, &place, if new.is_null() { Value::Null } else { new_shown });
        }
        lines(&before, &after)
    }

    /// The value at `place`, with `mask` for each part of it that is not proven.
    fn show(&self, place: &Place<'_>, mask: &str) -> Value {
        let within = |index: &dyn Fn(&Value) -> &Value| {
            self.show(
                &Place { real: index(place.real), witnesses: place.witnesses.map(index) },
                mask,
            )
        };
        match place.real {
            Value::Object(fields) => Value::from_iter(fields.keys().map(|key| {
                (if self.screen.hides(key) { HIDDEN } else { key }, within(&|it| &it[key]))
            })),
            Value::Array(items) => (0..items.len()).map(|at| within(&|it| &it[at])).collect(),
            Value::String(text) if self.has_known_secret(text) => HIDDEN.into(),
            real if place.witnesses.contains(&real) || real == UNKNOWN => real.clone(),
            _ => mask.into(),
        }
    }

    fn has_known_secret(&self, text: &str) -> bool {
        let parts = text.split(|c: char| c.is_whitespace() || "\"&',/:;=?@".contains(c));
        parts.chain([text]).any(|part| self.known_secrets.contains(part))
    }
}

fn put(excerpt: &mut Value, place: &FieldPath, value: Value) {
    if !value.is_null() {
        *place.entry(excerpt) = value;
    }
}

fn lines(before: &Value, after: &Value) -> String {
    let [before, after] = [before, after].map(|it| match it {
        Value::Null => String::new(),
        it => serde_saphyr::to_string(it).unwrap_or_default(),
    });
    let diff = TextDiff::from_lines(&before, &after);
    let hunks = diff.grouped_ops(CONTEXT_LINES).into_iter().map(|hunk| {
        let lines = hunk.iter().flat_map(|operation| diff.iter_changes(operation));
        lines.map(|it| format!("{} {}\n", it.tag(), it.value().trim_end())).collect::<String>()
    });
    hunks.collect::<Vec<_>>().join("  ...\n")
}
