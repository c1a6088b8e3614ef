//! What a run found and did.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use encoding_rs::UTF_8;
use preapply_core::unstable::short_listing;
use preapply_core::{Change, Finding, Location, Rule, Status, Unchecked};

use crate::caller::Caller;
use crate::checkout::Checkout;
use crate::exceptions::{self, Exception};
use crate::pieces::{Respell, respell};
use crate::totals::PlanTotals;

const WRITES_SHOWN: usize = 20;
const STEPS_NAMED: usize = 5;

/// What a run found and did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Empty if nothing is wrong.
    pub findings: Vec<Finding>,
    /// The number of resource instances whose planned write the server judged.
    pub checked: usize,
    /// The planned writes that it did not judge. They have no effect on the outcome.
    pub unchecked: Vec<Unchecked>,
    /// What the apply does to each object, deletes first. It is as it will be after the repairs.
    pub changes: Vec<Change>,
    /// The plan that `Options::out` asked for, as an absolute path.
    pub plan_file: Option<PathBuf>,
    /// What the last plan would do. While a finding is repairable or blocked, that is without any
    /// of the repairs that are still due. `None` if the run ended without a plan.
    pub plan: Option<PlanTotals>,
    /// Whether the last plan would change anything. `None` if the run ended without one.
    pub has_changes: Option<bool>,
    /// Why the run could not finish. Only `run` returns a report that has one.
    pub error: Option<String>,
    /// A sentence for each write to the state, a cluster or a `.tf` file, in order.
    pub writes: Vec<String>,
    /// What `preapply.toml` and the flags allow or forbid, and which of that was used.
    pub exceptions: Vec<Exception>,
    /// How many tries `apply` has made: 0 if it has applied nothing. `None` for other commands.
    pub attempts: Option<u32>,
    /// Whether the last of them has finished.
    #[doc(hidden)]
    pub is_applied: bool,
    /// What to say when nothing is wrong, if not the usual.
    #[doc(hidden)]
    pub all_clear: Option<String>,
    /// Sentences for its end.
    #[doc(hidden)]
    pub notes: Vec<String>,
    pub(crate) caller: Caller,
    pub(crate) checkout: Checkout,
    pub(crate) source_lines: BTreeMap<Location, String>,
    pub(crate) spelling: Option<Respell>,
}

/// A report in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// Nothing needed repair. There may be warnings.
    Ready,
    /// `repair` has work to do.
    Repairable,
    /// This run made repairs, and the apply may go ahead.
    Repaired,
    /// A person must act.
    Blocked,
    /// The run could not finish.
    Error,
    /// `apply` has applied the whole plan. There may be warnings.
    Applied,
    /// `apply` began to apply, and did not finish.
    Failed,
}

impl Report {
    /// The most urgent status among the findings.
    pub fn outcome(&self) -> Outcome {
        if self.attempts.is_some_and(|it| it > 0) && !self.is_applied {
            return Outcome::Failed;
        } else if self.error.is_some() {
            return Outcome::Error;
        }
        match self
            .findings
            .iter()
            .map(|finding| finding.status)
            .min_by_key(|status| urgency(*status))
        {
            Some(Status::Blocked) => Outcome::Blocked,
            _ if self.is_applied => Outcome::Applied,
            Some(Status::Repairable) => Outcome::Repairable,
            Some(Status::Repaired) => Outcome::Repaired,
            _ => Outcome::Ready,
        }
    }

    /// The binary's exit code: 0 ready, repaired or applied, 1 error, 2 repairable, 3 blocked, 4 failed.
    pub fn exit_code(&self) -> u8 {
        match self.outcome() {
            Outcome::Ready | Outcome::Repaired | Outcome::Applied => 0,
            Outcome::Error => 1,
            Outcome::Repairable => 2,
            Outcome::Blocked => 3,
            Outcome::Failed => 4,
        }
    }

