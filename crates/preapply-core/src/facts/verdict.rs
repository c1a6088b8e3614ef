//! What a trial means for the apply.

mod chart;

use super::World;
use super::cause::{self, Cause};
use super::lifts::{Lift, Lifts};
use crate::model::{
    Action, Address, Coverage, ObjectId, Optional, Reply, Trial, Tried, Unchecked, Unread, listing,
};
use crate::providers::{Style, Verb, Write};

/// The verdict on each write of a plan.
pub(crate) struct Verdicts<'a> {
    pub(crate) all: Vec<Judged<'a>>,
    pub(crate) lifts: Lifts<'a>,
}

pub(crate) struct Judged<'a> {
    pub(crate) write: &'a Write,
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
    /// Why the apply may yet succeed.
    pub(crate) doubt: Option<Doubt>,
}

pub(crate) enum Doubt {
    /// This step might lift the refusal.
    Step(Address),
    /// These attributes may have values by then.
    Values(String),
    /// The refusal may be about who asks.
    Unfamiliar,
    /// A hook of the chart runs first.
    Hook,
}

impl<'a> Verdicts<'a> {
    /// It is whole only if no question for the cluster comes with it.
    pub(crate) fn new(world: &World<'a>, tried: &'a [(Write, Trial)]) -> (Self, Vec<Unread>) {
        let lifts = Lifts::new(world, tried);
        let (mut all, mut unread) = (Vec::new(), Vec::new());
        for (write, trial) in tried {
            match (Case { world, lifts: &lifts, write, trial }).verdict() {
                Ok(verdict) => all.push(Judged { write, trial, verdict }),
                Err(question) => unread.push(question),
            }
        }
        (Self { all, lifts }, unread)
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
        let unchecked = self.all.iter().filter_map(|Judged { write, verdict, .. }| {
            let reason = match verdict {
                Verdict::Passed | Verdict::Refused(_) => return None,
                Verdict::Unchecked(reason) => reason.clone(),
                Verdict::Forbidden(_) => "this identity may not make the write".into(),
            };
            Some(Unchecked::new(write.address.clone(), reason))
        });
        let unchecked: Vec<_> = unchecked.collect();
        Coverage { checked: self.all.len() - unchecked.len(), unchecked }
    }
}

impl Judged<'_> {
    /// `text` from the server or the provider, fit for a report.
    pub(crate) fn quote(&self, text: &str) -> String {
        self.write.redaction(self.trial).apply(text)
    }
}

/// Whether a resource that does not wait for `write` creates `object`, or is taken to hold it.
pub(crate) fn declarer<'a>(
    world: &World<'a>,
    write: &Write,
    object: &ObjectId,
) -> Result<Option<&'a Address>, Unread> {
    let claims = world.claims.on(object).iter();
    for claim in claims.filter(|claim| matches!(claim.verb, Verb::Creates | Verb::Holds)) {
        // Another provider's connection is not ours to resolve.
        let is_here = claim.provider.provider != write.provider.provider
            || match world.same_object(&write.provider, &claim.provider, object) {
                Err(Unread::Unknown) => true,
                answer => answer?,
            };
        if is_here && claim.address != write.address {
            return Ok(Some(&claim.address));
        }
    }
    Ok(None)
}

/// Whether Kubernetes puts `object` into every namespace.
pub(crate) fn comes_with_namespace(object: &ObjectId) -> bool {
    object.is_default_account()
        || (object.is_core("ConfigMap") && object.name == "kube-root-ca.crt")
}

struct Case<'a, 'b> {
    world: &'b World<'a>,
    lifts: &'b Lifts<'a>,
    write: &'b Write,
    trial: &'a Trial,
}

