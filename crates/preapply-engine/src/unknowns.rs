//! Fills in what a plan leaves unknown. The resources that such a value comes from are put into a
//! private copy of the state, with made-up values, and what refers to them is planned again, twice.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use preapply_core::Address;
use preapply_core::unstable::{Action, ResourceChange, Step, is_marked, items};
use preapply_providers::unstable::{provider_for, provider_of};
use serde_json::Value;

use crate::error::{Error, Stop};
use crate::observation::Observation;
use crate::ports::{MadeUpScope, Terraform};
use crate::run::Run;

/// For each address that was planned with made-up values: its real change, and the one filled in.
#[derive(Default)]
pub(crate) struct Unknowns(HashMap<Address, [Arc<ResourceChange>; 2]>);

impl Unknowns {
    /// What is `seen`, with the steps that are `wanted` filled in. It is `None`, at no cost, if they
    /// have no unknown value. It is for the rules alone: no plan of it is applied, or judged.
    pub(crate) async fn fill<C>(
        &mut self,
        run: &Run<'_, impl Terraform, C>,
        seen: &Observation,
        wanted: fn(&Step) -> bool,
    ) -> Result<Option<Observation>, Stop> {
        // `adopt` minds one object that is there.
        if run.policy.no_dry_run || run.policy.only.is_some() {
            return Ok(None);
        }
        let (targets, sources) = select(seen);
        let is_new = |step: &&Step| self.0.get(&step.address).is_none_or(|it| it[0] != step.change);
        if targets.iter().copied().filter(is_new).any(wanted) {
            self.plan(run.terraform, seen, &targets, &sources).await?;
        }
        let wanted = Vec::from_iter(targets.into_iter().filter(|step| wanted(step)));
        Ok(wanted.first().map(|_| {
            let mut plan = seen.plan.clone();
            for Step { address, .. } in &wanted {
                plan.insert(address.clone(), Arc::clone(&self.0[address][1]));
            }
            let Observation { config, state, stored, .. } = seen;
            Observation::with_summary(config.clone(), state.clone(), stored.clone(), plan)
        }))
    }

    async fn plan(
        &mut self,
        terraform: &impl Terraform,
        seen: &Observation,
        targets: &[&Step],
        sources: &BTreeSet<&Address>,
    ) -> Result<(), Stop> {
        tracing::info!("planning with made-up values for those that only the apply will know");
        let is_source = |(address, change): &(&Address, &Arc<ResourceChange>)| {
            sources.contains(&address.block())
                && (change.action.creates() || change.action == Action::Update)
        };
        let with_its_id = |(address, change): (&Address, &Arc<ResourceChange>)| {
            let mut change = ResourceChange::clone(change);
            if let Some(id) = seen.objects.step(address).and_then(id_of) {
                (change.after["id"], change.unknown["id"]) = (id.into(), false.into());
            }
            (address.clone(), change)
        };
        let scope = MadeUpScope {
            applied: seen.plan.changes().filter(is_source).map(with_its_id).collect(),
            absent: targets
                .iter()
                .filter(|it| it.change.action.creates())
                .map(|it| &it.address)
                .collect(),
            targets: targets.iter().map(|it| it.address.with_key(None)).collect(),
        };
        let plans = match terraform.plan_made_up(seen, &scope).await {
            Err(Stop::Failed(error)) if !matches!(error, Error::Interrupted) => {
                tracing::info!("Terraform cannot plan with them, so they stay unknown");
                Default::default()
            }
            plans => plans?,
        };
        for step in targets {
            let planned = plans.each_ref().map(|plan| {
                let change = plan.change(&step.address)?;
                (change.action.creates() == step.change.action.creates()).then_some(change)
            });
            let filled = match planned {
                [Some(first), Some(second)] => step.change.with_made_up([first, second]).into(),
                _ => Arc::clone(&step.change),
            };
            self.0.insert(step.address.clone(), [Arc::clone(&step.change), filled]);
        }
        Ok(())
    }
}

