//! Tells how the objects of an apply are doing: each cause when it appears, and again only when it changes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::convert::Infallible;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use preapply_core::unstable::listing;
use preapply_core::{Address, ObjectId, Rule, Status};
use preapply_forecast::unstable::{Reason, Severity, Trouble};
use preapply_watch::unstable::{Key, Sighting, Watch};

use super::shown::{Wording, hook_event, shown};
use super::steps::Steps;
use super::targets::Targets;
use crate::inquiry::Inquiry;
use crate::observation::Observation;
use crate::ports::Clusters;
use crate::run::{PROGRESS_TARGET, Run};

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// A trouble that passes sooner is none: a pod's account or Secret may come a moment after it.
const SETTLED: Duration = Duration::from_secs(1);

pub(super) struct Narrator {
    watches: Vec<Watch>,
    /// By key.
    addresses: Vec<Address>,
    shows_logs: bool,
    progress: BTreeMap<Key, String>,
    told: HashMap<(Key, ObjectId), (Reason, Severity, Option<String>)>,
    logged: HashSet<(Key, ObjectId)>,
    unread: BTreeSet<String>,
}

impl Narrator {
    /// Starts to watch the objects of the plan that is `seen`.
    pub(super) async fn start<T, C: Clusters>(
        run: &Run<'_, T, C>,
        inquiry: &Inquiry<'_, C>,
        seen: &Observation,
        shows_logs: bool,
    ) -> Self {
        let Targets { addresses, by_provider, .. } = Targets::of(&inquiry.world(seen));
        let mut starts = Vec::new();
        for (provider, targets) in &by_provider {
            starts.push(run.clusters.watch(provider, targets, shows_logs));
        }
        let watches = futures::future::join_all(starts).await.into_iter().flatten().collect();
        let (progress, told, logged, unread) = Default::default();
        Self { watches, addresses, shows_logs, progress, told, logged, unread }
    }

