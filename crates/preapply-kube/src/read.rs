//! Reads named objects in few requests, at a cost that follows their number, not the cluster's size.

use std::collections::{BTreeMap, HashMap};

use futures::{StreamExt, TryStreamExt, stream};
use preapply_core::ObjectId;
use preapply_core::unstable::{Denied, Live, plural};
use semver::Version;
use serde::Deserialize;

use crate::Error;
use crate::api::{Api, Collection, Request};

/// Requests in flight at once. Each holds a connection.
pub const CONCURRENCY: usize = 16;
/// From this many objects of one collection, a list is tried before single reads.
const WORTH_LISTING: usize = 12;
/// A list is given up once it has brought this many objects for each one that is wanted.
const LISTED_PER_WANTED: usize = 8;
const PAGE: usize = 2000;

/// An object, its absence, or a refusal to say.
pub(crate) type Answer = Result<Option<Live>, Denied>;

#[derive(Deserialize)]
struct Page {
    items: Option<Vec<Live>>,
    metadata: PageMetadata,
}

#[derive(Deserialize)]
struct PageMetadata {
    #[serde(default, rename = "continue")]
    next: String,
}

#[derive(Deserialize)]
struct Discovery {
    resources: Vec<Served>,
}

#[derive(Deserialize)]
struct Served {
    name: String,
    kind: String,
}

