//! Expands a release into its objects: those of its stored manifest, and those of its new rendering.

use std::collections::{BTreeMap, BTreeSet};

use preapply_core::ObjectId;
use preapply_core::unstable::{Action, ChartTrial, ProviderRef, Step, Verb};
use preapply_helm::unstable::{
    History, Listed, Manifest, ReleaseOptions, Revision, has_keep_policy,
};
use preapply_providers::unstable::provider_for;
use serde_json::Value;

use crate::snapshot::{Optional, Query, Unread, all_at_once};
use crate::world::World;

type Listing = BTreeMap<ObjectId, Listed>;

/// What is known of the objects of one release's step.
pub struct Contents<'a> {
    /// That step.
    pub release: &'a Step,
    /// The manifests that it starts from; `None` if they cannot be read.
    stored: Option<Vec<&'a Listing>>,
    /// Its dry run, if it installs or upgrades.
    pub chart: Option<&'a ChartTrial>,
    /// The manifest that an upgrade starts from.
    deployed: Option<&'a Manifest>,
    /// Whether Helm renders the chart anew.
    is_rendered: bool,
}

impl<'a> World<'a> {
    /// What Helm's records say of `release`.
    pub fn history(
        &self,
        provider: &ProviderRef,
        release: &ObjectId,
    ) -> Result<&'a History, Unread> {
        // The cluster is not asked for by itself: one that does not answer then only leaves this unknown.
        let known = match self.snapshot.get(provider) {
            Some(cluster) => cluster.as_ref().map_err(|_| Unread::Unknown)?.releases.get(release),
            None => None,
        };
        let known = known.ok_or_else(|| {
            Unread::Pending(provider.clone(), vec![Query::Release(release.clone())])
        })?;
        known.as_ref().map_err(|denied| Unread::Denied(denied.clone()))
    }

    /// The highest revision of the release of `step`, if there is one that may be read.
    pub fn latest(&self, step: &Step) -> Result<Option<&'a Revision>, Unread> {
        let Some(release) = &step.object else { return Ok(None) };
        Ok(match self.history(&step.provider, release).if_allowed()? {
            Some(History::Latest(latest)) => Some(latest),
            _ => None,
        })
    }

    /// The planned steps that install or upgrade a release.
    pub fn written_releases(&self) -> impl Iterator<Item = &'a Step> + use<'a> {
        self.objects.releases().filter(|step| step.writes() && step.holds_afterwards())
    }

    /// The contents of each of `releases`, with all their questions asked at once.
    pub fn expand(
        &self,
        releases: impl Iterator<Item = &'a Step>,
    ) -> Result<Vec<Contents<'a>>, Unread> {
        all_at_once(
            releases.filter(|step| step.verb != Verb::Forgets).map(|step| self.contents(step)),
        )
    }

    /// What is known of the objects of `release`.
    pub fn contents<'s>(&self, release: &'s Step) -> Result<Contents<'s>, Unread>
    where
        'a: 's,
    {
        let history = match release.object.as_ref().map(|it| self.history(&release.provider, it)) {
            Some(Err(question @ Unread::Pending(..))) => return Err(question),
            history => history.and_then(Result::ok),
        };
        let mut is_rendered = release.writes() && release.holds_afterwards();
        let stored = match history {
            _ if release.creates() && release.keeps_name() => Some(Vec::new()),
            Some(History::Absent) => Some(Vec::new()),
            Some(History::Latest(latest)) => {
                // An install that meets the release fails, or is turned into an upgrade by an adoption.
                is_rendered &= !release.creates() || installs_over(release, latest);
                let deployed = latest.deployed.iter().filter(|_| !release.destroys());
                let manifests = [&latest.manifest]
                    .into_iter()
                    .chain(deployed)
                    .filter(|_| latest.status != "uninstalled");
                manifests.map(Manifest::objects).collect()
            }
            Some(History::Unreadable(..) | History::Elsewhere) | None => None,
        };
        // A plan that fails is not applied, and `adopt` is no step of an apply.
        let is_tried = is_rendered && self.plan.failure.is_none() && self.policy.only.is_none();
        let chart = if is_tried { self.trial(release)?.chart.as_ref() } else { None };
        let deployed = match history {
            Some(History::Latest(it)) => Some(it.deployed.as_ref().unwrap_or(&it.manifest)),
            _ => None,
        };
        Ok(Contents { release, stored, chart, deployed, is_rendered })
    }

    /// A step for each object of a release.
    pub fn parts(&self, contents: &Contents<'_>) -> Result<Vec<Step>, Unread> {
        let all: BTreeSet<&ObjectId> = contents.objects().collect();
        Ok(all_at_once(all.into_iter().map(|object| self.part(contents, object)))?
            .into_iter()
            .flatten()
            .collect())
    }

    /// The step that a release takes for `object`, if it lists that.
    pub fn part(&self, contents: &Contents<'_>, object: &ObjectId) -> Result<Option<Step>, Unread> {
        let Contents { release, chart, .. } = *contents;
        let stored =
            contents.stored.iter().flatten().find_map(|listing| listing.get_key_value(object));
        let rendered =
            contents.rendering().map(|all| all.get_key_value(object).map(|(object, _)| object));
        let is_sent = || chart.is_some_and(|chart| chart.write_to(object).is_some());
        let (verb, object) = match (stored, rendered) {
            (None, None | Some(None)) => return Ok(None),
            (None, Some(Some(new))) if contents.stored.is_some() => (Verb::Creates, new),
            (_, Some(Some(kept))) => (if is_sent() { Verb::Updates } else { Verb::Holds }, kept),
            (Some((old, listed)), _) if release.destroys() => {
                (if listed.is_kept { Verb::Forgets } else { Verb::Deletes }, old)
            }
            (Some((old, _)), None) => (Verb::Holds, old),
            (Some((old, _)), Some(None)) if contents.may_have_more(&old.kind) => (Verb::Holds, old),
            // An upgrade goes by the policy on the live object, where an uninstall goes by the manifest.
            (Some((old, listed)), Some(None)) => {
                let live = self.live(&release.provider, old).if_allowed()?.flatten();
                let is_kept =
                    live.map_or(listed.is_kept, |live| has_keep_policy(&live.metadata.annotations));
                (if is_kept { Verb::Forgets } else { Verb::Deletes }, old)
            }
        };
        Ok(Some(release.part(verb, object)))
    }
}

