//! What Terraform means to do.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::Address;
use crate::text::mentions;

/// A plan, or as much of one as Terraform made before it failed.
#[derive(Clone, Default)]
pub struct Plan {
    /// Terraform's errors, if it failed.
    pub failure: Option<String>,
    /// Whether applying it would change anything, outputs included.
    pub has_changes: bool,
    /// Whether it was made with `-destroy`.
    pub is_destroy: bool,
    /// Whether `-target` or `-exclude` left resources out.
    pub is_targeted: bool,
    /// Whether an earlier run made it, so that objects may have changed since.
    pub is_saved: bool,
    /// What `plantimestamp()` gives in it.
    pub timestamp: Option<String>,
    /// The root module's variables, as they were given.
    pub variables: Map<String, Value>,
    /// The deposed objects that it destroys, each with its key.
    pub deposed: BTreeSet<(Address, String)>,
    /// The actions that the apply invokes.
    pub invocations: Vec<Invocation>,
    changes: BTreeMap<Address, Arc<ResourceChange>>,
    pending_blocks: BTreeSet<Address>,
    blocks_in_use: BTreeSet<Address>,
}

/// What happens to one resource instance of any provider.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceChange {
    /// What the apply does.
    pub action: Action,
    /// The attributes now, after the refresh.
    pub before: Value,
    /// The attributes after the apply, without the unknown ones.
    pub after: Value,
    /// `true` wherever `after` is not known yet.
    pub unknown: Value,
    /// `true` wherever `before` is sensitive.
    pub before_sensitive: Value,
    /// `true` wherever `after` is sensitive.
    pub after_sensitive: Value,
    /// The attributes that force a replacement.
    pub replace_paths: Vec<String>,
    /// Whether it is replaced because `-replace` said so.
    pub is_replace_requested: bool,
    /// Whether a replacement forgets the old object, and so leaves it in place.
    pub keeps_old: bool,
    /// The version of the schema that the attributes follow.
    pub schema_version: u64,
    /// Its address in state, if the plan moves it.
    pub moved_from: Option<Address>,
    /// Whether an `import` block brings it into state.
    pub importing: bool,
    /// Its two plans with made-up values in place of unknown ones, if they were made and differ.
    pub made_up: Option<[Arc<Self>; 2]>,
}

/// One end of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[expect(missing_docs)]
pub enum Side {
    Before,
    After,
}

/// What the apply does to an instance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Action {
    #[default]
    Nothing,
    Read,
    Create,
    Update,
    Delete,
    Forget,
    Replace {
        create_first: bool,
    },
}

/// One run of an `action` block.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The action's address.
    pub action: String,
    /// The resource whose change sets it off.
    pub trigger: Option<Address>,
    /// Its arguments, without the unknown ones.
    pub arguments: Value,
    /// `true` wherever `arguments` is not known yet.
    pub unknown: Value,
}

impl Plan {
    /// Adds the change for one instance.
    pub fn insert(&mut self, address: Address, change: impl Into<Arc<ResourceChange>>) {
        let change = change.into();
        if change.action != Action::Nothing {
            self.pending_blocks.insert(address.block());
        }
        if !matches!(change.action, Action::Delete | Action::Forget) {
            self.blocks_in_use.insert(address.block());
        }
        self.changes.insert(address, change);
    }

    /// This plan of some resources, with what `whole` says of those that `is_left_out`.
    #[must_use]
    pub fn completed_from(mut self, whole: &Self, is_left_out: impl Fn(&Address) -> bool) -> Self {
        let invocations = whole.invocations.iter().filter(|invocation| {
            invocation.trigger.as_ref().is_some_and(|at| is_left_out(at) && !self.has(at))
        });
        self.invocations.extend(invocations.cloned().collect::<Vec<_>>());
        self.deposed.extend(whole.deposed.iter().filter(|(at, _)| is_left_out(at)).cloned());
        for (address, change) in &whole.changes {
            if is_left_out(address) && !self.has(address) {
                self.insert(address.clone(), Arc::clone(change));
            }
        }
        self.is_targeted = whole.is_targeted;
        self
    }

    /// Whether there is a change for `address`.
    pub fn has(&self, address: &Address) -> bool {
        self.changes.contains_key(address)
    }

    /// The change for `address`.
    pub fn change(&self, address: &Address) -> Option<&ResourceChange> {
        self.changes.get(address).map(Arc::as_ref)
    }

    /// Every change, those of data sources too.
    pub fn changes(&self) -> impl Iterator<Item = (&Address, &Arc<ResourceChange>)> {
        self.changes.iter()
    }

    /// Whether the apply does anything to an instance of `block`.
    pub fn is_pending(&self, block: &Address) -> bool {
        self.pending_blocks.contains(block)
    }

    /// Whether it is certain that `block` has no instance, as with `count = 0`.
    pub fn is_turned_off(&self, block: &Address) -> bool {
        self.failure.is_none() && !self.is_targeted && !self.blocks_in_use.contains(block)
    }

    /// Whether its failure has any of `phrases`.
    pub fn failed_with(&self, phrases: &[&str]) -> bool {
        self.failure.as_ref().is_some_and(|failure| mentions(failure, phrases))
    }

    /// The text of each error.
    pub fn errors(&self) -> Vec<String> {
        self.failure.as_deref().map(errors_in).unwrap_or_default()
    }
}

impl ResourceChange {
    /// The attributes on `side`, and their marks of sensitivity. A secret may be part of a value
    /// that is not known yet, so this has such a value made up.
    pub fn on(&self, side: Side) -> (&Value, &Value) {
        match side {
            Side::Before => (&self.before, &self.before_sensitive),
            Side::After => match &self.made_up {
                Some([first, _]) => first.on(side),
                None => (&self.after, &self.after_sensitive),
            },
        }
    }
}

impl Action {
    /// Whether the apply makes a new object, alone or as a replacement.
    pub fn creates(self) -> bool {
        matches!(self, Self::Create | Self::Replace { .. })
    }

    /// Whether the apply destroys the object, alone or for a replacement.
    pub fn destroys(self) -> bool {
        matches!(self, Self::Delete | Self::Replace { .. })
    }
}

/// Each error in what Terraform printed of a `failure`, without the warnings between them.
pub fn errors_in(failure: &str) -> Vec<String> {
    let (mut errors, mut is_in_error) = (Vec::<String>::new(), false);
    for line in failure.lines() {
        match line.trim_start().split_once(": ") {
            Some(("Error", _)) if !line.starts_with("  ") => {
                errors.push(String::new());
                is_in_error = true;
            }
            Some(("Warning", _)) if !line.starts_with("  ") => is_in_error = false,
            _ => {}
        }
        if let Some(error) = errors.last_mut().filter(|_| is_in_error) {
            error.extend([line, "\n"]);
        }
    }
    if errors.is_empty() { vec![failure.into()] } else { errors }
}

/// The parts of `values` that `marks` are on.
pub fn marked(values: &Value, marks: &Value) -> Vec<Value> {
    match marks {
        Value::Bool(true) => vec![values.clone()],
        Value::Array(all) => {
            all.iter().enumerate().flat_map(|(at, it)| marked(&values[at], it)).collect()
        }
        Value::Object(all) => all.iter().flat_map(|(key, it)| marked(&values[key], it)).collect(),
        _ => Vec::new(),
    }
}

/// Whether marks such as [`ResourceChange::unknown`] are on anything within `marks`.
pub fn is_marked(marks: &Value) -> bool {
    match marks {
        Value::Array(items) => items.iter().any(is_marked),
        Value::Object(fields) => fields.values().any(is_marked),
        other => *other == true,
    }
}
