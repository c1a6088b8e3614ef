//! What a trial means for the apply.

mod chart;
pub(crate) mod helm_error;

use preapply_core::unstable::{
    Action, Coverage, Order, Redaction, Reply, Step, Trial, Tried, listing,
};
use preapply_core::{Address, ObjectId, Unchecked};
use preapply_providers::unstable::provider_for;

use super::World;
use super::cause::{self, Cause};
use super::custody::Custody;
use super::earlier_changes::{EarlierChange, EarlierChanges};
use super::reason;
use crate::snapshot::{Optional, Unread, all_at_once};

/// The verdict on each write of a plan.
pub(crate) struct Verdicts<'a> {
    pub(crate) all: Vec<Judged<'a>>,
    pub(crate) earlier_changes: EarlierChanges<'a>,
}

pub(crate) struct Judged<'a> {
    pub(crate) step: &'a Step,
    pub(crate) trial: &'a Trial,
    pub(crate) verdict: Verdict<'a>,
}

pub(crate) enum Verdict<'a> {
    Passed,
    Unchecked(String),
    Refused(Refusal<'a>),
    /// The identity may not make the write, or something that goes with it.
    Forbidden(Option<Refusal<'a>>),
}

pub(crate) struct Refusal<'a> {
    pub(crate) cause: Cause,
    pub(crate) reply: &'a Reply,
    /// Which object of a chart it is about, if that can be named.
    pub(crate) part: Option<&'a ObjectId>,
    /// Why the apply may yet succeed.
    pub(crate) doubt: Option<Doubt>,
}

pub(crate) enum Doubt {
    /// This step might lift the refusal.
    Step(Address),
    /// These attributes may have values by then.
    Values(String),
    /// The refusal may be about who asks, or about the dry run itself.
    Unfamiliar,
    /// A hook of the chart runs first.
    Hook,
}

impl<'a> Verdicts<'a> {
    pub(crate) fn new(world: &World<'a>) -> Result<Self, Unread> {
        let is_wanted = |step: &&Step| {
            step.writes() && world.policy.only.as_ref().is_none_or(|only| *only == step.address)
        };
        let tried = all_at_once(
            world.objects.planned().filter(is_wanted).map(|step| Ok((step, world.trial(step)?))),
        )?;
        let earlier_changes = EarlierChanges::new(world)?;
        let judge = |(step, trial)| {
            Ok(Judged {
                step,
                trial,
                verdict: Assessment { world, earlier_changes: &earlier_changes, step, trial }
                    .verdict()?,
            })
        };
        Ok(Self { all: all_at_once(tried.into_iter().map(judge))?, earlier_changes })
    }

    /// The refusals that have one of `causes`.
    pub(crate) fn refused(
        &self,
        is_wanted: impl Fn(Cause) -> bool,
    ) -> impl Iterator<Item = (&Judged<'a>, &Refusal<'a>)> {
        self.all.iter().filter_map(move |judged| match &judged.verdict {
            Verdict::Refused(refusal) if is_wanted(refusal.cause) => Some((judged, refusal)),
            _ => None,
        })
    }

    pub(crate) fn coverage(&self) -> Coverage {
        let unchecked = self.all.iter().filter_map(|Judged { step, verdict, .. }| {
            let reason = match verdict {
                Verdict::Passed | Verdict::Refused(_) => return None,
                Verdict::Unchecked(reason) => reason.clone(),
                Verdict::Forbidden(_) => "this identity may not make the write".into(),
            };
            Some(Unchecked::new(step.address.clone(), reason))
        });
        let unchecked: Vec<_> = unchecked.collect();
        Coverage { checked: self.all.len() - unchecked.len(), unchecked }
    }
}

impl Judged<'_> {
    /// `text` from the server or the provider, fit for a report.
    pub(crate) fn quote(&self, text: &str) -> String {
        self.redaction().apply(text)
    }

    /// Why `reply` is a refusal, fit for a report.
    pub(crate) fn reason(&self, reply: &Reply) -> String {
        reason::of_reply(reply, &self.redaction())
    }

    /// An error of the provider, fit for a report.
    pub(crate) fn excerpt(&self, error: &str) -> String {
        reason::of_text(error, &self.redaction())
    }

    fn redaction(&self) -> Redaction {
        let mut redaction = Redaction::default();
        provider_for(&self.step.provider).add_secrets(self.step, &mut redaction);
        self.trial.secrets.iter().for_each(|secret| redaction.add(secret));
        redaction
    }
}

