//! What a LimitRange fills in, and what it refuses.

use k8s_openapi::api::core::v1::{LimitRange, LimitRangeItem, PersistentVolumeClaim, Pod};
use preapply_core::unstable::Quantity;

use crate::claims::requested_storage;
use crate::pods::containers;
use crate::read::entries;
use crate::resources::{ResourceList, Resources, Side, amounts};

/// `pod` with the requests and limits that the server gives it, where these `ranges` hold.
pub fn with_defaults<'a>(
    mut pod: Pod,
    ranges: impl IntoIterator<Item = &'a LimitRange> + Clone,
) -> Pod {
    let Some(spec) = &mut pod.spec else { return pod };
    for container in spec.init_containers.iter_mut().flatten().chain(&mut spec.containers) {
        let own = container.resources.get_or_insert_default();
        fill(&mut own.requests, [&own.limits]);
        let rules = ranges.clone().into_iter().flat_map(rules);
        // The server derives the defaults that a range leaves out, in this order.
        for rule in rules.filter(|it| it.type_ == "Container") {
            fill(&mut own.limits, [&rule.default, &rule.max]);
            fill(&mut own.requests, [&rule.default_request, &rule.default, &rule.max, &rule.min]);
        }
    }
    pod
}

/// The admitted `pod` without the defaults that it has been given, where `template` has a container.
pub fn with_resources_of(mut pod: Pod, template: &Pod) -> Pod {
    let Some(spec) = &mut pod.spec else { return pod };
    for container in spec.init_containers.iter_mut().flatten().chain(&mut spec.containers) {
        if let Some(own) = containers(template).find(|it| it.name == container.name) {
            container.resources.clone_from(&own.resources);
        }
    }
    pod
}

/// Why `range` refuses `pod`, which has its defaults.
pub fn pod_violation(range: &LimitRange, pod: &Pod) -> Option<String> {
    const SIDES: [Side; 2] = [Side::Requests, Side::Limits];
    rules(range).find_map(|rule| match &*rule.type_ {
        "Container" => containers(pod).find_map(|it| {
            let [requests, limits] = SIDES.map(|side| side.of(&it.resources));
            broken_bound(rule, &requests, &limits).or_else(|| above_limit(&requests, &limits))
        }),
        "Pod" => {
            let [requests, limits] = SIDES.map(|side| side.of_pod(pod));
            broken_bound(rule, &requests, &limits)
        }
        _ => None,
    })
}

/// Why `range` refuses `claim`.
pub fn claim_violation(range: &LimitRange, claim: &PersistentVolumeClaim) -> Option<String> {
    let size = Resources::from([("storage".into(), requested_storage(claim))]);
    rules(range)
        .filter(|it| it.type_ == "PersistentVolumeClaim")
        .find_map(|rule| broken_bound(rule, &size, &size))
}

fn rules(range: &LimitRange) -> impl Iterator<Item = &LimitRangeItem> {
    range.spec.iter().flat_map(|it| &it.limits)
}

fn fill<const N: usize>(list: &mut ResourceList, defaults: [&ResourceList; N]) {
    for (name, amount) in defaults.into_iter().flat_map(entries) {
        list.get_or_insert_default().entry(name.clone()).or_insert_with(|| amount.clone());
    }
}

fn broken_bound(rule: &LimitRangeItem, requests: &Resources, limits: &Resources) -> Option<String> {
    let bound = |bounds, word: &str, required: &str, is_broken: fn(Quantity, Quantity) -> bool| {
        amounts(bounds).into_iter().find_map(|(name, bound)| {
            let given = [("request", requests.get(&name)), ("limit", limits.get(&name))];
            let fault = given.into_iter().find_map(|(which, amount)| match amount {
                Some(it) => is_broken(*it, bound).then(|| format!("the {which} is {it}")),
                None => (which == required).then(|| format!("no {which} is set")),
            });
            Some(format!("the {word} {name} per {} is {bound}, but {}", rule.type_, fault?))
        })
    };
    let ratio = || {
        amounts(&rule.max_limit_request_ratio).into_iter().find_map(|(name, most)| {
            let (request, limit) = (*requests.get(&name)?, *limits.get(&name)?);
            (limit > request * most).then(|| {
                format!("the {name} limit {limit} is more than {most} times the request {request}")
            })
        })
    };
    bound(&rule.min, "minimum", "request", |amount, least| amount < least)
        .or_else(|| bound(&rule.max, "maximum", "limit", |amount, most| amount > most))
        .or_else(ratio)
}

fn above_limit(requests: &Resources, limits: &Resources) -> Option<String> {
    requests.iter().find_map(|(name, request)| {
        let limit = limits.get(name).filter(|limit| request > limit)?;
        Some(format!("the {name} request {request} is above the default limit {limit}"))
    })
}
