//! All that the rest of preapply may ask of a provider.

use std::time::Duration;

use preapply_core::unstable::{Config, ProviderName, Side, Step, Stored, Subject, marked, text};
use serde_json::Value;

use crate::attributes::child;
use crate::parts::{
    Accounts, Adopts, Connects, Converts, DryRuns, Fields, Releases, Resends, Shortcuts,
};
use crate::types::{Caveat, Comparison, Context, RawEntry};
use crate::waits::Wait;

/// A Terraform provider whose resources end up as objects in a cluster.
///
/// The methods without a default are enough for every rule about holders and refusals. Each
/// optional part turns on more rules and repairs.
pub trait Provider: Connects + DryRuns + Sync {
    /// The last part of its source address.
    fn name(&self) -> ProviderName;

    /// The newest major version that preapply knows.
    fn newest_major(&self) -> u64;

    /// Whether this is one of its resource or data types.
    fn has_type(&self, resource_type: &str) -> bool;

    /// What one set of `attributes` is about. `unknown` marks those that are not known yet. With
    /// no attributes, it is what the type alone says.
    fn subject(&self, resource_type: &str, attributes: &Value, unknown: &Value) -> Subject;

    /// How two plans of one of its resources are compared.
    fn comparison(&self) -> Comparison;

    /// Where the attributes have an object's name and namespace.
    fn name_paths(&self) -> &'static [&'static [&'static str]];

    /// The object after the step in Kubernetes' own shape, as far as the plan tells.
    fn content(&self, _step: &Step, _config: &Config) -> Value {
        Value::Null
    }

    /// Adds to `stored` what only this provider's attributes say.
    fn read_entry(&self, stored: Stored, entry: &RawEntry<'_>) -> serde_json::Result<Stored> {
        let subject =
            self.subject(stored.address.resource_type(), &entry.attributes()?, &Value::Null);
        Ok(Stored { object: subject.object(), uid: subject.uid, ..stored })
    }

    /// The values on one `side` of `step` that the plan does not print.
    fn secrets(&self, step: &Step, side: Side) -> Vec<Value> {
        let (attributes, marks) = step.change.on(side);
        marked(attributes, marks)
    }

    /// The argument that makes `step` take fields from other managers.
    fn force_argument(&self, _step: &Step) -> Option<&'static str> {
        None
    }

    /// Whether `step` is a server-side apply, in which a field that the schema lacks is an error.
    fn applies_server_side(&self, _step: &Step) -> bool {
        false
    }

    /// What is configured and never sent.
    fn unsent_input(&self, _step: &Step, _config: &Config) -> Option<Caveat> {
        None
    }

    /// The field managers that the configuration has named for the writes of `step`.
    fn field_managers<'s>(&self, step: &'s Step) -> Vec<&'s str> {
        let named = [&step.change.before, &step.change.after].map(|it| &it["field_manager"]);
        named.into_iter().filter_map(|it| text(it).or(text(child(it, "name")))).collect()
    }

    /// What it waits for once `step` has written `object`, which is of a built-in kind.
    fn wait(&self, _step: &Step, _object: &Value, _context: Context<'_>) -> Option<Wait> {
        None
    }

    /// How long it waits for the object that `step` deletes to be gone.
    fn delete_wait(&self, _step: &Step, _context: Context<'_>) -> Option<Duration> {
        None
    }

    /// How its objects are put into state.
    fn adopts(&self) -> Option<&dyn Adopts> {
        None
    }

    /// How an entry is edited so that the apply writes again.
    fn resends(&self) -> Option<&dyn Resends> {
        None
    }

    /// How it runs Helm.
    fn releases(&self) -> Option<&dyn Releases> {
        None
    }

    /// How an entry changes its type.
    fn converts(&self) -> Option<&dyn Converts> {
        None
    }

    /// How its namespaces and accounts are created ahead.
    fn accounts(&self) -> Option<&dyn Accounts> {
        None
    }

    /// How its attributes map to an object's fields.
    fn fields(&self) -> Option<&dyn Fields> {
        None
    }

    /// Quicker or wider ways to try its writes.
    fn shortcuts(&self) -> Option<&dyn Shortcuts> {
        None
    }
}
