//! From a refusal to a finding that is as sure as the refusal is.

use super::Diagnosis;
use crate::facts::World;
use crate::facts::verdict::{Doubt, Judged, Refusal};
use crate::model::{Proposal, Rule};

impl Judged<'_> {
    pub(crate) fn diagnose(&self, world: &World<'_>, rule: Rule, message: String) -> Diagnosis {
        world.diagnose(rule, &self.write.address, self.write.object.as_ref(), message)
    }

    /// The object by name, where the plan has one.
    pub(crate) fn subject(&self) -> String {
        self.write.object.as_ref().map_or("this object".into(), ToString::to_string)
    }
}

impl Refusal<'_> {
    /// Blocked, or a warning that says why the apply may succeed all the same.
    pub(crate) fn conclude(&self, diagnosis: Diagnosis, help: &str) -> Proposal {
        match &self.doubt {
            None => diagnosis.blocked(help),
            Some(Doubt::Step(step)) => diagnosis
                .and(format!("The change to {step} may lift that, if it comes first."))
                .warning(format!(
                    "If it does, make sure of the order with `depends_on`. If not: {help}"
                )),
            Some(Doubt::Values(attributes)) => diagnosis
                .and(format!("It was asked without {attributes}, which the apply may yet supply."))
                .warning(help),
            Some(Doubt::Hook) => {
                diagnosis.and("A hook of the chart runs first, and may lift that.").warning(help)
            }
            Some(Doubt::Unfamiliar) => {
                diagnosis.and("That may hold only for this identity.").warning(help)
            }
        }
    }
}
