//! Labels and their selectors.

use std::collections::BTreeMap;
use std::fmt;

use k8s_openapi::api::core::v1::ServiceSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube_core::{Selector, SelectorExt};
use serde_json::Value;

use crate::read::read;

/// The labels of an object.
pub type Labels = BTreeMap<String, String>;

/// Which pods belong to a workload or a Service. It is displayed as a list request takes it.
#[derive(Clone, Debug)]
pub struct PodSelector(Selector);

impl PodSelector {
    /// That of `object`, unless it has none.
    pub fn of(object: &Value) -> Option<Self> {
        let selector: Selector = match object["kind"].as_str()? {
            "Service" | "ReplicationController" => {
                read::<ServiceSpec>(&object["spec"])?.selector?.into_iter().collect()
            }
            _ => read::<LabelSelector>(&object["spec"]["selector"])?.try_into().ok()?,
        };
        (!selector.selects_all()).then_some(Self(selector))
    }

    /// Whether a pod with `labels` is one of them.
    pub fn selects(&self, labels: &Labels) -> bool {
        self.0.matches(labels)
    }
}

impl fmt::Display for PodSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The labels in `metadata`.
pub fn labels_of(metadata: &ObjectMeta) -> &Labels {
    static NONE: Labels = Labels::new();
    metadata.labels.as_ref().unwrap_or(&NONE)
}

/// Whether `labels` meet `selector`. An absent one selects everything.
pub(crate) fn selects(selector: &Option<LabelSelector>, labels: &Labels) -> bool {
    Selector::try_from(selector.clone().unwrap_or_default()).is_ok_and(|it| it.matches(labels))
}

/// Whether `value` meets one requirement on a node or a quota's scope. Those have more operators
/// than a label selector.
pub(crate) fn meets(operator: &str, values: &Option<Vec<String>>, value: Option<&str>) -> bool {
    let mut listed = values.iter().flatten().map(String::as_str);
    let number = |it: Option<&str>| it?.parse::<i64>().ok();
    match operator {
        "In" => listed.any(|it| Some(it) == value),
        "NotIn" => listed.all(|it| Some(it) != value),
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        "Gt" => number(value).zip(number(listed.next())).is_some_and(|(it, bound)| it > bound),
        "Lt" => number(value).zip(number(listed.next())).is_some_and(|(it, bound)| it < bound),
        _ => true,
    }
}
