//! What a run has written and found. The report is made from it, however the run ends.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use preapply_core::unstable::{Coverage, Plan, Policy, Proposal};
use preapply_core::{Address, Change, Finding, ObjectId, Status};

use crate::error::{Error, Stop};
use crate::journal::Journal;
use crate::secrets::Secrets;

/// What a run has written and found so far.
#[derive(Default)]
pub struct Ledger {
    /// The part that lasts: backups, and the record for `undo` and for the next run.
    pub journal: Journal,
    /// Every write that was sent.
    writes: Vec<(Written, Delivery)>,
    /// Work that is done for good.
    repaired: Vec<Finding>,
    /// Edits that are pushed, and that no plan has confirmed yet.
    pub(crate) unverified: Vec<Proposal>,
    /// Findings that are not repaired.
    pub open: Vec<Finding>,
    /// How much of the last plan the servers judged.
    pub(crate) coverage: Coverage,
    /// What it does to each object.
    pub(crate) changes: Vec<Change>,
    /// The last plan.
    plan: Option<Plan>,
    /// Whether that would change anything, if the run got to its end with it.
    has_changes: Option<bool>,
    /// Sentences for the end of the report.
    pub notes: Vec<String>,
    /// Findings that `--skip RULE=PATTERN` has kept quiet.
    pub(crate) skipped: Vec<Finding>,
    /// Warnings that `--deny` or `--strict` has blocked.
    denied: Vec<Finding>,
    /// Whether the engine is OpenTofu, for the commands that findings suggest.
    pub is_opentofu: bool,
    /// How far `apply` has got.
    pub(crate) application: Application,
    /// How many tries it has made.
    pub(crate) attempts: u32,
    /// The steps at which the last of them has failed.
    pub(crate) failures: Vec<Finding>,
    /// How far that try got.
    pub(crate) extent: Option<String>,
}

/// How far `apply` has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Application {
    /// Nothing is applied.
    #[default]
    NotBegun,
    /// Something may be.
    Begun,
    /// All is.
    Finished,
}

/// What the ledger says of one plan.
#[derive(Clone)]
pub(crate) struct Account(Option<Plan>, Option<bool>, Coverage, Vec<Change>);

/// A closed ledger, with no sensitive name in it.
pub struct RunSummary {
    /// What is repaired, then what is not.
    pub findings: Vec<Finding>,
    /// A sentence for each write, in order.
    pub writes: Vec<String>,
    /// Sentences for the end of the report.
    pub notes: Vec<String>,
    /// How much of the last plan the servers judged.
    pub coverage: Coverage,
    /// What it does to each object.
    pub changes: Vec<Change>,
    /// The last plan.
    pub plan: Option<Plan>,
    /// Whether that would change anything, if the run got to its end with it.
    pub has_changes: Option<bool>,
    /// Findings that `--skip RULE=PATTERN` has kept quiet. They are not fit to be shown.
    pub skipped: Vec<Finding>,
    /// Warnings that `--deny` or `--strict` has blocked, likewise.
    pub denied: Vec<Finding>,
    /// Whether the engine is OpenTofu.
    pub is_opentofu: bool,
    /// How far `apply` has got.
    pub application: Application,
    /// How many tries it has made.
    pub attempts: u32,
    /// Why the run could not finish.
    pub error: Option<Error>,
}

/// One write, to anything that outlasts the run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Written {
    /// With where its backup is, unless it is encrypted.
    State(Option<String>),
    /// An object was created.
    Created(ObjectId),
    /// One was changed.
    Patched(ObjectId),
    /// With the name of the release's record.
    Unstuck(String),
    /// A step of an apply.
    Applied(Address),
    /// One that only destroys.
    Destroyed(Address),
    /// A `.tf` file was edited.
    File(String),
}

enum Delivery {
    InDoubt,
    Arrived,
    Refused,
}

/// A write that is under way. Left unsettled, it is reported as one that may have arrived.
pub struct Attempt(usize);

impl Ledger {
    /// An empty one for the root module `dir`.
    pub fn new(dir: &Path) -> Self {
        Self { journal: Journal::new(dir), ..Self::default() }
    }

    /// Enters a write before it is sent.
    pub fn attempt(&mut self, written: Written) -> Attempt {
        self.writes.push((written, Delivery::InDoubt));
        Attempt(self.writes.len() - 1)
    }

