//! Creates objects ahead of the apply: records the entry, creates the object, fills the entry in.
//!
//! The recorded entry names a field manager that no other run has, and the object is created as
//! that manager. So if the run dies in between, `failed-create` can tell this state's object from
//! one that someone else has made since.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};
use preapply_core::Address;
use preapply_core::unstable::{Field, Live, NewEntry, ProviderRef, Stored, Token};
use preapply_kube::unstable::{CONCURRENCY, Creation};
use preapply_providers::unstable::{Progress, provider_for};
use preapply_tfstate::State;

use super::tasks::{Create, Tasks};
use super::{tokens, waits};
use crate::draft::{Draft, Imported};
use crate::error::{Error, Stop};
use crate::ledger::{Ledger, Written};
use crate::ports::{Clusters, Sources, Terraform};
use crate::push::update;
use crate::run::Run;

/// The objects and tokens that one round creates, and what has come of them so far.
pub(super) struct Ahead<'a> {
    tasks: &'a Tasks<'a>,
    /// The provider's source address.
    sources: &'a Sources,
    manager: String,
    created: BTreeMap<&'a Address, Live>,
    /// Those of which the cluster will not say whether they were made. Their entries stay.
    in_doubt: BTreeSet<&'a Address>,
    token_names: BTreeMap<&'a Address, String>,
}

/// What came of one create.
enum Made {
    ByThisRun(Box<Live>),
    NotByThisRun,
    Unknown,
}

impl<'a> Ahead<'a> {
    /// Adds to `draft` the entries that must be pushed before [`Self::carry_out`].
    pub(super) fn record(
        tasks: &'a Tasks<'a>,
        draft: &mut Draft,
        sources: &'a Sources,
    ) -> Result<Self, Error> {
        let manager = format!("{}{}", Stored::CREATOR_PREFIX, uuid::Uuid::new_v4().simple());
        for (address, create) in &tasks.creates {
            draft.put(create.entry, &Imported::new(), sources)?;
            draft.set(
                address,
                &fields(&create.entry.provider, Progress::Announced { manager: &manager }),
            )?;
        }
        let (created, in_doubt, token_names) = Default::default();
        Ok(Self { tasks, sources, manager, created, in_doubt, token_names })
    }

