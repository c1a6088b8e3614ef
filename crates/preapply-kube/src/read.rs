//! Reads named objects in few requests, at a cost that follows their number, not the cluster's size.

use std::collections::{BTreeMap, HashMap};

use futures::{StreamExt, TryStreamExt, stream, try_join};
use kube::core::params::ListParams;
use preapply_core::ObjectId;
use preapply_core::unstable::{BuiltIn, Denied, Live, Served};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;
use crate::api::reply::{FOREIGN_404, FOREIGN_REPLY, too_large};
use crate::api::{Api, Collection, named, only_tokens};

/// Requests of one batch that are in flight at once. Each holds a connection.
pub const CONCURRENCY: usize = 16;
/// From this many objects of one collection, a list is tried before single reads.
const WORTH_LISTING: usize = 6;
/// A list is given up once it has brought this many objects for each one that is wanted.
const LISTED_PER_WANTED: usize = 8;
const PAGE: usize = 2000;

/// An object, its absence, or a refusal to say.
pub(crate) type Lookup<T> = Result<Option<T>, Denied>;

/// What an object can be read as: cut down, or whole.
pub trait Readable: DeserializeOwned + Clone + Send {
    /// Whether it keeps every field. Else the metadata of most kinds is all that is asked for.
    const IS_WHOLE: bool;

    /// Its namespace and name.
    fn path(&self) -> (Option<&str>, &str);

    /// The items of a list do not say what they are.
    fn set_kind(&mut self, _object: &ObjectId) {}
}

impl Readable for Live {
    const IS_WHOLE: bool = false;

    fn path(&self) -> (Option<&str>, &str) {
        (self.metadata.namespace.as_deref(), &self.metadata.name)
    }
}

impl Readable for Value {
    const IS_WHOLE: bool = true;

    fn path(&self) -> (Option<&str>, &str) {
        (
            self["metadata"]["namespace"].as_str(),
            self["metadata"]["name"].as_str().unwrap_or_default(),
        )
    }

