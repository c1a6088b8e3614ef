//! Words of others about one address. The server's and a pod's have only the second net, since no
//! rendering can prove them. A chart's own are proven like its objects.

use std::collections::HashSet;

use preapply_core::unstable::{HIDDEN, Reply, Side, Step};
use preapply_providers::unstable::provider_for;

use super::reason;
use super::redaction::Redaction;
use crate::snapshot::Unread;
use crate::world::World;

impl World<'_> {
    /// `text` about `step`, on one line and cut short, without its known secrets.
    pub fn quote(&self, step: &Step, text: &str) -> String {
        self.redaction(step).apply(text)
    }

    /// The same for an error of the provider, which may hold whole objects.
    pub fn excerpt(&self, step: &Step, error: &str) -> String {
        reason::of_text(error, &self.redaction(step))
    }

    /// Why the server's `reply` to a write of `step` is a refusal.
    pub fn reason(&self, step: &Step, reply: &Reply) -> String {
        reason::of_reply(reply, &self.redaction(step))
    }

    /// Helm's `error` about `release`, with only those words that a witness fails with too.
    pub fn helm_error(&self, release: &Step, error: &str) -> Result<String, Unread> {
        if !self.needs_witness(release, Side::After) {
            return Ok(self.excerpt(release, error));
        }
        // A witness has no post-renderer, whose words are as unprovable as the server's.
        let is_the_post_renderers = error.contains("post render") || error.contains("find binary");
        let witness = self.witness(release, Side::After)?.rendered.as_ref().err();
        let (place, error) = error.split_at(place_length(error).unwrap_or(0));
        let proven: HashSet<&str> = witness.iter().flat_map(|it| it.split_whitespace()).collect();
        let is_proven = |word: &str| is_the_post_renderers || proven.contains(word);
        let mut shown: Vec<&str> =
            error.split_whitespace().map(|it| if is_proven(it) { it } else { HIDDEN }).collect();
        shown.dedup_by(|a, b| *a == HIDDEN && *b == HIDDEN);
        Ok(self.excerpt(release, format!("{place} {}", shown.join(" ")).trim()))
    }

    fn redaction(&self, step: &Step) -> Redaction {
        let (mut redaction, provider) = (Redaction::default(), provider_for(&step.provider));
        let planned = [Side::Before, Side::After].map(|side| provider.secrets(step, side));
        let met = self.trials.get(&step.address).into_iter().flat_map(|it| &it.secrets);
        planned.iter().flatten().chain(met).for_each(|secret| redaction.add(secret));
        redaction
    }
}

/// How much of `error` only says where in the chart it is.
fn place_length(error: &str) -> Option<usize> {
    let (lead, rest) = error.split_once("execution error at (")?;
    let end = error.len() - rest.len() + rest.find("):")? + 2;
    (!lead.contains('"')).then_some(end)
}
