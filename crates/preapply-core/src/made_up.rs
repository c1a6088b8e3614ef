//! Values that are known only after the apply. Each is made up twice, and what comes out the same
//! both times does not depend on it.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::plan::ResourceChange;

/// What stands for a value that is not known until the apply.
pub const UNKNOWN: &str = "(known after apply)";

/// The two strings. Each passes as a name, a label and a password. They differ in their length and
/// at both ends, since a module may use only a part.
pub const MADE_UP: [&str; 2] = ["madeup1first7k2q", "other2made9up4value5"];

impl ResourceChange {
    /// This change, with all that two plans of it agree on, each made with other made-up values.
    #[must_use]
    pub fn with_made_up(&self, plans: [&Self; 2]) -> Self {
        let [first, second] = plans.map(|plan| Self {
            after: plan.after.clone(),
            unknown: plan.unknown.clone(),
            after_sensitive: plan.after_sensitive.clone(),
            ..self.clone()
        });
        if first == second {
            return first;
        }
        let (mut after, mut unknown) = (first.after.clone(), first.unknown.clone());
        mark_differences(&mut after, &mut unknown, &second.after);
        let agreed = Self { after, unknown, ..first.clone() };
        Self { made_up: Some([first, second].map(Arc::new)), ..agreed }
    }
}

/// What `first` and `second` both have, with [`UNKNOWN`] wherever they differ.
pub fn in_common(first: &Value, second: &Value) -> Value {
    match (first, second) {
        _ if first == second => first.clone(),
        (Value::Object(ours), Value::Object(theirs)) => {
            let field = |key: &String| match (ours.get(key), theirs.get(key)) {
                (Some(ours), Some(theirs)) => (key.clone(), in_common(ours, theirs)),
                // The key itself may be made up, and so must not be shown.
                _ => (UNKNOWN.into(), UNKNOWN.into()),
            };
            ours.keys().chain(theirs.keys()).map(field).collect::<Map<_, _>>().into()
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            ours.iter().zip(theirs).map(|(ours, theirs)| in_common(ours, theirs)).collect()
        }
        _ => UNKNOWN.into(),
    }
}

/// Takes out of `value` what `other` does not have too, and marks it as a plan would.
fn mark_differences(value: &mut Value, marks: &mut Value, other: &Value) {
    match (&mut *value, other) {
        (value, _) if value == other => {}
        (Value::Object(ours), Value::Object(theirs)) if ours.keys().eq(theirs.keys()) => {
            let mut all = if let Value::Object(all) = marks.take() { all } else { Map::new() };
            for (key, field) in ours.iter_mut().filter(|(key, it)| **it != theirs[*key]) {
                mark_differences(field, all.entry(key).or_insert(Value::Null), &theirs[key]);
            }
            *marks = all.into();
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            let mut all = if let Value::Array(all) = marks.take() { all } else { Vec::new() };
            all.resize(ours.len(), false.into());
            for ((item, marks), theirs) in ours.iter_mut().zip(&mut all).zip(theirs) {
                mark_differences(item, marks, theirs);
            }
            *marks = all.into();
        }
        _ => (*value, *marks) = (Value::Null, true.into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn planned(after: Value) -> ResourceChange {
        ResourceChange { after, unknown: json!({"id": true}), ..ResourceChange::default() }
    }

    #[test]
    fn a_change_keeps_no_made_up_value_but_in_its_two_plans() {
        let plans = MADE_UP.map(|it| {
            planned(json!({"namespace": "team", "values": ["a", it], "labels": {it: "b"}}))
        });
        let change = ResourceChange::default().with_made_up(plans.each_ref());
        assert_eq!(
            change.after,
            json!({"namespace": "team", "values": ["a", null], "labels": null})
        );
        assert_eq!(change.unknown, json!({"id": true, "values": [false, true], "labels": true}));
        assert_eq!(change.made_up.unwrap()[1].after, plans[1].after);
    }

    #[test]
    fn plans_that_agree_need_only_one_dry_run() {
        let plan = planned(json!({"namespace": "team"}));
        assert_eq!(ResourceChange::default().with_made_up([&plan, &plan]), plan);
    }

    #[test]
    fn what_differs_is_unknown_and_a_key_that_differs_is_not_named() {
        let [first, second] = MADE_UP.map(|it| json!({"a": [1, it], "b": {it: 1, "c": 2}}));
        assert_eq!(
            in_common(&first, &second),
            json!({"a": [1, UNKNOWN], "b": {UNKNOWN: UNKNOWN, "c": 2}})
        );
    }
}
