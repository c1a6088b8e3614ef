//! Sets the writes into one namespace, and their rollouts, against each line of its quotas.

use std::collections::{BTreeMap, HashSet};

use preapply_core::ObjectId;
use preapply_core::unstable::{Order, Quantity, Scope, Served, text};
use preapply_forecast::unstable::{
    Budget, Consequence, Counted, Excess, Limit, Party, Pod, ResourceQuota, Rollout, Shortfall,
    is_ending, limits_of, read, read_all,
};
use preapply_picture::unstable::{Source, Timing, Unread, Write, all_at_once};

use crate::facts::forecast::admission::{QUOTA, holds_when_done, is_direct};
use crate::facts::forecast::intended::{Forecast, Obstacle};
use crate::facts::forecast::rollouts::{Detail, pods_of, runs_pods};

/// A write that a quota has no room for.
pub(crate) struct Overrun<'f> {
    pub(crate) of: &'f Write<'f>,
    /// What comes of its rollout; `None` if the server refuses the write itself.
    pub(crate) consequence: Option<Consequence>,
    pub(crate) obstacle: Obstacle,
    /// Whether it fits if a delete that nothing orders comes first.
    pub(crate) is_race: bool,
}

/// A quota before the apply and after it.
struct Quota<'f> {
    object: ObjectId,
    versions: [Option<ResourceQuota>; 2],
    writer: Option<&'f Write<'f>>,
}

/// The object of a write, or its rollout. The two meet a quota at different times.
struct Demand<'f> {
    of: &'f Write<'f>,
    takes: Option<Counted>,
    frees: Vec<Counted>,
    rollout: Option<Rollout>,
}

