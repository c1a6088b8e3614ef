//! What a saved plan was made from, and how today's root module differs from that.

mod archive;
mod backend;
mod file_type;
mod on_disk;
mod shown;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use preapply_core::unstable::{Plan, listing};
use serde_json::Value;

use crate::error::Error;
use crate::terraform::Terraform;
use archive::Basis;
use backend::Backend;

pub(crate) use archive::Mode;
pub(crate) use file_type::FileType;

const NAMES_SHOWN: usize = 5;

/// A plan file, and what can be read of its basis.
pub struct SavedPlan {
    file: PathBuf,
    /// `None` if it is encrypted.
    basis: Option<Basis>,
}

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

impl SavedPlan {
    /// Reads `file`.
    pub fn open(file: &Path) -> Result<Self, Error> {
        let basis =
            (FileType::of(file)? != FileType::Encrypted).then(|| Basis::read(file)).transpose()?;
        Ok(Self { file: file.into(), basis })
    }

    /// Whether only what OpenTofu shows of it can be compared.
    pub fn is_encrypted(&self) -> bool {
        self.basis.is_none()
    }

    /// Whether no expression of its configuration reads a file.
    pub fn reads_no_file(&self) -> bool {
        self.basis.as_ref().is_some_and(|it| !it.reads_files)
    }

    /// How it was asked for, unless it is encrypted.
    pub(crate) fn mode(&self) -> Option<&Mode> {
        self.basis.as_ref().map(|it| &it.mode)
    }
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
        let backend = basis.backend.differences(&Backend::initialized_in(&self.dir));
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
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, names) = match self {
            Self::Workspace { then, now } => {
                return write!(
                    f,
                    "The approved plan is for workspace {then}, and this run is in {now}."
                );
            }
            Self::Lineage => {
                return f.write_str("The approved plan is for a state of another lineage.");
            }
            Self::Serial => return f.write_str("The approved plan is stale."),
            Self::Backend(names) => ("The backend differs from the approved plan's in", names),
            Self::Configuration(names) => {
                ("The configuration differs from the approved plan's in", names)
            }
            Self::Providers(names) => ("The providers differ from the approved plan's in", names),
            Self::Variables(names) => ("The variables differ from the approved plan's in", names),
            Self::Provisioners(names) => (
                "The plan is encrypted, so nothing proves that the approved provisioners are those of",
                names,
            ),
        };
        let more = names.len().checked_sub(NAMES_SHOWN).filter(|more| *more > 0);
        let shown = names.iter().take(NAMES_SHOWN).cloned();
        let shown: Vec<_> = shown.chain(more.map(|more| format!("{more} more"))).collect();
        write!(f, "{what} {}.", listing(shown))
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
