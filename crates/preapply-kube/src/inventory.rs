//! Lists what a namespace or a kind holds: metadata only, and one page of each kind.

use futures::{StreamExt, TryStreamExt, stream};
use kube::core::params::ListParams;
use preapply_core::ObjectId;
use preapply_core::unstable::{Inventory, Scope, Served};

use crate::Error;
use crate::api::{Api, Collection};
use crate::read::{CONCURRENCY, Page};

/// Of each kind in a namespace.
const IN_A_NAMESPACE: u32 = 500;
/// Of one kind in the whole cluster.
const OF_A_KIND: u32 = 5000;

impl Api {
    /// What is in `scope`. A list that fails is noted there, and is no error.
    pub async fn inventory(&self, scope: &Scope) -> Result<Inventory, Error> {
        let (kinds, unlisted, namespace, limit) = match scope {
            Scope::Kind(kind, namespace) => {
                (vec![kind.clone()], Vec::new(), namespace.as_deref(), OF_A_KIND)
            }
            Scope::Namespace(name) => {
                let (kinds, silent) = self.namespaced_kinds().await?;
                (kinds, silent, Some(name.as_str()), IN_A_NAMESPACE)
            }
        };
        let lists: Vec<_> =
            kinds.into_iter().map(|kind| self.first_page(kind, namespace, limit)).collect();
        let pages: Vec<Inventory> = stream::iter(lists).buffered(CONCURRENCY).try_collect().await?;
        let mut all = Inventory { unlisted, ..Inventory::default() };
        for page in pages {
            all.objects.extend(page.objects);
            all.unlisted.extend(page.unlisted);
            all.is_cut_short |= page.is_cut_short;
        }
        Ok(all)
    }

    async fn first_page(
        &self,
        served: Served,
        namespace: Option<&str>,
        limit: u32,
    ) -> Result<Inventory, Error> {
        let Served { api_version, kind, plural } = served;
        let collection = Collection { api_version, plural, namespace: namespace.map(Into::into) };
        let request = collection.list_metadata(&ListParams::default().limit(limit));
        let page = match self.briefly().send::<Page>(&request).await {
            Err(Error::Forbidden(_) | Error::Rejected { .. } | Error::Unavailable { .. }) => {
                return Ok(Inventory { unlisted: vec![collection.plural], ..Inventory::default() });
            }
            page => page?,
        };
        let objects = page.items.into_iter().flatten().map(|live| {
            let (namespace, name) = (live.metadata.namespace.as_deref(), &live.metadata.name);
            (ObjectId::new(&collection.api_version, &kind, namespace, name), live)
        });
        let is_cut_short = !page.metadata.next.is_empty();
        Ok(Inventory { objects: objects.collect(), is_cut_short, unlisted: Vec::new() })
    }
}
