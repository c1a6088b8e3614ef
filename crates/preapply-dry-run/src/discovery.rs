//! Which kinds the server has, by kube's discovery. Its requests pass the gate's policy too.

use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use kube::client::Body;
use kube::core::{ApiResource, GroupVersion};
use kube::discovery::{ApiCapabilities, Scope, pinned_group};
use preapply_core::ObjectId;
use preapply_core::unstable::Operation;
use preapply_gate::unstable::{Failure, Memo, Resource, Target, Upstream};

type Kind = (ApiResource, ApiCapabilities);

/// Asks about each API version once.
pub(super) struct Discovery {
    client: kube::Client,
    kinds: Memo<GroupVersion, Arc<[Kind]>>,
}

impl Discovery {
    pub(super) fn new(upstream: Arc<Upstream>) -> Self {
        let service = tower::service_fn(move |request: Request<Body>| {
            let upstream = Arc::clone(&upstream);
            async move {
                let reply = upstream.exchange(request.map(|_| Bytes::new())).await.outcome?;
                let mut response = Response::new(Body::from(reply.body));
                *response.status_mut() = reply.status;
                Ok::<_, Failure>(response)
            }
        });
        Self { client: kube::Client::new(service, ""), kinds: Memo::default() }
    }

    /// Where `object` is.
    pub(super) async fn locate(&self, object: &ObjectId) -> Option<Target> {
        let version = object.api_version.rsplit('/').next()?;
        let (ApiResource { group, version, plural, .. }, capabilities) =
            self.find(object.group(), version, |it| it.kind == object.kind).await?;
        let namespace = object.namespace.clone().unwrap_or_else(|| "default".into());
        Some(Target {
            resource: Resource { group, version, plural },
            namespace: (capabilities.scope == Scope::Namespaced).then_some(namespace),
            name: Some(object.name.clone()),
        })
    }

    /// Whether the resource of `operation` is listed.
    pub(super) async fn serves(&self, operation: &Operation) -> bool {
        let Operation { group, version, plural, .. } = operation;
        self.find(group, version, |it| it.plural == *plural).await.is_some()
    }

    /// The API version and kind of `resource`.
    pub(super) async fn kind_of(&self, resource: &Resource) -> Option<(String, String)> {
        let Resource { group, version, plural } = resource;
        let (found, _) = self.find(group, version, |it| it.plural == *plural).await?;
        Some((found.api_version, found.kind))
    }

    async fn find(
        &self,
        group: &str,
        version: &str,
        is_wanted: impl Fn(&ApiResource) -> bool,
    ) -> Option<Kind> {
        let key = GroupVersion::gv(group, version);
        let list = async {
            let listed = pinned_group(&self.client, &key).await;
            listed.map(|group| group.versioned_resources(version)).unwrap_or_default().into()
        };
        self.kinds
            .get(key.clone(), list)
            .await
            .iter()
            .find(|(resource, _)| is_wanted(resource))
            .cloned()
    }
}
