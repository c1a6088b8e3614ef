//! Claims and volumes: whether they bind, fit a quota, go, or take their data along.

use serde_json::{Value, json};

use super::draft::{Draft, Stage, claim_spec, object};
use super::limits::quota;
use crate::audit::situation::{NAMESPACE, Provider, Wait};

const CLAIM: &str = "PersistentVolumeClaim";

pub(super) fn draw(draft: &mut Draft) {
    match draft.dice.below(6) {
        0 | 1 => new_claim(draft),
        2 => kept_claim(draft),
        3 => removed_claim(draft),
        4 => owned_claim(draft),
        _ => removed_volume(draft),
    }
}

fn new_claim(draft: &mut Draft) {
    draft.note("a new claim");
    let class = draft.dice.pick(&[
        None,
        Some("standard"),
        Some("absent"),
        Some(NAMESPACE),
        Some(NAMESPACE),
    ]);
    // kubectl knows no wait for a claim.
    let wait = if draft.provider == Provider::Kubectl { Wait::No } else { draft.wait() };
    draft.declare(Stage::Planned, claim(2, class), wait);
    let size = 1 + draft.dice.below(3);
    match class {
        Some(NAMESPACE) if draft.dice.one_in(2) => draft.declare_support(None, Some(volume(size))),
        Some(NAMESPACE) => draft.situation.by_hand_then.push(volume(size)),
        _ => draft.situation.by_hand_then.push(quota("requests.storage", size)),
    }
}

fn kept_claim(draft: &mut Draft) {
    draft.note("a claim that is adopted");
    draft.leave_for_adoption(claim(2, Some("standard")));
    draft.declare(Stage::Planned, claim(2, Some("standard")), Wait::Yes);
    let mut second = claim(1, Some("standard"));
    second["metadata"]["name"] = json!("logs");
    draft.declare(Stage::Planned, second, Wait::Yes);
    draft.situation.by_hand_then.push(quota("requests.storage", 2 + draft.dice.below(3)));
}

fn removed_claim(draft: &mut Draft) {
    draft.note("a claim that goes or is replaced");
    let mut old = claim(1, Some("standard"));
    let form = draft.dice.below(4);
    match (draft.provider, form) {
        (Provider::Chart, 0) => {
            old["metadata"]["annotations"] = json!({"helm.sh/hook": "pre-install,pre-upgrade"})
        }
        (Provider::Chart, 1) => {
            old["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep"})
        }
        _ => {}
    }
    draft.declare(Stage::First, old.clone(), Wait::No);
    draft.declare(Stage::First, settings("blue"), Wait::No);
    draft.declare(Stage::Planned, settings("red"), Wait::No);
    if form == 0 {
        let is_chart = draft.provider == Provider::Chart;
        draft.declare(Stage::Planned, old, Wait::No).is_replaced = !is_chart;
    } else if draft.dice.one_in(3) {
        let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
        let spec =
            json!({"containers": [{"name": "main", "image": "other:1"}], "volumes": volumes});
        draft.situation.by_hand_then.push(object("Pod", "other", json!({"spec": spec})));
    }
}

/// As an operator's claim is owned by its custom resource.
fn owned_claim(draft: &mut Draft) {
    draft.note("a claim with an owner");
    let mut owned = claim(1, None);
    owned["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "settings"}]);
    draft.declare(Stage::First, settings("blue"), Wait::No);
    draft.situation.by_hand_then.push(owned);
    if !draft.dice.one_in(3) {
        let is_replaced = draft.dice.one_in(2);
        draft.declare(Stage::Planned, settings("red"), Wait::No).is_replaced = is_replaced;
    }
}

fn removed_volume(draft: &mut Draft) {
    draft.note("a volume that goes");
    draft.declare(Stage::First, volume(1), Wait::Yes);
    if draft.dice.one_in(2) {
        draft.situation.by_hand_then.push(claim(1, Some(NAMESPACE)));
    }
}

fn claim(gibibytes: u64, class: Option<&str>) -> Value {
    object(CLAIM, "data", json!({"spec": claim_spec(gibibytes, class)}))
}

/// Its class is the situation's own.
fn volume(gibibytes: u64) -> Value {
    let spec = json!({
        "capacity": {"storage": format!("{gibibytes}Gi")}, "accessModes": ["ReadWriteOnce"],
        "storageClassName": NAMESPACE, "csi": {"driver": "disks.lab.test", "volumeHandle": NAMESPACE},
    });
    object("PersistentVolume", NAMESPACE, json!({"spec": spec}))
}

fn settings(colour: &str) -> Value {
    object("ConfigMap", "settings", json!({"data": {"colour": colour}}))
}
