//! `--diff`: the values of changed fields, as YAML, without any that may be secret.

use std::collections::BTreeMap;

use preapply_core::ObjectId;
use preapply_core::unstable::{FieldPath, HIDDEN, Redaction, Step, leaves};
use preapply_providers::unstable::provider_for;
use serde_json::Value;
use similar::TextDiff;

use crate::facts::World;
use crate::facts::releases::Contents;
use crate::facts::updates::Update;
use crate::snapshot::Unread;

const CONTEXT_LINES: usize = 12;
const HIDDEN_ANEW: &str = "(another sensitive value)";
const GENERATED: &str = "(generated anew at each rendering)";

/// Shows the changes of one release.
pub(super) struct Differ {
    /// A chart can turn a secret into anything, so then no value is shown.
    has_secret_input: bool,
    /// The values of the release's Secrets, and of those that its chart has looked up.
    secrets: Redaction,
    generated: Vec<(ObjectId, FieldPath)>,
}

impl Differ {
    pub(super) fn new(
        world: &World<'_>,
        release: &Step,
        contents: &Contents<'_>,
        stored: Option<&BTreeMap<ObjectId, Value>>,
    ) -> Result<Self, Unread> {
        let mut secrets = Redaction::default();
        provider_for(&release.provider).add_secrets(release, &mut secrets);
        let own = stored
            .into_iter()
            .chain(contents.rendering())
            .flatten()
            .filter(|(it, _)| it.is_core("Secret"));
        let own = own.flat_map(|(_, secret)| leaves(secret["data"].clone()));
        own.chain(contents.chart.iter().flat_map(|it| it.looked_up.clone()))
            .for_each(|value| secrets.add(&value));
        let tried = contents.chart.and_then(|it| it.rendering.as_ref());
        Ok(Self {
            has_secret_input: provider_for(&release.provider).has_secret_input(release),
            secrets,
            generated: tried
                .map(|it| world.generated_fields(release, it))
                .transpose()?
                .unwrap_or_default(),
        })
    }

    pub(super) fn diff(&self, object: &ObjectId, update: &Update<'_>) -> String {
        let (mut before, mut after) = (Value::Null, Value::Null);
        for path in &update.fields {
            let [old, new] = [update.live, update.after].map(|it| path.get(it));
            let is_data = object.is_core("Secret") && !path.is_under(&["metadata", "labels"]);
            // Charts annotate pods with a digest of their Secret, from which a weak password can be guessed.
            let is_digest = !self.secrets.is_empty()
                && [old, new].iter().any(|it| it.as_str().is_some_and(is_digest));
            let is_secret = self.has_secret_input
                || is_data
                || is_digest
                || [old, new].iter().any(|it| self.secrets.is_in(&it.to_string()));
            let is_generated =
                self.generated.iter().any(|(it, field)| it == object && field.overlaps(path));
            let masks = match () {
                () if is_generated => {
                    Some([GENERATED.replace("anew at each", "at the last"), GENERATED.into()])
                }
                () if is_secret => {
                    Some([HIDDEN.into(), (if old.is_null() { HIDDEN } else { HIDDEN_ANEW }).into()])
                }
                () => None,
            };
            let place = path.hiding(|it| self.has_secret_input && self.secrets.is_in(it));
            let shown = masks.map_or([old.clone(), new.clone()], |masks| masks.map(Value::String));
            for ((excerpt, real), shown) in
                [(&mut before, old), (&mut after, new)].into_iter().zip(shown)
            {
                if !real.is_null() {
                    *place.entry(excerpt) = shown;
                }
            }
        }
        let [before, after] = [before, after].map(|it| {
            if it.is_null() {
                String::new()
            } else {
                serde_saphyr::to_string(&it).unwrap_or_default()
            }
        });
        let diff = TextDiff::from_lines(&before, &after);
        let hunks = diff.grouped_ops(CONTEXT_LINES).into_iter().map(|hunk| {
            let lines = hunk.iter().flat_map(|operation| diff.iter_changes(operation));
            lines
                .map(|line| format!("{} {}\n", line.tag(), line.value().trim_end()))
                .collect::<String>()
        });
        hunks.collect::<Vec<_>>().join("  ...\n")
    }
}

fn is_digest(text: &str) -> bool {
    text.len() >= 32 && text.bytes().all(|it| it.is_ascii_hexdigit())
}
