//! A watch as a stream that ends with a reason, and leaves recovery to its reader.

use futures::stream::{self, BoxStream};
use futures::{AsyncBufReadExt, StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use preapply_core::unstable::Live;
use serde::Deserialize;

use crate::Error;
use crate::api::{Api, Request};

#[derive(Deserialize)]
#[serde(tag = "type", content = "object")]
pub(super) enum Event {
    #[serde(rename = "ADDED", alias = "MODIFIED")]
    Present(Box<Live>),
    #[serde(rename = "DELETED")]
    Deleted(Box<Live>),
    /// The caller may not watch.
    #[serde(skip)]
    Forbidden,
    /// The watch is over, for whatever reason: a 410, a restart, a timeout. Read again.
    #[serde(skip)]
    Ended,
}

pub(super) fn watch(api: &Api, request: Request) -> BoxStream<'_, Event> {
    // The server ends the watch in time, and with it any connection that has silently died.
    let request = request.with("timeoutSeconds", "60");
    // A watch from the very latest version is refused while the server's cache lags. This one
    // may start in the past.
    let request = request.with("resourceVersion", "0");
    let open = async move {
        match api.open(&request).await {
            Ok(body) => {
                let lines = body
                    .into_data_stream()
                    .map_err(std::io::Error::other)
                    .into_async_read()
                    .lines();
                let events = lines.map(|line| {
                    line.ok()
                        .and_then(|line| serde_json::from_str(&line).ok())
                        .unwrap_or(Event::Ended)
                });
                events.chain(stream::iter([Event::Ended])).boxed()
            }
            Err(Error::Forbidden(_)) => stream::iter([Event::Forbidden]).boxed(),
            // The read that follows reports whatever lasts.
            Err(_) => stream::iter([Event::Ended]).boxed(),
        }
    };
    stream::once(open).flatten().boxed()
}