/// The steps that can be filled in, and the blocks whose values must be made up for that.
fn select(seen: &Observation) -> (Vec<&Step>, BTreeSet<&Address>) {
    let Observation { config, plan, objects, .. } = seen;
    if plan.failure.is_some() || !config.unread.is_empty() {
        return Default::default();
    }
    let writes = objects.planned().filter(|step| step.writes() && !step.destroys());
    let mut targets = BTreeMap::from_iter(writes.filter_map(|step| {
        let sources = unknown_sources(seen, step);
        (!sources.is_empty()).then_some((&step.address, (step, sources)))
    }));
    // A namespace's id is worth more than its own labels.
    let all = targets.values().flat_map(|(_, sources)| sources);
    let referred: BTreeSet<&Address> = all.copied().collect();
    targets.retain(|_, (step, _)| !(step.is_kind("Namespace") && referred.contains(&step.block)));

    // Once its inputs are known, Terraform reads a data source, or connects.
    let blocks: BTreeSet<&Address> = targets.values().map(|(step, _)| &step.block).collect();
    let earlier = blocks.iter().flat_map(|block| objects.graph.upstream(block));
    let waiting = earlier.filter(|block| block.is_data() && plan.is_pending(block));
    let protected = BTreeSet::from_iter(waiting.chain(&config.used_while_planning)).into_iter();
    let protected: BTreeSet<&Address> =
        protected.flat_map(|block| objects.graph.upstream(block).chain([block])).collect();
    let may_make_up = |block: &Address| {
        can_be_made_up(seen, block) && !protected.contains(block) && !blocks.contains(block)
    };

    targets.retain(|_, (_, sources)| sources.iter().any(|it| !protected.contains(it)));
    let mut queue = Vec::from_iter(targets.values().flat_map(|(_, sources)| sources).copied());
    let mut sources = BTreeSet::new();
    while let Some(block) = queue.pop() {
        if may_make_up(block) && sources.insert(block) {
            queue.extend(config.resource(block).into_iter().flat_map(|it| &it.references));
        }
    }
    let targets = targets.into_values().map(|(step, _)| step).filter(|_| !sources.is_empty());
    (targets.collect(), sources)
}

/// The resources that the apply changes, and from which an unknown argument of `step` takes its value.
fn unknown_sources<'a>(seen: &'a Observation, step: &Step) -> BTreeSet<&'a Address> {
    let Some(block) = seen.config.resource(&step.address) else { return BTreeSet::new() };
    let unknown = block
        .arguments
        .iter()
        .chain(&block.dynamic_blocks)
        .filter(|path| is_marked_at(&step.change.unknown, &Vec::from_iter(path.split('.'))));
    let unknown = Vec::from_iter(unknown);
    let fetched = provider_for(&step.provider).releases().map(|it| it.fetching_arguments());
    if unknown.iter().any(|path| fetched.is_some_and(|it| it.contains(&path.as_str()))) {
        return BTreeSet::new();
    }
    let sources = unknown.into_iter().flat_map(|path| block.sources_of(path));
    sources.filter(|source| can_be_made_up(seen, source)).collect()
}

/// A manifest, which has no id, keeps its object in a form that only its provider can make.
fn can_be_made_up(Observation { plan, objects, .. }: &Observation, block: &Address) -> bool {
    let has_an_id = || {
        objects
            .instances(block)
            .any(|step| step.change.unknown["id"] == true || step.change.after["id"].is_string())
    };
    !block.is_data()
        && plan.is_pending(block)
        && (provider_of(block.resource_type()).is_none() || has_an_id())
}

fn id_of(step: &Step) -> Option<String> {
    let object = step.object.as_ref().filter(|_| step.change.unknown["id"] == true)?;
    match step.is_release() {
        true => Some(object.name.clone()),
        false => {
            provider_for(&step.provider).adopts()?.import_id(step.address.resource_type(), object)
        }
    }
}

fn is_marked_at(marks: &Value, path: &[&str]) -> bool {
    match (marks, path) {
        (Value::Array(_), _) => items(marks).any(|it| is_marked_at(it, path)),
        (Value::Object(_), [name, rest @ ..]) => is_marked_at(&marks[name], rest),
        _ => is_marked(marks),
    }
}
