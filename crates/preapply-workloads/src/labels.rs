//! Label selectors.

use preapply_core::unstable::{fields, items, listing, text};
use serde_json::{Value, json};

/// Whether `labels` meet `selector`. An empty one selects everything.
pub fn selects(selector: &Value, labels: &Value) -> bool {
    fields(&selector["matchLabels"]).all(|(key, value)| labels[key] == *value)
        && items(&selector["matchExpressions"])
            .all(|it| meets(it, &labels[text(&it["key"]).unwrap_or_default()]))
}

/// The selector of the pods of a workload or a Service, unless it has none.
pub fn pod_selector(object: &Value) -> Option<Value> {
    let selector = &object["spec"]["selector"];
    let is_plain = object["kind"] == "Service" || object["kind"] == "ReplicationController";
    fields(selector).next()?;
    Some(if is_plain { json!({"matchLabels": selector}) } else { selector.clone() })
}

/// `selector` as a list request takes it.
pub fn selector_text(selector: &Value) -> String {
    let labels = fields(&selector["matchLabels"])
        .map(|(key, value)| format!("{key}={}", text(value).unwrap_or_default()));
    let expressions = items(&selector["matchExpressions"]).map(|it| {
        let key = text(&it["key"]).unwrap_or_default();
        let values = Vec::from_iter(items(&it["values"]).filter_map(Value::as_str)).join(",");
        match text(&it["operator"]) {
            Some("In") => format!("{key} in ({values})"),
            Some("NotIn") => format!("{key} notin ({values})"),
            Some("DoesNotExist") => format!("!{key}"),
            _ => key.into(),
        }
    });
    Vec::from_iter(labels.chain(expressions)).join(",")
}

/// Whether `value`, which is null if there is none, meets one expression.
pub(crate) fn meets(expression: &Value, value: &Value) -> bool {
    let is_listed = items(&expression["values"]).any(|it| it == value);
    let number = |it: &Value| text(it)?.parse::<i64>().ok();
    let numbers = number(value).zip(number(&expression["values"][0]));
    match text(&expression["operator"]) {
        Some("In") => is_listed,
        Some("NotIn") => !is_listed,
        Some("Exists") => !value.is_null(),
        Some("DoesNotExist") => value.is_null(),
        Some("Gt") => numbers.is_some_and(|(value, bound)| value > bound),
        Some("Lt") => numbers.is_some_and(|(value, bound)| value < bound),
        _ => true,
    }
}

/// `a=1 and b=2`.
pub(crate) fn describe(labels: &Value) -> String {
    listing(fields(labels).map(|(key, value)| format!("{key}={}", text(value).unwrap_or_default())))
}
