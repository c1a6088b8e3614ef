//! From what is wrong to a proposal.

use crate::facts::World;
use crate::model::{Address, Finding, ObjectId, Proposal, Repair, Rule, Status, Unread};

/// What a rule makes of one resource: a proposal, nothing, or a question for the cluster.
pub(crate) type Examined = Result<Option<Proposal>, Unread>;

/// A finding that has yet to say what can be done about it.
pub(crate) struct Diagnosis(pub(crate) Finding);

impl World<'_> {
    pub(crate) fn diagnose(
        &self,
        rule: Rule,
        address: &Address,
        object: Option<&ObjectId>,
        message: String,
    ) -> Diagnosis {
        let mut finding = Finding::new(rule, Status::Warning, message, "");
        finding.address = Some(address.clone());
        finding.object = object.cloned();
        finding.location = self.config.resource(address).and_then(|block| block.location.clone());
        Diagnosis(finding)
    }
}

impl Diagnosis {
    pub(crate) fn warning(self, help: impl Into<String>) -> Proposal {
        Finding { help: help.into(), ..self.0 }.into()
    }

    pub(crate) fn blocked(self, help: impl Into<String>) -> Proposal {
        Finding { status: Status::Blocked, help: help.into(), ..self.0 }.into()
    }

    /// `action` completes "Run `preapply repair` to"; `done` is a sentence in the past tense.
    pub(crate) fn repairable(
        self,
        action: &str,
        done: impl Into<String>,
        repairs: Vec<Repair>,
    ) -> Proposal {
        let help = format!("Run `preapply repair` before the apply to {action}.");
        Proposal {
            finding: Finding { status: Status::Repairable, help, ..self.0 },
            repairs,
            done: done.into(),
        }
    }

    /// Adds a sentence to the message.
    pub(crate) fn and(mut self, sentence: impl AsRef<str>) -> Self {
        self.0.message = format!("{} {}", self.0.message, sentence.as_ref());
        self
    }
}