impl Api {
    /// The Kubernetes version.
    pub async fn version(&self) -> Result<Version, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Info {
            git_version: String,
        }
        let Info { git_version } = self.send(&Request::version()).await?;
        // Vendors' suffixes are not always valid semver, and never matter.
        let numbers =
            git_version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        numbers.parse().map_err(|_| {
            Error::Settings(format!(
                "{} reports the unknown version `{git_version}`",
                self.server()
            ))
        })
    }

    /// An answer for each of `objects`.
    pub async fn read(&self, objects: &[ObjectId]) -> Result<HashMap<ObjectId, Answer>, Error> {
        let mut answers = HashMap::with_capacity(objects.len());
        let mut wanted = Vec::new();
        let mut discovered = HashMap::new();
        for object in objects {
            match self.collection(object, &mut discovered).await? {
                Some(collection) => wanted.push((collection, object.clone())),
                None => answers.extend([(object.clone(), Ok(None))]),
            }
        }

        // Many names in one namespace; then one name, such as `default`, in many namespaces.
        for by_name in [false, true] {
            let mut groups = BTreeMap::<_, Vec<ObjectId>>::new();
            for (collection, object) in
                wanted.iter().filter(|(collection, _)| !collection.is_core("secrets"))
            {
                let namespace = collection.namespace.clone().filter(|_| !by_name);
                let key = (
                    Collection { namespace, ..collection.clone() },
                    by_name.then(|| object.name.clone()),
                );
                groups.entry(key).or_default().push(object.clone());
            }
            groups.retain(|_, group| group.len() >= WORTH_LISTING);
            let lists: Vec<_> = groups
                .into_iter()
                .map(|((collection, name), group)| self.read_by_list(collection, name, group))
                .collect();
            answers.extend(stream::iter(lists).buffer_unordered(CONCURRENCY).try_concat().await?);
            wanted.retain(|(_, object)| !answers.contains_key(object));
        }

        let gets: Vec<_> = wanted
            .into_iter()
            .map(|(collection, object)| self.read_one(collection, object))
            .collect();
        answers.extend(
            stream::iter(gets).buffer_unordered(CONCURRENCY).try_collect::<Vec<_>>().await?,
        );
        Ok(answers)
    }

    /// One object, or `None` if it is absent. A refusal is an error.
    pub async fn get(&self, object: &ObjectId) -> Result<Option<Live>, Error> {
        let answer = self.read(std::slice::from_ref(object)).await?.remove(object);
        Ok(answer.transpose()?.flatten())
    }

    /// The token Secrets of one namespace.
    pub async fn tokens(&self, namespace: &str) -> Result<Result<Vec<Live>, Denied>, Error> {
        let secrets = Collection::core("secrets", Some(namespace));
        let listed = self.list(|| secrets.list().only_tokens(), usize::MAX).await;
        unless_forbidden(listed.map(|(tokens, _)| tokens))
    }

    /// Up to about `budget` objects, and whether those are all.
    pub(crate) async fn list(
        &self,
        request: impl Fn() -> Request,
        budget: usize,
    ) -> Result<(Vec<Live>, bool), Error> {
        let (mut items, mut next, mut restarts) = (Vec::new(), String::new(), 0);
        loop {
            let limit = PAGE.min(budget - items.len()).to_string();
            match self.send::<Page>(&request().with("limit", &limit).with("continue", &next)).await
            {
                Ok(page) => {
                    items.extend(page.items.into_iter().flatten());
                    next = page.metadata.next;
                    if next.is_empty() || items.len() >= budget {
                        return Ok((items, next.is_empty()));
                    }
                }
                // The snapshot behind the pages has expired.
                Err(Error::Rejected { code: 410, .. }) if restarts < 3 => {
                    (items, next, restarts) = (Vec::new(), String::new(), restarts + 1);
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Answers what one list can. The rest is left to single reads.
    async fn read_by_list(
        &self,
        collection: Collection,
        name: Option<String>,
        group: Vec<ObjectId>,
    ) -> Result<Vec<(ObjectId, Answer)>, Error> {
        let request = || name.iter().fold(collection.list(), |request, name| request.named(name));
        let (items, is_whole) = match self.list(request, group.len() * LISTED_PER_WANTED).await {
            Err(Error::Forbidden(_) | Error::Rejected { .. }) => return Ok(Vec::new()),
            listed => listed?,
        };
        let by_path = items
            .into_iter()
            .map(|live| ((live.metadata.namespace.clone(), live.metadata.name.clone()), live));
        let mut found: HashMap<_, _> = by_path.collect();
        let answers = group.into_iter().filter_map(|object| {
            let live = found.remove(&(object.namespace.clone(), object.name.clone()));
            (live.is_some() || is_whole).then_some((object, Ok(live)))
        });
        Ok(answers.collect())
    }

    async fn read_one(
        &self,
        collection: Collection,
        object: ObjectId,
    ) -> Result<(ObjectId, Answer), Error> {
        let mut answer = match self.send(&collection.get(&object.name)).await {
            // A 404 without a reason is some proxy's, and says nothing about the object.
            Err(Error::Rejected { code: 404, reason, .. }) if !reason.is_empty() => Ok(None),
            result => unless_forbidden(result.map(Some))?,
        };
        // A role may grant `list` and not `get`.
        if answer.is_err()
            && !collection.is_core("secrets")
            && let Ok((mut items, true)) =
                self.list(|| collection.list().named(&object.name), PAGE).await
        {
            answer = Ok(items.pop());
        }
        Ok((object, answer))
    }

    /// `None` if the server does not serve the kind, as before its CRD is installed.
    async fn collection(
        &self,
        object: &ObjectId,
        discovered: &mut HashMap<String, Vec<Served>>,
    ) -> Result<Option<Collection>, Error> {
        let ObjectId { api_version, kind, namespace, .. } = object;
        if plural(object).is_none() && !discovered.contains_key(api_version) {
            let served = match self.send::<Discovery>(&Request::discovery(api_version)).await {
                Err(Error::Rejected { code: 404, .. }) => Vec::new(),
                discovery => discovery?.resources,
            };
            discovered.insert(api_version.clone(), served);
        }
        let discover = || {
            let served = discovered
                .get(api_version)?
                .iter()
                .find(|served| served.kind == *kind && !served.name.contains('/'))?;
            Some(served.name.as_str())
        };
        let plural = plural(object).or_else(discover);
        Ok(plural.map(|plural| Collection {
            api_version: api_version.clone(),
            plural: plural.into(),
            namespace: namespace.clone(),
        }))
    }
}

fn unless_forbidden<T>(result: Result<T, Error>) -> Result<Result<T, Denied>, Error> {
    match result {
        Err(Error::Forbidden(message)) => Ok(Err(Denied(message))),
        other => other.map(Ok),
    }
}
