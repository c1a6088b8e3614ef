//! <https://kubernetes.io/docs/concepts/workloads/controllers/job/>
//!
//! So many pods run at a time, and each gives its room back when it has succeeded.

use k8s_openapi::api::batch::v1::JobSpec;

use super::controller::Controller;
use super::pods::Pods;
use crate::read::count;

pub(super) struct Job {
    completions: usize,
    parallelism: usize,
}

impl Job {
    pub(super) fn new(spec: &JobSpec, completions: usize) -> Self {
        let parallelism =
            if spec.suspend == Some(true) { 0 } else { count(spec.parallelism.or(Some(1))) };
        Self { completions, parallelism }
    }
}

impl Controller for Job {
    fn sync(&mut self, pods: &mut Pods<'_>) -> bool {
        pods.succeeded += pods.delete(usize::MAX, |it| it.is_ready);
        pods.scale(true, self.parallelism.min(self.completions.saturating_sub(pods.succeeded)));
        false
    }
}
