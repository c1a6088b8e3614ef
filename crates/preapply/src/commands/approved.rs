//! `--expect`: the plan that a person has approved.

use std::path::PathBuf;

use preapply_core::unstable::{Plan, Policy};
use preapply_core::{Address, Rule};
use preapply_terraform::unstable::Planned;
use preapply_tfstate::State;

use crate::engine::RootModule;
use crate::error::Stop;
use crate::{Error, Options};

pub(super) struct Approved {
    pub(super) plan: Plan,
    pub(super) file: PathBuf,
}

impl Approved {
    /// Reads the plan, if there is one, and has every later plan made with its variables and
    /// replacements: without them the apply would do something else than was approved.
    pub(super) async fn follow(
        options: &Options,
        policy: &Policy,
        module: &mut RootModule,
    ) -> Result<Option<Self>, Stop> {
        let Some(name) = options.expect.as_ref().filter(|_| policy.runs(Rule::PlanChanged)) else {
            return Ok(None);
        };
        let file = module.binary.dir.join(name);
        let plan = module.binary.show(&file).await?;
        if plan.failure.is_some() {
            let message = format!(
                "--expect {}: that plan failed, so it cannot have been approved; plan again",
                name.display()
            );
            return Err(Error::Input(message).into());
        }
        let requested = plan.steps().filter(|(_, step)| step.is_replace_requested);
        let replace: Vec<Address> = requested.map(|(address, _)| address.clone()).collect();
        module.binary.follow(&plan.variables, &replace)?;
        Ok(Some(Self { plan, file }))
    }

    /// Whether Terraform would still apply it to `state`. Of an encrypted plan that is not known.
    pub(super) fn is_current(&self, state: &State) -> bool {
        let is_new = |state: &State| state.serial() == 0 && state.instances().next().is_none();
        Planned::state_in(&self.file).and_then(|then| State::parse(then).ok()).is_some_and(|then| {
            (then.lineage(), then.serial()) == (state.lineage(), state.serial())
                || (then.lineage().is_empty() && then.serial() == 0 && is_new(state))
        })
    }
}
