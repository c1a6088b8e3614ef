//! Lists what a namespace or a kind holds: metadata only, a page at a time.

use futures::{StreamExt, TryStreamExt, stream};
use kube::core::params::ListParams;
use preapply_core::ObjectId;
use preapply_core::unstable::{Inventory, Scope, Served};

use crate::Error;
use crate::api::{Api, Collection};
use crate::read::{CONCURRENCY, Page};

const PAGE_SIZE: u32 = 500;

impl Api {
    /// What is in `scope`. A list that is refused, or whose aggregated API is down, is noted there.
    /// Guards against loss read this, so one that gets no answer is an error.
    pub async fn inventory(&self, scope: &Scope) -> Result<Inventory, Error> {
        let mut all = Inventory::default();
        let (kinds, namespace) = match scope {
            Scope::Kind(kind, namespace) => (vec![kind.clone()], namespace.as_deref()),
            Scope::Namespace(name) => (self.namespaced_kinds(&mut all).await?, Some(name.as_str())),
        };
        let lists: Vec<_> = kinds.into_iter().map(|kind| self.list_kind(kind, namespace)).collect();
        let mut lists = stream::iter(lists).buffered(CONCURRENCY);

        while let Some(list) = lists.try_next().await? {
            all.objects.extend(list.objects);
            all.unlisted.extend(list.unlisted);
            all.unavailable.extend(list.unavailable);
        }
        Ok(all)
    }

    /// If a later page fails, the kind is unlisted, and the earlier pages are kept.
    async fn list_kind(&self, served: Served, namespace: Option<&str>) -> Result<Inventory, Error> {
        let Served { api_version, kind, plural, .. } = served;
        let collection = Collection { api_version, plural, namespace: namespace.map(Into::into) };
        let (mut params, mut objects) = (ListParams::default().limit(PAGE_SIZE), Vec::new());
        loop {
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
