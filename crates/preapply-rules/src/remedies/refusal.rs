//! From a refusal to a finding that is as sure as the refusal is.

use preapply_core::unstable::Proposal;
use preapply_picture::unstable::{Cause, Doubt, Refusal};

use super::Diagnosis;

impl Diagnosis {
    /// Blocked, or a warning that says why the apply may succeed in spite of `refusal`.
    pub(crate) fn conclude_like(self, refusal: &Refusal<'_>, help: &str) -> Proposal {
        match &refusal.doubt {
            None => self.blocked(help),
            Some(Doubt::Step(change)) => self
                .and(format!("The change to {change} may lift that, if it comes first."))
                .warning(format!(
                    "If it does, make sure of the order with `depends_on`. If not: {help}"
                )),
            Some(Doubt::Earlier(change)) => self
                .and(format!("The change to {change} comes first, and may lift that."))
                .warning(help),
            Some(Doubt::OtherApi { by, apis }) => self
                .and(format!("{by} brings that kind only as {apis}."))
                .warning("Write the apiVersion that it brings, with the fields of that version."),
            Some(Doubt::Caveat(sentence)) => self.and(sentence).warning(help),
            Some(Doubt::Values(attributes)) => self
                .and(format!("It was asked without {attributes}, which the apply may yet supply."))
                .warning(help),
            Some(Doubt::Hook) => {
                self.and("A hook of the chart runs first, and may lift that.").warning(help)
            }
            Some(Doubt::Unfamiliar) => {
                let caveat = match refusal.cause {
                    Cause::ServerError => "It failed so each time that it was asked.",
                    Cause::Unrendered => "That may hold only in a dry run.",
                    _ => "That may hold only for this identity.",
                };
                self.and(caveat).warning(help)
            }
        }
    }
}
