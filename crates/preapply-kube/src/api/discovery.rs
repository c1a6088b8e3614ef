//! Asks the server what it is and what it serves, through kube's discovery.

use http_body_util::Full;
use kube::client::Body;
use kube::core::{ApiResource, GroupVersion};
use semver::Version;

use super::reply::{self, FOREIGN_REPLY};
use super::{Api, Request};
use crate::Error;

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
    pub(crate) async fn served(&self, api_version: &str) -> Result<Vec<ApiResource>, Error> {
        let action = format!("discover {api_version}");
        if api_version != "v1" {
            let ask = |client: kube::Client| async move { client.list_api_groups().await };
            let groups = self.through_kube(&action, ask).await?.groups;
            if groups.is_empty() {
                return Err(self.unavailable(&action, FOREIGN_REPLY));
            }
            let mut versions = groups.iter().flat_map(|group| &group.versions);
            if !versions.any(|version| version.group_version == api_version) {
                return Ok(Vec::new());
            }
        }
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let ask = |client| async move {
            kube::discovery::pinned_group(&client, &GroupVersion::gv(group, version)).await
        };
        let resources = self.through_kube(&action, ask).await?.versioned_resources(version);
        Ok(resources.into_iter().map(|(resource, _)| resource).collect())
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
