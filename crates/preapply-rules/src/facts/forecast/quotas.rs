//! Adds up what the apply asks of each quota. All that it frees counts as freed in time, so an
//! excess holds in whichever order the steps run.

use std::collections::{BTreeMap, HashSet};

use preapply_core::ObjectId;
use preapply_core::unstable::{Order, Quantity, Scope, Served, Step, WORKLOADS, fields, text};
use preapply_picture::unstable::{Timing, Unread, Write, all_at_once};
use preapply_workloads::unstable::{
    drops_all_pods_first, is_in_scope, max_unavailable, ready_pods, replicas, usage,
};
use serde_json::Value;

use crate::facts::forecast::admission::QUOTA;
use crate::facts::forecast::intended::{Forecast, Obstacle};
use crate::facts::forecast::pods::pods_of;

/// A quota that the apply's writes, or their pods, cannot all fit into.
pub(crate) struct Excess<'f> {
    /// The one that asks for most.
    pub(crate) of: &'f Write<'f>,
    /// Whether the server refuses a write of the apply itself, and not one of a controller.
    pub(crate) is_direct: bool,
    /// Whether enough pods fit for the apply to pass.
    pub(crate) is_partial: bool,
    pub(crate) obstacle: Obstacle,
}

/// What one write asks for.
struct Demand<'f> {
    of: &'f Write<'f>,
    /// Such as `pods` or `deployments.apps`.
    resource: String,
    /// One of the objects that it brings.
    unit: Value,
    /// How many must come, and how many are to.
    least: u64,
    most: u64,
    maker: Maker<'f>,
}

#[derive(Clone, Copy)]
enum Maker<'f> {
    Apply,
    /// A controller, in place of the pods of this live workload, of which so many stay for the first.
    Controller(&'f Value, u64),
    /// A Job or a hook, whose pods give their share back when they end.
    Job,
}

/// The limits of one quota, and the demands that they hold for.
struct Limits<'f> {
    object: ObjectId,
    content: &'f Value,
    /// Null if the quota is new.
    live: &'f Value,
    /// The step that sets them, if one does.
    writer: Option<&'f Step>,
}