    fn set_kind(&mut self, object: &ObjectId) {
        if let Some(fields) = self.as_object_mut() {
            fields.entry("apiVersion").or_insert(object.api_version.clone().into());
            fields.entry("kind").or_insert(object.kind.clone().into());
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Page<T = Live> {
    pub(crate) items: Option<Vec<T>>,
    pub(crate) metadata: PageMetadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PageMetadata {
    #[serde(rename = "continue")]
    pub(crate) next: String,
    resource_version: String,
}

pub(crate) struct Listing<T> {
    pub(crate) items: Vec<T>,
    /// Whether those are all.
    is_whole: bool,
    /// The resource version at which they were so.
    pub(crate) version: String,
}

impl Api {
    /// An answer for each of `objects`.
    pub async fn read<T: Readable>(
        &self,
        objects: &[ObjectId],
    ) -> Result<HashMap<ObjectId, Lookup<T>>, Error> {
        let mut answers = HashMap::with_capacity(objects.len());
        let mut wanted = Vec::new();
        let mut discovered = HashMap::new();
        for object in objects {
            match self.collection(object, T::IS_WHOLE, &mut discovered).await? {
                Some(collection) => wanted.push((collection, object.clone())),
                None => answers.extend([(object.clone(), Ok(None))]),
            }
        }

        let mut counts = HashMap::<_, usize>::new();
        wanted.iter().for_each(|(it, _)| *counts.entry(it.plural.clone()).or_default() += 1);
        let (many, few) = wanted
            .into_iter()
            .partition(|(it, _)| !it.is_core("secrets") && counts[&it.plural] >= WORTH_LISTING);
        let (listed, single) = try_join!(self.read_by_lists(many), self.read_each(few))?;
        answers.extend(listed.into_iter().chain(single));
        Ok(answers)
    }

    /// What no list answers is read by itself.
    async fn read_by_lists<T: Readable>(
        &self,
        mut wanted: Vec<(Collection, ObjectId)>,
    ) -> Result<HashMap<ObjectId, Lookup<T>>, Error> {
        let mut answers = HashMap::with_capacity(wanted.len());
        // Many names in one namespace; then one name, such as `default`, in many namespaces.
        for by_name in [false, true] {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            for (collection, object) in &wanted {
                let namespace = collection.namespace.clone().filter(|_| !by_name);
                let key = (
                    Collection { namespace, ..collection.clone() },
                    by_name.then(|| object.name.clone()),
                );
                groups.entry(key).or_default().push((collection.namespace.clone(), object.clone()));
            }
            groups.retain(|_, group| group.len() >= WORTH_LISTING);
            let lists: Vec<_> = groups
                .into_iter()
                .map(|((collection, name), group)| self.read_by_list(collection, name, group))
                .collect();
            answers.extend(stream::iter(lists).buffer_unordered(CONCURRENCY).try_concat().await?);
            wanted.retain(|(_, object)| !answers.contains_key(object));
        }
        answers.extend(self.read_each(wanted).await?);
        Ok(answers)
    }

    async fn read_each<T: Readable>(
        &self,
        wanted: Vec<(Collection, ObjectId)>,
    ) -> Result<Vec<(ObjectId, Lookup<T>)>, Error> {
        let gets: Vec<_> = wanted
            .into_iter()
            .map(|(collection, object)| self.read_one(collection, object))
            .collect();
        stream::iter(gets).buffer_unordered(CONCURRENCY).try_collect().await
    }

    /// One object, or `None` if it is absent. A refusal is an error.
    pub async fn get(&self, object: &ObjectId) -> Result<Option<Live>, Error> {
        let answer = self.read(std::slice::from_ref(object)).await?.remove(object);
        Ok(answer.transpose()?.flatten())
    }

    /// The token Secrets of one namespace.
    pub async fn tokens(&self, namespace: &str) -> Result<Result<Vec<Live>, Denied>, Error> {
        let secrets = Collection::core("secrets", Some(namespace));
        let listed = self.list(&secrets, &only_tokens(), usize::MAX).await;
        unless_forbidden(listed.map(|listing| listing.items))
    }

    /// Up to about `budget` objects.
    pub(crate) async fn list<T: Readable>(
        &self,
        collection: &Collection,
        selection: &ListParams,
        budget: usize,
    ) -> Result<Listing<T>, Error> {
        let (mut items, mut next, mut restarts) = (Vec::new(), None, 0);
        loop {
            let mut params = selection.clone();
            // With a limit, kube leaves out the version that asks for the server's cache.
            if params.resource_version.is_none() {
                params.limit = PAGE.min(budget - items.len()).try_into().ok();
            }
            params.continue_token = next.take();
            let request =
                if T::IS_WHOLE { collection.list_whole(&params) } else { collection.list(&params) };
            match self.send::<Page<T>>(&request).await {
                Ok(Page { items: page, metadata }) => {
                    items.extend(page.into_iter().flatten());
                    let is_whole = metadata.next.is_empty();
                    if is_whole || items.len() >= budget {
                        return Ok(Listing { items, is_whole, version: metadata.resource_version });
                    }
                    next = Some(metadata.next);
                }
                // The snapshot behind the pages has expired.
                Err(Error::Rejected { code: 410, .. }) if restarts < 3 => {
                    (items, restarts) = (Vec::new(), restarts + 1);
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Answers what one list can. The rest is left to single reads.
    async fn read_by_list<T: Readable>(
        &self,
        collection: Collection,
        name: Option<String>,
        group: Vec<(Option<String>, ObjectId)>,
    ) -> Result<Vec<(ObjectId, Lookup<T>)>, Error> {
        let selection = name.as_deref().map(named).unwrap_or_default();
        let listed = self.list::<T>(&collection, &selection, group.len() * LISTED_PER_WANTED).await;
        let Listing { items, is_whole, .. } = match listed {
            Err(Error::Forbidden(_) | Error::Rejected { .. }) => return Ok(Vec::new()),
            Err(error) if error.is_caused_by(FOREIGN_404) || error.is_caused_by(&too_large()) => {
                return Ok(Vec::new());
            }
            listed => listed?,
        };
        let by_path = items.iter().map(|live| (live.path(), live));
        let found: HashMap<_, _> = by_path.collect();
        let answers = group.into_iter().filter_map(|(namespace, object)| {
            let mut live = found.get(&(namespace.as_deref(), &*object.name)).copied().cloned();
            live.iter_mut().for_each(|it| it.set_kind(&object));
            (live.is_some() || is_whole).then_some((object, Ok(live)))
        });
        Ok(answers.collect())
    }

    async fn read_one<T: Readable>(
        &self,
        collection: Collection,
        object: ObjectId,
    ) -> Result<(ObjectId, Lookup<T>), Error> {
        let get = if T::IS_WHOLE { Collection::get_whole } else { Collection::get };
        let request = get(&collection, &object.name);
        let mut answer = match self.send::<T>(&request).await {
            // No object can have a name that does not fit in a path.
            Err(Error::Rejected { code: 404, .. } | Error::InvalidName(_)) => Ok(None),
            // The server's own 404 for an API that it does not serve looks like a proxy's.
            Err(error) if error.is_caused_by(FOREIGN_404) => {
                let Collection { api_version, plural, .. } = &collection;
                if api_version == "v1"
                    || self.served(api_version).await?.iter().any(|it| it.plural == *plural)
                {
                    return Err(error);
                }
                Ok(None)
            }
            Ok(live) if live.path().1.is_empty() => {
                return Err(self.unavailable(&request.action, FOREIGN_REPLY));
            }
            result => unless_forbidden(result.map(Some))?,
        };
        // A role may grant `list` and not `get`.
        if answer.is_err()
            && !collection.is_core("secrets")
            && let Ok(Listing { mut items, is_whole: true, .. }) =
                self.list(&collection, &named(&object.name), PAGE).await
        {
            answer = Ok(items.pop());
        }
        Ok((object, answer))
    }

    /// Where `object` is read: at its own version if its fields are needed and that is served, and else at
    /// any that is. `None` if there is none, as before its CRD is installed.
    pub(crate) async fn collection(
        &self,
        object: &ObjectId,
        needs_fields: bool,
        discovered: &mut HashMap<String, Vec<Served>>,
    ) -> Result<Option<Collection>, Error> {
        let collection = |api_version: &str, plural: &str, is_namespaced: bool| Collection {
            api_version: api_version.into(),
            plural: plural.into(),
            // A manifest may leave a namespace out, or give one in vain.
            namespace: is_namespaced
                .then(|| object.namespace.clone().unwrap_or_else(|| "default".into())),
        };
        if let Some(kind) = BuiltIn::of(object)
            && (!needs_fields || kind.api_version == object.api_version)
        {
            return Ok(Some(collection(kind.api_version, kind.plural, kind.is_namespaced)));
        }
        if !discovered.contains_key(object.group()) {
            discovered.insert(object.group().into(), self.kinds(object.group()).await??);
        }
        let versions =
            discovered[object.group()].iter().filter(|served| served.kind == object.kind);
        let served = versions.min_by_key(|served| served.api_version != object.api_version);
        Ok(served.map(|it| collection(&it.api_version, &it.plural, it.is_namespaced)))
    }
}

pub(crate) fn unless_forbidden<T>(result: Result<T, Error>) -> Result<Result<T, Denied>, Error> {
    match result {
        Err(Error::Forbidden(message)) => Ok(Err(Denied(message))),
        other => other.map(Ok),
    }
}
