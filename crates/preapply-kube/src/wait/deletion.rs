//! Waiting for a namespace to be gone.

use std::time::Duration;

use futures::StreamExt;
use preapply_core::ObjectId;
use preapply_core::unstable::Live;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::events::{Event, watch};
use crate::Error;
use crate::api::{Api, Backoff, Collection, after};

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
            let mut events = watch(&api, Collection::core("namespaces", None).watch().named(name));
            // A watch of something that is there starts with it. Silence means that it has gone since the read.
            let mut until = not_before;
            while let Ok(Some(Event::Present(live))) = timeout_at(until, events.next()).await
                && live.is_terminating()
            {
                until = deadline;
            }
            sleep_until(not_before).await;
        }
    }
}
