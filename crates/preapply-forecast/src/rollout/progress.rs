//! How far a rollout has got, and how far a wait needs it to.

use preapply_core::unstable::Goal;

use super::pods::Pods;

/// What a workload's status would say.
#[derive(Clone, Copy, Debug)]
pub(super) struct Progress {
    pub(super) wanted: usize,
    pub(super) max_unavailable: usize,
    pub(super) kept_back: usize,
}

impl Progress {
    pub(super) fn has_reached(self, goal: Goal, pods: &Pods<'_>) -> bool {
        let Self { wanted, max_unavailable, kept_back } = self;
        let (ready, new) =
            (pods.count(|it| it.is_ready) + pods.succeeded, pods.count(|it| it.is_new));
        let most = wanted.saturating_sub(max_unavailable);
        match goal {
            Goal::Accepted => true,
            Goal::Created => pods.all.len() >= wanted,
            Goal::MostReady => ready >= most,
            Goal::MostNewReady => pods.count(|it| it.is_new && it.is_ready) >= most,
            Goal::AllNewMostReady => new >= wanted && pods.all.len() <= wanted && ready >= most,
            Goal::AllReady => ready >= wanted,
            Goal::RolledOut => {
                ready >= wanted
                    && pods.all.len() <= wanted
                    && new + pods.succeeded + kept_back >= wanted
            }
        }
    }

    /// The fewest pods of the new template with which `goal` is reached, beside `old` others.
    pub(super) fn new_pods_for(self, goal: Goal, old: usize) -> usize {
        let Self { wanted, max_unavailable, kept_back } = self;
        match goal {
            Goal::Accepted => 0,
            Goal::Created | Goal::AllReady => wanted.saturating_sub(old),
            Goal::MostReady => wanted.saturating_sub(max_unavailable + old),
            Goal::MostNewReady => wanted.saturating_sub(max_unavailable),
            Goal::AllNewMostReady => wanted,
            Goal::RolledOut => wanted.saturating_sub(kept_back.min(old)),
        }
    }
}