impl<'a> Case<'a, '_> {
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
                match self.lifts.of(self.write, Cause::Permission, &denial) {
                    Some(Lift::Likely(step)) => waits_on(&step),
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
        let (write, action) = (self.write, self.write.step.action);
        let mut lift = None;
        match cause {
            Cause::MissingNamespace => {
                let home =
                    ObjectId::namespace(reply.operation.namespace.as_deref().unwrap_or_default());
                if declarer(self.world, write, &home)?.is_some() {
                    return self.in_stand_in();
                }
                lift = self.lifts.undeclared_maker(write, &home);
                if matches!(lift, Some(Lift::Likely(_))) {
                    return self.in_stand_in();
                }
            }
            // Validation and admission come before the server looks for the name.
            Cause::NameTaken
                if write.keeps_name() && action == (Action::Replace { create_first: false }) =>
            {
                return Ok(self.accepted());
            }
            Cause::NameTaken if write.keeps_name() => {}
            Cause::NameTaken if self.world.changes.get(&write.address).is_some() => {
                return Ok(unchecked("an object of its name is there now"));
            }
            Cause::MissingObject => match &write.object {
                Some(object) if write.style == Style::Patch && !comes_with_namespace(object) => {
                    if let Some(maker) = declarer(self.world, write, object)? {
                        let is_ordered = self.world.config.waits_for(&write.address, maker);
                        if is_ordered || !self.world.plan.is_pending(&maker.block()) {
                            return Ok(waits_on(maker));
                        }
                    }
                    lift = self.lifts.undeclared_maker(write, object);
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
                    let held = declarer(self.world, write, &account)?
                        .filter(|it| !self.world.plan.is_pending(&it.block()));
                    if held.is_some() || account.is_default_account() {
                        return Ok(unchecked("its account is not there yet"));
                    }
                }
            }
            _ => {}
        }
        Ok(self.weigh(cause, reply, lift))
    }

    fn is_homeless(&self, object: &ObjectId) -> Result<bool, Unread> {
        let Some(home) = object.home().filter(|_| comes_with_namespace(object)) else {
            return Ok(false);
        };
        Ok(matches!(self.world.live(&self.write.provider, &home).if_allowed()?, Some(None)))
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

    fn weigh(&self, cause: Cause, reply: &'a Reply, lift: Option<Lift>) -> Verdict<'a> {
        let step = match (self.lifts.of(self.write, cause, reply), lift) {
            (Some(Lift::Likely(step)), _) | (_, Some(Lift::Likely(step))) => {
                return waits_on(&step);
            }
            (Some(Lift::Possible(step)), _) | (_, Some(Lift::Possible(step))) => Some(step),
            (None, None) => None,
        };
        let mut refusal = Refusal { cause, reply, doubt: step.map(Doubt::Step) };
        match cause {
            Cause::Permission | Cause::Escalation => return Verdict::Forbidden(Some(refusal)),
            Cause::MissingApi | Cause::MissingNamespace | Cause::MissingObject => {}
            _ if self.blames_a_doubt(reply) => return not_known(&listing(&self.trial.doubts)),
            Cause::Other => refusal.doubt = refusal.doubt.or(Some(Doubt::Unfamiliar)),
            _ => refusal.doubt = refusal.doubt.or(self.open_doubts().map(Doubt::Values)),
        }
        Verdict::Refused(refusal)
    }

    /// The doubts that something in this apply feeds. The others are most likely null.
    fn open_doubts(&self) -> Option<String> {
        let World { config, plan, .. } = self.world;
        let block = config.resource(&self.write.address).filter(|_| config.unread.is_empty());
        let may_wait = |path: &&String| {
            block.is_none_or(|block| block.sources_of(path).any(|it| plan.is_pending(it)))
        };
        Some(listing(self.trial.doubts.iter().filter(may_wait))).filter(|open| !open.is_empty())
    }

    /// Whether the reply speaks of an attribute that was left out. `uuid()` needs no reference.
    fn blames_a_doubt(&self, reply: &Reply) -> bool {
        let message = reply.message().to_lowercase();
        let names = self.trial.doubts.iter().filter_map(|path| path.rsplit('.').next());
        names.map(|name| name.replace('_', "")).any(|name| message.contains(&name))
    }
}

fn unchecked<'a>(reason: &str) -> Verdict<'a> {
    Verdict::Unchecked(reason.into())
}

fn not_known<'a>(attributes: &str) -> Verdict<'a> {
    Verdict::Unchecked(format!("{attributes} may not be known until the apply"))
}

fn waits_on<'a>(step: &Address) -> Verdict<'a> {
    Verdict::Unchecked(format!("the answer depends on what the apply first does to {step}"))
}
