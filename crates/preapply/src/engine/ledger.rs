//! What a run has written and found. The report is made from it, however the run ends.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use preapply_core::unstable::{Plan, Proposal, SensitiveNames, sensitive_names};
use preapply_core::{Address, Finding, ObjectId};

use super::Observation;
use crate::error::Stop;
use crate::journal::Journal;
use crate::{Error, PlanTotals, Report};

pub(crate) struct Ledger {
    /// The part that lasts: backups, and the record for `undo` and for the next run.
    pub(crate) journal: Journal,
    /// Every write that was sent, with whether it is known to have arrived. A refused one is `None`.
    writes: Vec<Option<(Written, bool)>>,
    /// Work that is done for good.
    pub(super) repaired: Vec<Proposal>,
    /// Edits that are pushed, and that no plan has confirmed yet.
    pub(super) unverified: Vec<Proposal>,
    /// Findings that are not repaired.
    pub(crate) open: Vec<Proposal>,
    /// What the report says beside them.
    pub(crate) rest: Report,
    /// `terraform` or `tofu`, for the commands that findings suggest.
    pub(crate) program: &'static str,
}

/// One write, to anything that outlasts the run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Written {
    /// With where its backup is, unless it is encrypted.
    State(Option<String>),
    Created(ObjectId),
    Patched(ObjectId),
    /// With the name of the release's record.
    Unstuck(String),
    /// A step of a first stage.
    Applied(Address),
    File(String),
}

/// A write that is under way. Left unsettled, it is reported as one that may have arrived.
pub(crate) struct Attempt(usize);

/// The sensitive names that the run has come across.
#[derive(Default)]
pub(crate) struct Secrets(Mutex<SensitiveNames>);

impl Ledger {
    /// An empty one for the root module `dir`.
    pub(crate) fn new(dir: &Path) -> Self {
        Self {
            journal: Journal::new(dir),
            writes: Vec::new(),
            repaired: Vec::new(),
            unverified: Vec::new(),
            open: Vec::new(),
            rest: Report::default(),
            program: "terraform",
        }
    }

    /// Enters a write before it is sent.
    pub(crate) fn attempt(&mut self, written: Written) -> Attempt {
        self.writes.push(Some((written, false)));
        Attempt(self.writes.len() - 1)
    }

    /// Says what is now certain of a write.
    pub(crate) fn settle(&mut self, Attempt(position): Attempt, has_arrived: bool) {
        let write = self.writes[position].take();
        self.writes[position] = write.filter(|_| has_arrived).map(|(written, _)| (written, true));
    }

    /// The same from a cluster's answer. An error that is no refusal leaves the write in doubt.
    pub(super) fn settle_by<T>(
        &mut self,
        attempt: Attempt,
        answer: &Result<T, Stop>,
        has_arrived: impl Fn(&T) -> bool,
    ) {
        match answer {
            Ok(answer) => self.settle(attempt, has_arrived(answer)),
            Err(stop) if stop.is_refusal() => self.settle(attempt, false),
            Err(_) => {}
        }
    }

    pub(crate) fn add_repaired(&mut self, proposals: Vec<Proposal>) {
        self.repaired.extend(proposals);
    }

    pub(crate) fn has_repaired(&self) -> bool {
        !self.repaired.is_empty()
    }

    /// Enters what a command that writes nothing has found.
    pub(crate) fn take_over(&mut self, mut report: Report) {
        self.open.extend(report.findings.drain(..).map(Proposal::from));
        self.rest = report;
    }

    /// Notes the plan that the apply is to follow.
    pub(crate) fn end_with(&mut self, plan: &Plan) {
        self.rest.has_changes = plan.failure.is_none().then_some(plan.has_changes);
        self.rest.plan = PlanTotals::of(plan);
    }

    /// The report of a run that ended so, and its error if it had one.
    pub(crate) fn close(self, end: Result<(), Stop>, secrets: &Secrets) -> (Report, Option<Error>) {
        let unverified = self.unverified.iter().map(|proposal| {
            let mut finding = proposal.repaired();
            finding.help += " No plan has confirmed that yet; the next repair will.";
            finding
        });
        let mut findings =
            last_of_each(self.repaired.iter().map(Proposal::repaired).chain(unverified));
        findings.extend(self.open.into_iter().map(|proposal| proposal.finding));
        let mut error = None;
        match end {
            Ok(()) => {}
            Err(Stop::Blocked(more)) => findings.extend(more),
            Err(Stop::Failed(cause)) => error = Some(cause.hiding(&secrets.names())),
        }
        for finding in &mut findings {
            secrets.names().hide_in(finding);
            for start in ['`', '\n'] {
                let ours = format!("{start}{} ", self.program);
                finding.help = finding.help.replace(&format!("{start}terraform "), &ours);
            }
        }

        let describe = |(written, has_arrived): &(Written, bool)| {
            let doubt = if *has_arrived { "" } else { "May have " };
            let sentence = secrets.hide(&format!("{doubt}{written}."));
            sentence[..1].to_uppercase() + &sentence[1..]
        };
        let writes = self.writes.iter().flatten().map(describe).collect();
        let mut report =
            Report { findings, writes, error: error.as_ref().map(Error::to_string), ..self.rest };
        if self.journal.has_edits_in_effect()
            && let Some(folder) = self.journal.location()
        {
            let undo = self.journal.undo_command();
            report.notes.insert(0, format!("`{undo}` takes back the state edits, from {folder}."));
        }
        (report, error)
    }
}

impl Secrets {
    /// Adds those that `seen` marks.
    pub(crate) fn learn(&self, seen: &Observation) {
        self.names().merge(sensitive_names(&seen.plan, &seen.stored));
    }

    pub(crate) fn hide(&self, text: &str) -> String {
        self.names().hide(text)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.names().is_empty()
    }

    fn names(&self) -> MutexGuard<'_, SensitiveNames> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::State(Some(backup)) => write!(f, "changed the state, which was as in {backup}"),
            Self::State(None) => write!(f, "changed the state"),
            Self::Created(object) => write!(f, "created {object}"),
            Self::Patched(object) => write!(f, "patched {object}"),
            Self::Unstuck(record) => write!(f, "marked the release record {record} failed"),
            Self::Applied(address) => write!(f, "applied {address}"),
            Self::File(name) => write!(f, "edited {name}"),
        }
    }
}

/// Work that took several rounds is reported once.
fn last_of_each(findings: impl Iterator<Item = Finding>) -> Vec<Finding> {
    let mut findings: Vec<Finding> = findings.collect();
    let key = |finding: &Finding| (finding.rule, finding.address.clone(), finding.help.clone());
    let last: HashMap<_, _> =
        findings.iter().enumerate().map(|(position, finding)| (key(finding), position)).collect();
    let mut positions = 0..;
    findings.retain(|finding| last.get(&key(finding)).copied() == positions.next());
    findings
}
