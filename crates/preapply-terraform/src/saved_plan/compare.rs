//! How today's root module differs from what a saved plan was made from.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use preapply_config::unstable::{InstalledModule, source_files};
use preapply_core::unstable::{Plan, mentions};
use serde_json::Value;

use super::archive::{SavedPlan, digest, locked_versions, module_call, source_name};
use super::backend::Backend;
use crate::error::Error;
use crate::layout;
use crate::process::Streams;
use crate::terraform::Terraform;

/// What is not as it was for a saved plan. It holds names, and never a value: one may be secret.
#[derive(Debug, PartialEq, Eq)]
pub enum Difference {
    /// The workspace.
    Workspace {
        /// That of the saved plan.
        then: String,
        /// That of this run.
        now: String,
    },
    /// These settings of the backend.
    Backend(Vec<String>),
    /// The state's lineage.
    Lineage,
    /// The state's serial, which only the engine can tell of an encrypted plan.
    Serial,
    /// These files or module calls.
    Configuration(Vec<String>),
    /// The versions of these providers.
    Providers(Vec<String>),
    /// The values of these variables.
    Variables(Vec<String>),
    /// Perhaps the provisioners of these blocks, which an encrypted plan shows only in part.
    Provisioners(Vec<String>),
}

impl Terraform {
    /// How the workspace and the backend differ from those that `saved` would be applied to.
    pub async fn destination_differences(
        &self,
        saved: &SavedPlan,
    ) -> Result<Vec<Difference>, Error> {
        let Some(basis) = &saved.basis else { return self.objections_to(&saved.file).await };
        let workspace = (basis.workspace != self.workspace).then(|| Difference::Workspace {
            then: basis.workspace.clone(),
            now: self.workspace.clone(),
        });
        let backend = changed(&basis.backend.0, &Backend::initialized_in(&self.dir).0);
        Ok(workspace.into_iter().chain(any(backend).map(Difference::Backend)).collect())
    }

    /// How the sources of `today` differ from those of `approved`. Each comes with what it says.
    pub async fn source_differences(
        &self,
        (approved, approved_plan): (&SavedPlan, &Plan),
        (today, todays_plan): (&SavedPlan, &Plan),
    ) -> Result<Vec<Difference>, Error> {
        let mut found = Vec::new();
        if let (Some(then), Some(now)) = (&approved.basis, &today.basis) {
            found.extend(any(changed(&then.sources, &now.sources)).map(Difference::Configuration));
            found.extend(any(changed(&then.providers, &now.providers)).map(Difference::Providers));
        } else {
            let (then, now) =
                (self.outline(&approved.file).await?, self.outline(&today.file).await?);
            found
                .extend(any(changed(&then.blocks(), &now.blocks())).map(Difference::Configuration));
            found.extend(any(now.computed_provisioners(todays_plan)).map(Difference::Provisioners));
        }

        // A variable can reach a provisioner or a provider block, which no planned value shows.
        let is_changed = |name: &&String| {
            let values = approved_plan.variables.get(*name).zip(todays_plan.variables.get(*name));
            values.is_some_and(|(then, now)| !is_same_value(then, now))
        };
        let mut variables: Vec<_> =
            todays_plan.variables.keys().filter(is_changed).cloned().collect();
        if !variables.is_empty() {
            // Credentials expire while a plan waits, so the user must be able to pass new ones.
            let outline = self.outline(&approved.file).await?;
            variables.retain(|name| !outline.is_sensitive(name));
        }
        found.extend(any(variables).map(Difference::Variables));
        Ok(found)
    }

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
        let mut edited = changed(&basis.sources, &today);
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

    /// `graph -plan` makes the checks that an apply begins with, and writes nothing.
    async fn objections_to(&self, file: &Path) -> Result<Vec<Difference>, Error> {
        let mut graph = self.command("graph");
        graph.arg("-no-color").arg("-plan").arg(file);
        let errors = self.run(graph, Streams::Quiet).await?.stderr;
        let known = [
            ("does not match the given state", Difference::Lineage),
            ("saved plan is stale", Difference::Serial),
            (
                "inconsistent dependency lock file",
                Difference::Providers(vec!["the lock file".into()]),
            ),
        ];
        let errors = errors.to_lowercase();
        let found = known.into_iter().filter(|(phrase, _)| mentions(&errors, &[phrase]));
        Ok(found.map(|(_, difference)| difference).collect())
    }
}

/// The keys that only one side has, or whose values differ.
fn changed<V: PartialEq>(then: &BTreeMap<String, V>, now: &BTreeMap<String, V>) -> Vec<String> {
    let keys: BTreeSet<&String> = then.keys().chain(now.keys()).collect();
    keys.into_iter().filter(|key| then.get(*key) != now.get(*key)).cloned().collect()
}

fn any(names: Vec<String>) -> Option<Vec<String>> {
    (!names.is_empty()).then_some(names)
}

/// A plan keeps a variable as it was given: `-var` gives a string where a file gives a number.
fn is_same_value(then: &Value, now: &Value) -> bool {
    match (then, now) {
        (Value::String(text), other @ (Value::Bool(_) | Value::Number(_)))
        | (other @ (Value::Bool(_) | Value::Number(_)), Value::String(text)) => {
            text.parse::<Value>().is_ok_and(|parsed| parsed == *other)
        }
        _ => then == now,
    }
}