impl<'f> Forecast<'f> {
    /// The writes into each namespace whose quotas no single dry run has answered for.
    pub(crate) fn crowded_namespaces(&'f self) -> Vec<Vec<&'f Write<'f>>> {
        let server =
            |it: &Write<'_>| self.world.cluster(&it.step.provider).ok().map(|it| &it.server);
        let mut by_namespace = BTreeMap::<_, Vec<&Write<'_>>>::new();
        for it in self.verdicts.writes.iter().filter(|it| !it.step.subject.is_patch) {
            if it.step.object.is_some() && it.object.namespace.is_some() {
                by_namespace.entry((server(it), it.namespace())).or_default().push(it);
            }
        }
        let is_crowded = |all: &Vec<&Write<'_>>| {
            let mut kinds = HashSet::new();
            all.iter().filter(|it| self.follows(it)).any(|it| {
                (runs_pods(&it.step) && is_at_stake(it))
                    || (it.step.is_kind("ResourceQuota") && all.len() > 1)
                    || it.answer.get().is_some_and(|it| it.message().contains("exceeded quota"))
                    || (may_grow(it) && !kinds.insert(&it.object.kind))
            })
        };
        by_namespace.into_values().filter(is_crowded).collect()
    }

    /// For each line of a quota that the `writes` into one namespace exceed, how.
    pub(crate) fn overruns(&'f self, writes: &[&'f Write<'f>]) -> Result<Vec<Overrun<'f>>, Unread> {
        let Some(first) = writes.first() else { return Ok(Vec::new()) };
        let quotas = self.quotas(first, writes)?;
        // A release whose objects are not known may free anything.
        let is_open =
            self.verdicts.writes.unlisted().any(|it| it.namespace() == first.step.namespace());
        if quotas.is_empty() || is_open {
            return Ok(Vec::new());
        }
        // Most quotas have room for it all, and then no old pod needs reading.
        let demands = self.demands(writes, Detail::Status)?;
        let lines = quotas.iter().flat_map(|quota| quota.lines().map(move |it| (quota, it)));
        let each = lines.map(|(quota, (limit, hard))| {
            let added = demands.iter().map(|it| it.party().most_added(&limit)).sum::<Quantity>();
            if added == Quantity::ZERO {
                return Ok(None);
            }
            let used = limit.used.map_or_else(|| self.count(first, &limit, &demands), Ok)?;
            let is_tight = hard.iter().flatten().any(|hard| used + added > *hard);
            Ok(is_tight.then_some((quota, limit, hard, used)))
        });
        let tight = Vec::from_iter(all_at_once(each)?.into_iter().flatten());
        if tight.is_empty() {
            return Ok(Vec::new());
        }

        let demands = self.demands(writes, Detail::Pods)?;
        let parties = Vec::from_iter(demands.iter().map(Demand::party));
        let each = tight.into_iter().map(|(quota, limit, hard, used)| {
            let mut budget = Budget {
                limit: &limit,
                hard,
                used,
                ending: Quantity::ZERO,
                parties: &parties,
                order: &|a, b| self.order_for(demands[a].of, &demands[b]),
                changes: &|it| self.order_of_quota(quota, &demands[it]),
            };
            if limit.resource() == "pods" && budget.excess().is_some() {
                budget.ending = self.ending(first, &limit, &demands)?;
            }
            let overrun = |it: Excess| self.overrun(&demands[it.party], quota, &budget, &it);
            budget.excess().map(overrun).transpose()
        });
        Ok(all_at_once(each)?.into_iter().flatten().collect())
    }

    fn overrun(
        &self,
        demand: &Demand<'f>,
        quota: &Quota<'_>,
        budget: &Budget<'_>,
        excess: &Excess,
    ) -> Result<Overrun<'f>, Unread> {
        let (&Excess { consequence, hard, peak, .. }, of) = (excess, demand.of);
        let when = match excess.shortfall {
            Shortfall::Writes => "with all that the apply writes",
            Shortfall::Pods => "with the pods that must start",
            Shortfall::Surge => "with the next new pod, beside the old ones that are still there,",
        };
        let what = format!(
            "{} allows {hard} of {}, {} is in use now, and {when} that would be {peak}",
            quota.object, budget.limit.name, budget.used
        );
        let is_certain =
            excess.is_certain && !self.is_prepared(of) && self.is_sure_of(of, "LimitRange")?;
        let obstacle = Obstacle::certain(what, QUOTA).certain_if(is_certain);
        Ok(Overrun { of, consequence, obstacle, is_race: excess.is_race })
    }

    /// Leaves out those of which it is not known what the apply makes of them.
    fn quotas(
        &self,
        first: &Write<'_>,
        writes: &[&'f Write<'f>],
    ) -> Result<Vec<Quota<'f>>, Unread> {
        let mut all = BTreeMap::new();
        for live in self.live_in(first, "ResourceQuota")? {
            let name = text(&live["metadata"]["name"]).unwrap_or_default();
            // The server enforces only what the controller has counted.
            let counted =
                read::<ResourceQuota>(live).filter(|_| live["status"]["hard"].is_object());
            let object = first.object.sibling("ResourceQuota", name);
            all.insert(name, Quota { object, versions: [counted.clone(), counted], writer: None });
        }
        for &write in
            writes.iter().filter(|it| it.step.is_kind("ResourceQuota") && it.step.writes())
        {
            let object = write.object.clone();
            let absent = Quota { object, versions: [None, None], writer: None };
            let quota = all.entry(&write.object.name).or_insert(absent);
            // Of a replacement, the create counts.
            if !write.step.destroys() || quota.writer.is_none() {
                quota.versions[1] = write.after.get().and_then(|it| read(it));
                quota.writer = Some(write);
            }
        }
        all.retain(|_, it| it.writer.is_none_or(|it| it.after.reason().is_none()));
        Ok(all.into_values().collect())
    }

    fn demands(
        &'f self,
        writes: &[&'f Write<'f>],
        detail: Detail,
    ) -> Result<Vec<Demand<'f>>, Unread> {
        let each = writes.iter().map(|&of| {
            let mut own = Demand { of, takes: None, frees: Vec::new(), rollout: None };
            if !self.follows(of) {
                // What is not known of an update may be that it gives up all.
                let may_free = of.step.writes() && !of.step.creates() && of.source != Source::Hook;
                if may_free && detail == Detail::Pods {
                    own.frees = self.freed_by(of)?;
                }
                return Ok(vec![own]);
            }
            let mut rollout = self.rollout(of, detail)?;
            if is_direct(of) {
                let lasting = rollout.take_if(|it| !is_ending(&it.pod));
                own.takes = lasting.map(|it| Counted::Pod(it.pod.into()));
            } else if may_grow(of) && !of.step.is_kind("ResourceQuota") {
                own.takes = self.counted(of, of.content())?;
                if !of.step.creates() {
                    let live = self.world.whole(&of.step.provider, &of.object)?;
                    own.frees.extend(self.counted(of, live)?);
                }
            }
            if rollout.is_some() && detail == Detail::Pods {
                own.frees.extend(self.claims_given_up(of)?);
            }
            let pods =
                rollout.map(|it| Demand { of, takes: None, frees: vec![], rollout: Some(it) });
            Ok([own].into_iter().chain(pods).collect())
        });
        Ok(all_at_once(each)?.into_iter().flatten().collect())
    }

    /// The live object of `of`, and all that goes with it.
    fn freed_by(&self, of: &Write<'_>) -> Result<Vec<Counted>, Unread> {
        let (world, step) = (&self.world, &of.step);
        if step.is_release() {
            let latest = world.latest(step)?.filter(|_| step.destroys());
            let records =
                (0..latest.map_or(0, |it| it.number)).flat_map(|_| ["secrets", "configmaps"]);
            return Ok(records.map(|it| Counted::Other(it.into())).collect());
        }
        let is_measured = runs_pods(step) || has_amounts(&of.object);
        let live = if is_measured { world.whole(&step.provider, &of.object)? } else { of.live() };
        let mut freed = Vec::from_iter(self.counted(of, live)?);
        if runs_pods(step) {
            let mut pods = pods_of(world, &step.provider, live)?;
            pods.retain(|it| it.metadata.deletion_timestamp.is_none());
            freed.extend(pods.into_iter().map(|it| Counted::Pod(it.into())));
            freed.extend(self.claims_given_up(of)?);
        }
        Ok(freed)
    }

    /// Those of a StatefulSet, by its retention policy. A replacement would make them again.
    fn claims_given_up(&self, of: &Write<'_>) -> Result<Vec<Counted>, Unread> {
        let is_replaced = self.writes_to(&of.step, &of.object)?.iter().any(|it| it.step.creates());
        if !of.step.is_kind("StatefulSet") || is_replaced {
            return Ok(Vec::new());
        }
        all_at_once(self.world.cascade(of)?.storage.iter().map(|(claim, _)| {
            Ok(Counted::read("persistentvolumeclaims", self.world.whole(&of.step.provider, claim)?))
        }))
    }

    fn counted(
        &self,
        of: &Write<'_>,
        object: &serde_json::Value,
    ) -> Result<Option<Counted>, Unread> {
        let plural = self.plural(&of.step, &of.object)?;
        let resource = plural.map(|it| format!("{it}.{}", of.object.group()));
        Ok(resource.map(|it| Counted::read(it.trim_end_matches('.'), object)))
    }

    /// What a new line of a quota finds in use.
    fn count(
        &self,
        first: &Write<'_>,
        limit: &Limit<'_>,
        demands: &[Demand<'_>],
    ) -> Result<Quantity, Unread> {
        let resource = limit.resource();
        let kind = match resource {
            "pods" => "Pod",
            "services" => "Service",
            "persistentvolumeclaims" => "PersistentVolumeClaim",
            _ => {
                let is_one = |it: &&Demand<'_>| it.takes.iter().any(|it| it.resource() == resource);
                let sample = demands.iter().find(is_one).map(|it| it.of);
                let Some(of) = sample.filter(|_| !self.has_new_namespace(first).unwrap_or(false))
                else {
                    return Ok(Quantity::ZERO);
                };
                let ObjectId { api_version, kind, namespace, .. } = of.object.clone();
                let plural = resource.split('.').next().unwrap_or_default().into();
                let served = Served { api_version, kind, plural, is_namespaced: true };
                let all =
                    self.world.inventory(&of.step.provider, Scope::Kind(served, namespace))?;
                return Ok((all.objects.len() as u64).into());
            }
        };
        let live = self.live_in(first, kind)?.iter();
        Ok(live.map(|it| limit.amount(&Counted::read(resource, it))).sum())
    }

    /// What pods have of `limit` that end by themselves, and that none of `demands` accounts for.
    fn ending(
        &self,
        first: &Write<'_>,
        limit: &Limit<'_>,
        demands: &[Demand<'_>],
    ) -> Result<Quantity, Unread> {
        let starts = demands.iter().filter_map(|it| it.rollout.as_ref()?.start.as_ref());
        let freed = demands.iter().flat_map(|it| &it.frees).filter_map(|it| match it {
            Counted::Pod(pod) => Some(&**pod),
            _ => None,
        });
        let known = starts.flat_map(|it| it.pods.iter().flatten()).chain(freed);
        let known = known.filter(|it| it.metadata.deletion_timestamp.is_none());
        let known = HashSet::<_>::from_iter(known.map(|it| &it.metadata.name));
        let mut pods = read_all::<Pod>(self.live_in(first, "Pod")?);
        pods.retain(|it| is_ending(it) && !known.contains(&it.metadata.name));
        Ok(pods.iter().map(|it| limit.of_pod(it)).sum())
    }

    /// When `write` is made, as seen from `demand`. An upgrade deletes after it has written all
    /// else, and before it waits.
    fn order_for(&self, write: &Write<'_>, demand: &Demand<'_>) -> Order {
        let of = demand.of;
        let deletes_last = |it: &Write<'_>| it.step.destroys() && it.source == Source::Manifest;
        match write.timing.cmp(&of.timing) {
            _ if !std::ptr::eq(write.planned, of.planned) => {
                self.world.order(write.planned, of.planned)
            }
            std::cmp::Ordering::Less => Order::Before,
            std::cmp::Ordering::Greater => Order::After,
            _ if deletes_last(write) && demand.rollout.is_none() => Order::After,
            _ if deletes_last(write) || std::ptr::eq(write, of) => Order::Before,
            _ => Order::Unordered,
        }
    }

    /// When the quota's new version holds, as seen from `demand`.
    fn order_of_quota(&self, quota: &Quota<'_>, demand: &Demand<'_>) -> Order {
        let Some(writer) = quota.writer else { return Order::Before };
        match self.order_for(writer, demand) {
            Order::Before if !holds_when_done(writer) => Order::Unordered,
            order => order,
        }
    }
}

impl Quota<'_> {
    /// Each line that either version has, with what it allows in both.
    fn lines(&self) -> impl Iterator<Item = (Limit<'_>, [Option<Quantity>; 2])> {
        let [old, new] = self.versions.each_ref().map(|it| it.as_ref().map(limits_of));
        let mut all = BTreeMap::new();
        for limit in old.into_iter().flatten() {
            all.insert(limit.name.clone(), (limit.clone(), [Some(limit.hard), None]));
        }
        for mut limit in new.into_iter().flatten() {
            let (old, hard) = (all.remove(&limit.name), limit.hard);
            limit.used = old.as_ref().and_then(|(it, _)| it.used);
            all.insert(limit.name.clone(), (limit, [old.map(|(it, _)| it.hard), Some(hard)]));
        }
        all.into_values()
    }
}

impl Demand<'_> {
    fn party(&self) -> Party<'_> {
        Party {
            takes: self.takes.clone(),
            frees: self.frees.clone(),
            rollout: self.rollout.as_ref(),
        }
    }
}

/// Whether anything comes of it if the pods of `write` do not start.
pub(crate) fn is_at_stake(write: &Write<'_>) -> bool {
    write.wait.is_some() || !write.step.creates() || write.step.keeps_name()
}

/// A hook's object may be gone again at once, and one whose name is taken is counted already.
fn may_grow(write: &Write<'_>) -> bool {
    let step = &write.step;
    let is_there = write.answer.get().is_some_and(|it| it.code == 409) && !step.keeps_name();
    write.timing == Timing::Main
        && ((step.creates() && !is_there)
            || (step.writes() && !step.creates() && has_amounts(&write.object)))
}

/// Whether an update can make it count for more.
fn has_amounts(object: &ObjectId) -> bool {
    object.is_core("Service") || object.is_core("PersistentVolumeClaim")
}
