//! Deletes that wait for a finalizer. They can be of any kind, and most are done at once, so the
//! few that are not are polled.

use std::collections::BTreeSet;
use std::time::Duration;

use preapply_core::unstable::Live;
use preapply_kube::unstable::Api;
use tokio::time::sleep;

use crate::store::Shared;
use crate::target::Target;

const POLL: Duration = Duration::from_millis(500);

/// Runs until each of `targets` is gone, or cannot be read.
pub(crate) async fn follow(api: Api, store: Shared, mut targets: Vec<Target>) {
    let mut was_active = BTreeSet::new();
    while !targets.is_empty() {
        sleep(POLL).await;
        let active = store.lock().active.clone();
        let is_slow = |it: &Target| active.contains(&it.key) && was_active.contains(&it.key);
        let objects =
            Vec::from_iter(targets.iter().filter(|it| is_slow(it)).map(|it| it.object.clone()));
        let answers = api.briefly().read::<Live>(&objects).await.unwrap_or_default();
        let mut store = store.lock();
        targets.retain(|target| match answers.get(&target.object).filter(|_| is_slow(target)) {
            Some(Ok(live)) => {
                let held =
                    live.as_ref().filter(|it| it.is_terminating()).map(Live::deletion_obstacles);
                store.put_deletion(target, held.as_deref().filter(|it| !it.is_empty()));
                live.is_some()
            }
            Some(Err(_)) => {
                store.unread.insert(format!("a {} that is being deleted", target.object.kind));
                false
            }
            None => true,
        });
        was_active = active;
    }
}
