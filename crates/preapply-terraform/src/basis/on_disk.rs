//! Compares a saved plan's sources with the files as they are now, without planning.

use std::collections::BTreeMap;
use std::fs;

use preapply_config::unstable::{InstalledModule, source_files};

use super::SavedPlan;
use super::archive::{digest, locked_versions, module_call, source_name};
use crate::layout;
use crate::terraform::Terraform;

impl Terraform {
    /// The files, module calls and providers that are not as `saved` has them. `None` if it is encrypted.
    pub fn edited_since(&self, saved: &SavedPlan) -> Option<Vec<String>> {
        let (basis, mut today) = (saved.basis.as_ref()?, BTreeMap::new());
        let mut modules = layout::installed_modules(&self.dir);
        // `init` keeps the calls that have been removed in its list.
        modules.retain(|it| {
            module_call(it).is_some_and(|(name, _)| basis.sources.contains_key(&name))
        });
        for module in modules.iter().chain([&InstalledModule::default()]) {
            today.extend(module_call(module));
            let folder = self.dir.join(&module.dir);
            for name in source_files(&folder, self.engine.reads_tofu_files()).unwrap_or_default() {
                let contents = fs::read(folder.join(&name)).unwrap_or_default();
                if !contents.trim_ascii().is_empty() {
                    today.insert(source_name(&module.key, &name), digest(&contents));
                }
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
