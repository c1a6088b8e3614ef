//! What the trial of one step means for the apply.

use preapply_core::unstable::{Action, Order, Reply, Step, Trial, Tried, listing};
use preapply_core::{Address, ObjectId};

use super::cause::Cause;
use super::earlier_changes::{EarlierChange, EarlierChanges};
use super::judged::{Doubt, Refusal, Verdict};
use crate::custody::Custody;
use crate::snapshot::{Optional, Unread};
use crate::world::World;

pub(super) struct Assessment<'a, 'b> {
    pub(super) world: &'b World<'a>,
    pub(super) earlier_changes: &'b EarlierChanges<'a>,
    pub(super) step: &'b Step,
    pub(super) trial: &'a Trial,
}

impl<'a> Assessment<'a, '_> {
    pub(super) fn verdict(&self) -> Result<Verdict<'a>, Unread> {
        if let Some(chart) = &self.trial.chart {
            return self.chart(chart);
        }
        let verdict = match &self.trial.result {
            Tried::Reviewed => Verdict::Passed,
            Tried::Not(reason) => self.refused_anywhere().unwrap_or_else(|| unchecked(reason)),
            Tried::ProviderFailed(_) => unchecked("the provider gave up before it sent anything"),
            Tried::Replied(reply) if let Some(verdict) = self.by_coming_definition(reply)? => {
                verdict
            }
            Tried::Replied(reply) if reply.is_success() => self.accepted(),
            Tried::Replied(reply) => match Cause::of(reply) {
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

    pub(super) fn accepted(&self) -> Verdict<'a> {
        self.open_doubts().map_or(Verdict::Passed, |attributes| not_known(&attributes))
    }

    pub(super) fn refused(&self, cause: Cause, reply: &'a Reply) -> Result<Verdict<'a>, Unread> {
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
        let passes = |reply: &Reply| reply.is_success() || Cause::of(reply) == Ok(Cause::NameTaken);
        Ok(match self.refused_anywhere() {
            Some(verdict) => verdict,
            None if self.trial.stand_in.as_ref().is_some_and(passes) => self.accepted(),
            None => unchecked("its namespace is not there yet"),
        })
    }

    /// Only validation, and the ports in use, are the same in every namespace.
    fn refused_anywhere(&self) -> Option<Verdict<'a>> {
        let reply = self.trial.stand_in.as_ref()?;
        let cause = Cause::of(reply).ok()?;
        matches!(cause, Cause::Invalid | Cause::Allocated).then(|| self.weigh(cause, reply, None))
    }

    pub(super) fn weigh(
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
        let mut refusal =
            Refusal { cause, reply, part: None, doubt: earlier.map(|it| self.lifted_by(it)) };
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

    /// The doubt that the change to `other` may lift a refusal.
    pub(super) fn lifted_by(&self, other: Address) -> Doubt {
        match self.world.objects.graph.depends_on(&self.step.block, &other.block()) {
            true => Doubt::Earlier(other),
            false => Doubt::Step(other),
        }
    }

    /// The doubts that something in this apply feeds. The others are most likely null.
    pub(super) fn open_doubts(&self) -> Option<String> {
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

pub(super) fn unchecked<'a>(reason: &str) -> Verdict<'a> {
    Verdict::Unchecked(reason.into())
}

fn not_known<'a>(attributes: &str) -> Verdict<'a> {
    Verdict::Unchecked(format!("{attributes} may not be known until the apply"))
}

pub(super) fn waits_on<'a>(earlier: &Address) -> Verdict<'a> {
    Verdict::Unchecked(format!("the answer depends on what the apply first does to {earlier}"))
}

/// A step of another address after which `object` is there.
fn other_holder(world: &World<'_>, step: &Step, object: &ObjectId) -> Result<Option<Step>, Unread> {
    let Custody { steps, doubtful } = world.custody(&step.provider, object)?;
    Ok(steps
        .into_iter()
        .chain(doubtful)
        .find(|other| other.holds_afterwards() && other.address != step.address))
}
