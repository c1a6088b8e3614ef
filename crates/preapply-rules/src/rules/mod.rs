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
use std::collections::HashSet;

use preapply_core::unstable::{Coverage, Denied, KnownRule, Plan, Proposal};
use preapply_core::{Address, Rule, Status, Unchecked};
use preapply_judge::unstable::{Approval, excess};
use preapply_picture::unstable::{Decision, Undecided, Unread, Verdicts, World, Writes, gather};

use crate::facts::forecast::intended::Forecast;
use crate::remedies::{
    Diagnosis, Examined, Foreseen, newer_provider, other_version, provider_faults, resent_step,
};

pub use plan_changed::unapproved_work;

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
    /// Looks at what all the rules propose. What it finds makes every other finding beside the point.
    veto: Option<Veto>,
    /// Whether `check` also looks at a `-destroy` plan, for which nothing may be adopted or created.
    minds_a_destroy: bool,
    /// Whether its work only puts steps in order, and so is needless where other work does that too.
    only_orders: bool,
}

type Veto = fn(&World<'_>, &[Proposal]) -> Vec<Examined>;

impl Logic {
    const NONE: Self = Self {
        check: |_| Vec::new(),
        foretell: |_, _| Vec::new(),
        forecast: |_| Vec::new(),
        unchecked: |_, _| Vec::new(),
        explains: |_| false,
        veto: None,
        minds_a_destroy: false,
        only_orders: false,
    };

    /// For a rule that needs no verdict, and whose findings never fail a plan.
    const fn new(check: fn(&World<'_>) -> Vec<Examined>) -> Self {
        Self { check, ..Self::NONE }
    }

    fn of(rule: Rule) -> Self {
        match rule.into() {
            KnownRule::AlreadyExists => already_exists::LOGIC,
            KnownRule::AutomountDefault => automount_default::LOGIC,
            KnownRule::AutomountMismatch => automount_mismatch::LOGIC,
            KnownRule::ClusterUnknown => cluster_unknown::LOGIC,
            KnownRule::ControllerConflict => controller_conflict::LOGIC,
            KnownRule::DeclaredTwice => declared_twice::LOGIC,
            KnownRule::DefaultAccountRace => default_account_race::LOGIC,
            KnownRule::DefaultSecretName => default_secret_name::LOGIC,
            KnownRule::DestroysData => destroys_data::LOGIC,
            KnownRule::Drifted => drifted::LOGIC,
            KnownRule::FailedCreate => failed_create::LOGIC,
            KnownRule::FieldConflict => field_conflict::LOGIC,
            KnownRule::Forbidden => forbidden::LOGIC,
            KnownRule::IgnoredInput => ignored_input::LOGIC,
            KnownRule::InconsistentResult => inconsistent_result::LOGIC,
            KnownRule::InjectedSecret => injected_secret::LOGIC,
            KnownRule::LeftBehind => left_behind::LOGIC,
            KnownRule::LegacyToken => legacy_token::LOGIC,
            KnownRule::MissingCrd => missing_crd::LOGIC,
            KnownRule::MissingDependency => missing_dependency::LOGIC,
            KnownRule::MissingNamespace => missing_namespace::LOGIC,
            KnownRule::NullIdentity => null_identity::LOGIC,
            KnownRule::PlanChanged => plan_changed::LOGIC,
            KnownRule::Refused => refused::LOGIC,
            KnownRule::ReleaseStuck => release_stuck::LOGIC,
            KnownRule::RemovedApi => removed_api::LOGIC,
            KnownRule::Renamed => renamed::LOGIC,
            KnownRule::StaleCrd => stale_crd::LOGIC,
            KnownRule::TerminatingNamespace => terminating_namespace::LOGIC,
            KnownRule::TokenBeforeAccount => token_before_account::LOGIC,
            KnownRule::TokenWait => token_wait::LOGIC,
            KnownRule::Unhealthy => unhealthy::LOGIC,
            KnownRule::UnreadableEntry => unreadable_entry::LOGIC,
            KnownRule::WouldHang => would_hang::LOGIC,
            KnownRule::WrongCluster => wrong_cluster::LOGIC,
            // The engine reports these, which are about the run itself.
            KnownRule::ApplyFailed
            | KnownRule::ErroredState
            | KnownRule::NotReady
            | KnownRule::StateChanged
            | KnownRule::StateLocked => Self::NONE,
        }
    }
}

/// Runs every rule that the policy leaves on.
pub fn decide(world: &World<'_>) -> Result<Decision, Undecided> {
    let rules = || Rule::all().filter(|&rule| world.policy.runs(rule)).map(Logic::of);
    let looking = rules().filter(|logic| logic.minds_a_destroy || !world.plan.is_destroy);
    let found = settle(looking.flat_map(|logic| (logic.check)(world)))?;
    let (skipped, mut proposals): (Vec<_>, Vec<_>) = found
        .into_iter()
        .map(|it| newer_provider::vet(world, it))
        .partition(|it| is_skipped(world, it));
    drop_needless_ordering(&mut proposals);
    let vetoes =
        settle(rules().filter_map(|logic| logic.veto).flat_map(|veto| veto(world, &proposals)))?;
    let proposals = if vetoes.is_empty() { [proposals, skipped].concat() } else { vetoes };
    world.disclose(proposals, Coverage::default(), None)
}

/// Runs the rules that read the dry run, and lists what the apply does to each object.
pub fn foretell(world: &World<'_>) -> Result<Decision, Undecided> {
    let Some(writes) = gather([Writes::new(world)])?.pop() else { return nothing(world) };
    let Some(verdicts) = gather([Verdicts::new(world, &writes)])?.pop() else {
        return nothing(world);
    };
    // `adopt` runs few rules, but any refusal rules its adoption out.
    let rules = || Rule::all().filter(|&rule| !world.policy.skips(rule, None)).map(Logic::of);
    let mut examined = Vec::from_iter(rules().flat_map(|logic| (logic.foretell)(world, &verdicts)));
    let (mut coverage, is_an_apply) = (verdicts.coverage(), world.policy.only.is_none());
    coverage.doubt(rules().flat_map(|logic| (logic.unchecked)(world, &verdicts)));
    if is_an_apply {
        examined.extend(provider_faults::foretell(world, &verdicts));
    }
    let forecast = Forecast::new(world, &verdicts);
    for (address, found) in rules().filter(|_| is_an_apply).flat_map(|it| (it.forecast)(&forecast))
    {
        match found {
            Err(Unread::Denied(Denied(why))) => {
                coverage.doubt([Unchecked::new(
                    address,
                    format!("what comes of it is not known: {why}"),
                )]);
            }
            found => examined.push(found),
        }
    }
    let proposals = settle(examined)?;
    world.disclose(proposals, coverage, is_an_apply.then_some(&writes))
}

/// A warning in place of each of `proposals` that has the apply send an entry again, and would do
/// more than that. `world` has the plan with their edits, and `before` is the one without.
pub fn declined_resends(
    world: &World<'_>,
    before: &Plan,
    approval: Option<&Approval>,
    proposals: &[Proposal],
) -> Result<Decision, Undecided> {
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
    world.disclose(settle(proposals.iter().map(examine))?, Coverage::default(), None)
}

/// A finding for each of the `restored` entries whose object another entry holds too.
pub fn refuse_second_holders(
    world: &World<'_>,
    restored: &[Address],
) -> Result<Decision, Undecided> {
    let found =
        settle(restored.iter().map(|address| state_changed::second_holder(world, address)))?;
    world.disclose(found, Coverage::default(), None)
}

/// Whether `proposal` makes all else beside the point, so that no server need be asked.
pub fn is_veto(proposal: &Proposal) -> bool {
    Logic::of(proposal.finding.rule).veto.is_some()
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

fn settle(examined: impl IntoIterator<Item = Examined>) -> Result<Vec<Proposal>, Undecided> {
    Ok(gather(examined)?.into_iter().flatten().collect())
}

fn is_skipped(world: &World<'_>, Proposal { finding, .. }: &Proposal) -> bool {
    world.policy.skips(finding.rule, finding.address.as_ref())
}

/// For a plan that cannot be followed, because a cluster is not known.
fn nothing(world: &World<'_>) -> Result<Decision, Undecided> {
    let writes = world.objects.planned().filter(|step| step.writes());
    let unchecked =
        writes.map(|it| Unchecked::new(it.address.clone(), "a cluster of the plan is not known"));
    world.disclose(Vec::new(), Coverage { checked: 0, unchecked: unchecked.collect() }, None)
}

/// One cause is one finding.
fn drop_needless_ordering(proposals: &mut Vec<Proposal>) {
    let only_orders = |it: &Proposal| Logic::of(it.finding.rule).only_orders && !it.is_blocked();
    let others = proposals.iter().filter(|it| !only_orders(it));
    let first: HashSet<Address> = others.flat_map(|it| it.prerequisites.clone()).collect();
    proposals
        .retain(|it| !(only_orders(it) && it.prerequisites.iter().any(|it| first.contains(it))));
}
