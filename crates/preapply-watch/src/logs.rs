//! Reads the last lines of a container that has failed, while its pod is still there.

use std::collections::HashSet;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::api::LogParams;
use kube::{Api, Client};
use preapply_core::ObjectId;
use preapply_forecast::unstable::Reason;
use tokio::time::{sleep, timeout};

use crate::sighting::Sighting;
use crate::store::Shared;
use crate::target::Key;

const LINES: i64 = 20;
const MOST_BYTES: i64 = 64 << 10;
/// Helm deletes a failed hook within moments. Looking costs no request.
const LOOK_EVERY: Duration = Duration::from_millis(20);
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Wanted {
    of: (Key, ObjectId),
    pod: String,
    container: String,
    is_previous: bool,
}

/// Runs until it is dropped, or logs may not be read.
pub(crate) async fn collect(client: Client, store: Shared) {
    let mut asked = HashSet::new();
    loop {
        sleep(LOOK_EVERY).await;
        let mut due = Vec::from_iter(store.lock().sightings.values().filter_map(wanted));
        due.retain(|it| asked.insert(it.clone()));
        for Wanted { of, pod, container, is_previous } in due {
            let namespace = of.1.namespace.as_deref().unwrap_or_default();
            let pods = Api::<Pod>::namespaced(client.clone(), namespace);
            let params = LogParams {
                container: Some(container),
                previous: is_previous,
                tail_lines: Some(LINES),
                limit_bytes: Some(MOST_BYTES),
                ..LogParams::default()
            };
            match timeout(PATIENCE, pods.logs(&pod, &params)).await {
                Ok(Ok(text)) => {
                    let lines = text.lines().map(Into::into).collect();
                    store.lock().sightings.entry(of).and_modify(|it| it.log = lines);
                }
                Ok(Err(kube::Error::Api(status))) if status.code == 403 => {
                    store.lock().unread.insert("pods/log".into());
                    return;
                }
                Ok(Err(_)) | Err(_) => tracing::debug!("cannot read the log of a container"),
            }
        }
    }
}

fn wanted(sighting: &Sighting) -> Option<Wanted> {
    let trouble = sighting.evidence.as_ref().filter(|_| sighting.log.is_empty())?;
    let has_ended = [Reason::Crash, Reason::OutOfMemory, Reason::Probe].contains(&trouble.reason);
    Some(Wanted {
        of: (sighting.key, sighting.object.clone()),
        pod: trouble.pod.clone().filter(|_| has_ended)?,
        container: trouble.container.clone()?,
        is_previous: trouble.runs_again,
    })
}
