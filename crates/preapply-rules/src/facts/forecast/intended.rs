//! The writes that the apply gets as far as making, and how they bear on each other.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use preapply_core::unstable::{Order, ProviderRef, Step, Verb, plural};
use preapply_core::{Address, ObjectId};
use preapply_forecast::unstable::{Consequence, Labels, Node, Run, grants_writes, read};
use preapply_picture::unstable::{
    Refusal, Source, Timing, Unread, Verdict, Verdicts, World, Write, all_at_once,
};

/// The objects of one plan whose dry run has been made.
pub(crate) struct Forecast<'a> {
    pub(crate) world: World<'a>,
    pub(crate) verdicts: &'a Verdicts<'a>,
    /// The writes whose objects are known, and that are not sure to be refused.
    pub(crate) objects: Vec<&'a Write<'a>>,
    going_ahead: HashSet<&'a Address>,
    pub(super) nodes: RefCell<BTreeMap<ProviderRef, Rc<[Node]>>>,
}

/// Why an object cannot get to where the apply wants it.
#[derive(Clone)]
pub(crate) struct Obstacle {
    /// It completes a sentence, and holds the numbers.
    pub(crate) what: String,
    /// A sentence on what removes it, which names no object.
    pub(crate) remedy: &'static str,
    pub(crate) is_certain: bool,
}

/// An obstacle to a rollout, and what comes of it.
pub(crate) struct Setback {
    pub(crate) obstacle: Obstacle,
    pub(crate) consequence: Consequence,
}

impl<'a> Forecast<'a> {
    pub(crate) fn new(world: &World<'a>, verdicts: &'a Verdicts<'a>) -> Self {
        let going_ahead = verdicts.all.iter().filter(|judged| match judged.verdict {
            Verdict::Refused(Refusal { doubt: None, .. }) => false,
            Verdict::Unchecked(_) if judged.step.keeps_name() || judged.trial.sends_nothing() => {
                true
            }
            Verdict::Unchecked(_) | Verdict::Refused(_) => judged.step.is_release(),
            Verdict::Passed | Verdict::Forbidden(_) => true,
        });
        let going_ahead = going_ahead.map(|judged| &judged.step.address).collect();
        let (objects, nodes) = Default::default();
        let mut forecast = Self { world: *world, verdicts, objects, going_ahead, nodes };
        forecast.objects = verdicts.writes.iter().filter(|it| forecast.follows(it)).collect();
        forecast
    }

    /// Those, and the ones that a chart renders whatever its unknown values are, though not always alike.
    pub(crate) fn everything(&self) -> impl Iterator<Item = &'a Write<'a>> {
        let is_approximate =
            |it: &Write<'_>| it.source == Source::Manifest && !it.written.is_null();
        let all = self.verdicts.writes.iter();
        all.filter(move |it| {
            self.follows(it) || (it.after.reason().is_some() && is_approximate(it))
        })
    }

    /// The step of every write that sends anything, but for those of late hooks.
    pub(crate) fn steps(&self) -> impl Iterator<Item = &'a Step> + use<'a> {
        let in_time = self.verdicts.writes.iter().filter(|it| it.timing != Timing::LateHook);
        in_time.map(|it| &it.step).filter(|step| step.writes())
    }

    /// Whether a release is upgraded or uninstalled whose objects are not known.
    pub(crate) fn has_unlisted(&self) -> bool {
        self.verdicts.writes.unlisted().next().is_some()
    }

