//! Creates objects ahead of the apply: records the entry, creates the object, fills the entry in.
//!
//! In that order, a run that dies in between leaves an entry with an empty uid. If the object is
//! missing, Terraform drops the entry; if not, `failed-create` finishes it.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};
use preapply_core::unstable::{Live, NewEntry, ProviderRef, Repair, Token, entry};
use preapply_core::{Address, ObjectId};
use preapply_kube::unstable::{Api, CONCURRENCY, Creation};
use serde_json::Value;

use super::draft::Imported;
use super::{Draft, Repairer, View};
use crate::Error;
use crate::error::Stop;

/// The objects and tokens that one round creates.
#[derive(Default)]
pub(super) struct Ahead {
    objects: BTreeMap<Address, (NewEntry, Value, Token)>,
    /// For accounts that are live already.
    tokens: BTreeMap<Address, (ProviderRef, ObjectId)>,
}

/// What has come of the work so far, and so what the state must be told.
#[derive(Default)]
struct Progress {
    created: BTreeMap<Address, Live>,
    /// Requests that got no clear answer. Their entries stay, for the next run to settle.
    in_doubt: BTreeSet<Address>,
    token_names: BTreeMap<Address, String>,
}

impl Ahead {
    pub(super) fn of<'a>(repairs: impl Iterator<Item = &'a Repair>) -> Self {
        let mut ahead = Self::default();
        for repair in repairs {
            match repair {
                // Several findings can need the same object.
                Repair::CreateAhead { entry, body, token } => {
                    let (.., wanted) = ahead
                        .objects
                        .entry(entry.address.clone())
                        .or_insert_with(|| (entry.clone(), body.clone(), *token));
                    *wanted = (*token).max(*wanted);
                }
                Repair::CreateToken { address, provider, account } => {
                    ahead.tokens.insert(address.clone(), (provider.clone(), account.clone()));
                }
                _ => {}
            }
        }
        ahead
    }

    pub(super) fn record(&self, draft: &mut Draft, source: Option<&str>) -> Result<(), Error> {
        self.objects
            .values()
            .try_for_each(|(entry, ..)| draft.put(entry, &Imported::new(), source).map(drop))
    }

    /// Returns the addresses whose objects someone else created first.
    pub(super) async fn carry_out(
        &self,
        repairer: &mut Repairer<'_>,
        view: &View,
    ) -> Result<BTreeSet<Address>, Stop> {
        if self.objects.is_empty() && self.tokens.is_empty() {
            return Ok(BTreeSet::new());
        }
        let mut progress = Progress::default();
        let mut result = self.create_objects(&mut progress, repairer, view).await;
        if result.is_ok() {
            result = self.provide_tokens(&mut progress, repairer, view).await;
        }
        // Whatever went wrong, no entry may go on claiming an object that this run did not make.
        repairer
            .session
            .store()
            .update(&mut repairer.journal, |draft, _| Ok(self.fill_in(draft, &progress, view)?))
            .await?;
        result.map(|()| {
            self.objects
                .keys()
                .filter(|address| !progress.created.contains_key(address))
                .cloned()
                .collect()
        })
    }

    async fn create_objects(
        &self,
        progress: &mut Progress,
        repairer: &mut Repairer<'_>,
        view: &View,
    ) -> Result<(), Stop> {
        // Namespaces sort first.
        let mut batches = BTreeMap::<_, Vec<_>>::new();
        for (entry, body, _) in self.objects.values() {
            batches
                .entry((entry.object.namespace.is_some(), &entry.provider))
                .or_default()
                .push((entry, body));
        }
        let (clusters, source) = repairer.session.reach(view);
        for ((_, provider), batch) in &batches {
            let create_all = |api: Api| async move {
                // A stale token shows here, where a second try repeats no create.
                api.version().await?;
                let creates: Vec<_> =
                    batch.iter().map(|(entry, body)| api.create(&entry.object, body)).collect();
                Ok(stream::iter(creates).buffered(CONCURRENCY).collect::<Vec<_>>().await)
            };
            let mut first_error = None;
            for ((entry, _), result) in
                batch.iter().zip(clusters.call(provider, source, create_all).await?)
            {
                match result {
                    Ok(Creation::Created(live)) => {
                        tracing::info!("created {}", entry.object);
                        progress.created.insert(entry.address.clone(), *live);
                    }
                    Ok(Creation::Taken) => {
                        tracing::info!("someone else has just created {}", entry.object)
                    }
                    Err(error) => {
                        if matches!(error, preapply_kube::Error::Unavailable { .. }) {
                            progress.in_doubt.insert(entry.address.clone());
                        }
                        first_error.get_or_insert(error);
                    }
                }
            }
            if let Some(error) = first_error {
                return Err(Error::Cluster(error).into());
            }
            // Nothing goes into a namespace that turned out to be someone else's.
            if batch.iter().any(|(entry, _)| !progress.created.contains_key(&entry.address)) {
                break;
            }
        }
        Ok(())
    }

    async fn provide_tokens(
        &self,
        progress: &mut Progress,
        repairer: &mut Repairer<'_>,
        view: &View,
    ) -> Result<(), Stop> {
        let new = self.objects.iter().filter(|(address, (.., token))| {
            *token != Token::None && progress.created.contains_key(address)
        });
        let new = new
            .map(|(address, (entry, _, token))| (address, &entry.provider, &entry.object, *token));
        let live = self
            .tokens
            .iter()
            .map(|(address, (provider, account))| (address, provider, account, Token::Created));
        let wanted: Vec<_> = new.chain(live).collect();

        let (clusters, source) = repairer.session.reach(view);
        for &(address, provider, account, _) in
            wanted.iter().filter(|(.., token)| *token == Token::Created)
        {
            let name = clusters.call(provider, source, |api| create_token(api, account)).await?;
            progress.token_names.extend(name.map(|name| (address.clone(), name)));
        }
        repairer
            .await_accounts(
                wanted
                    .iter()
                    .map(|&(_, provider, account, _)| (provider.clone(), account.clone(), true))
                    .collect(),
                view,
            )
            .await?;

        let (clusters, source) = repairer.session.reach(view);
        for &(address, provider, account, _) in
            wanted.iter().filter(|(.., token)| *token == Token::Generated)
        {
            let listed = clusters
                .call(provider, source, |api| async move { api.get(account).await })
                .await?
                .map(|live| live.secrets);
            let is_generated = |name: &String| {
                progress.created.get(address).is_some_and(|new| !new.secrets.contains(name))
            };
            let generated = listed.into_iter().flatten().find(is_generated);
            progress.token_names.extend(generated.map(|name| (address.clone(), name)));
        }
        Ok(())
    }

    fn fill_in(&self, draft: &mut Draft, progress: &Progress, view: &View) -> Result<(), Error> {
        for (address, (new, ..)) in
            self.objects.iter().filter(|(address, _)| !progress.in_doubt.contains(address))
        {
            // If an apply has got to the entry meanwhile, it is no longer ours to touch.
            let uid = draft
                .state()
                .get(address)
                .and_then(|instance| instance.entry.get(&["attributes", "metadata", "0", "uid"]));
            if uid.is_none_or(|uid| uid != "") {
                continue;
            }
            let token = progress.token_names.get(address).map_or("", String::as_str);
            match progress.created.get(address) {
                Some(live) => {
                    drop(draft.set(address, &entry::completion(&new.object, live, token))?)
                }
                None => draft.restore(address, &view.state)?,
            }
        }
        for (address, name) in
            progress.token_names.iter().filter(|(address, _)| self.tokens.contains_key(address))
        {
            // An account that is yet to be adopted finds its token then.
            if draft.state().get(address).is_some() {
                draft.amend(address, &[entry::default_secret_name(name)])?;
            }
        }
        Ok(())
    }
}

/// Returns the token's name, unless the account is gone or another Secret has that name.
async fn create_token(
    api: Api,
    account: &ObjectId,
) -> Result<Option<String>, preapply_kube::Error> {
    let Some(live) = api.get(account).await? else { return Ok(None) };
    let secret = account.sibling("Secret", &entry::token_name(&live));
    let is_token = match api.create(&secret, &entry::token_secret(&live)).await? {
        Creation::Created(_) => {
            tracing::info!("created {secret}");
            true
        }
        Creation::Taken => api.get(&secret).await?.is_some_and(|found| found.is_token_of(&live)),
    };
    Ok(is_token.then_some(secret.name))
}