    /// Has every form spell commands and flags another way. Not public API.
    #[doc(hidden)]
    pub fn respelled(self, spelling: Respell) -> Self {
        Self { spelling: Some(spelling), ..self }
    }

    /// Quotes the blocks in the root module `dir`, and completes each suggested command. Not public API.
    #[doc(hidden)]
    pub fn for_caller(mut self, caller: Caller, dir: &Path) -> Self {
        for text in self.findings.iter_mut().map(|it| &mut it.help).chain(&mut self.notes) {
            *text = caller.complete(text);
        }
        let error = self.error.take().map(|it| caller.complete_advice(&it));
        Self { error, caller, checkout: Checkout::around(dir), ..self }.with_source_lines(dir)
    }

    #[cfg(test)]
    pub(crate) fn new(findings: Vec<Finding>) -> Self {
        Self { findings, ..Self::default() }
    }

    /// Keeps the start of each located line. Past its brace, or in JSON, there could be a secret.
    pub(crate) fn with_source_lines(mut self, dir: &Path) -> Self {
        let mut by_file = BTreeMap::<_, BTreeSet<_>>::new();
        for location in self.findings.iter().filter_map(|finding| finding.location.as_ref()) {
            by_file.entry(&location.file).or_default().insert(location.line);
        }
        for (file, wanted) in by_file.into_iter().filter(|(file, _)| !file.ends_with(".json")) {
            let bytes = fs::read(dir.join(file)).unwrap_or_default();
            let text = UTF_8.decode(&bytes).0;
            for (line, source) in (1..).zip(text.lines()).filter(|(line, _)| wanted.contains(line))
            {
                let header =
                    source.split_once('{').map(|(header, _)| format!("{} {{", header.trim()));
                self.source_lines.extend(header.map(|header| (Location::new(file, line), header)));
            }
        }
        self
    }

    pub(crate) fn spell(&self, text: &str) -> String {
        self.spelling.map_or_else(|| text.into(), |spelling| respell(text, spelling))
    }

    pub(crate) fn plan_line(&self) -> Option<String> {
        let is_final = self.findings.iter().all(|it| it.status != Status::Repairable);
        Some(format!("Plan{}: {}.", if is_final { "" } else { " before the repair" }, self.plan?))
    }

    /// What follows the verdict. After an early end, the findings may not account for every write.
    pub(crate) fn closing_lines(&self) -> Vec<String> {
        let has_ended_early =
            matches!(self.outcome(), Outcome::Blocked | Outcome::Error | Outcome::Failed)
                && !self.is_applied;
        let writes = if has_ended_early { with_steps_joined(&self.writes) } else { Vec::new() };
        let (shown, more) = writes.split_at(writes.len().min(WRITES_SHOWN));
        let more = (!more.is_empty())
            .then(|| format!("The JSON report lists {} more writes.", more.len()));
        shown
            .iter()
            .cloned()
            .chain(more)
            .chain(self.notes.iter().cloned())
            .chain(exceptions::lines(&self.exceptions))
            .collect()
    }

    /// "Ready" alone only if every write was checked, and nothing is foretold.
    fn ready_headline(&self) -> String {
        let warnings = match self.findings.iter().filter(|it| it.status == Status::Warning).count()
        {
            0 => None,
            1 => Some("1 warning".into()),
            count => Some(format!("{count} warnings")),
        };
        let (unchecked, all) = (self.unchecked.len(), self.checked + self.unchecked.len());
        let writes = if all == 1 { "write" } else { "writes" };
        let share = (unchecked > 0).then(|| format!("{unchecked} of {all} {writes} unchecked"));
        let limits: Vec<String> = warnings.into_iter().chain(share).collect();
        if limits.is_empty() {
            "Ready".into()
        } else {
            format!("Ready, with {}", limits.join(" and "))
        }
    }