/// A step of another address after which `object` is there.
pub(crate) fn other_holder(
    world: &World<'_>,
    step: &Step,
    object: &ObjectId,
) -> Result<Option<Step>, Unread> {
    let Custody { steps, doubtful } = world.custody(&step.provider, object)?;
    Ok(steps
        .into_iter()
        .chain(doubtful)
        .find(|other| other.holds_afterwards() && other.address != step.address))
}

struct Assessment<'a, 'b> {
    world: &'b World<'a>,
    earlier_changes: &'b EarlierChanges<'a>,
    step: &'b Step,
    trial: &'a Trial,
}

impl<'a> Assessment<'a, '_> {
    fn verdict(&self) -> Result<Verdict<'a>, Unread> {
        if let Some(chart) = &self.trial.chart {
            return self.chart(chart);
        }
        let verdict = match &self.trial.result {
            Tried::Reviewed => Verdict::Passed,
            Tried::Not(reason) => self.refused_anywhere().unwrap_or_else(|| unchecked(reason)),
            Tried::ProviderFailed(_) => unchecked("the provider gave up before it sent anything"),
            Tried::Replied(reply) if reply.is_success() => self.accepted(),
            Tried::Replied(reply) => match cause::of(reply) {
                Ok(cause) => self.refused(cause, reply)?,
                Err(reason) => Verdict::Unchecked(reason),
            },
        };
        Ok(match (verdict, self.trial.withheld.first()) {
            (Verdict::Passed | Verdict::Unchecked(_), Some(operation)) => {
                let (body, warnings) = Default::default();
                let denial = Reply { operation: operation.clone(), code: 403, body, warnings };
                match self.earlier_changes.of(self.step, Cause::Permission, &denial) {
                    Some(EarlierChange::Likely(earlier)) => waits_on(&earlier),
                    _ => Verdict::Forbidden(None),
                }
            }
            (verdict, _) => verdict,
        })
    }

    fn accepted(&self) -> Verdict<'a> {
        self.open_doubts().map_or(Verdict::Passed, |attributes| not_known(&attributes))
    }

    fn refused(&self, cause: Cause, reply: &'a Reply) -> Result<Verdict<'a>, Unread> {
        let (step, action) = (self.step, self.step.change.action);
        let mut earlier_change = None;
        match cause {
            Cause::MissingNamespace => {
                let home =
                    ObjectId::namespace(reply.operation.namespace.as_deref().unwrap_or_default());
                if other_holder(self.world, step, &home)?.is_some() {
                    return self.in_stand_in();
                }
                earlier_change = self.earlier_changes.undeclared_maker(step, &home);
                if matches!(earlier_change, Some(EarlierChange::Likely(_))) {
                    return self.in_stand_in();
                }
            }
            // Validation and admission come before the server looks for the name.
            Cause::NameTaken
                if step.keeps_name() && action == (Action::Replace { create_first: false }) =>
            {
                return Ok(self.accepted());
            }
            Cause::NameTaken if step.keeps_name() => {}
            Cause::NameTaken if step.release.is_none() && step.object.is_some() => {
                return Ok(unchecked("an object of its name is there now"));
            }
            Cause::MissingObject => match &step.object {
                Some(object) if step.subject.is_patch && !object.comes_with_namespace() => {
                    if let Some(maker) = other_holder(self.world, step, object)?
                        && (!maker.writes() || self.world.order(&maker, step) == Order::Before)
                    {
                        return Ok(waits_on(&maker.address));
                    }
                    earlier_change = self.earlier_changes.undeclared_maker(step, object);
                }
                Some(object) if self.is_homeless(object)? => {
                    return self.refused(Cause::MissingNamespace, reply);
                }
                _ => return Ok(unchecked("its object is not there yet")),
            },
            // An apply that may patch but not create is refused with no reason.
            Cause::Other if !self.trial.withheld.is_empty() => return Ok(Verdict::Forbidden(None)),
            Cause::MissingReference => {
                let account =
                    reply.message().split_once("serviceaccount \"").and_then(|(_, rest)| {
                        Some(ObjectId::account(
                            reply.operation.namespace.as_ref()?,
                            rest.split_once('"')?.0,
                        ))
                    });
                if let Some(account) = account {
                    let held = other_holder(self.world, step, &account)?.filter(|it| !it.writes());
                    if held.is_some() || account.is_default_account() {
                        return Ok(unchecked("its account is not there yet"));
                    }
                }
            }
            _ => {}
        }
        Ok(self.weigh(cause, reply, earlier_change))
    }

    fn is_homeless(&self, object: &ObjectId) -> Result<bool, Unread> {
        let Some(home) = object.home().filter(|_| object.comes_with_namespace()) else {
            return Ok(false);
        };
        Ok(matches!(self.world.live(&self.step.provider, &home).if_allowed()?, Some(None)))
    }

    fn in_stand_in(&self) -> Result<Verdict<'a>, Unread> {
        let passes = |reply: &Reply| reply.is_success() || cause::of(reply) == Ok(Cause::NameTaken);
        Ok(match self.refused_anywhere() {
            Some(verdict) => verdict,
            None if self.trial.stand_in.as_ref().is_some_and(passes) => self.accepted(),
            None => unchecked("its namespace is not there yet"),
        })
    }

    /// Only validation, and the ports in use, are the same in every namespace.
    fn refused_anywhere(&self) -> Option<Verdict<'a>> {
        let reply = self.trial.stand_in.as_ref()?;
        let cause = cause::of(reply).ok()?;
        matches!(cause, Cause::Invalid | Cause::Allocated).then(|| self.weigh(cause, reply, None))
    }

    fn weigh(
        &self,
        cause: Cause,
        reply: &'a Reply,
        earlier_change: Option<EarlierChange>,
    ) -> Verdict<'a> {
        let earlier = match (self.earlier_changes.of(self.step, cause, reply), earlier_change) {
            (Some(EarlierChange::Likely(earlier)), _)
                if earlier == self.step.address && self.step.release.is_some() =>
            {
                return unchecked("the answer depends on the chart's own objects");
            }
            (Some(EarlierChange::Likely(earlier)), _)
            | (_, Some(EarlierChange::Likely(earlier))) => {
                return waits_on(&earlier);
            }
            (Some(EarlierChange::Possible(earlier)), _)
            | (_, Some(EarlierChange::Possible(earlier))) => Some(earlier),
            (None, None) => None,
        };
        let mut refusal = Refusal { cause, reply, part: None, doubt: earlier.map(Doubt::Step) };
        match cause {
            Cause::Permission | Cause::Escalation => return Verdict::Forbidden(Some(refusal)),
            Cause::MissingApi | Cause::MissingNamespace | Cause::MissingObject => {}
            _ if self.blames_a_doubt(reply) => return not_known(&listing(&self.trial.doubts)),
            Cause::Other | Cause::ServerError => {
                refusal.doubt = refusal.doubt.or(Some(Doubt::Unfamiliar))
            }
            _ => refusal.doubt = refusal.doubt.or(self.open_doubts().map(Doubt::Values)),
        }
        Verdict::Refused(refusal)
    }

    /// The doubts that something in this apply feeds. The others are most likely null.
    fn open_doubts(&self) -> Option<String> {
        let World { config, plan, .. } = self.world;
        let block = config.resource(&self.step.address).filter(|_| config.unread.is_empty());
        let may_wait = |path: &&String| {
            block.is_none_or(|block| block.sources_of(path).any(|it| plan.is_pending(it)))
        };
        Some(listing(self.trial.doubts.iter().filter(may_wait))).filter(|open| !open.is_empty())
    }

    /// Whether all that the reply speaks of are attributes that were left out. `uuid()` needs no reference.
    fn blames_a_doubt(&self, reply: &Reply) -> bool {
        let names = self.trial.doubts.iter().filter_map(|path| path.rsplit('.').next());
        let names: Vec<_> = names.map(|name| name.replace('_', "")).collect();
        // A block that may be repeated is a plural to the server.
        let is_doubt = |word: &str| {
            names.iter().any(|name| {
                word.strip_prefix(name.as_str()).is_some_and(|rest| matches!(rest, "" | "s" | "es"))
            })
        };
        let names_one =
            |text: &str| text.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(is_doubt);
        match reply.causes().next() {
            Some(_) => reply.causes().all(|(field, why)| names_one(field) || names_one(why)),
            None => names_one(reply.message()),
        }
    }
}

fn unchecked<'a>(reason: &str) -> Verdict<'a> {
    Verdict::Unchecked(reason.into())
}

fn not_known<'a>(attributes: &str) -> Verdict<'a> {
    Verdict::Unchecked(format!("{attributes} may not be known until the apply"))
}

fn waits_on<'a>(earlier: &Address) -> Verdict<'a> {
    Verdict::Unchecked(format!("the answer depends on what the apply first does to {earlier}"))
}
