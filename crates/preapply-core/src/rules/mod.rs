//! The rules: pure functions from a [`World`] to [`Proposal`]s, one file each. None uses another.

mod already_exists;
mod automount_default;
mod automount_mismatch;
mod cluster_unknown;
mod declared_twice;
mod default_account_race;
mod default_secret_name;
mod destroys_data;
mod failed_create;
mod field_conflict;
mod forbidden;
mod inconsistent_result;
mod injected_secret;
mod legacy_token;
mod missing_crd;
mod missing_namespace;
mod null_identity;
mod plan_changed;
mod refused;
mod release_stuck;
mod removed_api;
mod renamed;
mod terminating_namespace;
mod token_before_account;
mod token_wait;
mod unreadable_entry;
mod would_hang;
mod wrong_cluster;

use std::collections::{BTreeMap, BTreeSet};

pub use plan_changed::unapproved_work;

use crate::facts::World;
use crate::facts::verdict::Verdicts;
use crate::model::{
    Coverage, Denied, Plan, Proposal, ProviderRef, Query, Rule, Status, Trial, Unread,
};
use crate::providers::Write;
use crate::remedies::{Examined, hand_over};

/// Why [`decide`] has no answer.
#[derive(Debug)]
pub enum Undecided {
    /// Add the answers to the snapshot, and ask again.
    Needs(BTreeMap<ProviderRef, BTreeSet<Query>>),
    /// A rule cannot do without a read that is forbidden.
    Denied(Denied),
}

/// A rule that reads the dry run.
type Foresight = fn(&World<'_>, &Verdicts<'_>) -> Vec<Examined>;

const FORESIGHTS: [(Rule, Foresight); 9] = [
    (Rule::AlreadyExists, hand_over::check),
    (Rule::MissingNamespace, missing_namespace::check),
    (Rule::Refused, refused::check),
    (Rule::Forbidden, forbidden::check),
    (Rule::FieldConflict, field_conflict::check),
    (Rule::InconsistentResult, inconsistent_result::check),
    (Rule::RemovedApi, removed_api::check),
    (Rule::DestroysData, destroys_data::check),
    (Rule::WouldHang, would_hang::check),
];

/// What a rule's file gives the list below.
struct Logic {
    check: fn(&World<'_>) -> Vec<Examined>,
    /// Whether what the rule finds can be the cause of this one of a plan's errors.
    explains: fn(&str) -> bool,
}

impl Logic {
    /// For a rule whose findings never fail a plan.
    const fn new(check: fn(&World<'_>) -> Vec<Examined>) -> Self {
        Self { check, explains: |_| false }
    }

    /// `None` for a rule that reads the dry run, or reports on the run itself.
    fn of(rule: Rule) -> Option<Self> {
        Some(match rule {
            Rule::AlreadyExists => already_exists::LOGIC,
            Rule::AutomountDefault => automount_default::LOGIC,
            Rule::AutomountMismatch => automount_mismatch::LOGIC,
            Rule::ClusterUnknown => cluster_unknown::LOGIC,
            Rule::DefaultAccountRace => default_account_race::LOGIC,
            Rule::DefaultSecretName => default_secret_name::LOGIC,
            Rule::FailedCreate => failed_create::LOGIC,
            Rule::LegacyToken => legacy_token::LOGIC,
            Rule::MissingCrd => missing_crd::LOGIC,
            Rule::MissingNamespace => missing_namespace::LOGIC,
            Rule::DeclaredTwice => declared_twice::LOGIC,
            Rule::InjectedSecret => injected_secret::LOGIC,
            Rule::NullIdentity => null_identity::LOGIC,
            Rule::ReleaseStuck => release_stuck::LOGIC,
            Rule::Renamed => renamed::LOGIC,
            Rule::TerminatingNamespace => terminating_namespace::LOGIC,
            Rule::TokenBeforeAccount => token_before_account::LOGIC,
            Rule::TokenWait => token_wait::LOGIC,
            Rule::UnreadableEntry => unreadable_entry::LOGIC,
            Rule::WrongCluster => wrong_cluster::LOGIC,
            Rule::FieldConflict
            | Rule::DestroysData
            | Rule::Forbidden
            | Rule::InconsistentResult
            | Rule::Refused
            | Rule::RemovedApi
            | Rule::WouldHang
            | Rule::ErroredState
            | Rule::NotReady
            | Rule::PlanChanged
            | Rule::StateChanged
            | Rule::StateLocked => return None,
        })
    }
}

/// Runs every rule that the policy leaves on.
pub fn decide(world: &World<'_>) -> Result<Vec<Proposal>, Undecided> {
    let rules = Rule::all().filter(|&rule| world.policy.runs(rule)).filter_map(Logic::of);
    let mut proposals = settle(rules.flat_map(|logic| (logic.check)(world)))?;
    missing_namespace::leave_to_others(&mut proposals);
    if world.policy.runs(Rule::WrongCluster) {
        // On the wrong cluster every other finding is beside the point.
        let alarms = settle(wrong_cluster::check_writes(world, &proposals))?;
        if !alarms.is_empty() {
            proposals = alarms;
        }
    }
    Ok(proposals)
}

/// Runs the rules that read the dry run, and says how much of the plan the server judged.
pub fn foretell(
    world: &World<'_>,
    tried: &[(Write, Trial)],
) -> Result<(Vec<Proposal>, Coverage), Undecided> {
    let (verdicts, unread) = Verdicts::new(world, tried);
    let rules = FORESIGHTS.iter().filter(|(rule, _)| !world.policy.skip.contains(rule));
    let examined = rules.flat_map(|(_, check)| check(world, &verdicts));
    let proposals = settle(unread.into_iter().map(Err).chain(examined))?;
    let mut coverage = verdicts.coverage();
    if world.policy.runs(Rule::DestroysData) {
        coverage.doubt(destroys_data::unchecked(world, &verdicts));
    }
    Ok((proposals, coverage))
}

/// Those of `proposals` that say why `plan` failed. It is empty if the failure is the user's to
/// read: nothing may be written for a plan that would fail all the same.
pub fn explained(plan: &Plan, mut proposals: Vec<Proposal>) -> Vec<Proposal> {
    let errors = plan.errors();
    let explains = |proposal: &Proposal, error: &str| {
        proposal.finding.status != Status::Warning
            && Logic::of(proposal.finding.rule).is_some_and(|logic| (logic.explains)(error))
    };
    proposals.retain(|proposal| errors.iter().any(|error| explains(proposal, error)));
    let has_cause = |error: &String| proposals.iter().any(|proposal| explains(proposal, error));
    if !(errors.iter().all(has_cause) || proposals.iter().any(Proposal::is_blocked)) {
        proposals.clear();
    }
    proposals
}

fn settle(examined: impl IntoIterator<Item = Examined>) -> Result<Vec<Proposal>, Undecided> {
    let mut proposals = Vec::new();
    let mut needs = BTreeMap::<_, BTreeSet<_>>::new();
    for result in examined {
        match result {
            Ok(proposal) => proposals.extend(proposal),
            Err(Unread::Pending(provider, queries)) => {
                needs.entry(provider).or_default().extend(queries)
            }
            Err(Unread::Denied(denied)) => return Err(Undecided::Denied(denied)),
            Err(Unread::Unknown) => {}
        }
    }
    if needs.is_empty() { Ok(proposals) } else { Err(Undecided::Needs(needs)) }
}
