//! The one judge of state edits. A rehearsal, the plan after a push, and the run that follows a
//! stopped one all ask it the same question.

use std::collections::HashSet;

use preapply_core::unstable::{Action, Config, Graph, Plan, Policy};
use preapply_core::{Address, Finding};

use crate::approved::{self, Approval};

/// Edits, and the plans on either side of them.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    /// The plan without the edits.
    pub before: &'a Plan,
    /// The plan with them.
    pub after: &'a Plan,
    /// The edits.
    pub edits: &'a [Edited],
    /// The plan of `--expect`.
    pub approved: Option<&'a Approval>,
    /// The configuration that all were planned from.
    pub config: &'a Config,
    /// What the user has allowed.
    pub policy: &'a Policy,
}

/// What an edit did to one entry.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub enum Edited {
    Adopted(Address),
    Amended(Address),
    Dropped(Address),
    Moved { from: Address, to: Address, rebuilt: bool },
}

/// Whether the edits stand.
#[derive(Debug, Default)]
pub struct Ruling {
    /// What the edits would bring about.
    pub objections: Vec<Objection>,
    /// What the plan asks for beyond the approved one.
    pub excess: Vec<Finding>,
    /// Whether the plan fails with and without the edits, and so says nothing of them.
    pub is_unproven: bool,
}

/// A reason against some of the edits.
#[derive(Clone, Debug)]
pub struct Objection {
    /// The edited entries that it is about.
    pub against: Vec<Address>,
    /// A sentence on the harm.
    pub why: String,
    /// The way out.
    pub help: &'static str,
}

/// Edits stand if with them the plan works, finds what they put in state, destroys or replaces
/// nothing more, and stays within the approved one.
pub fn judge(evidence: Evidence<'_>) -> Ruling {
    let mut ruling = Ruling::default();
    match &evidence.after.failure {
        _ if evidence.edits.is_empty() => {}
        Some(_) if evidence.before.failure.is_some() => {
            ruling.is_unproven = true;
            ruling.objections.extend(for_destroys(evidence));
        }
        Some(failure) => ruling.objections.push(for_failure(evidence.edits, failure)),
        None => {
            ruling
                .objections
                .extend(evidence.edits.iter().filter_map(|edit| for_entry(edit, evidence.after)));
            ruling.objections.extend(for_destroys(evidence));
        }
    }
    let excess = evidence.approved.map(|approved| {
        approved::excess(approved, evidence.after, evidence.config, evidence.policy)
    });
    Ruling { excess: excess.unwrap_or_default(), ..ruling }
}

impl Ruling {
    /// Whether the edits may stay.
    pub fn stands(&self) -> bool {
        self.objections.is_empty() && self.excess.is_empty() && !self.is_unproven
    }
}

impl Edited {
    /// Where it leaves the entry.
    pub fn address(&self) -> &Address {
        match self {
            Self::Adopted(address)
            | Self::Amended(address)
            | Self::Dropped(address)
            | Self::Moved { to: address, .. } => address,
        }
    }
}

fn for_failure(edits: &[Edited], failure: &str) -> Objection {
    // A report may be posted where a log is not, so it gets only the headline.
    let headline = failure.lines().find_map(|line| line.trim().strip_prefix("Error: "));
    Objection {
        against: suspects(edits, |address| {
            failure.contains(&format!("{}.{}", address.resource_type(), address.name()))
        }),
        why: format!("With the repair the plan fails ({}).", headline.unwrap_or("see the log")),
        help: "Resolve that error, which the log has in full, and run again.",
    }
}

/// What the provider makes of an entry that it did not write itself.
fn for_entry(edit: &Edited, after: &Plan) -> Option<Objection> {
    let change = after.change(edit.address())?;
    let (why, help) = match (edit, change.action) {
        (Edited::Adopted(_) | Edited::Moved { rebuilt: true, .. }, Action::Create) => (
            "But the provider does not find it.".into(),
            "Check that this resource type's API version is still served, and that --kubeconfig, \
             if given, is the provider's cluster.",
        ),
        (Edited::Adopted(_), Action::Replace { .. }) => {
            // Old releases name no attribute.
            let paths = change.replace_paths.join(", ");
            let cause = if paths.is_empty() { paths } else { format!(", because of its {paths}") };
            (
                format!("Once adopted, the next plan would replace it{cause}."),
                "Make the configuration match the live object there, or delete the object yourself.",
            )
        }
        _ => return None,
    };
    Some(Objection { against: vec![edit.address().clone()], why, help })
}

/// A plan that failed is partial, so it can be compared only where it has a change.
fn for_destroys(Evidence { before, after, edits, config, .. }: Evidence<'_>) -> Option<Objection> {
    let destroys =
        |plan: &Plan, address| plan.change(address).is_some_and(|change| change.action.destroys());
    // These were doomed under their old address, or have an objection of their own.
    let excused: HashSet<&Address> = edits
        .iter()
        .filter(|edit| match edit {
            Edited::Moved { from, .. } => destroys(before, from),
            Edited::Adopted(_) => true,
            Edited::Amended(_) | Edited::Dropped(_) => false,
        })
        .map(Edited::address)
        .collect();
    let (doomed, change) = after
        .changes()
        .filter(|(address, _)| before.failure.is_none() || before.has(address))
        .find(|(address, change)| {
            change.action.destroys()
                && !address.is_data()
                && !destroys(before, address)
                && !excused.contains(address)
        })?;
    let graph = Graph::new(config);
    let (verb, help) = if change.action == Action::Delete {
        (
            "destroy",
            "If a moved block is pending, record it first with `terraform apply -refresh-only`.",
        )
    } else {
        (
            "replace",
            "If that is not wanted, take this resource out of its replace_triggered_by, or add \
             ignore_changes to it, for one apply. If it is, pass -replace for it after `--`.",
        )
    };
    Some(Objection {
        against: suspects(edits, |address| graph.depends_on(&doomed.block(), &address.block())),
        why: format!("With the repair the plan would {verb} {doomed}."),
        help,
    })
}

/// The edited entries that are `likely` causes, or all if none is.
fn suspects(edits: &[Edited], likely: impl Fn(&Address) -> bool) -> Vec<Address> {
    let all = || edits.iter().map(Edited::address);
    let names_one = all().any(&likely);
    all().filter(|address| !names_one || likely(address)).cloned().collect()
}
