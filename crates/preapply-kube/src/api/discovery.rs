//! Asks the server what it is and what it serves, through kube's discovery.

use std::collections::{BTreeMap, HashSet};

use futures::{StreamExt, stream};
use http_body_util::Full;
use kube::client::Body;
use kube::core::{ApiResource, GroupVersion};
use kube::discovery::{Scope, verbs};
use preapply_core::unstable::{Denied, Inventory, Served, is_built_in};
use semver::Version;
use serde_json::Value;

use super::reply::{self, FOREIGN_REPLY};
use super::{Api, Collection, Request};
use crate::Error;
use crate::read::{CONCURRENCY, unless_forbidden};

impl Api {
    /// The Kubernetes version.
    pub async fn version(&self) -> Result<Version, Error> {
        let ask = |client: kube::Client| async move { client.apiserver_version().await };
        let text = self.through_kube("read the version", ask).await?.git_version;
        // Vendors' suffixes are not always valid semver, and never matter.
        let numbers = text.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        numbers.parse().map_err(|_| {
            Error::Settings(format!("{} reports the unknown version `{text}`", self.server()))
        })
    }

    /// The kinds of one API version; none if it is not served, as before its CRD is installed.
    ///
    /// The server's 404 for an unknown group looks like any proxy's, so the list of groups decides.
    pub(crate) async fn served(&self, api_version: &str) -> Result<Vec<Served>, Error> {
        let is_listed = api_version == "v1"
            || self.api_versions().await?.values().flatten().any(|it| it == api_version);
        if is_listed { self.resources(api_version.into(), false).await } else { Ok(Vec::new()) }
    }

    /// The kinds of one API group at each version that is served, the preferred version first.
    pub async fn kinds(&self, group: &str) -> Result<Result<Vec<Served>, Denied>, Error> {
        let all = async {
            let mut kinds = Vec::new();
            for version in self.api_versions().await?.remove(group).unwrap_or_default() {
                kinds.extend(self.resources(version, false).await?);
            }
            Ok(kinds)
        };
        unless_forbidden(all.await)
    }

    /// Each kind that is stored in namespaces, once. What cannot be discovered is noted in `gaps`.
    pub(crate) async fn namespaced_kinds(
        &self,
        gaps: &mut Inventory,
    ) -> Result<Vec<Served>, Error> {
        let Ok(groups) = unless_forbidden(self.api_versions().await)? else {
            gaps.unlisted.push("the kinds in it".into());
            return Ok(Vec::new());
        };
        let ask = |version: String| async move {
            let name = &version;
            let discover = |api: Api| async move { api.resources(name.clone(), true).await };
            (self.unless_down(name, discover).await, version)
        };
        let asked: Vec<_> = groups.into_values().flatten().map(ask).collect();
        let mut kinds = Vec::new();
        for (answer, version) in stream::iter(asked).buffered(CONCURRENCY).collect::<Vec<_>>().await
        {
            match unless_forbidden(answer)? {
                Ok(Some(found)) => kinds.extend(found),
                Ok(None) => gaps.unavailable.push(version),
                Err(_) => gaps.unlisted.push(version),
            }
        }
        let mut seen = HashSet::new();
        kinds.retain(|it| {
            let group = it.api_version.rsplit_once('/').map(|(group, _)| group.to_owned());
            seen.insert((group, it.plural.clone()))
        });
        Ok(kinds)
    }

    /// What `read` finds in `api_version`, with all our patience; or soon `None`, if that is an
    /// aggregated API that is down.
    pub(crate) async fn unless_down<T, F: Future<Output = Result<T, Error>>>(
        &self,
        api_version: &str,
        read: impl Fn(Self) -> F,
    ) -> Result<Option<T>, Error> {
        let Some((group, version)) =
            api_version.split_once('/').filter(|_| !is_built_in(api_version))
        else {
            return read(self.clone()).await.map(Some);
        };
        let cause = match read(self.briefly()).await {
            Err(Error::Unavailable { cause, .. }) => cause,
            answer => return answer.map(Some),
        };
        let services = Collection {
            api_version: "apiregistration.k8s.io/v1".into(),
            plural: "apiservices".into(),
            namespace: None,
        };
        let is_down = match unless_forbidden(
            self.send::<Value>(&services.get_whole(&format!("{version}.{group}"))).await,
        )? {
            Ok(service) => service["spec"]["service"].is_object() && !cause.starts_with("429"),
            Err(_) => cause.starts_with("503"),
        };
        if is_down { Ok(None) } else { read(self.clone()).await.map(Some) }
    }

    /// The versions of each group. The server lists them in its order of preference.
    async fn api_versions(&self) -> Result<BTreeMap<String, Vec<String>>, Error> {
        let action = "discover the API groups";
        let ask = |client: kube::Client| async move { client.list_api_groups().await };
        let groups = self.through_kube(action, ask).await?.groups;
        if groups.is_empty() {
            return Err(self.unavailable(action, FOREIGN_REPLY));
        }
        let named = groups.into_iter().map(|group| {
            (group.name, group.versions.into_iter().map(|it| it.group_version).collect())
        });
        Ok(named.chain([(String::new(), vec!["v1".into()])]).collect())
    }

    /// With `in_namespaces`, only the kinds that deleting a namespace deletes.
    async fn resources(
        &self,
        api_version: String,
        in_namespaces: bool,
    ) -> Result<Vec<Served>, Error> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", &api_version));
        let ask = |client| async move {
            kube::discovery::pinned_group(&client, &GroupVersion::gv(group, version)).await
        };
        let found = self.through_kube(&format!("discover {api_version}"), ask).await?;
        let wanted = found.versioned_resources(version).into_iter().filter(|(_, can)| {
            !in_namespaces
                || (can.scope == Scope::Namespaced
                    && can.supports_operation(verbs::LIST)
                    && can.supports_operation(verbs::DELETE))
        });
        Ok(wanted
            .map(|(ApiResource { api_version, kind, plural, .. }, can)| Served {
                api_version,
                kind,
                plural,
                is_namespaced: can.scope == Scope::Namespaced,
            })
            .collect())
    }

    /// Gives `ask` a client whose reads have our deadline, retries and limits.
    async fn through_kube<T, F: Future<Output = kube::Result<T>>>(
        &self,
        action: &str,
        ask: impl FnOnce(kube::Client) -> F,
    ) -> Result<T, Error> {
        let (api, description) = (self.clone(), action.to_owned());
        let service = tower::service_fn(move |http: http::Request<Body>| {
            let (api, request) =
                (api.clone(), Request::described(description.clone(), http.map(|_| Vec::new())));
            async move { api.fetch(&request, &mut false).await.map(Full::new).map(http::Response::new) }
        });
        ask(kube::Client::new(service, "")).await.map_err(|error| match error {
            kube::Error::Service(error) => match error.downcast() {
                Ok(ours) => *ours,
                Err(other) => self.unavailable(action, reply::cause(&*other)),
            },
            kube::Error::SerdeError(error) => self.unavailable(action, reply::describe(&error)),
            _ => self.unavailable(action, FOREIGN_REPLY),
        })
    }
}
