//! From what is wrong to a proposal.

use preapply_core::unstable::{Proposal, Repair, StateEdit, Step, Stored};
use preapply_core::{Address, Finding, ObjectId, Rule, Status};
use preapply_picture::unstable::{Unread, World};

/// What a rule makes of one resource: a proposal, nothing, or a question for the cluster.
pub(crate) type Examined = Result<Option<Proposal>, Unread>;

/// A finding that has yet to say what can be done about it.
pub(crate) struct Diagnosis(pub(crate) Finding);

/// Starts a finding.
pub(crate) trait Diagnose {
    fn diagnose(
        &self,
        rule: Rule,
        address: &Address,
        object: Option<&ObjectId>,
        message: String,
    ) -> Diagnosis;

    /// One about the address and the object of `step`.
    fn diagnose_step(&self, rule: Rule, step: &Step, message: String) -> Diagnosis {
        self.diagnose(rule, &step.address, step.object.as_ref(), message)
    }
}

impl Diagnose for World<'_> {
    fn diagnose(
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
        self.conclude(Status::Warning, help.into())
    }

    pub(crate) fn blocked(self, help: impl Into<String>) -> Proposal {
        self.conclude(Status::Blocked, help.into())
    }

    /// `action` completes "Run `preapply repair` to"; `done` is a sentence in the past tense.
    pub(crate) fn repairable(
        self,
        action: &str,
        done: impl Into<String>,
        repairs: impl IntoIterator<Item = impl Into<Repair>>,
    ) -> Proposal {
        let help = format!("Run `preapply repair` before the apply to {action}.");
        Proposal {
            repairs: repairs.into_iter().map(Into::into).collect(),
            done: done.into(),
            ..self.conclude(Status::Repairable, help)
        }
    }

    /// For an entry that would delete an object which is to stay.
    pub(crate) fn drop_entry(self, entry: &Stored) -> Proposal {
        let edit = StateEdit::Drop { address: entry.address.clone() };
        self.repairable(
            "drop this entry, so that the object lives",
            "Dropped this entry, so that the object lives.",
            [edit],
        )
    }

    fn conclude(mut self, status: Status, help: String) -> Proposal {
        (self.0.status, self.0.help) = (status, help);
        self.0.into()
    }

    /// Adds a sentence to the message.
    pub(crate) fn and(mut self, sentence: impl AsRef<str>) -> Self {
        self.0.message = format!("{} {}", self.0.message, sentence.as_ref());
        self
    }
}