    pub(super) async fn tell_as_it_goes<T, C: Clusters>(
        &mut self,
        run: &Run<'_, T, C>,
        inquiry: &mut Inquiry<'_, C>,
        seen: &Observation,
        steps: &Mutex<Steps>,
    ) -> Infallible {
        if self.watches.is_empty() {
            return std::future::pending().await;
        }
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let steps = steps.lock().unwrap_or_else(PoisonError::into_inner).clone();
            let unfinished: HashSet<&Address> = steps.unfinished().collect();
            let active =
                (0..self.addresses.len()).filter(|&key| unfinished.contains(&self.addresses[key]));
            let active: BTreeSet<Key> = active.collect();
            self.watches.iter().for_each(|watch| watch.set_active(&active));

            let sightings = self.sightings(&steps);
            self.tell_of_rights();
            self.show_progress(seen, sightings.iter().filter(|it| active.contains(&it.key)));
            let is_worth_telling = |it: &Sighting, trouble: &Trouble| {
                let least =
                    if active.contains(&it.key) { Severity::Waiting } else { Severity::Failing };
                trouble.severity >= least && it.since.elapsed() >= SETTLED
            };
            let due = sightings.iter().filter_map(|it| Some((it, it.health.trouble.as_ref()?)));
            let due = Vec::from_iter(due.filter(|(it, trouble)| is_worth_telling(it, trouble)));
            self.tell(run, inquiry, seen, &due).await;
        }
    }

    /// Tells what has not had its time yet of the steps that have failed. Returns all that was seen.
    pub(super) async fn finish<T, C: Clusters>(
        mut self,
        run: &Run<'_, T, C>,
        inquiry: &mut Inquiry<'_, C>,
        seen: &Observation,
        steps: &Steps,
    ) -> BTreeMap<Address, Vec<Sighting>> {
        let (sightings, failed) = (self.sightings(steps), BTreeSet::from_iter(steps.unfinished()));
        self.show_progress(seen, [].iter());
        let of_failed = sightings.iter().filter(|it| failed.contains(&self.addresses[it.key]));
        let due = of_failed.filter_map(|it| Some((it, it.evidence.as_ref()?)));
        let is_worth_telling = |(it, trouble): &(&Sighting, &Trouble)| {
            trouble.severity == Severity::Failing || !it.log.is_empty()
        };
        let due = Vec::from_iter(due.filter(is_worth_telling));
        self.tell(run, inquiry, seen, &due).await;

        let mut by_address = BTreeMap::<_, Vec<_>>::new();
        for sighting in sightings {
            by_address.entry(self.addresses[sighting.key].clone()).or_default().push(sighting);
        }
        by_address
    }

    /// Those of the steps that have begun.
    fn sightings(&self, steps: &Steps) -> Vec<Sighting> {
        let all = self.watches.iter().flat_map(Watch::sightings);
        all.filter(|it| steps.has_begun(&self.addresses[it.key])).collect()
    }

    fn tell_of_rights(&mut self) {
        let unread = self.watches.iter().flat_map(Watch::unread);
        let new = Vec::from_iter(unread.filter(|it| self.unread.insert(it.clone())));
        if !new.is_empty() {
            let what = listing(new);
            tracing::info!(
                "this identity may not read {what}, so a failure may come without its cause"
            );
        }
    }

    /// A progress that is empty ends that of its address.
    fn show_progress<'s>(
        &mut self,
        seen: &Observation,
        active: impl Iterator<Item = &'s Sighting>,
    ) {
        let mut counts = BTreeMap::<Key, (usize, usize, Option<&str>)>::new();
        for it in active.filter(|it| !it.is_gone && it.health.wanted > 0) {
            let (ready, wanted, hook) = counts.entry(it.key).or_default();
            match hook_event(seen, &self.addresses[it.key], it) {
                Some(event) => *hook = hook.or((!it.health.is_ready).then_some(event)),
                None => (*ready, *wanted) = (*ready + it.health.ready, *wanted + it.health.wanted),
            }
        }
        let texts = counts.into_iter().filter_map(|(key, (ready, wanted, hook))| match hook {
            Some(event) => Some((key, format!("running a {event} hook"))),
            None => (wanted > 0).then(|| (key, format!("{ready} of {wanted} ready"))),
        });
        let now: BTreeMap<Key, String> = texts.collect();
        for (&key, text) in now.iter().filter(|(key, text)| self.progress.get(key) != Some(text)) {
            tracing::info!(target: PROGRESS_TARGET, "{}: {text}", self.addresses[key]);
        }
        for &key in self.progress.keys().filter(|key| !now.contains_key(key)) {
            tracing::trace!(target: PROGRESS_TARGET, "{}: ", self.addresses[key]);
        }
        self.progress = now;
    }

    async fn tell<T, C: Clusters>(
        &mut self,
        run: &Run<'_, T, C>,
        inquiry: &mut Inquiry<'_, C>,
        seen: &Observation,
        due: &[(&Sighting, &Trouble)],
    ) {
        let (mut causes, mut logs) = (Vec::new(), Vec::new());
        for &(it, trouble) in due {
            let place = (it.key, it.object.clone());
            let kind = (trouble.reason, trouble.severity, trouble.container.clone());
            if self.told.insert(place.clone(), kind.clone()) != Some(kind) {
                causes.push((it, trouble));
            }
            if self.shows_logs && !it.log.is_empty() && self.logged.insert(place) {
                logs.push(it);
            }
        }
        if causes.is_empty() && logs.is_empty() {
            return;
        }
        let word = |wording: &Wording<'_>| {
            let carry = |it: &Sighting, status, text| {
                let about = (&self.addresses[it.key], None);
                wording.finding((Rule::ApplyFailed, status), about, text, String::new())
            };
            let causes = causes.iter().map(|(it, trouble)| {
                let status = if trouble.severity == Severity::Failing {
                    Status::Blocked
                } else {
                    Status::Warning
                };
                carry(it, status, wording.trouble(&self.addresses[it.key], it, trouble))
            });
            let logs = logs.iter().map(|it| {
                let address = &self.addresses[it.key];
                let lines =
                    it.log.iter().map(|line| format!("\n  | {}", wording.quote(address, line)));
                let heading = format!(
                    "the failed container of {} last logged:",
                    wording.subject(address, it)
                );
                carry(it, Status::Warning, heading + &lines.collect::<String>())
            });
            causes.chain(logs).collect()
        };
        for finding in shown(run, inquiry, seen, &word).await {
            let address = finding.address.map(|it| it.to_string()).unwrap_or_default();
            match finding.status {
                Status::Blocked => tracing::warn!("{address}: {}", finding.message),
                _ => tracing::info!("{address}: {}", finding.message),
            }
        }
    }
}
