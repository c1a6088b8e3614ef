//! Plans with the arguments that a saved plan was made with.

use preapply_config::unstable::Configuration;
use preapply_core::unstable::Plan;
use serde_json::Value;

use super::{Flag, PlanArgs, SCOPE};
use crate::error::Error;
use crate::saved_plan::SavedPlan;
use crate::terraform::Terraform;

impl Terraform {
    /// Gives the variables of an approved `plan` to every later command, and its `-replace` and
    /// `-destroy` to every later plan. The values beat the environment, the defaults and automatic
    /// files, but not the user's own `-var` and `-var-file`.
    pub fn follow(&mut self, plan: &Plan, configuration: &Configuration) -> Result<(), Error> {
        // The last flag wins, and those in the environment come first.
        if let Some(flag) = self.variable_file(plan, configuration)? {
            self.args.0.insert(0, Flag { is_private: true, ..flag });
        }
        self.args.add_requests(plan);
        Ok(())
    }

    /// Gives the targets of a `saved` plan to every later plan, unless the user has given any.
    pub fn follow_targets(&mut self, saved: &SavedPlan) {
        if let Some(mode) = saved.mode().filter(|_| !self.args.is_targeted()) {
            self.args.0.extend(mode.targets.iter().map(|it| Flag::new("target", it)));
            self.args.0.extend(mode.exclusions.iter().map(|it| Flag::new("exclude", it)));
        }
    }

    /// Has every later plan made just as `plan` was, whatever the user's own arguments say. Those
    /// stay only for what the file does not tell.
    pub fn repeat(
        &mut self,
        saved: &SavedPlan,
        plan: &Plan,
        configuration: &Configuration,
    ) -> Result<(), Error> {
        if saved.mode().is_some() {
            self.args.0.retain(|flag| !SCOPE.contains(&&*flag.name));
        }
        self.follow_targets(saved);
        let variables = self.variable_file(plan, configuration)?;
        self.args.0.extend(variables);
        self.args.add_requests(plan);
        Ok(())
    }

    fn variable_file(
        &mut self,
        plan: &Plan,
        configuration: &Configuration,
    ) -> Result<Option<Flag>, Error> {
        // For these a plan shows the default, whichever value it was made with.
        let mut values = plan.variables.clone();
        configuration.ephemeral_variables().for_each(|name| drop(values.remove(name)));
        if values.is_empty() {
            return Ok(None);
        }
        // Strings in JSON are never templates, and each value is converted as it was before.
        let json = Value::Object(values).to_string();
        let file = self.scratch.keep("saved.tfvars.json".as_ref(), json.as_bytes())?;
        Ok(Some(Flag::new("var-file", file.display())))
    }
}

impl PlanArgs {
    fn add_requests(&mut self, plan: &Plan) {
        let requested = plan.changes().filter(|(_, change)| change.is_replace_requested);
        self.0.extend(requested.map(|(address, _)| Flag::new("replace", address)));
        self.0.extend(plan.is_destroy.then(|| Flag::new("destroy", true)));
    }
}
