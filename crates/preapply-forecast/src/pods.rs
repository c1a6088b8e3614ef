//! The parts of a pod.

use std::sync::LazyLock;

use k8s_openapi::api::core::v1::{Container, Pod, PodCondition, PodSpec};

use crate::labels::labels_of;
use crate::read::{each, entries, given};

/// The spec of `pod`, or an empty one.
pub fn spec_of(pod: &Pod) -> &PodSpec {
    static EMPTY: LazyLock<PodSpec> = LazyLock::new(PodSpec::default);
    pod.spec.as_ref().unwrap_or(&EMPTY)
}

/// The containers of `pod`, init containers first.
pub fn containers(pod: &Pod) -> impl Iterator<Item = &Container> + Clone {
    each(&spec_of(pod).init_containers).chain(&spec_of(pod).containers)
}

/// The account that `pod` runs as, unless that is the default one.
pub fn account_of(pod: &Pod) -> Option<&str> {
    let spec = spec_of(pod);
    given(&spec.service_account_name).or(given(&spec.service_account)).filter(|it| *it != "default")
}

/// Whether `pod` gives its room back by itself: it is being deleted, or runs to completion.
pub fn is_ending(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_some()
        || given(&spec_of(pod).restart_policy).is_some_and(|it| it != "Always")
}

/// Whether `pod` has succeeded or failed.
pub fn has_ended(pod: &Pod) -> bool {
    matches!(pod.status.as_ref().and_then(|it| given(&it.phase)), Some("Succeeded" | "Failed"))
}

pub(crate) fn condition<'a>(pod: &'a Pod, name: &str) -> Option<&'a PodCondition> {
    each(&pod.status.as_ref()?.conditions).find(|it| it.type_ == name)
}

/// The node that `pod` is on, or to which its DaemonSet has tied it.
pub(crate) fn node_of(pod: &Pod) -> Option<&str> {
    let spec = spec_of(pod);
    given(&spec.node_name).or_else(|| {
        let affinity = spec.affinity.as_ref()?.node_affinity.as_ref()?;
        let terms = &affinity.required_during_scheduling_ignored_during_execution.as_ref()?;
        let field = each(&terms.node_selector_terms.first()?.match_fields).next()?;
        each(&field.values).next().map(String::as_str)
    })
}

/// Whether the live `pod` may have been made from `template`. Admission adds to a pod, so it may
/// have more.
pub(crate) fn resembles(pod: &Pod, template: &Pod) -> bool {
    let (spec, wanted) = (spec_of(pod), spec_of(template));
    let is_alike = |it: &Container, wanted: &Container| {
        let amounts = |it: &Container| it.resources.clone().unwrap_or_default();
        let (has, asks) = (amounts(it), amounts(wanted));
        (&it.name, &it.image, &it.command, &it.args, &it.env_from)
            == (&wanted.name, &wanted.image, &wanted.command, &wanted.args, &wanted.env_from)
            && each(&wanted.env).all(|variable| each(&it.env).any(|it| it == variable))
            && entries(&asks.requests).all(|it| entries(&has.requests).any(|other| other == it))
            && entries(&asks.limits).all(|it| entries(&has.limits).any(|other| other == it))
    };
    containers(template).all(|wanted| containers(pod).any(|it| is_alike(it, wanted)))
        && each(&wanted.volumes).all(|wanted| each(&spec.volumes).any(|it| it == wanted))
        && entries(&wanted.node_selector).eq(entries(&spec.node_selector))
        && labels_of(&template.metadata)
            .iter()
            .all(|(key, it)| labels_of(&pod.metadata).get(key) == Some(it))
        && entries(&template.metadata.annotations)
            .all(|it| entries(&pod.metadata.annotations).any(|other| other == it))
}
