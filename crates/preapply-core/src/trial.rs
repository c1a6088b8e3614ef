//! What the server said when a planned write was put to it as a dry run.

use std::collections::HashSet;

use serde_json::Value;

use crate::Address;
use crate::chart::ChartTrial;
use crate::reply::{Operation, Reply};

/// A planned write that the server did not judge.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unchecked {
    /// The resource instance.
    pub address: Address,
    /// Why its fate cannot be known before the apply.
    pub reason: String,
}

/// How much of a plan the server judged.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// The number of resource instances that it did.
    pub checked: usize,
    /// Those that it did not.
    pub unchecked: Vec<Unchecked>,
}

/// All that was learnt about one planned write. It has no `Debug`: replies quote values.
#[derive(Clone, Default)]
pub struct Trial {
    /// How far it got.
    pub result: Tried,
    /// The server's reply in another namespace, if the object's own is absent.
    pub stand_in: Option<Reply>,
    /// Attributes that were sent as if omitted, though the configuration may yet give a value.
    pub doubts: Vec<String>,
    /// The planned values that the server would not keep.
    pub rewrites: Vec<Rewrite>,
    /// What else the apply must do, and an access review says that it may not.
    pub withheld: Vec<Operation>,
    /// Whether it is what two dry runs with made-up values have in common.
    pub has_made_up_values: bool,
    /// Sensitive values that the plan does not mark.
    pub secrets: Vec<Value>,
    /// For a release, all that Helm sent.
    pub chart: Option<ChartTrial>,
}

/// How far a write got.
#[derive(Clone, Default)]
pub enum Tried {
    /// It only destroys, and the access review was answered.
    #[default]
    Reviewed,
    /// The server was not asked, or did not answer, for this reason.
    Not(String),
    /// The provider gave up with this error before it sent anything.
    ProviderFailed(String),
    /// The reply to the write, or to a read that had to succeed first.
    Replied(Reply),
}

/// A place where the apply's result would differ from its plan.
#[derive(Clone)]
pub struct Rewrite {
    /// Within the object, such as `spec.hard["cpu"]`.
    pub path: String,
    /// Null if the server adds it.
    pub planned: Value,
    /// Null if the server drops it.
    pub actual: Value,
}

impl Unchecked {
    /// The write to `address`, unchecked for `reason`.
    pub fn new(address: Address, reason: impl Into<String>) -> Self {
        Self { address, reason: reason.into() }
    }
}

impl Coverage {
    /// Counts these writes as unchecked after all. Of several reasons for one address, the first stays.
    pub fn doubt(&mut self, writes: impl IntoIterator<Item = Unchecked>) {
        let mut known: HashSet<_> = self.unchecked.iter().map(|it| it.address.clone()).collect();
        for write in writes.into_iter().filter(|it| known.insert(it.address.clone())) {
            self.checked = self.checked.saturating_sub(1);
            self.unchecked.push(write);
        }
    }
}

impl Trial {
    /// Why the server is not asked about a change that is only to the resource's own arguments.
    pub const SENDS_NOTHING: &str = "its provider sends nothing for this change";

    /// Whether the apply leaves the object as it is.
    pub fn sends_nothing(&self) -> bool {
        matches!(&self.result, Tried::Not(reason) if reason == Self::SENDS_NOTHING)
    }

    /// A write that the server was not asked about. `reason` completes "It is unchecked because".
    pub fn not(reason: impl Into<String>) -> Self {
        Tried::Not(reason.into()).into()
    }

    /// The reply that holds the object as the server would store it.
    pub fn accepted(&self) -> Option<&Reply> {
        let Tried::Replied(reply) = &self.result else { return None };
        Some(self.stand_in.as_ref().unwrap_or(reply)).filter(|reply| reply.is_success())
    }
}

impl From<Tried> for Trial {
    fn from(result: Tried) -> Self {
        Self { result, ..Self::default() }
    }
}
