//! What a failed step has left in the cluster.

use preapply_core::ObjectId;
use preapply_core::unstable::{Step, items, text};
use preapply_helm::unstable::{History, Revision};
use preapply_picture::unstable::World;

use crate::ports::Clusters;

/// What was known of one step before the apply.
pub(super) struct Before {
    /// Its object, also where the plan leaves the namespace or the name to another step's `id`.
    object: Option<ObjectId>,
    /// The number of its release's highest revision, if it had any.
    pub(super) revision: Option<u64>,
    /// The field manager that its write comes from, as its dry run has shown.
    manager: Option<String>,
}

/// What is there after it.
pub(super) struct Left {
    /// The records of its release, if it is one and they can be read.
    pub(super) history: Option<History>,
    /// The uid of its object or record, if this very step has created that.
    pub(super) own: Option<String>,
}

impl Before {
    pub(super) fn of(world: &World<'_>, step: &Step) -> Self {
        let latest = step.is_release().then(|| world.latest(step).ok().flatten()).flatten();
        let answer = world.trials.get(&step.address).and_then(|it| it.accepted());
        let managed = answer.and_then(|it| items(&it.body["metadata"]["managedFields"]).next());
        Self {
            object: step.object.clone(),
            revision: latest.map(|it| it.number),
            manager: managed.and_then(|it| text(&it["manager"])).map(Into::into),
        }
    }
}

impl Left {
    /// Whatever cannot be read is not the step's own. Nor is what `may_be_own` rules out by its error.
    pub(super) async fn by(
        clusters: &impl Clusters,
        step: &Step,
        before: &Before,
        may_be_own: bool,
    ) -> Self {
        let mut left = Self { history: None, own: None };
        let Some(object) = &before.object else { return left };
        if step.is_release() {
            left.history = clusters.history(&step.provider, object).await.ok().and_then(Result::ok);
            let is_first =
                |it: &&Revision| it.number == 1 && it.status != "deployed" && !it.is_uninstalled();
            left.own = left.latest().filter(is_first).map(|it| it.record.metadata.uid.clone());
        } else if let Some(manager) =
            before.manager.as_ref().filter(|_| step.creates() && may_be_own)
        {
            let live = clusters.get(&step.provider, object).await.ok().flatten();
            left.own = live.filter(|it| it.was_written_by(manager)).map(|it| it.metadata.uid);
        }
        left.own = left.own.filter(|_| step.creates() && may_be_own);
        left
    }

    pub(super) fn latest(&self) -> Option<&Revision> {
        if let Some(History::Latest(latest)) = &self.history { Some(latest) } else { None }
    }
}
