//! From an obstacle to a finding that is as sure as the obstacle is.

use preapply_core::unstable::{Proposal, Redaction, Step};
use preapply_core::{Address, Rule};
use preapply_providers::unstable::provider_for;

use crate::facts::World;
use crate::facts::forecast::intended::Obstacle;
use crate::remedies::{Diagnosis, Examined};

/// What a rule makes of the write at one address. A read that is refused leaves that unchecked.
pub(crate) type Foreseen = (Address, Examined);

impl World<'_> {
    /// A finding whose `message` has names and numbers from the object of `step`.
    pub(crate) fn diagnose_content(&self, rule: Rule, step: &Step, message: &str) -> Diagnosis {
        let mut secrets = Redaction::default();
        provider_for(&step.provider).add_hidden_inputs(step, &mut secrets);
        self.diagnose_step(rule, step, secrets.apply(message))
    }
}

impl Obstacle {
    /// `otherwise` is another way out.
    pub(crate) fn conclude(&self, diagnosis: Diagnosis, otherwise: &str) -> Proposal {
        let help = format!("{} {otherwise}", self.remedy).trim_end().to_owned();
        if self.is_certain { diagnosis.blocked(help) } else { diagnosis.warning(help) }
    }
}
