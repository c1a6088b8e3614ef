//! Lists what a namespace or a kind holds: metadata only, a page at a time.

use std::collections::HashMap;

use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};
use kube::core::params::ListParams;
use preapply_core::ObjectId;
use preapply_core::unstable::{Inventory, Scope, Served};

use crate::Error;
use crate::api::{Api, Collection};
use crate::read::{CONCURRENCY, Page};

const PAGE_SIZE: u32 = 500;
/// The pages of one list come one after the other, where the lists of namespaces overlap.
const NAMESPACES_PER_PAGE: usize = 6;

impl Api {
    /// What is in each of `scopes`. A list that is refused, or whose aggregated API is down, is noted
    /// there. Guards against loss read this, so one that gets no answer is an error.
    pub async fn inventories(&self, scopes: &[Scope]) -> Result<Vec<Inventory>, Error> {
        let namespaces = Vec::from_iter(scopes.iter().filter_map(|scope| match scope {
            Scope::Namespace(name) => Some(name.as_str()),
            Scope::Kind(..) => None,
        }));
        let mut gaps = Inventory::default();
        let kinds = if namespaces.is_empty() {
            Vec::new()
        } else {
            self.namespaced_kinds(&mut gaps).await?
        };

        // One list of the whole cluster serves many namespaces, unless it is refused or much longer.
        let most_pages = namespaces.len() / NAMESPACES_PER_PAGE;
        let lists = kinds.iter().map(|kind| self.list_kind(kind, None, most_pages));
        let everywhere: Vec<_> =
            stream::iter(Vec::from_iter(lists)).buffered(CONCURRENCY).try_collect().await?;
        let mut by_namespace =
            HashMap::<_, Inventory>::from_iter(namespaces.iter().map(|it| (*it, gaps.clone())));
        let mut left = Vec::new();
        for (kind, list) in kinds.iter().zip(everywhere) {
            if !list.unlisted.is_empty() {
                left.push(kind);
                continue;
            }
            by_namespace
                .values_mut()
                .for_each(|it| it.unavailable.extend(list.unavailable.clone()));
            for (object, live) in list.objects {
                let home = object.namespace.as_deref().and_then(|it| by_namespace.get_mut(it));
                home.into_iter()
                    .zip([(object, live)])
                    .for_each(|(home, found)| home.objects.push(found));
            }
        }

        let (mut all, mut lists) = (Vec::new(), Vec::new());
        for (at, scope) in scopes.iter().enumerate() {
            let (kinds, namespace, known) = match scope {
                Scope::Kind(kind, namespace) => (vec![kind], namespace.as_deref(), None),
                Scope::Namespace(name) => {
                    (left.clone(), Some(&**name), by_namespace.remove(&**name))
                }
            };
            all.push(known.unwrap_or_default());
            let list =
                |kind| self.list_kind(kind, namespace, usize::MAX).map_ok(move |it| (at, it));
            lists.extend(kinds.into_iter().map(list));
        }
        let mut lists = stream::iter(lists).buffered(CONCURRENCY);
        while let Some((at, list)) = lists.try_next().await? {
            all[at].objects.extend(list.objects);
            all[at].unlisted.extend(list.unlisted);
            all[at].unavailable.extend(list.unavailable);
        }
        Ok(all)
    }

    /// If a later page fails, or there are more than `most_pages`, the kind is unlisted, and the earlier pages are kept.
    async fn list_kind(
        &self,
        served: &Served,
        namespace: Option<&str>,
        most_pages: usize,
    ) -> Result<Inventory, Error> {
        let Served { api_version, kind, plural, .. } = served.clone();
        let collection = Collection { api_version, plural, namespace: namespace.map(Into::into) };
        let (mut params, mut objects) = (ListParams::default().limit(PAGE_SIZE), Vec::new());
        for _ in 0..most_pages {
            let request = &collection.list_metadata(&params);
            let list = |api: Api| async move { api.send::<Page>(request).await };
            let page = match self.unless_down(&collection.api_version, list).await {
                Err(Error::Forbidden(_) | Error::Rejected { .. }) => break,
                Ok(None) => {
                    let unavailable = vec![collection.api_version];
                    return Ok(Inventory { objects, unavailable, ..Inventory::default() });
                }
                Ok(Some(page)) => page,
                Err(error) => return Err(error),
            };
            // A server that ignores the token would send its first page for ever.
            if params.continue_token.as_ref() == Some(&page.metadata.next) {
                break;
            }
            objects.extend(page.items.into_iter().flatten().map(|mut live| {
                live.clear_long_annotations();
                let (namespace, name) = (live.metadata.namespace.as_deref(), &live.metadata.name);
                (ObjectId::new(&collection.api_version, &kind, namespace, name), live)
            }));
            if page.metadata.next.is_empty() {
                return Ok(Inventory { objects, ..Inventory::default() });
            }
            params.continue_token = Some(page.metadata.next);
        }
        Ok(Inventory { objects, unlisted: vec![collection.plural], ..Inventory::default() })
    }
}
