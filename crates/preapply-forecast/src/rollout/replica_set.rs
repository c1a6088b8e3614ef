//! <https://kubernetes.io/docs/concepts/workloads/controllers/replicaset/>
//!
//! It keeps the number of its pods, and never replaces one. A bare pod counts as a set of one.

use super::controller::Controller;
use super::pods::Pods;

pub(super) struct ReplicaSet {
    pub(super) replicas: usize,
}

impl Controller for ReplicaSet {
    fn sync(&mut self, pods: &mut Pods<'_>) -> bool {
        pods.delete(pods.all.len().saturating_sub(self.replicas), |_| true);
        pods.scale(true, self.replicas.saturating_sub(pods.count(|it| !it.is_new)));
        false
    }
}
