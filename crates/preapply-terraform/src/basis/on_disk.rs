//! Compares a saved plan's sources with the files as they are now, without planning.

use std::collections::BTreeMap;
use std::fs;

use preapply_core::unstable::{items, text};
use serde_json::Value;

use super::SavedPlan;
use super::archive::{digest, locked_versions, source_name};
use crate::layout;
use crate::terraform::Terraform;

const ENDINGS: [&str; 4] = [".tf", ".tf.json", ".tofu", ".tofu.json"];

impl Terraform {
    /// The files, module calls and providers that are not as `saved` has them. `None` if it is encrypted.
    pub fn edited_since(&self, saved: &SavedPlan) -> Option<Vec<String>> {
        let (basis, mut today) = (saved.basis.as_ref()?, BTreeMap::new());
        let manifest = layout::read_data(&self.dir, "modules/modules.json");
        let field = |call: &Value, name: &str| text(&call[name]).unwrap_or_default().to_owned();
        let calls = items(&manifest["Modules"])
            .map(|it| ["Key", "Dir", "Source", "Version"].map(|name| field(it, name)));
        // `init` keeps the calls that have been removed in its list.
        let calls = calls.filter(|[key, ..]| basis.sources.contains_key(&format!("module {key}")));
        for [key, dir, source, version] in calls.chain([Default::default()]) {
            today.extend(
                (!key.is_empty()).then(|| (format!("module {key}"), format!("{source} {version}"))),
            );
            for entry in fs::read_dir(self.dir.join(dir)).into_iter().flatten().flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                let is_shadowed = self.engine.is_opentofu
                    && name.contains(".tf")
                    && entry.path().with_file_name(name.replace(".tf", ".tofu")).exists();
                let is_read = ENDINGS[..if self.engine.is_opentofu { 4 } else { 2 }]
                    .iter()
                    .any(|it| name.ends_with(it))
                    && !name.starts_with('.');
                let contents =
                    (is_read && !is_shadowed).then(|| fs::read(entry.path()).unwrap_or_default());
                today.extend(
                    contents
                        .filter(|it| !it.trim_ascii().is_empty())
                        .map(|it| (source_name(&key, &name), digest(&it))),
                );
            }
        }
        let mut edited = super::changed(&basis.sources, &today);
        if let Some(locked) = fs::read_to_string(self.dir.join(".terraform.lock.hcl"))
            .ok()
            .and_then(|it| locked_versions(&it))
        {
            edited.extend(
                (self.engine.is_at_least(1, 1) && locked != basis.providers)
                    .then(|| ".terraform.lock.hcl".into()),
            );
        }
        Some(edited)
    }
}
