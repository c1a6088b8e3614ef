//! What a LimitRange fills in, and what it refuses.

use preapply_core::unstable::{FieldPath, Quantity, fields, items, text};
use serde_json::Value;

use crate::pods::containers;
use crate::resources::{self, Resources, amounts};

/// `pod` with the requests and limits that the server gives it, where these `ranges` hold.
pub fn with_defaults(mut pod: Value, ranges: &[&Value]) -> Value {
    let rules = || {
        ranges
            .iter()
            .flat_map(|it| items(&it["spec"]["limits"]))
            .filter(|it| it["type"] == "Container")
    };
    for list in ["/spec/initContainers", "/spec/containers"] {
        for container in pod.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            let limits = container["resources"]["limits"].clone();
            let mut fill = |which: &str, defaults: &Value| {
                for (name, value) in fields(defaults) {
                    let place = FieldPath::of(&["resources", which, name]).entry(container);
                    if place.is_null() {
                        place.clone_from(value);
                    }
                }
            };
            fill("requests", &limits);
            // The server derives the defaults that a range leaves out, in this order.
            for rule in rules() {
                ["default", "max"].iter().for_each(|it| fill("limits", &rule[it]));
                ["defaultRequest", "default", "max", "min"]
                    .iter()
                    .for_each(|it| fill("requests", &rule[it]));
            }
        }
    }
    pod
}

/// Why `range` refuses `object`, which is a claim or a pod that has its defaults.
pub fn range_violation(range: &Value, object: &Value) -> Option<String> {
    let own =
        |holder: &Value| ["requests", "limits"].map(|which| amounts(&holder["resources"][which]));
    items(&range["spec"]["limits"]).find_map(|rule| {
        let subjects = match (text(&rule["type"])?, object["kind"] == "Pod") {
            ("Container", true) => containers(object).map(own).collect(),
            ("Pod", true) => {
                vec![["requests", "limits"].map(|which| resources::of_pod(object, which))]
            }
            ("PersistentVolumeClaim", false) => {
                vec![[(); 2].map(|()| amounts(&object["spec"]["resources"]["requests"]))]
            }
            _ => Vec::new(),
        };
        subjects.iter().find_map(|[requests, limits]| broken_bound(rule, requests, limits))
    })
}

fn broken_bound(rule: &Value, requests: &Resources, limits: &Resources) -> Option<String> {
    let per = text(&rule["type"])?;
    let given = |name: &str| {
        [("request", requests.get(name).copied()), ("limit", limits.get(name).copied())]
    };
    let bound =
        |field: &str, word: &str, required: &str, is_broken: fn(Quantity, Quantity) -> bool| {
            amounts(&rule[field]).into_iter().find_map(|(name, bound)| {
                let fault = given(&name).into_iter().find_map(|(which, amount)| match amount {
                    Some(amount) => {
                        is_broken(amount, bound).then(|| format!("the {which} is {amount}"))
                    }
                    None => (which == required).then(|| format!("no {which} is set")),
                });
                Some(format!("the {word} {name} per {per} is {bound}, but {}", fault?))
            })
        };
    let ratio = || {
        amounts(&rule["maxLimitRequestRatio"]).into_iter().find_map(|(name, most)| {
            let (request, limit) = (*requests.get(&name)?, *limits.get(&name)?);
            (limit > request * most).then(|| {
                format!("the {name} limit {limit} is more than {most} times the request {request}")
            })
        })
    };
    let above_limit = || {
        let (name, request) = requests.iter().find(|(name, request)| {
            per == "Container" && limits.get(*name).is_some_and(|limit| *request > limit)
        })?;
        Some(format!(
            "the {name} request {request} is above the default limit {}",
            limits.get(name)?
        ))
    };
    bound("min", "minimum", "request", |amount, least| amount < least)
        .or_else(|| bound("max", "maximum", "limit", |amount, most| amount > most))
        .or_else(ratio)
        .or_else(above_limit)
}
