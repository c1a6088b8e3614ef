//! A plan file that the user has named.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use preapply_core::Address;
use preapply_core::unstable::ResourceConfig;
use preapply_engine::unstable::{Error, Observation, Source, Stop, Terraform};
use preapply_judge::unstable::Approval;
use preapply_terraform::unstable::SavedPlan;
use preapply_tfstate::State;

use super::record::Record;
use crate::system::RootModule;

pub(super) struct Saved {
    pub(super) approval: Approval,
    /// Whether `preapply.toml` is known to have changed since.
    pub(super) has_other_policy: bool,
    pub(super) basis: SavedPlan,
    file: PathBuf,
    /// The lineage and serial that it was planned from, unless it is encrypted.
    pub(super) state: Option<(String, u64)>,
}

impl Saved {
    pub(super) async fn open(flag: &str, name: &Path, module: &RootModule) -> Result<Self, Stop> {
        let file = module.binary.dir.join(name);
        let plan = module.binary.show(&file).await?;
        if plan.failure.is_some() {
            let message = format!(
                "{flag} {}: that plan failed, so it cannot be applied; plan again",
                name.display()
            );
            return Err(Error::Input(message).into());
        }
        let state = SavedPlan::member(&file, "tfstate").and_then(|state| State::parse(state).ok());
        let state = state.map(|state| (state.lineage().to_owned(), state.serial()));
        let (record, dir) = (Record::read(&file)?, &module.binary.dir);
        let chart_edits =
            record.as_ref().map(|it| it.edits_in(dir)).transpose()?.unwrap_or_default();
        Ok(Self {
            approval: Approval { plan, chart_edits },
            has_other_policy: record.is_some_and(|it| it.has_other_policy_than(dir)),
            basis: SavedPlan::open(&file)?,
            file,
            state,
        })
    }

    /// Whether Terraform would still apply it to `state`. Of an encrypted plan that is not known.
    pub(super) fn is_current(&self, state: &State) -> bool {
        let is_new = state.serial() == 0 && state.instances().next().is_none();
        self.state.as_ref().is_some_and(|(lineage, serial)| {
            (lineage.as_str(), *serial) == (state.lineage(), state.serial())
                || (lineage.is_empty() && *serial == 0 && is_new)
        })
    }

    /// It and `state`, for the rules to judge.
    pub(super) fn observation(
        &self,
        module: &RootModule,
        state: State,
    ) -> Result<Observation, Error> {
        let mut seen = Observation::new(
            module.config(),
            state,
            self.approval.plan.clone(),
            &module.installation().versions,
        )?;
        // A repair can set off an action, and only a new plan shows that.
        let reaches_outside = |(address, block): (&Address, &ResourceConfig)| {
            address.is_data() || block.has_provisioner
        };
        let is_self_contained =
            self.basis.reads_no_file() && !seen.config.resources.iter().any(reaches_outside);
        seen.source = if is_self_contained { Source::SavedAndSelfContained } else { Source::Saved };
        seen.file = Some(Arc::new(self.file.clone()));
        Ok(seen)
    }
}
