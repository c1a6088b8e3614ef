//! The rules: pure functions from a [`World`] to [`Proposal`]s, one file each. None uses another.

mod already_exists;
mod automount_default;
mod automount_mismatch;
mod cluster_unknown;
mod controller_conflict;
mod declared_twice;
mod default_account_race;
mod default_secret_name;
mod destroys_data;
mod drifted;
mod failed_create;
mod field_conflict;
mod forbidden;
mod ignored_input;
mod inconsistent_result;
mod injected_secret;
mod left_behind;
mod legacy_token;
mod missing_crd;
mod missing_dependency;
mod missing_namespace;
mod null_identity;
mod plan_changed;
mod refused;
mod release_stuck;
mod removed_api;
mod renamed;
mod stale_crd;
mod state_changed;
mod terminating_namespace;
mod token_before_account;
mod token_wait;
mod unhealthy;
mod unreadable_entry;
mod would_hang;
mod wrong_cluster;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use preapply_core::unstable::{Coverage, Denied, Plan, Proposal, ProviderRef};
use preapply_core::{Address, Finding, Rule, Status, Unchecked};
use preapply_judge::unstable::{Approval, excess};

use crate::facts::World;
use crate::facts::forecast::intended::Forecast;
use crate::facts::verdict::Verdicts;
use crate::remedies::{Diagnosis, Examined, Foreseen, other_version, resent_step};
use crate::snapshot::{Query, Unread};

pub use plan_changed::unapproved_work;

/// The rules that look at a `-destroy` plan as it is. None of them adopts or creates.
const BEFORE_A_DESTROY: [Rule; 5] = [
    Rule::ClusterUnknown,
    Rule::DeclaredTwice,
    Rule::MissingCrd,
    Rule::NullIdentity,
    Rule::UnreadableEntry,
];

/// What the rules have found.
#[derive(Default)]
pub struct Decision {
    /// What is to be reported.
    pub proposals: Vec<Proposal>,
    /// What `--skip RULE=PATTERN` has kept out of those.
    pub skipped: Vec<Finding>,
}

/// Why [`decide`] has no answer.
#[derive(Debug)]
pub enum Undecided {
    /// Add the answers to the snapshot, and ask again.
    Needs(BTreeMap<ProviderRef, BTreeSet<Query>>),
    /// A rule cannot do without a read that is forbidden.
    Denied(Denied),
}

/// What a rule's file gives the list below.
struct Logic {
    /// Looks at the plan as it is.
    check: fn(&World<'_>) -> Vec<Examined>,
    /// Looks at the server's verdicts on the plan as it will be after the repairs. It edits no state.
    foretell: fn(&World<'_>, &Verdicts<'_>) -> Vec<Examined>,
    /// Looks at those writes together, and at what follows from them.
    forecast: for<'f> fn(&'f Forecast<'f>) -> Vec<Foreseen>,
    /// The writes that the server has judged, and this rule could not.
    unchecked: fn(&World<'_>, &Verdicts<'_>) -> Vec<Unchecked>,
    /// Whether what the rule finds can be the cause of this one of a plan's errors.
    explains: fn(&str) -> bool,
}

impl Logic {
    const NONE: Self = Self {
        check: |_| Vec::new(),
        foretell: |_, _| Vec::new(),
        forecast: |_| Vec::new(),
        unchecked: |_, _| Vec::new(),
        explains: |_| false,
    };

