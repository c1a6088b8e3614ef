//! Quotas and limit ranges that are close to what the workloads need.

use serde_json::{Value, json};

use super::dice::Dice;
use super::draft::{cpu, object};
use super::rollout::Rollouts;
use super::workload::Workload;

pub(super) const WIDGET: &str = "lab.test/widget";

/// An amount that some moment of the rollouts comes to, or one that is just beside it.
pub(super) fn near_need(dice: &mut Dice, all: &Rollouts, of_pod: fn(&Workload) -> u64) -> u64 {
    let total = |some: &[Workload]| some.iter().map(|it| it.replicas * of_pod(it)).sum::<u64>();
    let (old, new) = (total(&all.old), total(&all.new));
    let [old_pod, new_pod] = [&all.old, &all.new].map(|it| it.first().map_or(0, of_pod));
    let replicas = all.new.first().map_or(0, |it| it.replicas);
    let moment = dice.pick(&[
        new,
        new,
        old.max(new),
        old.max(new),
        old + new_pod,
        new + old_pod,
        new + new_pod,
        replicas * old_pod + new_pod,
    ]);
    let step = new_pod.div_ceil(10).max(1);
    dice.pick(&[
        moment,
        moment,
        moment + step,
        moment.saturating_sub(step),
        moment.saturating_sub(new_pod),
    ])
}

pub(super) fn quota(name: &str, amount: u64) -> Value {
    let amount = match name {
        _ if name.ends_with("cpu") => cpu(amount),
        _ if name.ends_with("storage") && amount > 0 => format!("{amount}Gi"),
        _ => amount.to_string(),
    };
    object("ResourceQuota", "tight", json!({"spec": {"hard": {name: amount}}}))
}

/// A range whose bound or default is near `request`.
pub(super) fn limit_range(dice: &mut Dice, request: u64) -> Value {
    let near = dice.pick(&[request - 20, request, request, request + 50, 2 * request]);
    let amount = |millis| json!({"cpu": cpu(millis)});
    let limit = match dice.below(5) {
        0 => {
            json!({"type": "Container", "max": amount(near), "default": amount(near), "defaultRequest": amount(50)})
        }
        1 => {
            json!({"type": "Container", "min": amount(near.min(request + 20)), "defaultRequest": amount(request + 20)})
        }
        2 => json!({"type": "Pod", "min": amount(near)}),
        _ => json!({"type": "Container", "default": amount(near), "defaultRequest": amount(near)}),
    };
    object("LimitRange", "sizes", json!({"spec": {"limits": [limit]}}))
}
