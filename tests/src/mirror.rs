//! A copy of one collection, which a watch keeps current.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use futures::{AsyncBufReadExt, TryStreamExt};
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

const RECONNECT_AFTER: Duration = Duration::from_millis(200);

/// The objects of one collection, a moment behind the server. Reading it costs no request.
pub struct Mirror {
    seen: Arc<Mutex<Seen>>,
    watch: JoinHandle<()>,
}

#[derive(Default)]
struct Seen {
    by_uid: HashMap<String, Value>,
    changes: u64,
    /// Where the watch goes on; empty to start over.
    version: String,
}

impl Mirror {
    /// The objects that pass `test`.
    pub fn matching(&self, test: impl Fn(&Value) -> bool) -> Vec<Value> {
        lock(&self.seen).by_uid.values().filter(|it| test(it)).cloned().collect()
    }

    /// The object of this name, in the namespace of `neighbour`.
    pub fn beside(&self, neighbour: &Value, name: &Value) -> Option<Value> {
        let namespace = &neighbour["metadata"]["namespace"];
        self.matching(|it| {
            it["metadata"]["name"] == *name && it["metadata"]["namespace"] == *namespace
        })
        .pop()
    }

    /// How many creates, updates and deletes it has seen.
    pub fn changes(&self) -> u64 {
        lock(&self.seen).changes
    }

    pub(crate) fn start(runtime: &Runtime, client: kube::Client, path: &str) -> Self {
        let seen = Arc::<Mutex<Seen>>::default();
        let url = format!("{path}{}watch=true", if path.contains('?') { '&' } else { '?' });
        let shared = Arc::clone(&seen);
        let watch = runtime.spawn(async move {
            loop {
                // An idle watch times out, and a server may restart.
                let _ = follow(&client, &url, &shared).await;
                tokio::time::sleep(RECONNECT_AFTER).await;
            }
        });
        Self { seen, watch }
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        self.watch.abort();
    }
}

async fn follow(client: &kube::Client, url: &str, seen: &Mutex<Seen>) -> Result<()> {
    // Without a version the server first waits for its cache, which on an idle kind takes minutes.
    let url = format!("{url}&resourceVersion={:0>1}", lock(seen).version);
    let stream = client.request_stream(http::Request::get(url).body(Vec::new())?).await?;
    let mut lines = pin!(stream.lines());
    while let Some(line) = lines.try_next().await? {
        let mut event: Value = serde_json::from_str(&line)?;
        let object = event["object"].take();
        let [uid, version] = ["uid", "resourceVersion"]
            .map(|it| object["metadata"][it].as_str().unwrap_or_default().to_owned());
        let mut seen = lock(seen);
        match event["type"].as_str() {
            Some("DELETED") => drop(seen.by_uid.remove(&uid)),
            Some("ERROR") => seen.by_uid.clear(),
            _ => drop(seen.by_uid.insert(uid, object)),
        }
        seen.changes += 1;
        seen.version = version;
    }
    Ok(())
}

fn lock(seen: &Mutex<Seen>) -> MutexGuard<'_, Seen> {
    seen.lock().unwrap_or_else(PoisonError::into_inner)
}
