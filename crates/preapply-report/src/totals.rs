//! What the plan does, in Terraform's own three numbers.

use std::fmt;

use preapply_core::unstable::{Action, Plan};

/// How many resource instances a plan adds, changes and destroys. A replacement counts as one to
/// add and one to destroy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlanTotals {
    /// To add.
    pub add: usize,
    /// To change in place.
    pub change: usize,
    /// To destroy, deposed objects included.
    pub destroy: usize,
}

impl PlanTotals {
    /// `None` if the plan failed.
    #[doc(hidden)]
    pub fn of(plan: &Plan) -> Option<Self> {
        let count = |is_counted: fn(Action) -> bool| {
            plan.changes().filter(|(at, change)| !at.is_data() && is_counted(change.action)).count()
        };
        plan.failure.is_none().then(|| Self {
            add: count(|it| matches!(it, Action::Create | Action::Replace { .. })),
            change: count(|it| it == Action::Update),
            destroy: count(|it| matches!(it, Action::Delete | Action::Replace { .. }))
                + plan.deposed.len(),
        })
    }
}

impl fmt::Display for PlanTotals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to add, {} to change, {} to destroy", self.add, self.change, self.destroy)
    }
}
