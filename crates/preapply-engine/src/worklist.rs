//! The work that a run has found.

use preapply_core::Status;
use preapply_core::unstable::Proposal;

use crate::draft::Draft;
use crate::observation::Observation;

/// All the work that can be known without writing anything.
pub struct Worklist {
    /// The findings, each with its repairs.
    pub proposals: Vec<Proposal>,
    /// The state with the proposals' edits.
    pub(crate) draft: Draft,
    /// That state and its plan, if it was rehearsed.
    pub(crate) expected: Option<Observation>,
    /// The plan of the first stage that they ask for, once it is found safe.
    pub(crate) stage: Option<Observation>,
}

impl Worklist {
    pub(crate) fn new(real: &Observation) -> Self {
        let draft = Draft::new(real.state.clone());
        Self { proposals: Vec::new(), draft, expected: None, stage: None }
    }

    /// Whether any finding has `status`.
    pub fn has(&self, status: Status) -> bool {
        self.proposals.iter().any(|proposal| proposal.finding.status == status)
    }
}
