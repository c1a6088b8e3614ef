//! A list, and then a watch from the list's resource version, so that no event is older than what
//! is known. The stream ends with a reason, and leaves recovery to its reader.

use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use kube::core::params::ListParams;
use preapply_core::unstable::Live;
use serde::Deserialize;

use crate::Error;
use crate::api::{Api, Collection, WATCH_SECONDS};
use crate::limits::EVENT;

/// A watch that outlasts the server's own timeout is on a connection that has silently died.
const LONGEST: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 10);

#[derive(Deserialize)]
#[serde(tag = "type", content = "object")]
pub(super) enum Event {
    /// All that there is. It comes first.
    #[serde(skip)]
    Listed(Vec<Live>),
    #[serde(rename = "ADDED", alias = "MODIFIED")]
    Present(Box<Live>),
    #[serde(rename = "DELETED")]
    Deleted(Box<Live>),
    /// The caller may not list, or may not watch.
    #[serde(skip)]
    Forbidden,
    /// The watch is over, for whatever reason: a 410, a restart, a timeout. Read again.
    #[serde(skip)]
    Ended,
    /// Another watch would fare no better.
    #[serde(skip)]
    Failed(Error),
}

pub(super) fn watch(
    api: &Api,
    collection: Collection,
    selection: ListParams,
) -> BoxStream<'_, Event> {
    let events = async move {
        let listing = match api.list(&collection, &selection, usize::MAX).await {
            Ok(listing) => listing,
            Err(error) => return refused(error),
        };
        let request = collection.watch(&selection, &listing.version);
        let changes = async move {
            let body = match api.open(&request).await {
                Ok(body) => body.into_data_stream().map_err(std::io::Error::other),
                Err(error) => return refused(error),
            };
            let too_long = format!("an event is larger than {EVENT}");
            let too_long = api.unavailable(&request.action, too_long);
            let events = stream::unfold(body.into_async_read(), move |mut lines| {
                let too_long = too_long.clone();
                async move { Some((next(&mut lines, too_long).await?, lines)) }
            });
            events
                .take_until(tokio::time::sleep(LONGEST))
                .chain(stream::iter([Event::Ended]))
                .boxed()
        };
        stream::iter([Event::Listed(listing.items)]).chain(stream::once(changes).flatten()).boxed()
    };
    stream::once(events).flatten().boxed()
}

async fn next(lines: &mut (impl AsyncBufRead + Unpin), too_long: Error) -> Option<Event> {
    let mut line = Vec::new();
    lines.take(EVENT.exceeded()).read_until(b'\n', &mut line).await.ok()?;
    if line.len() > EVENT.bytes() {
        return Some(Event::Failed(too_long));
    }
    serde_json::from_slice(&line).ok()
}

fn refused<'a>(error: Error) -> BoxStream<'a, Event> {
    let event = match error {
        Error::Forbidden(_) => Event::Forbidden,
        Error::Plugin { .. } => Event::Failed(error),
        // The read that follows reports whatever lasts.
        _ => Event::Ended,
    };
    stream::iter([event]).boxed()
}