impl<'a> Contents<'a> {
    /// Whether it is known which objects the release has before and after.
    pub fn is_known(&self) -> bool {
        self.stored.is_some() && (!self.is_rendered || self.rendering().is_some())
    }

    /// Whether it is known which objects it has now.
    pub fn has_manifest(&self) -> bool {
        self.stored.is_some()
    }

    /// Whether an object that is not its own is in the way of its install or upgrade.
    pub fn is_foreign(&self, object: &ObjectId) -> bool {
        self.chart.is_some_and(|chart| chart.is_foreign(object))
    }

    /// Its objects before and after, some of them twice.
    pub fn objects(&self) -> impl Iterator<Item = &'a ObjectId> {
        self.stored
            .iter()
            .flatten()
            .flat_map(|listing| listing.keys())
            .chain(self.rendering().into_iter().flat_map(BTreeMap::keys))
    }

    fn may_have_more(&self, kind: &str) -> bool {
        self.chart
            .and_then(|it| it.rendering.as_ref())
            .is_some_and(|it| it.open_kinds.contains(kind))
    }

    /// The objects that an upgrade starts from, as they were rendered.
    pub(crate) fn deployed(&self) -> Option<&'a BTreeMap<ObjectId, Value>> {
        self.deployed?.contents()
    }

    /// The objects that its chart renders now.
    pub fn rendering(&self) -> Option<&'a BTreeMap<ObjectId, Value>> {
        Some(&self.chart?.rendering.as_ref()?.objects)
    }
}

/// How `step` runs Helm.
pub fn options(step: &Step) -> ReleaseOptions {
    provider_for(&step.provider).releases().map(|it| it.options(step)).unwrap_or_default()
}

/// Whether the create `step` is told to go on over a release that ends in `latest`.
pub fn installs_over(step: &Step, latest: &Revision) -> bool {
    let options = options(step);
    let is_spent = latest.is_pending() || matches!(&*latest.status, "failed" | "uninstalled");
    (options.replaces && is_spent) || (options.upgrades_or_installs && !latest.is_uninstalled())
}

/// Whether Helm skips its check of ownership for `step`.
pub fn takes_ownership(world: &World<'_>, step: &Step) -> Result<bool, Unread> {
    let options = options(step);
    let release = Step { object: step.release.clone().or(step.object.clone()), ..step.clone() };
    let is_upgrade = step.change.action == Action::Update
        || (options.upgrades_or_installs && world.latest(&release)?.is_some());
    Ok(if is_upgrade {
        options.takes_ownership_on_upgrade
    } else {
        options.takes_ownership_on_install
    })
}
