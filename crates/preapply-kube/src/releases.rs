//! Helm's records and marks: what preapply reads of them, and its two writes. Nothing here deletes.

use std::collections::HashMap;

use kube::core::params::ListParams;
use preapply_core::ObjectId;
use preapply_core::unstable::{Denied, Live};
use preapply_helm::unstable::{Driver, History, mark_failed, ownership_marks, read_revision};
use serde_json::{Value, json};

use crate::Error;
use crate::api::{Api, Collection};
use crate::read::unless_forbidden;

impl Api {
    /// What the records of `release` say. Only those of the highest and of the deployed revision are read whole.
    pub async fn history(
        &self,
        release: &ObjectId,
        driver: Driver,
    ) -> Result<Result<History, Denied>, Error> {
        unless_forbidden(self.read_history(release, driver).await)
    }

    /// Marks a pending revision failed. Returns false, and changes nothing, if its record is no
    /// longer as it was `seen`: then its writer lives.
    pub async fn unstick(&self, seen: &Live, driver: Driver) -> Result<bool, Error> {
        let seen = &seen.metadata;
        let records = Collection::core(driver.plural(), seen.namespace.as_deref());
        let mut record: Value = match self.send(&records.get(&seen.name)).await {
            Err(Error::Rejected { code: 404, .. }) => return Ok(false),
            record => record?,
        };
        if record["metadata"]["resourceVersion"] != *seen.resource_version
            || mark_failed(&mut record, driver).is_none()
        {
            return Ok(false);
        }
        swapped(self.send(&records.replace(&seen.name, &record)).await)
    }

    /// Marks `object` as belonging to `release`. Returns false, and changes nothing, if it is no
    /// longer the one that was `seen`, or has other marks by now.
    pub async fn hand_over(
        &self,
        object: &ObjectId,
        seen: &Live,
        release: &ObjectId,
    ) -> Result<bool, Error> {
        // A controller may write its status all the time, so the version is taken afresh.
        let live = self
            .get(object)
            .await?
            .filter(|live| live.is_owned_like(seen, preapply_helm::unstable::marked_release));
        let collection = self.collection(object, false, &mut HashMap::new()).await?;
        let Some((live, collection)) = live.zip(collection) else { return Ok(false) };
        let mut metadata = ownership_marks(release);
        metadata["resourceVersion"] = live.metadata.resource_version.into();
        swapped(self.send(&collection.patch(&object.name, &json!({"metadata": metadata}))).await)
    }

    async fn read_history(&self, release: &ObjectId, driver: Driver) -> Result<History, Error> {
        let is_label = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let namespace = release.namespace.as_deref().unwrap_or_default();
        // Helm refuses such a name, and it would change the selector's meaning.
        if ![&release.name, namespace].iter().all(|it| it.len() < 64 && it.chars().all(is_label)) {
            return Ok(History::Absent);
        }
        let records = Collection::core(driver.plural(), Some(namespace));
        let selection = ListParams::default().labels(&format!("owner=helm,name={}", release.name));
        let listed: Value = match self.send(&records.list_metadata(&selection)).await {
            Err(Error::Rejected { code: 400, .. }) => return Ok(History::Absent),
            listed => listed?,
        };
        let numbered = listed["items"].as_array().into_iter().flatten().filter_map(|item| {
            let number: u64 = item["metadata"]["labels"]["version"].as_str()?.parse().ok()?;
            Some((
                number,
                item["metadata"]["name"].as_str()?,
                item["metadata"]["labels"]["status"] == "deployed",
            ))
        });
        let read = async |name: &str| {
            let revision = match self.send(&records.get(name)).await {
                Err(Error::Rejected { code: 404, .. }) => Err("it was deleted just now".into()),
                record => read_revision(&record?, driver),
            };
            Ok::<_, Error>(
                revision
                    .map_err(|why| History::Unreadable(release.sibling(driver.kind(), name), why)),
            )
        };
        let Some((_, name, _)) = numbered.clone().max() else { return Ok(History::Absent) };
        let deployed = numbered
            .filter(|(.., is_deployed)| *is_deployed)
            .max()
            .filter(|(_, it, _)| *it != name);
        let mut latest = match read(name).await? {
            Ok(latest) => latest,
            Err(unreadable) => return Ok(unreadable),
        };
        if let Some((_, name, _)) = deployed {
            latest.deployed = read(name).await?.ok().map(|it| it.manifest);
        }
        Ok(History::Latest(latest.into()))
    }
}

fn swapped(reply: Result<Live, Error>) -> Result<bool, Error> {
    match reply {
        Err(Error::Rejected { code: 404 | 409, .. }) => Ok(false),
        reply => reply.map(|_| true),
    }
}
