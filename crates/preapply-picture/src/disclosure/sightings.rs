//! Words that a cluster shows while an apply runs: names, images, events and logs.

use preapply_core::unstable::{HIDDEN, Side, Step, is_marked, leaves};
use serde_json::Value;

use crate::world::World;

impl World<'_> {
    /// `words` about the objects of `step`, without its known secrets. Where a secret may have shaped
    /// objects that no rendering has shown, only a text that is known from elsewhere stays.
    pub fn sighted(&self, step: &Step, words: &str) -> String {
        let chart = self.trials.get(&step.address).and_then(|it| it.chart.as_ref());
        let rendering = chart.and_then(|it| it.rendering.as_ref());
        let is_unrendered = step.is_release()
            && !step.destroys()
            && rendering.is_none()
            && self.needs_witness(step, Side::After);
        if !is_unrendered && !self.awaits_secret(step) {
            return self.quote(step, words);
        }
        let rendered = rendering.iter().flat_map(|it| it.all().into_values().cloned());
        let known = rendered.chain([self.content(step)]).flat_map(leaves);
        let own = [step.name(), step.namespace()];
        let is_known = own.contains(&Some(words)) || known.into_iter().any(|it| it == words);
        if is_known { self.quote(step, words) } else { HIDDEN.into() }
    }

    /// Whether one of the arguments of `step` is a secret that is not known until the apply, and so
    /// cannot be searched for.
    pub fn awaits_secret(&self, step: &Step) -> bool {
        let (change, block) = (&step.change, self.config.resource(&step.address));
        let arguments = block.into_iter().flat_map(|it| &it.arguments);
        let mut names = arguments.filter_map(|path| path.split('.').next());
        names.any(|name| overlap(&change.unknown[name], &change.after_sensitive[name]))
    }
}

/// Whether anything has both of two kinds of mark.
fn overlap(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Bool(true), other) | (other, Value::Bool(true)) => is_marked(other),
        (Value::Array(a), Value::Array(b)) => a.iter().zip(b).any(|(a, b)| overlap(a, b)),
        (Value::Object(a), _) => a.iter().any(|(key, a)| overlap(a, &b[key])),
        _ => false,
    }
}