    /// Says what is now certain of a write.
    pub fn settle(&mut self, Attempt(position): Attempt, has_arrived: bool) {
        self.writes[position].1 = if has_arrived { Delivery::Arrived } else { Delivery::Refused };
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

    /// Enters work that is done for good.
    pub fn add_repaired(&mut self, proposals: impl IntoIterator<Item = Proposal>) {
        self.repaired.extend(proposals.into_iter().map(|proposal| proposal.repaired()));
    }

    /// Blocks `finding` if it is a warning that the user does not accept.
    pub fn deny(&mut self, policy: &Policy, finding: &mut Finding) {
        if finding.status == Status::Warning
            && (policy.strict || policy.denies(finding.rule, finding.address.as_ref()))
        {
            finding.status = Status::Blocked;
            self.denied.push(finding.clone());
        }
    }

    /// Whether there is any.
    pub fn has_repaired(&self) -> bool {
        !self.repaired.is_empty()
    }

    /// Enters `proposals` as all that is not repaired.
    pub fn leave_open(&mut self, proposals: impl IntoIterator<Item = Proposal>) {
        self.open = proposals.into_iter().map(|proposal| proposal.finding).collect();
    }

    /// Ends the run with `proposals`, of which some are blocked.
    pub(crate) fn block_on(&mut self, proposals: impl IntoIterator<Item = Proposal>) -> Stop {
        self.leave_open(proposals);
        Stop::Blocked(Vec::new())
    }

    /// Notes the plan at which the run is blocked.
    pub(crate) fn stop_at(&mut self, plan: &Plan) {
        self.plan = Some(plan.clone());
    }

    /// Notes the plan that the apply is to follow.
    pub fn end_with(&mut self, plan: &Plan) {
        self.plan = Some(plan.clone());
        self.has_changes = plan.failure.is_none().then_some(plan.has_changes);
    }

    /// What it says of the last plan.
    pub(crate) fn account_of_plan(&self) -> Account {
        Account(self.plan.clone(), self.has_changes, self.coverage.clone(), self.changes.clone())
    }

    /// Has it say that again.
    pub(crate) fn restore(&mut self, account: Account) {
        Account(self.plan, self.has_changes, self.coverage, self.changes) = account;
    }

    /// What there is to say of a run that ended so.
    pub fn close(self, end: Result<(), Stop>, secrets: &Secrets) -> RunSummary {
        let unverified = self.unverified.iter().map(|proposal| {
            let mut finding = proposal.repaired();
            finding.help += " No plan has confirmed that yet; the next repair will.";
            finding
        });
        let mut findings = last_of_each(self.repaired.into_iter().chain(unverified));
        let extent = self.extent.filter(|_| !self.failures.is_empty());
        findings.extend(self.open.into_iter().chain(self.failures));
        let mut error = None;
        match end {
            Ok(()) => {}
            Err(Stop::Blocked(more)) => findings.extend(more),
            Err(Stop::Failed(cause)) => error = Some(cause.hiding(&secrets.names())),
        }
        findings.iter_mut().for_each(|finding| secrets.names().hide_in(finding));

        let describe = |(written, delivery): &(Written, Delivery)| {
            let sentence = secrets.hide(&match delivery {
                Delivery::InDoubt => format!("May have {written}."),
                Delivery::Arrived => format!("{written}."),
                Delivery::Refused => return None,
            });
            Some(sentence[..1].to_uppercase() + &sentence[1..])
        };
        let writes = self.writes.iter().filter_map(describe).collect();
        let (mut notes, mut changes) = (self.notes, self.changes);
        changes.iter_mut().for_each(|change| secrets.names().hide_in_change(change));
        notes.splice(..0, extent);
        // An apply has built on them.
        if self.journal.has_edits_in_effect()
            && self.application == Application::NotBegun
            && let Some(folder) = self.journal.location()
        {
            notes.insert(0, format!("`preapply undo` takes back the state edits, from {folder}."));
        }
        RunSummary {
            findings,
            writes,
            notes,
            coverage: self.coverage,
            changes,
            plan: self.plan,
            has_changes: self.has_changes,
            skipped: self.skipped,
            denied: self.denied,
            is_opentofu: self.is_opentofu,
            application: self.application,
            attempts: self.attempts,
            error,
        }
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
            Self::Destroyed(address) => write!(f, "destroyed {address}"),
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