    /// The writes to `object`, in the cluster of `step`.
    pub(crate) fn writes_to(
        &self,
        step: &Step,
        object: &ObjectId,
    ) -> Result<Vec<&Write<'a>>, Unread> {
        self.beside(step, self.verdicts.writes.to(object))
    }

    /// The objects of a built-in `kind` in the cluster of `step`, that are in `namespace` or in none.
    pub(crate) fn of_kind(
        &self,
        step: &Step,
        kind: &str,
        namespace: Option<&str>,
    ) -> Result<Vec<&Write<'a>>, Unread> {
        self.beside(
            step,
            self.verdicts
                .writes
                .of_kind(kind)
                .filter(|it| !it.step.is_custom() && it.object.namespace.as_deref() == namespace),
        )
    }

    /// Every delete, those of charts included.
    pub(crate) fn deletes(&self) -> impl Iterator<Item = (&'a Step, &'a ObjectId)> + use<'a> {
        let all = self.verdicts.writes.iter().filter(|it| it.source != Source::Hook);
        let all = all.map(|it| &it.step).filter(|it| it.verb == Verb::Deletes);
        all.filter_map(|step| Some((step, step.object.as_ref().filter(|it| !it.is_release())?)))
    }

    /// Whether two steps are known to reach one cluster.
    pub(crate) fn share_cluster(&self, a: &Step, b: &Step) -> Result<bool, Unread> {
        match self.world.same_object(&a.provider, &b.provider, &ObjectId::namespace("default")) {
            Err(Unread::Unknown) => Ok(false),
            answer => answer,
        }
    }

    /// When `step` is taken, as seen from `intended`. Helm writes what governs pods before the pods.
    pub(crate) fn order(&self, step: &Step, intended: &Write<'_>) -> Order {
        match step.address == intended.step.address && step.release.is_some() {
            true if intended.timing == Timing::EarlyHook && !step.is_kind("Namespace") => {
                Order::After
            }
            true => Order::Before,
            false => self.world.order(step, intended.planned),
        }
    }

    /// Whether a step whose effect no plan shows comes before `intended`.
    pub(crate) fn is_prepared(&self, intended: &Write<'_>) -> bool {
        let has_hook =
            intended.trial.and_then(|it| it.chart.as_ref()).is_some_and(|it| it.may_prepare);
        self.verdicts.earlier_changes.preparer(&intended.step).is_some()
            || (has_hook && intended.timing > Timing::EarlyHook)
    }

    /// Whether this apply may start a program that writes `plural` in `group` for `intended`.
    pub(crate) fn may_supply(&self, intended: &Write<'_>, group: &str, plural: &str) -> bool {
        let may_do_it = |it: &Write<'_>| match it.trial.and_then(|it| it.chart.as_ref()) {
            chart if it.step.is_release() => chart.is_none_or(|chart| {
                let is_first = || self.world.order(&it.step, intended.planned) == Order::Before;
                chart.rendering.is_none() || (chart.may_prepare && is_first())
            }),
            _ if it.step.is_custom() => {
                may_concern(it, intended.namespace())
                    || self.order(&it.step, intended) == Order::Before
            }
            _ => grants_writes(it.content(), group, plural, false),
        };
        let is_in_time = |it: &Write<'_>| {
            (it.step.writes() || it.step.address == intended.step.address)
                && !it.step.destroys()
                && it.timing != Timing::LateHook
                && self.order(&it.step, intended) != Order::After
        };
        let mut all = self.verdicts.writes.iter();
        self.is_prepared(intended) || all.any(|it| may_do_it(it) && is_in_time(it))
    }

    /// The step that deletes `object` or its namespace, unless the apply also brings it back.
    pub(crate) fn remover(&self, step: &Step, object: &ObjectId) -> Result<Option<Step>, Unread> {
        let custody = self.world.custody(&step.provider, object)?;
        if custody.holders().chain(&custody.doubtful).any(Step::creates) {
            return Ok(None);
        }
        let is_planned = |it: &&Step| it.is_planned;
        match (custody.deleters().find(is_planned), object.namespace.as_deref()) {
            (None, Some(home)) => Ok(self
                .world
                .custody(&step.provider, &ObjectId::namespace(home))?
                .deleters()
                .find(is_planned)
                .cloned()),
            (own, _) => Ok(own.cloned()),
        }
    }

    /// The labels of a namespace once the apply has made the writes that are not after `intended`,
    /// and whether those surely come first.
    pub(crate) fn namespace_labels(
        &self,
        intended: &Write<'_>,
        name: &str,
    ) -> Result<(Labels, bool), Unread> {
        let (home, step) = (ObjectId::namespace(name), &intended.step);
        let writes = self.writes_to(step, &home)?;
        let write = writes
            .into_iter()
            .rfind(|it| it.step.writes() && self.order(&it.step, intended) != Order::After);
        let (labels, is_certain) = match write {
            // Nothing gets into a new namespace before it is there.
            Some(it) => (
                read::<Labels>(&it.content()["metadata"]["labels"]),
                it.step.creates() || self.order(&it.step, intended) == Order::Before,
            ),
            None => {
                (self.world.live(&step.provider, &home)?.map(|it| it.metadata.labels.clone()), true)
            }
        };
        let mut labels = labels.unwrap_or_default();
        labels.insert("kubernetes.io/metadata.name".into(), name.into());
        Ok((labels, is_certain))
    }

    /// The name of the kind of `object` in paths and RBAC rules.
    pub(crate) fn plural(&self, step: &Step, object: &ObjectId) -> Result<Option<&'a str>, Unread> {
        if let Some(plural) = plural(object) {
            return Ok(Some(plural));
        }
        Ok(self
            .world
            .served(&step.provider, object.group())?
            .iter()
            .find(|it| it.kind == object.kind)
            .map(|it| &*it.plural))
    }

    /// Whether `write` is among the objects.
    pub(crate) fn follows(&self, write: &Write<'_>) -> bool {
        write.step.object.is_some()
            && write.after.get().is_some()
            && self.going_ahead.contains(&write.step.address)
    }

    fn beside<'s>(
        &self,
        step: &Step,
        all: impl Iterator<Item = &'s Write<'a>>,
    ) -> Result<Vec<&'s Write<'a>>, Unread> {
        self.in_cluster_of(step, all.filter(|it| self.follows(it)))
    }

    /// Those of `all` that are known to reach the cluster of `step`.
    pub(crate) fn in_cluster_of<'s>(
        &self,
        step: &Step,
        all: impl Iterator<Item = &'s Write<'a>>,
    ) -> Result<Vec<&'s Write<'a>>, Unread> {
        let each = all.map(|it| Ok(self.share_cluster(step, &it.step)?.then_some(it)));
        Ok(all_at_once(each)?.into_iter().flatten().collect())
    }
}

/// Whether the operator of a `custom` object may act in `namespace`: the object is in no other, or names it.
fn may_concern(custom: &Write<'_>, namespace: &str) -> bool {
    custom.step.namespace().is_none_or(|own| own == namespace)
        || custom.after.get().is_none_or(|it| it.to_string().contains(namespace))
}

impl Setback {
    /// `run` is how the rollout goes with `obstacle` in its way.
    pub(crate) fn new(obstacle: Obstacle, run: Run) -> Self {
        Self { obstacle: obstacle.certain_if(run.is_certain), consequence: run.consequence }
    }
}

impl Obstacle {
    pub(crate) fn certain(what: String, remedy: &'static str) -> Self {
        Self { what, remedy, is_certain: true }
    }

    pub(crate) fn likely(what: String, remedy: &'static str) -> Self {
        Self { what, remedy, is_certain: false }
    }

    pub(crate) fn certain_if(self, condition: bool) -> Self {
        Self { is_certain: self.is_certain && condition, ..self }
    }
}