    /// What follows the headline, which has counted the warnings.
    fn after_repairs(&self) -> String {
        let repaired = || self.findings.iter().filter(|it| it.status == Status::Repaired);
        let done = [(Rule::AlreadyExists, "adopted"), (Rule::Renamed, "renamed")];
        let done = done.into_iter().filter(|(rule, _)| repaired().any(|it| it.rule == *rule));
        let risk = match Vec::from_iter(done.map(|(_, word)| word)).join(" or ") {
            done if done.is_empty() => done,
            done => format!(": an older one may destroy what was {done}"),
        };
        format!("{} repaired. Apply this configuration next{risk}.", repaired().count())
    }

    /// A headline and a sentence on where things stand, and what comes next.
    pub(crate) fn verdict(&self) -> (String, String) {
        let mut counts = BTreeMap::new();
        for finding in &self.findings {
            counts.entry(urgency(finding.status)).or_insert((finding.status, 0_usize)).1 += 1;
        }
        let count = |&(status, count): &(Status, usize)| {
            let plural = if count > 1 { "s" } else { "" };
            match status {
                Status::Blocked => format!("{count} problem{plural}"),
                Status::Warning => format!("{count} warning{plural}"),
                _ => format!("{count} {status}"),
            }
        };
        let counts = counts.values().map(count).collect::<Vec<_>>().join(", ");
        match self.outcome() {
            Outcome::Error => {
                ("Error".into(), "The run could not finish. Its log says why.".into())
            }
            Outcome::Failed => {
                let counts = if counts.is_empty() { "Its log says why".into() } else { counts };
                ("Failed".into(), format!("The apply began, and did not finish. {counts}."))
            }
            Outcome::Applied => {
                let tries = self.attempts.filter(|it| *it > 1).map(|it| format!(", at try {it}"));
                let counts = if counts.is_empty() { counts } else { format!(" {counts}.") };
                (
                    "Applied".into(),
                    format!("The apply has finished{}.{counts}", tries.unwrap_or_default()),
                )
            }
            Outcome::Blocked if self.is_applied => (
                "Blocked".into(),
                format!("{counts}. The apply has finished, but what it wrote is failing."),
            ),
            Outcome::Blocked => {
                ("Blocked".into(), format!("{counts}. Resolve what is blocked, and run again."))
            }
            Outcome::Repairable => (
                "Repairable".into(),
                self.caller.complete(&format!(
                    "{counts}. Run `preapply repair` right before the apply, after any approval."
                )),
            ),
            Outcome::Repaired => (self.ready_headline(), self.after_repairs()),
            Outcome::Ready => {
                let all_clear = self.all_clear.clone().filter(|_| self.findings.is_empty());
                (self.ready_headline(), all_clear.unwrap_or_else(|| "Nothing to repair.".into()))
            }
        }
    }
}

/// Terraform's own output has a line for each step that it has finished.
fn with_steps_joined(writes: &[String]) -> Vec<String> {
    let mut lines = writes.to_vec();
    for verb in ["Applied ", "Destroyed "] {
        let steps = Vec::from_iter(lines.extract_if(.., |it| it.starts_with(verb)));
        let addresses = steps.iter().filter_map(|it| it.strip_prefix(verb)?.strip_suffix('.'));
        let joined = format!("{verb}{}.", short_listing(addresses, STEPS_NAMED));
        lines.extend((!steps.is_empty()).then_some(joined));
    }
    lines
}

pub(crate) fn urgency(status: Status) -> u8 {
    match status {
        Status::Blocked => 0,
        Status::Repairable => 1,
        Status::Repaired => 2,
        _ => 3,
    }
}

/// The address, or else the object.
pub(crate) fn subject(finding: &Finding) -> Option<String> {
    finding
        .address
        .as_ref()
        .map(ToString::to_string)
        .or_else(|| finding.object.as_ref().map(ToString::to_string))
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ready => "ready",
            Self::Repairable => "repairable",
            Self::Repaired => "repaired",
            Self::Blocked => "blocked",
            Self::Error => "error",
            Self::Applied => "applied",
            Self::Failed => "failed",
        })
    }
}
