//! Carries out one survey, in an order that is safe to stop at any point.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};
use preapply_core::unstable::{Proposal, ProviderRef, Repair};
use preapply_core::{Finding, ObjectId, Rule, Status};
use preapply_kube::unstable::{Api, CONCURRENCY};
use preapply_kube::{Missing, NotReady, Wait};
use preapply_terraform::unstable::{Configuration, Pushed, insert};

use super::ahead::Ahead;
use super::{Draft, Repairer, View};
use crate::error::Stop;

impl Repairer<'_> {
    pub(super) async fn perform(
        &mut self,
        view: &View,
        mut draft: Draft,
        plan_fails: bool,
    ) -> Result<(), Stop> {
        // These change what the plan will say, so all else waits for the next one.
        let changes_the_plan =
            |repair: &Repair| matches!(repair, Repair::Insert(_) | Repair::AwaitDeletion { .. });
        if self.repairs().any(changes_the_plan) {
            self.await_deletions(view).await?;
            self.edit_configuration()?;
            self.finish(|proposal| proposal.repairs.iter().any(changes_the_plan));
            return Ok(());
        }
        if plan_fails {
            // Edits are pushed only once a plan can bear them out.
            draft = Draft::new(view.state.clone());
            self.open.retain(|proposal| !proposal.edits_only_state());
        }

        let ahead = Ahead::of(self.repairs());
        ahead.record(&mut draft, self.session.provider_source())?;
        if draft.is_changed()
            && self.session.store().commit(&mut self.journal, draft).await? == Pushed::LostRace
        {
            tracing::info!("someone else wrote the state first; starting again");
            self.lost_races += 1;
            return Ok(());
        }
        self.pushed.extend(self.open.extract_if(.., |proposal| proposal.edits_only_state()));

        let taken = ahead.carry_out(self, view).await?;
        let changed = self.mount_tokens(view).await?;
        // The next survey has a fresh look at what someone else got to first.
        self.open.retain(|proposal| {
            !proposal.repairs.iter().any(|repair| match repair {
                Repair::CreateAhead { entry, .. } => taken.contains(&entry.address),
                Repair::MountToken { account, .. } => changed.contains(account),
                _ => false,
            })
        });
        // If a wait runs out, the report must still say what was done.
        let is_wait = |repair: &Repair| matches!(repair, Repair::AwaitAccount { .. });
        self.finish(|proposal| {
            !proposal.repairs.is_empty() && !proposal.repairs.iter().any(is_wait)
        });
        for proposal in
            self.open.iter_mut().filter(|proposal| !proposal.repairs.iter().all(is_wait))
        {
            proposal.finding.help = "The namespace is created ahead and in state. Run `preapply \
                                     repair` again to wait for its account."
                .into();
        }
        let waits = self.repairs().filter_map(|repair| match repair {
            Repair::AwaitAccount { provider, account, with_token } => {
                Some((provider.clone(), account.clone(), *with_token))
            }
            _ => None,
        });
        self.await_accounts(waits.collect(), view).await?;
        self.finish(|proposal| !proposal.repairs.is_empty());
        Ok(())
    }

    /// Waits for each account, and for its token if the flag says so.
    pub(super) async fn await_accounts(
        &mut self,
        accounts: Vec<(ProviderRef, ObjectId, bool)>,
        view: &View,
    ) -> Result<(), Stop> {
        let mut groups = BTreeMap::<_, BTreeSet<String>>::new();
        for (provider, account, with_token) in accounts {
            groups
                .entry((provider, account.name, with_token))
                .or_default()
                .extend(account.namespace);
        }
        let (timeout, began, mut late) = (self.session.options.timeout, Instant::now(), Vec::new());
        for ((provider, name, with_token), namespaces) in groups {
            let (wait, left) = (
                &Wait::namespaces(namespaces).account(&name).with_token(with_token),
                timeout.saturating_sub(began.elapsed()),
            );
            let (clusters, source) = self.session.reach(view);
            let missing = clusters
                .call(&provider, source, |api| async move { wait.run_on(&api, left).await })
                .await?;
            late.extend(missing.iter().map(|missing| not_ready(missing, &name, timeout)));
        }
        if late.is_empty() { Ok(()) } else { Err(Stop::Blocked(late)) }
    }

    fn repairs(&self) -> impl Iterator<Item = &Repair> {
        self.open.iter().flat_map(|proposal| &proposal.repairs)
    }

    fn finish(&mut self, is_done: impl Fn(&Proposal) -> bool) {
        self.done.extend(self.open.extract_if(.., |proposal| is_done(proposal)));
    }

    fn edit_configuration(&mut self) -> Result<(), Stop> {
        let insertions = self.repairs().filter_map(|repair| match repair {
            Repair::Insert(insertion) => Some(insertion),
            _ => None,
        });
        let terraform = &self.session.terraform;
        insert(&terraform.dir, insertions)?;
        self.session.configuration = Configuration::load(&terraform.dir, &terraform.engine)?;
        Ok(())
    }

    async fn await_deletions(&mut self, view: &View) -> Result<(), Stop> {
        let (timeout, began) = (self.session.options.timeout, Instant::now());
        let (clusters, source) = self.session.reach(view);
        for proposal in &mut self.open {
            let [Repair::AwaitDeletion { provider, namespace }] = &proposal.repairs[..] else {
                continue;
            };
            tracing::info!("waiting for namespace {namespace} to be gone");
            let left = timeout.saturating_sub(began.elapsed());
            let Some(live) =
                clusters
                    .call(provider, source, |api| async move {
                        api.await_deletion(namespace, left).await
                    })
                    .await?
            else {
                continue;
            };
            let obstacles: String = live
                .deletion_obstacles()
                .iter()
                .map(|obstacle| format!("\n- {obstacle}"))
                .collect();
            proposal.block(
                &format!(
                    "It is still there after {}.{obstacles}",
                    humantime::format_duration(timeout)
                ),
                "Get the controller behind each finalizer or API working again, or raise \
                 --timeout. preapply never strips finalizers.",
            );
        }
        if self.open.iter().any(Proposal::is_blocked) {
            Err(Stop::Blocked(Vec::new()))
        } else {
            Ok(())
        }
    }

    /// Returns the accounts that had changed since they were read, and so were left alone.
    async fn mount_tokens(&mut self, view: &View) -> Result<BTreeSet<ObjectId>, Stop> {
        let mut by_provider = BTreeMap::<_, Vec<_>>::new();
        for repair in self.repairs() {
            if let Repair::MountToken { provider, account, resource_version } = repair {
                by_provider
                    .entry(provider.clone())
                    .or_default()
                    .push((account.clone(), resource_version.clone()));
            }
        }
        let (clusters, source) = self.session.reach(view);
        let mut changed = BTreeSet::new();
        for (provider, accounts) in &by_provider {
            let mount_all = |api: Api| async move {
                let api = &api;
                let mounts = accounts.iter().map(|(account, version)| async move {
                    Ok((!api.mount_token(account, version).await?).then(|| account.clone()))
                });
                stream::iter(mounts.collect::<Vec<_>>())
                    .buffer_unordered(CONCURRENCY)
                    .try_collect::<Vec<_>>()
                    .await
            };
            changed.extend(clusters.call(provider, source, mount_all).await?.into_iter().flatten());
        }
        Ok(changed)
    }
}

/// The finding for a wait on `account` that ran out.
pub(crate) fn not_ready(late: &NotReady, account: &str, timeout: Duration) -> Finding {
    let object =
        (late.missing != Missing::Match).then(|| ObjectId::account(&late.namespace, account));
    let subject = object
        .as_ref()
        .map_or("Nothing is ready".into(), |object| format!("{object} is not ready"));
    let help = match late.missing {
        Missing::Match => "Check the selector, or raise --timeout.",
        Missing::Namespace => "Check the name, create the namespace, or raise --timeout.",
        Missing::Active => "Let the deletion finish, and create the namespace again.",
        Missing::Account if account == "default" => {
            "Check that kube-controller-manager is running, or raise --timeout."
        }
        Missing::Token => {
            "From Kubernetes 1.24, someone must create the token Secret. Else check \
             kube-controller-manager."
        }
        _ => "Create the account, or raise --timeout.",
    };
    let message =
        format!("{subject} after {}: {}.", humantime::format_duration(timeout), late.missing);
    let mut finding = Finding::new(Rule::NotReady, Status::Blocked, message, help);
    finding.object = object;
    finding
}
