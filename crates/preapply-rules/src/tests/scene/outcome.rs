//! What the rules find in a scene, in the forms that tests compare.

use preapply_core::Change;

use preapply_core::unstable::{
    ClusterWrite, Coverage, Field, NewEntry, Proposal, Repair, StateEdit, Token, Waiting, listing,
};

use super::Scene;
use crate::rules::foretell;

impl Scene {
    pub(crate) fn proposals(&self) -> Vec<Proposal> {
        let mut proposals = self.run().unwrap().0;
        if self.is_foretold {
            proposals.extend(self.foreseen().0);
        }
        proposals
    }

    /// The findings of the rules that read the dry run.
    pub(crate) fn foreseen(&self) -> (Vec<Proposal>, Coverage) {
        let decision = self.ask(foretell).unwrap().0;
        (decision.proposals, decision.coverage)
    }

    /// What the apply does to each object, once the dry run has been made.
    pub(crate) fn listed_changes(&self) -> Vec<Change> {
        self.ask(foretell).unwrap().0.changes
    }

    /// One line for each finding: its rule and status, and the work that may go ahead.
    pub(crate) fn outcome(&self) -> Vec<String> {
        let line = |proposal: &Proposal| {
            let head = format!("{} {}", proposal.finding.rule, proposal.finding.status);
            let work: Vec<String> = proposal.repairs.iter().map(describe).collect();
            if work.is_empty() || proposal.is_blocked() {
                head
            } else {
                format!("{head}: {}", work.join(", "))
            }
        };
        self.proposals().iter().map(line).collect()
    }

    #[track_caller]
    pub(crate) fn only(&self) -> Proposal {
        let mut proposals = self.proposals();
        assert_eq!(proposals.len(), 1, "{proposals:#?}");
        proposals.remove(0)
    }

    /// The entry that the only finding would add.
    #[track_caller]
    pub(crate) fn entry(&self) -> NewEntry {
        match self.only().repairs.pop() {
            Some(Repair::State(
                StateEdit::Adopt(entry) | StateEdit::Move { rebuilt: Some(entry), .. },
            )) => entry,
            other => panic!("no new entry: {other:?}"),
        }
    }

    /// Asserts that there is one finding, and that its message or help has `words`.
    #[track_caller]
    pub(crate) fn finds(&self, outcome: &str, words: &str) {
        assert_eq!(self.outcome(), [outcome]);
        let finding = self.only().finding;
        let text = format!("{} {}", finding.message, finding.help);
        assert!(text.contains(words), "`{words}` is not in: {text}");
    }
}

fn describe(repair: &Repair) -> String {
    match repair {
        Repair::State(StateEdit::Adopt(entry)) => format!("adopt {}", entry.object.path()),
        Repair::State(StateEdit::Move { to, rebuilt: None, .. }) => format!("move to {to}"),
        Repair::State(StateEdit::Move { to, .. }) => format!("rebuild as {to}"),
        Repair::State(StateEdit::Amend { fields, .. }) => {
            let describe = |(path, value): &Field| match value {
                Some(value) => format!("{}={value}", path.last().unwrap()),
                None => format!("no {}", path.join(".")),
            };
            fields.iter().map(describe).collect::<Vec<_>>().join(" ")
        }
        Repair::State(StateEdit::Drop { address }) => format!("drop {address}"),
        Repair::State(StateEdit::Withdraw { address }) => format!("withdraw {address}"),
        Repair::Cluster(_, write) => match write {
            ClusterWrite::Unstick { record } => format!("unstick {}", record.metadata.name),
            ClusterWrite::HandOver { object, .. } => format!("hand over {object}"),
            ClusterWrite::CreateAhead { entry, token: Token::None, .. } => {
                format!("create {}", entry.object.path())
            }
            ClusterWrite::CreateAhead { entry, token, .. } => {
                format!("create {} with a {token:?} token", entry.object.path())
            }
            ClusterWrite::CreateToken { account, .. } => {
                format!("create a token for {}", account.path())
            }
            ClusterWrite::MountToken { account, resource_version } => {
                format!("mount {} at version {resource_version}", account.path())
            }
        },
        Repair::Wait(_, Waiting::Account { account, with_token }) => {
            format!("await {}{}", account.path(), if *with_token { " and its token" } else { "" })
        }
        Repair::Wait(_, Waiting::Deletion { namespace }) => format!("outwait {namespace}"),
        Repair::Stage(stage) => format!("apply {}", listing(&stage.targets)),
        Repair::File(edit) => format!("edit {}", edit.file),
    }
}