    /// For a rule that needs no verdict, and whose findings never fail a plan.
    const fn new(check: fn(&World<'_>) -> Vec<Examined>) -> Self {
        Self { check, ..Self::NONE }
    }

    fn of(rule: Rule) -> Self {
        match rule {
            Rule::AlreadyExists => already_exists::LOGIC,
            Rule::AutomountDefault => automount_default::LOGIC,
            Rule::AutomountMismatch => automount_mismatch::LOGIC,
            Rule::ClusterUnknown => cluster_unknown::LOGIC,
            Rule::ControllerConflict => controller_conflict::LOGIC,
            Rule::DeclaredTwice => declared_twice::LOGIC,
            Rule::DefaultAccountRace => default_account_race::LOGIC,
            Rule::DefaultSecretName => default_secret_name::LOGIC,
            Rule::DestroysData => destroys_data::LOGIC,
            Rule::Drifted => drifted::LOGIC,
            Rule::FailedCreate => failed_create::LOGIC,
            Rule::FieldConflict => field_conflict::LOGIC,
            Rule::Forbidden => forbidden::LOGIC,
            Rule::IgnoredInput => ignored_input::LOGIC,
            Rule::InconsistentResult => inconsistent_result::LOGIC,
            Rule::InjectedSecret => injected_secret::LOGIC,
            Rule::LeftBehind => left_behind::LOGIC,
            Rule::LegacyToken => legacy_token::LOGIC,
            Rule::MissingCrd => missing_crd::LOGIC,
            Rule::MissingDependency => missing_dependency::LOGIC,
            Rule::MissingNamespace => missing_namespace::LOGIC,
            Rule::NullIdentity => null_identity::LOGIC,
            Rule::PlanChanged => plan_changed::LOGIC,
            Rule::Refused => refused::LOGIC,
            Rule::ReleaseStuck => release_stuck::LOGIC,
            Rule::RemovedApi => removed_api::LOGIC,
            Rule::Renamed => renamed::LOGIC,
            Rule::StaleCrd => stale_crd::LOGIC,
            Rule::TerminatingNamespace => terminating_namespace::LOGIC,
            Rule::TokenBeforeAccount => token_before_account::LOGIC,
            Rule::TokenWait => token_wait::LOGIC,
            Rule::Unhealthy => unhealthy::LOGIC,
            Rule::UnreadableEntry => unreadable_entry::LOGIC,
            Rule::WouldHang => would_hang::LOGIC,
            Rule::WrongCluster => wrong_cluster::LOGIC,
            // The others report on the run itself.
            _ => Self::NONE,
        }
    }

    fn all(world: &World<'_>) -> impl Iterator<Item = Self> {
        let is_wanted = |rule: &Rule| {
            world.policy.runs(*rule) && (!world.plan.is_destroy || BEFORE_A_DESTROY.contains(rule))
        };
        Rule::all().filter(is_wanted).map(Self::of)
    }
}

/// Runs every rule that the policy leaves on.
pub fn decide(world: &World<'_>) -> Result<Decision, Undecided> {
    let mut decision = settle(world, Logic::all(world).flat_map(|logic| (logic.check)(world)))?;
    drop_settled_races(&mut decision.proposals);
    if world.policy.runs(Rule::WrongCluster) {
        // On the wrong cluster every other finding is beside the point.
        let alarms = settle(world, wrong_cluster::check_writes(world, &decision.proposals))?;
        if !alarms.proposals.is_empty() {
            return Ok(alarms);
        }
    }
    Ok(decision)
}

/// Runs the rules that read the dry run, and says how much of the plan the server judged.
pub fn foretell(world: &World<'_>) -> Result<(Decision, Coverage), Undecided> {
    let verdicts = match Verdicts::new(world) {
        Ok(verdicts) => verdicts,
        Err(unread) => return settle(world, [Err(unread)]).map(|none| (none, Coverage::default())),
    };
    // `adopt` runs few rules, but any refusal rules its adoption out.
    let rules = || Rule::all().filter(|&rule| !world.policy.skips(rule, None)).map(Logic::of);
    let mut examined = Vec::from_iter(rules().flat_map(|logic| (logic.foretell)(world, &verdicts)));
    let mut coverage = verdicts.coverage();
    match Forecast::new(world, &verdicts) {
        Ok(forecast) if world.policy.only.is_none() => {
            for (address, found) in rules().flat_map(|logic| (logic.forecast)(&forecast)) {
                match found {
                    Err(Unread::Denied(Denied(why))) => coverage.doubt(vec![Unchecked::new(
                        address,
                        format!("what comes of it is not known: {why}"),
                    )]),
                    found => examined.push(found),
                }
            }
        }
        Err(question @ Unread::Pending(..)) => examined.push(Err(question)),
        Ok(_) | Err(_) => {}
    }
    let decision = settle(world, examined)?;
    rules().for_each(|logic| coverage.doubt((logic.unchecked)(world, &verdicts)));
    Ok((decision, coverage))
}

/// A warning in place of each of `proposals` that has the apply send an entry again, and would do
/// more than that. `world` has the plan with their edits, and `before` is the one without.
pub fn declined_resends(
    world: &World<'_>,
    before: &Plan,
    approval: Option<&Approval>,
    proposals: &[Proposal],
) -> Result<Vec<Proposal>, Undecided> {
    let excess =
        LazyCell::new(|| approval.map(|it| excess(it, world.plan, world.config, world.policy)));
    let examine = |proposal: &Proposal| {
        let Some(step) = resent_step(world, before, proposal) else { return Ok(None) };
        let why = match (other_version(step), approval.zip(excess.as_ref())) {
            (None, Some((approval, excess))) => {
                plan_changed::unapproved_resend(world, step, approval, excess)?
            }
            (why, _) => why,
        };
        Ok(why.map(|help| Diagnosis(proposal.finding.clone()).warning(help)))
    };
    settle(world, proposals.iter().map(examine)).map(|it| it.proposals)
}

/// A finding for each of the `restored` entries whose object another entry holds too.
pub fn refuse_second_holders(
    world: &World<'_>,
    restored: &[Address],
) -> Result<Vec<Proposal>, Undecided> {
    settle(world, restored.iter().map(|address| state_changed::second_holder(world, address)))
        .map(|it| it.proposals)
}

/// Those of `proposals` that say why `plan` failed. It is empty if the failure is the user's to
/// read: nothing may be written for a plan that would fail all the same.
pub fn explained(plan: &Plan, mut proposals: Vec<Proposal>) -> Vec<Proposal> {
    let errors = plan.errors();
    let explains = |proposal: &Proposal, error: &str| {
        proposal.finding.status != Status::Warning
            && (Logic::of(proposal.finding.rule).explains)(error)
    };
    proposals.retain(|proposal| errors.iter().any(|error| explains(proposal, error)));
    let has_cause = |error: &String| proposals.iter().any(|proposal| explains(proposal, error));
    if !(errors.iter().all(has_cause) || proposals.iter().any(Proposal::is_blocked)) {
        proposals.clear();
    }
    proposals
}

/// The question behind `unread`, for a caller that can do without a read that is refused.
pub(crate) fn unanswered(unread: Unread) -> Option<Undecided> {
    match unread {
        Unread::Pending(provider, queries) => {
            Some(Undecided::Needs([(provider, queries.into_iter().collect())].into()))
        }
        Unread::Denied(_) | Unread::Unknown => None,
    }
}

fn settle(
    world: &World<'_>,
    examined: impl IntoIterator<Item = Examined>,
) -> Result<Decision, Undecided> {
    let mut decision = Decision::default();
    let mut needs = BTreeMap::<_, BTreeSet<_>>::new();
    for result in examined {
        match result {
            Ok(Some(Proposal { finding, .. }))
                if world.policy.skips(finding.rule, finding.address.as_ref()) =>
            {
                decision.skipped.push(finding)
            }
            Ok(proposal) => decision.proposals.extend(proposal),
            Err(Unread::Pending(provider, queries)) => {
                needs.entry(provider).or_default().extend(queries)
            }
            Err(Unread::Denied(denied)) => return Err(Undecided::Denied(denied)),
            Err(Unread::Unknown) => {}
        }
    }
    if needs.is_empty() { Ok(decision) } else { Err(Undecided::Needs(needs)) }
}

/// One cause is one finding: a race for a namespace is over once other work makes that first.
fn drop_settled_races(proposals: &mut Vec<Proposal>) {
    let is_race = |proposal: &Proposal| proposal.finding.rule == Rule::MissingNamespace;
    let others = || proposals.iter().filter(|it| !is_race(it));
    let created: HashSet<Address> =
        others().flat_map(Proposal::created_ahead).map(|it| it.address.clone()).collect();
    let waiting = others().filter(|it| it.finding.rule == Rule::DefaultAccountRace);
    let waiting: HashSet<_> = waiting.map(|it| it.finding.address.clone()).collect();
    let is_settled = |it: &Proposal| {
        waiting.contains(&it.finding.address)
            || it.created_ahead().any(|it| created.contains(&it.address))
    };
    proposals.retain(|it| !(is_race(it) && is_settled(it)));
}
