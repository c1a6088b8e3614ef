//! What the controllers of all kinds have in common.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::pods::Pods;
use crate::read::count;

pub(super) trait Controller {
    /// One pass over the workload. Returns whether it has changed anything but pods.
    fn sync(&mut self, pods: &mut Pods<'_>) -> bool;

    /// How many pods its strategy lets be down.
    fn max_unavailable(&self) -> usize {
        0
    }
}

pub(super) enum Round {
    Up,
    Down,
}

/// A number of pods, or a percentage of `total`.
pub(super) fn scaled(value: &IntOrString, total: usize, round: Round) -> usize {
    let percent: usize = match value {
        IntOrString::Int(pods) => return count(*pods),
        IntOrString::String(text) => text.trim_end_matches('%').parse().unwrap_or_default(),
    };
    match round {
        Round::Up => total.saturating_mul(percent).div_ceil(100),
        Round::Down => total.saturating_mul(percent) / 100,
    }
}
