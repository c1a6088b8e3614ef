//! The proof. A *witness* is a rendering of a release's chart that has seen no secret: each is made
//! up, and so is the data of each Secret that `lookup` reads, and no post-renderer runs. What a
//! witness has too does not depend on one.

use std::collections::{BTreeSet, HashSet};

use preapply_core::unstable::{Rendered, Side, Step, Variant, leaves, text, words};
use preapply_helm::unstable::{History, chart_words};
use preapply_providers::unstable::provider_for;
use serde_json::Value;

use crate::snapshot::Unread;
use crate::world::World;

pub(crate) struct Witness<'a> {
    pub(crate) rendered: &'a Rendered,
    /// Whether it was given those words of its secrets that the chart's own text has too.
    pub(crate) is_lenient: bool,
}

impl<'a> World<'a> {
    /// Whether a secret may have shaped what `release` renders on `side` of its step.
    pub(crate) fn needs_witness(&self, release: &Step, side: Side) -> bool {
        let chart = self.trials.get(&release.address).and_then(|it| it.chart.as_ref());
        let releases = provider_for(&release.provider).releases();
        chart.is_some_and(|it| !it.looked_up.is_empty())
            || releases.is_some_and(|it| it.may_be_shaped_by_a_secret(release, side))
    }

    /// It costs a run of Helm.
    pub(crate) fn witness(&self, release: &Step, side: Side) -> Result<Witness<'a>, Unread> {
        let render = |kept| match self.rendering_or_error(release, Variant::MadeUp { side, kept }) {
            Err(Unread::Unknown | Unread::Denied(_)) => Ok(NO_RENDERING),
            rendered => rendered,
        };
        let strict = render(BTreeSet::new())?;
        // A values file is sensitive as a whole, and a chart may insist on `type: ClusterIP`.
        let kept = if strict.is_ok() { BTreeSet::new() } else { self.public_words(release, side) };
        let is_lenient = !kept.is_empty();
        Ok(Witness { rendered: if is_lenient { render(kept)? } else { strict }, is_lenient })
    }

    /// The words of the charts of `release`, as far as those have been read.
    pub(super) fn vocabulary(&self, release: &Step) -> HashSet<String> {
        let chart = self.trials.get(&release.address).and_then(|it| it.chart.as_ref());
        let today = chart.and_then(|it| it.rendering.as_ref()).map(|it| &it.source);
        let earlier = match self.read_history(release) {
            Some(History::Latest(latest)) => Some(&latest.source),
            _ => None,
        };
        today.into_iter().chain(earlier).flat_map(|source| chart_words(source)).collect()
    }

    /// The records of the release that `step` starts from, if a rule has asked for them.
    pub(super) fn read_history(&self, step: &Step) -> Option<&'a History> {
        self.history(&step.provider, step.replaces.as_ref().or(step.object.as_ref())?).ok()
    }

    fn public_words(&self, release: &Step, side: Side) -> BTreeSet<String> {
        let (vocabulary, inputs) = (self.vocabulary(release), secret_inputs(release, side));
        let inputs = leaves(inputs.into());
        let all = inputs.iter().filter_map(text).flat_map(words);
        all.filter(|word| vocabulary.contains(*word)).map(Into::into).collect()
    }
}

const NO_RENDERING: &Rendered = &Err(String::new());

/// The values of `release` that the plan hides.
pub(crate) fn secret_inputs(release: &Step, side: Side) -> Vec<Value> {
    let releases = provider_for(&release.provider).releases();
    releases.map(|it| it.secret_inputs(release, side)).unwrap_or_default()
}
