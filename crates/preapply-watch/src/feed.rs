//! Keeps the store up to date with the objects of one kind.

use std::collections::{BTreeSet, HashSet};
use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use kube::core::{ApiResource, DynamicObject};
use kube::runtime::watcher::{self, Config, Event, watcher};
use kube::{Api, Client};
use preapply_core::unstable::BuiltIn;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::sleep;

use crate::store::Shared;

/// The pause between two lists, and after an error.
const POLL: Duration = Duration::from_secs(1);
/// A page is in memory whole.
const PAGE_SIZE: u32 = 200;
/// Each watch is a connection. Past this many namespaces, one watch of all is tried first.
const MOST_NAMESPACES: usize = 16;

const EVENTS: BuiltIn =
    BuiltIn { api_version: "v1", kind: "Event", plural: "events", is_namespaced: true };

/// The objects of one kind, in some namespaces.
pub(crate) struct Feed {
    pub(crate) client: Client,
    pub(crate) store: Shared,
    pub(crate) kind: &'static str,
    /// `None` is one that is not known.
    pub(crate) namespaces: BTreeSet<Option<String>>,
}

/// Held until a first list is in the store, or has failed.
pub(crate) type Listing = mpsc::Sender<()>;

impl Feed {
    /// Runs until it is dropped, or nothing may be read.
    pub(crate) async fn run(self, listing: Listing) {
        let is_wide = self.namespaces.contains(&None) || self.namespaces.len() > MOST_NAMESPACES;
        let mut listing = Some(listing);
        if is_wide {
            self.follow(None, true, &mut listing).await;
        }
        let may_watch = self.namespaces.len() <= MOST_NAMESPACES;
        let each = self.namespaces.iter().map(|namespace| {
            let (this, mut listing) = (&self, listing.clone());
            async move {
                if namespace.is_some() {
                    this.follow(namespace.as_deref(), may_watch, &mut listing).await;
                }
                this.store.lock().unread.insert(this.resource().plural);
            }
        });
        let all = join_all(Vec::from_iter(each));
        drop(listing);
        all.await;
    }

    /// Returns only if the identity may not list there.
    async fn follow(
        &self,
        namespace: Option<&str>,
        mut may_watch: bool,
        listing: &mut Option<Listing>,
    ) {
        let (client, resource) = (self.client.clone(), &self.resource());
        let api: Api<DynamicObject> = match namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, resource),
            None => Api::all_with(client, resource),
        };
        let mut config = Config::default().page_size(PAGE_SIZE);
        config.field_selector = (self.kind == EVENTS.kind).then(|| "type=Warning".into());
        // The uids in the store, and those of them that the list under way has not had yet.
        let (mut present, mut unlisted) = (HashSet::<String>::new(), HashSet::new());
        let mut is_first = true;
        loop {
            let mut events = pin!(watcher(api.clone(), config.clone()));
            while let Some(event) = events.next().await {
                match event {
                    Ok(Event::Init) => unlisted.clone_from(&present),
                    Ok(Event::InitApply(object) | Event::Apply(object)) => {
                        let uid = object.metadata.uid.clone().unwrap_or_default();
                        unlisted.remove(&uid);
                        present.insert(uid);
                        self.put(object, is_first);
                    }
                    Ok(Event::Delete(object)) => {
                        let uid = object.metadata.uid.unwrap_or_default();
                        present.remove(&uid);
                        self.store.lock().remove(&uid);
                    }
                    Ok(Event::InitDone) => {
                        for uid in unlisted.drain() {
                            present.remove(&uid);
                            self.store.lock().remove(&uid);
                        }
                        (is_first, *listing) = (false, None);
                        if !may_watch {
                            break;
                        }
                    }
                    Err(watcher::Error::InitialListFailed(error)) if is_refusal(&error) => return,
                    Err(watcher::Error::WatchStartFailed(error)) if is_refusal(&error) => {
                        tracing::debug!("cannot watch {}; polling", resource.plural);
                        may_watch = false;
                        break;
                    }
                    // The watcher takes up from where it was.
                    Err(_) => {
                        *listing = None;
                        sleep(POLL).await;
                    }
                }
            }
            sleep(POLL).await;
        }
    }

    fn put(&self, mut object: DynamicObject, is_listed_first: bool) {
        let ApiResource { api_version, kind, .. } = self.resource();
        let namespace = &object.metadata.namespace;
        if !(self.namespaces.contains(namespace) || self.namespaces.contains(&None)) {
            return;
        }
        object.metadata.managed_fields = None;
        let (Value::Object(mut live), Ok(metadata)) =
            (object.data, serde_json::to_value(object.metadata))
        else {
            return;
        };
        // The items of a list do not say what they are.
        live.extend([("apiVersion".into(), api_version.into()), ("kind".into(), kind.into())]);
        live.insert("metadata".into(), metadata);
        self.store.lock().put(live.into(), is_listed_first);
    }

    fn resource(&self) -> ApiResource {
        let BuiltIn { api_version, kind, plural, .. } =
            *BuiltIn::named(self.kind).unwrap_or(&EVENTS);
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        ApiResource {
            group: group.into(),
            version: version.into(),
            api_version: api_version.into(),
            kind: kind.into(),
            plural: plural.into(),
        }
    }
}

/// The connection has logged in again before it passes a 401 on.
fn is_refusal(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if matches!(status.code, 401 | 403 | 404 | 405))
}
