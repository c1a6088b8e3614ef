//! Waiting for a namespace to be gone.

use std::time::Duration;

use futures::StreamExt;
use preapply_core::ObjectId;
use preapply_core::unstable::Live;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::events::{Event, watch};
use crate::Error;
use crate::api::{Api, Backoff, Collection, after, named};

impl Api {
    /// Returns the namespace if it is still terminating after `timeout`.
    pub async fn await_deletion(
        &self,
        name: &str,
        timeout: Duration,
    ) -> Result<Option<Live>, Error> {
        let deadline = after(timeout);
        let (api, id, mut backoff) =
            (self.until(deadline), ObjectId::namespace(name), Backoff::new());
        loop {
            let terminating = api.get(&id).await?.filter(Live::is_terminating);
            if terminating.is_none() || Instant::now() >= deadline {
                return Ok(terminating);
            }
            let not_before = after(backoff.next()).min(deadline);
            let mut events = watch(&api, Collection::core("namespaces", None), named(name));
            while let Ok(Some(event)) = timeout_at(deadline, events.next()).await {
                match event {
                    Event::Listed(all) if all.iter().any(Live::is_terminating) => {}
                    Event::Present(live) if live.is_terminating() => {}
                    Event::Failed(error) => return Err(error),
                    _ => break,
                }
            }
            sleep_until(not_before).await;
        }
    }
}
