//! `unhealthy`: the plan leaves a workload alone whose rollout has failed.

use std::collections::BTreeMap;

use preapply_core::unstable::{Step, Verb};
use preapply_core::{ObjectId, Rule};
use preapply_forecast::unstable::{Workload, rollout_failure};
use preapply_picture::unstable::{Optional, Verdicts, World, all_at_once};

use super::Logic;
use crate::facts::forecast::rollouts::pods_of;
use crate::remedies::advice::kubectl_name;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic { foretell, ..Logic::NONE };

fn foretell(world: &World<'_>, _: &Verdicts<'_>) -> Vec<Examined> {
    let is_left_alone = |step: &&Step| step.verb == Verb::Holds && world.policy.only.is_none();
    world
        .objects
        .planned()
        .filter(is_left_alone)
        .map(|step| Ok(examine(world, step).if_allowed()?.flatten()))
        .collect()
}

fn examine(world: &World<'_>, step: &Step) -> Examined {
    let objects: Vec<&ObjectId> = match step.is_release() {
        true => world
            .latest(step)?
            .and_then(|it| it.manifest.objects())
            .into_iter()
            .flat_map(BTreeMap::keys)
            .collect(),
        false => step.object.iter().collect(),
    };
    let each = objects
        .into_iter()
        .filter(|it| it.group() == "apps" && it.kind != "ReplicaSet")
        .map(|object| {
            let live = world.whole(&step.provider, object)?;
            let Some(workload) = Workload::read(live) else { return Ok(None) };
            let failure = rollout_failure(&workload, || pods_of(world, &step.provider, live))?;
            let (ready, wanted) = (workload.ready_pods(), workload.replicas().unwrap_or(1));
            Ok(failure.map(|why| (object, world.quote(step, &why), ready, wanted)))
        });
    let Some((object, why, ready, wanted)) = all_at_once(each)?.into_iter().flatten().next() else {
        return Ok(None);
    };
    let running = match ready {
        0 => "None of its pods is ready.".into(),
        _ => format!("{ready} of {wanted} pods are ready, but may still run the older version."),
    };
    let message = format!(
        "The plan leaves {object} alone, so the apply would pass, but its last rollout has failed: \
         {why}. {running}"
    );
    let help = format!(
        "Correct what the pods lack, or put the last working version back. This shows more:\nkubectl describe {}",
        kubectl_name(object)
    );
    let step = if step.is_release() { &step.part(Verb::Holds, object) } else { step };
    Ok(Some(world.diagnose_step(Rule::Unhealthy, step, message).warning(help)))
}
