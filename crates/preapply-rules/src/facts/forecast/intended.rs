//! Each object that the apply writes or waits for, as it will then be.

use std::borrow::Cow;
use std::collections::HashMap;

use preapply_core::ObjectId;
use preapply_core::unstable::{ChartWrite, FieldPath, Hook, Order, Step, Verb, plural, text};
use preapply_helm::unstable::{Revision, as_stored};
use preapply_providers::unstable::{Wait, provider_for};
use preapply_workloads::unstable::grants_writes;
use serde_json::{Value, json};

use crate::facts::World;
use crate::facts::releases::options;
use crate::facts::verdict::{Judged, Refusal, Verdict, Verdicts};
use crate::snapshot::{Unread, all_at_once};

/// The objects of one plan whose dry run has been made.
pub(crate) struct Forecast<'a> {
    pub(crate) world: World<'a>,
    pub(crate) verdicts: &'a Verdicts<'a>,
    pub(crate) objects: Vec<Intended<'a>>,
    /// Those that a chart renders whatever its unknown values are, though not always alike.
    pub(crate) approximate: Vec<Intended<'a>>,
    by_object: HashMap<ObjectId, Vec<usize>>,
}

pub(crate) struct Intended<'a> {
    pub(crate) step: Step,
    pub(crate) object: ObjectId,
    /// As the server would store it, or else as it is written.
    pub(crate) content: Cow<'a, Value>,
    pub(crate) timing: Timing,
    pub(crate) wait: Option<Wait>,
    pub(crate) judged: &'a Judged<'a>,
}

/// When an object comes, among those of its release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timing {
    EarlyHook,
    Main,
    LateHook,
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

impl<'a> Forecast<'a> {
    pub(crate) fn new(world: &World<'a>, verdicts: &'a Verdicts<'a>) -> Result<Self, Unread> {
        let each = verdicts.all.iter().map(|judged| match judged.verdict {
            Verdict::Refused(Refusal { doubt: None, .. }) => Ok(Vec::new()),
            _ if judged.step.is_release() => of_release(world, judged),
            _ => Ok(Vec::from_iter(of_resource(world, judged))),
        });
        let objects: Vec<Intended<'a>> = all_at_once(each)?.into_iter().flatten().collect();
        let mut by_object = HashMap::<_, Vec<_>>::new();
        objects
            .iter()
            .enumerate()
            .for_each(|(at, it)| by_object.entry(it.object.clone()).or_default().push(at));
        let approximate = verdicts.all.iter().flat_map(|judged| {
            let rendered = judged.trial.chart.iter().flat_map(|chart| &chart.approximate);
            rendered.filter(|_| judged.step.creates()).map(|(object, content)| {
                Intended::new(
                    world,
                    judged,
                    judged.step.part(Verb::Creates, object),
                    object,
                    Cow::Borrowed(content),
                )
            })
        });
        Ok(Self { world: *world, verdicts, approximate: approximate.collect(), objects, by_object })
    }

    /// The writes to `object`, in the cluster of `step`.
    pub(crate) fn writes_to(
        &self,
        step: &Step,
        object: &ObjectId,
    ) -> Result<Vec<&Intended<'a>>, Unread> {
        self.beside(
            step,
            self.by_object.get(object).into_iter().flatten().map(|&at| &self.objects[at]),
        )
    }

    /// The objects of a built-in `kind` in the cluster of `step`, that are in `namespace` or in none.
    pub(crate) fn of_kind(
        &self,
        step: &Step,
        kind: &str,
        namespace: Option<&str>,
    ) -> Result<Vec<&Intended<'a>>, Unread> {
        self.beside(
            step,
            self.objects
                .iter()
                .filter(|it| it.step.is_kind(kind) && it.object.namespace.as_deref() == namespace),
        )
    }

    /// Every delete, those of charts included.
    pub(crate) fn deletes(&self) -> impl Iterator<Item = (&'a Step, &'a ObjectId)> + use<'a> {
        let all =
            self.verdicts.earlier_changes.writes().iter().filter(|it| it.verb == Verb::Deletes);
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
    pub(crate) fn order(&self, step: &Step, intended: &Intended<'_>) -> Order {
        match step.address == intended.step.address && step.release.is_some() {
            true if intended.timing == Timing::EarlyHook && !step.is_kind("Namespace") => {
                Order::After
            }
            true => Order::Before,
            false => self.world.order(step, &intended.step),
        }
    }

    /// Whether a step whose effect no plan shows comes before `intended`.
    pub(crate) fn is_prepared(&self, intended: &Intended<'_>) -> bool {
        let has_hook = intended.judged.trial.chart.as_ref().is_some_and(|it| it.may_prepare);
        self.verdicts.earlier_changes.preparer(&intended.step).is_some()
            || (has_hook && intended.timing > Timing::EarlyHook)
    }

    /// Whether this apply may start a program that writes `plural` in `group` for `intended`.
    pub(crate) fn may_supply(&self, intended: &Intended<'_>, group: &str, plural: &str) -> bool {
        let own = self.objects.iter().filter(|it| it.step.address == intended.step.address);
        let is_opaque =
            intended.judged.trial.chart.as_ref().is_some_and(|it| it.rendering.is_none());
        is_opaque
            || self.is_prepared(intended)
            || self.verdicts.earlier_changes.has_operator_input(&intended.step)
            || own.into_iter().any(|it| grants_writes(&it.content, group, plural, false))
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
        intended: &Intended<'_>,
        name: &str,
    ) -> Result<(Value, bool), Unread> {
        let (home, step) = (ObjectId::namespace(name), &intended.step);
        let writes = self.writes_to(step, &home)?;
        let write = writes
            .into_iter()
            .rfind(|it| it.step.writes() && self.order(&it.step, intended) != Order::After);
        let (mut labels, is_certain) = match write {
            // Nothing gets into a new namespace before it is there.
            Some(it) => (
                it.content["metadata"]["labels"].clone(),
                it.step.creates() || self.order(&it.step, intended) == Order::Before,
            ),
            None => {
                (json!(self.world.live(&step.provider, &home)?.map(|it| &it.metadata.labels)), true)
            }
        };
        *FieldPath::of(&["kubernetes.io/metadata.name"]).entry(&mut labels) = name.into();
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

    fn beside<'s>(
        &self,
        step: &Step,
        all: impl Iterator<Item = &'s Intended<'a>>,
    ) -> Result<Vec<&'s Intended<'a>>, Unread> {
        let each = all.map(|it| Ok(self.share_cluster(step, &it.step)?.then_some(it)));
        Ok(all_at_once(each)?.into_iter().flatten().collect())
    }
}