    /// Returns the addresses whose objects someone else created first. `original` is the state
    /// from before the entries were recorded.
    pub(super) async fn carry_out<T: Terraform, C: Clusters>(
        mut self,
        run: &Run<'_, T, C>,
        ledger: &mut Ledger,
        original: &State,
    ) -> Result<BTreeSet<&'a Address>, Stop> {
        if self.tasks.creates.is_empty() && self.tasks.tokens.is_empty() {
            return Ok(BTreeSet::new());
        }
        let mut result = self.create_objects(run.clusters, ledger).await;
        if result.is_ok() {
            result = self.provide_tokens(run, ledger).await;
        }
        // Whatever went wrong, no entry may go on claiming an object that this run did not make.
        let filled =
            update(run.terraform, ledger, |draft, _| Ok(self.fill_in(draft, original)?)).await;
        result.and(filled)?;
        Ok(self
            .tasks
            .creates
            .keys()
            .copied()
            .filter(|address| !self.created.contains_key(address))
            .collect())
    }

    async fn create_objects(
        &mut self,
        clusters: &impl Clusters,
        ledger: &mut Ledger,
    ) -> Result<(), Stop> {
        let (namespaces, others): (Vec<&Create<'_>>, _) =
            self.tasks.creates.values().partition(|create| create.entry.object.namespace.is_none());
        for batch in [namespaces, others] {
            let (mut attempts, mut requests) = (Vec::new(), Vec::new());
            for create in &batch {
                attempts.push(ledger.attempt(Written::Created(create.entry.object.clone())));
                requests.push(self.create(clusters, create));
            }
            let results: Vec<_> = stream::iter(requests).buffered(CONCURRENCY).collect().await;

            let mut first_error = Ok(());
            for ((create, attempt), (made, result)) in batch.iter().zip(attempts).zip(results) {
                let address = &create.entry.address;
                match made {
                    Made::ByThisRun(live) => {
                        ledger.settle(attempt, true);
                        self.created.insert(address, *live);
                    }
                    Made::NotByThisRun => ledger.settle(attempt, false),
                    Made::Unknown => drop(self.in_doubt.insert(address)),
                }
                first_error = first_error.and(result);
            }
            first_error?;
            // Nothing goes into a namespace that turned out to be someone else's.
            if batch.iter().any(|create| !self.created.contains_key(&create.entry.address)) {
                break;
            }
        }
        Ok(())
    }

    /// What this run has made, if that is known, and whether the request failed.
    async fn create(
        &self,
        clusters: &impl Clusters,
        create: &Create<'_>,
    ) -> (Made, Result<(), Stop>) {
        let (provider, object) = (&create.entry.provider, &create.entry.object);
        match clusters.create(provider, &self.manager, object, create.body).await {
            Ok(Creation::Created(live)) => {
                tracing::info!("created {} ahead", create.entry.address);
                (Made::ByThisRun(live), Ok(()))
            }
            Ok(Creation::Taken) => (Made::NotByThisRun, Ok(())),
            Err(stop) if stop.is_refusal() => (Made::NotByThisRun, Err(stop)),
            // The request may have been carried out all the same.
            Err(stop) => {
                let made = match clusters.get(provider, object).await {
                    Ok(Some(live)) if live.was_written_by(&self.manager) => {
                        Made::ByThisRun(live.into())
                    }
                    Ok(_) => Made::NotByThisRun,
                    Err(_) => Made::Unknown,
                };
                (made, Err(stop))
            }
        }
    }

    async fn provide_tokens<T, C: Clusters>(
        &mut self,
        run: &Run<'_, T, C>,
        ledger: &mut Ledger,
    ) -> Result<(), Stop> {
        let new = self.tasks.creates.iter().filter(|(address, create)| {
            create.token != Token::None && self.created.contains_key(*address)
        });
        let new = new.map(|(&address, create)| {
            (address, &create.entry.provider, &create.entry.object, create.token)
        });
        let live =
            self.tasks.tokens.iter().map(|(&address, &(provider, account))| {
                (address, provider, account, Token::Created)
            });
        let wanted: Vec<_> = new.chain(live).collect();

        for &(address, provider, account, token) in &wanted {
            if token == Token::Created {
                let name = tokens::create(run.clusters, ledger, provider, account).await?;
                self.token_names.extend(name.map(|name| (address, name)));
            }
        }
        waits::for_accounts(
            run,
            wanted.iter().map(|&(_, provider, account, _)| (provider, account, true)).collect(),
        )
        .await?;
        for &(address, provider, account, token) in &wanted {
            if token == Token::Generated {
                let listed = run.clusters.get(provider, account).await?.map(|live| live.secrets);
                let is_generated = |name: &String| {
                    self.created.get(address).is_some_and(|new| !new.secrets.contains(name))
                };
                let generated = listed.into_iter().flatten().find(is_generated);
                self.token_names.extend(generated.map(|name| (address, name)));
            }
        }
        Ok(())
    }

    fn fill_in(&self, draft: &mut Draft, original: &State) -> Result<(), Error> {
        for (&address, create) in
            self.tasks.creates.iter().filter(|(address, _)| !self.in_doubt.contains(*address))
        {
            let NewEntry { provider, object, .. } = create.entry;
            let announced = fields(provider, Progress::Announced { manager: &self.manager });
            let is_ours = draft.state().get(address).map(|instance| {
                announced.iter().all(|(path, value)| instance.entry.get(path) == *value)
            });
            let token = self.token_names.get(address).map_or("", String::as_str);
            match (is_ours, self.created.get(address)) {
                // If an apply has got to the entry meanwhile, it is no longer ours to touch.
                (Some(false), _) | (None, None) => {}
                (Some(true), None) => draft.restore(address, original)?,
                (_, Some(live)) => {
                    // Another run may have taken this one for stopped, and withdrawn the entry.
                    draft.put(create.entry, &Imported::new(), self.sources)?;
                    draft.set(
                        address,
                        &fields(provider, Progress::Created { object, live, token }),
                    )?;
                }
            }
        }
        for (address, name) in &self.token_names {
            // An account that is yet to be adopted finds its token then.
            if let Some((provider, _)) = self.tasks.tokens.get(address)
                && draft.state().get(address).is_some()
            {
                draft.amend(address, &fields(provider, Progress::Token(name)))?;
            }
        }
        Ok(())
    }
}

fn fields(provider: &ProviderRef, progress: Progress<'_>) -> Vec<Field> {
    provider_for(provider).accounts().map(|it| it.record(progress)).unwrap_or_default()
}
