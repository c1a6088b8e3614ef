//! From a refusal to a finding that is as sure as the refusal is.

use preapply_core::Rule;
use preapply_core::unstable::Proposal;

use super::Diagnosis;
use crate::facts::World;
use crate::facts::cause::Cause;
use crate::facts::verdict::{Doubt, Judged, Refusal};

impl Judged<'_> {
    pub(crate) fn diagnose(&self, world: &World<'_>, rule: Rule, message: String) -> Diagnosis {
        world.diagnose(rule, &self.step.address, self.step.object.as_ref(), message)
    }

    /// The object by name, where the plan has one.
    pub(crate) fn subject(&self) -> String {
        self.step.object.as_ref().map_or("this object".into(), ToString::to_string)
    }

    /// Likewise, with the one object of a chart that `refusal` is about: few refusals name it.
    pub(crate) fn subject_of(&self, refusal: &Refusal<'_>) -> String {
        match refusal.part {
            Some(part) => format!("{} of {}", self.quote(&part.to_string()), self.subject()),
            None => self.subject(),
        }
    }
}

impl Refusal<'_> {
    /// Blocked, or a warning that says why the apply may succeed all the same.
    pub(crate) fn conclude(&self, diagnosis: Diagnosis, help: &str) -> Proposal {
        match &self.doubt {
            None => diagnosis.blocked(help),
            Some(Doubt::Step(change)) => diagnosis
                .and(format!("The change to {change} may lift that, if it comes first."))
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
                let caveat = match self.cause {
                    Cause::ServerError => "It failed so each time that it was asked.",
                    Cause::Unrendered => "That may hold only in a dry run.",
                    _ => "That may hold only for this identity.",
                };
                diagnosis.and(caveat).warning(help)
            }
        }
    }
}