impl<'a> Intended<'a> {
    fn new(
        world: &World<'_>,
        judged: &'a Judged<'a>,
        step: Step,
        object: &ObjectId,
        content: Cow<'a, Value>,
    ) -> Self {
        let wait = provider_for(&step.provider)
            .wait(&step, &content, world.context(&step))
            .filter(|_| !step.is_custom());
        Self { step, object: object.clone(), content, timing: Timing::Main, wait, judged }
    }

    pub(crate) fn namespace(&self) -> &str {
        self.object.namespace.as_deref().unwrap_or_default()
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

fn of_resource<'a>(world: &World<'_>, judged: &'a Judged<'a>) -> Option<Intended<'a>> {
    let step = judged.step;
    let content = match judged.verdict {
        _ if step.destroys() => return None,
        Verdict::Passed => Cow::Borrowed(&judged.trial.accepted()?.body),
        // A reader gets no answer, but a manifest is in the server's own shape.
        Verdict::Forbidden(_) => {
            Cow::Owned(Some(as_stored(world.content(step))).filter(|it| it["kind"].is_string())?)
        }
        Verdict::Unchecked(_) | Verdict::Refused(_) => return None,
    };
    Some(Intended::new(world, judged, step.clone(), step.object.as_ref()?, content))
}

fn of_release<'a>(world: &World<'a>, judged: &'a Judged<'a>) -> Result<Vec<Intended<'a>>, Unread> {
    let (release, mut found) = (judged.step, Vec::new());
    if let Some(chart) = &judged.trial.chart {
        let contents = world.contents(release)?;
        for part in world.parts(&contents)?.into_iter().filter(Step::holds_afterwards) {
            let Some((object, rendered)) = part.object.clone().zip(world.rendered(&part)) else {
                continue;
            };
            let stored = chart.write_to(&object).and_then(ChartWrite::stored);
            found.push(Intended::new(
                world,
                judged,
                part,
                &object,
                Cow::Borrowed(stored.unwrap_or(rendered)),
            ));
        }
        // Its namespace and its record; or with unknown values, all that does not depend on those.
        for sent in chart
            .writes
            .iter()
            .filter(|it| contents.rendering().is_none_or(|all| !all.contains_key(&it.object)))
        {
            let Some(stored) = sent.stored() else { continue };
            let verb =
                if sent.reply.operation.verb == "create" { Verb::Creates } else { Verb::Updates };
            let object = match text(&stored["kind"]).zip(text(&stored["metadata"]["name"])) {
                Some(_)
                    if sent.object.is_release()
                        && !release.creates()
                        && options(release).prunes_history =>
                {
                    continue;
                }
                Some((kind, name)) if sent.object.is_release() => sent.object.sibling(kind, name),
                _ => sent.object.clone(),
            };
            found.push(Intended::new(
                world,
                judged,
                release.part(verb, &object),
                &object,
                Cow::Borrowed(stored),
            ));
        }
    }
    found.extend(hooks(world, judged)?);
    Ok(found)
}

fn hooks<'a>(world: &World<'a>, judged: &'a Judged<'a>) -> Result<Vec<Intended<'a>>, Unread> {
    let release = judged.step;
    let all: Vec<Hook> = match judged.trial.chart.as_ref().and_then(|it| it.rendering.as_ref()) {
        _ if !options(release).runs_hooks => Vec::new(),
        Some(rendering) => rendering.hooks.clone(),
        None if release.destroys() => {
            world.latest(release)?.map(Revision::hooks).unwrap_or_default()
        }
        None => Vec::new(),
    };
    let intended = |hook: Hook| {
        let timing =
            if hook.runs_early_for(release) { Timing::EarlyHook } else { Timing::LateHook };
        let runs_pods = ["Job", "Pod"].contains(&&*hook.object.kind);
        let wait = provider_for(&release.provider).hook_wait(release).filter(|_| runs_pods);
        let step = release
            .part(if release.destroys() { Verb::Deletes } else { Verb::Creates }, &hook.object);
        Intended {
            step,
            object: hook.object,
            content: Cow::Owned(hook.content),
            timing,
            wait,
            judged,
        }
    };
    Ok(all.into_iter().filter(|hook| hook.runs_for(release)).map(intended).collect())
}
