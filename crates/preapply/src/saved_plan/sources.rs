//! What a plan of this run was made from, so that a later one can be held to the same.

use preapply_core::Finding;
use preapply_core::unstable::Plan;
use preapply_engine::unstable::{Error, Observation, PlanFile, Stop};
use preapply_terraform::unstable::{Difference, SavedPlan};

use super::approved::blocked;
use super::record::Record;
use crate::system::RootModule;

pub(crate) struct Sources {
    basis: SavedPlan,
    plan: Plan,
    record: Record,
    /// Of an encrypted plan, `basis` has only the path.
    _file: PlanFile,
}

impl Sources {
    /// Those of the plan that is `seen`. Its local charts are taken as they are now.
    pub(crate) fn of(module: &RootModule, seen: &Observation) -> Result<Self, Stop> {
        let (file, dir) = (file_of(seen)?, &module.binary.dir);
        Ok(Self {
            basis: SavedPlan::open((*file).as_ref())?,
            plan: seen.plan.clone(),
            record: Record::of(seen, dir).map_err(Error::io("read the charts in", dir))?,
            _file: file,
        })
    }

    /// A finding for each way in which those of the plan that is `seen` differ.
    pub(crate) async fn changes_in(
        &self,
        module: &RootModule,
        seen: &Observation,
    ) -> Result<Vec<Finding>, Stop> {
        let today = SavedPlan::open((*file_of(seen)?).as_ref())?;
        let (then, now) = ((&self.basis, &self.plan), (&today, &seen.plan));
        let mut differences = module.binary.source_differences(then, now).await?;
        let edits = self.record.edits_in(&module.binary.dir)?.into_iter();
        let edited = edits
            .filter(|(_, files)| !files.is_empty())
            .map(|(release, _)| format!("the chart of {release}"));
        let edited = Vec::from_iter(edited);
        differences.extend((!edited.is_empty()).then_some(Difference::Configuration(edited)));
        Ok(differences.iter().map(blocked).collect())
    }
}

fn file_of(seen: &Observation) -> Result<PlanFile, Error> {
    seen.file.clone().ok_or_else(|| Error::Terraform("the plan was not saved".into()))
}