impl<'f> Forecast<'f> {
    /// The writes into each namespace whose quotas no single dry run has answered for.
    pub(crate) fn crowded_namespaces(&'f self) -> Vec<Vec<&'f Write<'f>>> {
        let server =
            |it: &Write<'_>| self.world.cluster(&it.step.provider).ok().map(|it| &it.server);
        let mut by_namespace = BTreeMap::<_, Vec<&Write<'_>>>::new();
        for it in self
            .objects
            .iter()
            .filter(|it| it.object.namespace.is_some() && !it.step.subject.is_patch)
        {
            by_namespace.entry((server(it), it.namespace())).or_default().push(it);
        }
        let is_crowded = |all: &Vec<&Write<'_>>| {
            let mut kinds = HashSet::new();
            let may_grow =
                |it: &Write<'_>| it.step.creates() || (it.step.writes() && has_amounts(&it.object));
            all.iter().any(|it| {
                (WORKLOADS.contains(&&*it.object.kind) && (it.wait.is_some() || !it.step.creates()))
                    || (it.step.is_kind("ResourceQuota") && all.len() > 1)
                    || (may_grow(it) && !kinds.insert(&it.object.kind))
            })
        };
        by_namespace.into_values().filter(is_crowded).collect()
    }

    /// For each quota that the `writes` into one namespace exceed, how.
    pub(crate) fn excesses(&'f self, writes: &[&'f Write<'f>]) -> Result<Vec<Excess<'f>>, Unread> {
        let Some(first) = writes.first() else { return Ok(Vec::new()) };
        let limits = self.limits(first, writes)?;
        if limits.is_empty() {
            return Ok(Vec::new());
        }
        let demands: Vec<Demand<'_>> =
            all_at_once(writes.iter().map(|it| self.demands(it)))?.into_iter().flatten().collect();
        let each = limits.iter().map(|quota| {
            let each = fields(&quota.content["spec"]["hard"])
                .map(|(name, hard)| self.excess(first, quota, name, hard, &demands));
            Ok(all_at_once(each)?
                .into_iter()
                .flatten()
                .min_by_key(|it| (!it.obstacle.is_certain, !it.is_direct)))
        });
        Ok(all_at_once(each)?.into_iter().flatten().collect())
    }

    fn limits(
        &self,
        first: &Write<'_>,
        writes: &[&'f Write<'f>],
    ) -> Result<Vec<Limits<'f>>, Unread> {
        let live = self.live_in(first, "ResourceQuota")?;
        let named = |name: &str| {
            live.iter().find(|it| it["metadata"]["name"] == name).unwrap_or(&Value::Null)
        };
        let written =
            writes.iter().filter(|it| it.step.is_kind("ResourceQuota") && it.step.writes());
        let mut all = Vec::from_iter(written.map(|it| Limits {
            object: it.object.clone(),
            content: it.content(),
            live: named(&it.object.name),
            writer: Some(&it.step),
        }));
        for live in live.iter().filter(|it| it["status"]["hard"].is_object()) {
            let object = first
                .object
                .sibling("ResourceQuota", text(&live["metadata"]["name"]).unwrap_or_default());
            if !self.world.custody(&first.step.provider, &object)?.steps.iter().any(Step::writes) {
                all.push(Limits { object, content: live, live, writer: None });
            }
        }
        Ok(all)
    }

    /// The live objects of `kind` in the namespace of `of`, unless the apply makes that anew.
    fn live_in(&self, of: &Write<'_>, kind: &'static str) -> Result<&'f [Value], Unread> {
        match self.has_new_namespace(of)? {
            true => Ok(&[]),
            false => self.world.listed(&of.step.provider, kind, Some(of.namespace()), None),
        }
    }

    fn has_new_namespace(&self, of: &Write<'_>) -> Result<bool, Unread> {
        Ok(self
            .writes_to(&of.step, &ObjectId::namespace(of.namespace()))?
            .iter()
            .any(|it| it.step.creates()))
    }

    fn demands(&'f self, of: &'f Write<'f>) -> Result<Vec<Demand<'f>>, Unread> {
        let mut found = Vec::new();
        let is_counted = of.timing == Timing::Main
            && (of.step.creates() || (of.step.writes() && has_amounts(&of.object)));
        let pods = self.pods(of)?;
        if is_counted && let Some(resource) = self.resource(&of.step, &of.object)? {
            let unit = match &pods {
                Some(pods) if pods.is_direct() => self.admitted(pods)?,
                _ => of.content().clone(),
            };
            found.push(Demand { of, resource, unit, least: 1, most: 1, maker: Maker::Apply });
        }
        let Some(pods) = pods.filter(|it| !it.is_direct()) else { return Ok(found) };
        let (mut least, mut maker) = (pods.needed, Maker::Job);
        if of.timing == Timing::Main && !of.step.is_kind("Job") {
            let kept = replicas(pods.live).min(pods.count);
            let rolls = of.step.is_kind("Deployment")
                && pods.has_new_template
                && !of.step.creates()
                && pods.is_at_stake();
            let stay = if rolls && !drops_all_pods_first(of.content(), pods.count) {
                kept.saturating_sub(max_unavailable(of.content(), pods.count))
            } else {
                0
            };
            maker = Maker::Controller(pods.live, stay);
            least = if pods.has_new_template {
                least
            } else {
                least.max(ready_pods(pods.live).min(pods.count))
            };
        }
        found.push(Demand {
            of,
            resource: "pods".into(),
            unit: self.admitted(&pods)?,
            least,
            most: pods.count,
            maker,
        });
        for (unit, ordinals) in self.new_claims(&pods)? {
            let (least, most) = (
                ordinals.iter().filter(|&&it| it < pods.needed).count() as u64,
                ordinals.len() as u64,
            );
            found.push(Demand {
                of,
                resource: "persistentvolumeclaims".into(),
                unit,
                least,
                most,
                maker: Maker::Controller(&Value::Null, 0),
            });
        }
        Ok(found)
    }

    fn excess(
        &'f self,
        first: &Write<'_>,
        quota: &Limits<'_>,
        name: &str,
        hard: &Value,
        demands: &[Demand<'f>],
    ) -> Result<Option<Excess<'f>>, Unread> {
        let Some(hard) = Quantity::of(hard) else { return Ok(None) };
        let order = |it: &Demand<'_>| {
            quota.writer.map_or(Order::Before, |writer| self.order(writer, it.of))
        };
        let amount = |resource: &str, object: &Value| quota.amount(name, resource, object);
        // A quota is counted when it is made, and so is never refused by itself.
        let asking =
            demands.iter().filter(|it| order(it) != Order::After && it.of.object != quota.object);
        let asking = Vec::from_iter(
            asking
                .map(|it| (it, amount(&it.resource, &it.unit)))
                .filter(|(it, unit)| *unit > Quantity::ZERO && it.most > 0),
        );
        let Some((sample, _)) = asking.first() else { return Ok(None) };
        let used = match Quantity::of(&quota.live["status"]["used"][name]) {
            Some(used) => used,
            None => self.existing(sample)?.iter().map(|it| amount(&sample.resource, it)).sum(),
        };
        // Most quotas have room for it all, and then no old pod needs reading.
        if used + asking.iter().map(|(it, unit)| *unit * it.most.into()).sum() <= hard {
            return Ok(None);
        }

        let Some(freed) = self.freed(first, &sample.resource, &amount)? else { return Ok(None) };
        let freed_by = |is_meant: &dyn Fn(&Step) -> bool| {
            freed.iter().filter(|(step, _)| is_meant(step)).map(|(_, it)| *it).sum::<Quantity>()
        };
        let is_own = |step: &Step, it: &Demand<'_>| {
            step.address == it.of.step.address && step.object == it.of.step.object
        };
        let sum = |is_meant: &dyn Fn(&Demand<'_>) -> bool, count: fn(&Demand<'_>) -> u64| {
            asking
                .iter()
                .filter(|(it, _)| is_meant(it))
                .map(|(it, unit)| *unit * count(it).into())
                .sum::<Quantity>()
        };
        let is_direct = |it: &Demand<'_>| matches!(it.maker, Maker::Apply);
        let is_lasting = |it: &Demand<'_>| !matches!(it.maker, Maker::Job);
        let left = used - freed_by(&|_| true);
        let grows = |it: &Demand<'_>, unit: Quantity| {
            !is_direct(it) || unit > freed_by(&|step| is_own(step, it))
        };
        let largest = |is_meant: &dyn Fn(&Demand<'_>) -> bool| {
            let growing = asking.iter().filter(|(it, unit)| is_meant(it) && grows(it, *unit));
            growing.max_by_key(|(it, unit)| *unit * it.most.into()).map(|(it, _)| *it)
        };

        let mut peaks = vec![
            (
                largest(&is_direct),
                left + sum(&is_direct, |it| it.least),
                "with all that the apply writes",
                true,
            ),
            (
                largest(&|it| !is_direct(it) && is_lasting(it) && it.least > 0),
                left + sum(&is_lasting, |it| it.least),
                "with the pods that must start",
                true,
            ),
        ];
        for &(it, unit) in asking.iter().filter(|(it, _)| it.least > 0) {
            let is_release = |step: &Step| step.address == it.of.step.address;
            match it.maker {
                Maker::Controller(live, stay) if stay > 0 => {
                    let old = freed_by(&|step| is_own(step, it))
                        .share(live["status"]["replicas"].as_u64().unwrap_or_default().max(stay));
                    let others = sum(
                        &|other| {
                            !std::ptr::eq(other, it) && matches!(other.maker, Maker::Controller(..))
                        },
                        |other| match other.maker {
                            Maker::Controller(_, stay) => stay.min(other.least),
                            _ => 0,
                        },
                    );
                    let others = others.min(freed_by(&|step| !is_own(step, it)));
                    peaks.push((
                        Some(it),
                        left + others + old * stay.into() + unit,
                        "with the first new pod beside the old ones, which stay until it is ready",
                        true,
                    ));
                }
                Maker::Job if it.of.timing == Timing::EarlyHook => peaks.push((
                    Some(it),
                    left + freed_by(&is_release) + unit,
                    "with its pod",
                    true,
                )),
                Maker::Job => {
                    let before = sum(
                        &|other| {
                            is_lasting(other)
                                && is_release(&other.of.step)
                                && it.of.timing == Timing::LateHook
                        },
                        |other| other.least,
                    );
                    peaks.push((Some(it), left + before + unit, "with its pod", true));
                }
                Maker::Apply | Maker::Controller(..) => {}
            }
        }
        peaks.push((
            largest(&|it| !is_direct(it) && is_lasting(it) && it.least > 0),
            left + sum(&is_lasting, |it| it.most),
            "with all the replicas",
            false,
        ));

        let is_ordered = asking.iter().all(|(it, _)| order(it) == Order::Before);
        Ok(peaks.into_iter().find_map(|(demand, peak, when, is_fatal)| {
            let demand = demand.filter(|_| peak > hard)?;
            let what = format!(
                "{} allows {hard} of {name}, {used} is in use now, and {when} that would be {peak}",
                quota.object
            );
            let is_certain = is_fatal && is_ordered && !self.is_prepared(demand.of);
            Some(Excess {
                of: demand.of,
                is_direct: is_direct(demand),
                is_partial: !is_fatal,
                obstacle: Obstacle::certain(what, QUOTA).certain_if(is_certain),
            })
        }))
    }

    /// What a new limit finds in the namespace, of the kind of `sample`.
    fn existing(&self, sample: &Demand<'_>) -> Result<Vec<Value>, Unread> {
        let (of, object) = (sample.of, &sample.of.object);
        let kind = match &*sample.resource {
            "pods" => "Pod",
            "services" => "Service",
            "persistentvolumeclaims" => "PersistentVolumeClaim",
            _ if self.has_new_namespace(of)? => return Ok(Vec::new()),
            resource => {
                let plural = resource.split('.').next().unwrap_or_default().into();
                let served = Served {
                    api_version: object.api_version.clone(),
                    kind: object.kind.clone(),
                    plural,
                    is_namespaced: true,
                };
                let listed = self
                    .world
                    .inventory(&of.step.provider, Scope::Kind(served, object.namespace.clone()))?;
                return Ok(vec![Value::Null; listed.objects.len()]);
            }
        };
        Ok(self.live_in(of, kind)?.to_vec())
    }

    /// What each step in the namespace of `first` may give back of `resource`. `None` if a release
    /// changes there whose objects are not known.
    fn freed(
        &self,
        first: &Write<'_>,
        resource: &str,
        amount: &dyn Fn(&str, &Value) -> Quantity,
    ) -> Result<Option<Vec<(&'f Step, Quantity)>>, Unread> {
        let is_near = |step: &&Step| step.namespace() == Some(first.namespace()) && !step.creates();
        if self.verdicts.writes.unlisted().any(|it| is_near(&it)) {
            return Ok(None);
        }
        let each = self.steps().filter(is_near).map(|step| {
            let Some(object) = step.object.as_ref().filter(|_| !step.subject.is_patch) else {
                return Ok(None);
            };
            let runs_pods =
                resource == "pods" && WORKLOADS.contains(&&*object.kind) && !object.is_core("Pod");
            let is_record = object.is_release()
                && step.destroys()
                && ["secrets", "configmaps"].contains(&resource);
            let is_same =
                !object.is_release() && self.resource(step, object)?.as_deref() == Some(resource);
            if !(runs_pods || is_record || is_same) || !self.share_cluster(step, &first.step)? {
                return Ok(None);
            }
            let whole = || self.world.whole(&step.provider, object);
            let freed = match () {
                () if runs_pods && !step.destroys() && self.keeps_its_pods(step, object)? => {
                    Quantity::ZERO
                }
                () if runs_pods => pods_of(&self.world, &step.provider, whole()?)?
                    .iter()
                    .map(|pod| amount("pods", pod))
                    .sum(),
                () if is_record => {
                    amount(resource, &Value::Null)
                        * self.world.latest(step)?.map_or(0, |it| it.number).into()
                }
                () if has_amounts(object) => amount(resource, whole()?),
                () if step.destroys() => {
                    amount(resource, if object.is_core("Pod") { whole()? } else { &Value::Null })
                }
                () => Quantity::ZERO,
            };
            Ok(Some((step, freed)))
        });
        Ok(Some(all_at_once(each)?.into_iter().flatten().collect()))
    }

    fn keeps_its_pods(&self, step: &Step, object: &ObjectId) -> Result<bool, Unread> {
        let Some(of) = self.writes_to(step, object)?.into_iter().next() else { return Ok(false) };
        Ok(self.pods(of)?.is_none())
    }

    fn resource(&self, step: &Step, object: &ObjectId) -> Result<Option<String>, Unread> {
        let plural = self.plural(step, object)?;
        Ok(plural.map(|it| format!("{it}.{}", object.group()).trim_end_matches('.').to_owned()))
    }
}

impl Limits<'_> {
    fn amount(&self, name: &str, resource: &str, object: &Value) -> Quantity {
        let amount = usage(resource, object).remove(name);
        amount.filter(|_| is_in_scope(self.content, resource, object)).unwrap_or_default()
    }
}

/// Whether an update can make it count for more.
fn has_amounts(object: &ObjectId) -> bool {
    object.is_core("Service") || object.is_core("PersistentVolumeClaim")
}
