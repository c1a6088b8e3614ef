//! Takes what a cluster shows through the one place that decides what may be shown.

use preapply_core::unstable::{Coverage, HIDDEN};
use preapply_core::{Address, Finding, ObjectId, Rule, Status};
use preapply_forecast::unstable::Trouble;
use preapply_picture::unstable::World;
use preapply_watch::unstable::Sighting;

use crate::inquiry::Inquiry;
use crate::observation::Observation;
use crate::ports::Clusters;
use crate::run::Run;

/// Words findings about the plan that is seen.
pub(super) struct Wording<'a> {
    /// With none, nothing of the cluster's can be shown.
    world: Option<&'a World<'a>>,
    seen: &'a Observation,
}

/// The findings that `word` makes, fit to be shown.
pub(super) async fn shown<T, C: Clusters>(
    run: &Run<'_, T, C>,
    inquiry: &mut Inquiry<'_, C>,
    seen: &Observation,
    word: &(dyn Fn(&Wording<'_>) -> Vec<Finding> + Sync),
) -> Vec<Finding> {
    let disclose = |world: &World<'_>| {
        let proposals = word(&Wording { world: Some(world), seen }).into_iter().map(Into::into);
        world.disclose(proposals.collect(), Coverage::default(), None)
    };
    // The proof can take a rendering, for which the cluster may be gone by now.
    let mut findings = match inquiry.consult(seen, disclose).await {
        Ok(decision) => {
            run.secrets.names().merge(decision.hidden_names);
            decision.proposals.into_iter().map(|it| it.finding).collect()
        }
        Err(_) => word(&Wording { world: None, seen }),
    };
    findings.iter_mut().for_each(|it| run.secrets.names().hide_in(it));
    findings
}

impl Wording<'_> {
    /// A finding about `address`, and its own object unless it is about a `part` of that.
    pub(super) fn finding(
        &self,
        (rule, status): (Rule, Status),
        (address, part): (&Address, Option<&ObjectId>),
        message: String,
        help: String,
    ) -> Finding {
        let mut finding = Finding::new(rule, status, message, help);
        let own = self.seen.objects.step(address).and_then(|it| it.object.clone());
        finding.object = part.map(|it| self.object(address, it)).or(own);
        finding.location = self.seen.config.resource(address).and_then(|it| it.location.clone());
        finding.address = Some(address.clone());
        finding
    }

    /// A name or a message that has to do with `address`.
    pub(super) fn words(&self, address: &Address, words: &str) -> String {
        let step = self.seen.objects.step(address);
        self.world.zip(step).map_or(HIDDEN.into(), |(world, step)| world.sighted(step, words))
    }

    /// A text that has only the second net: a webhook's name, which no value of `address` shapes, or
    /// a line of a log, which the user has asked for.
    pub(super) fn quote(&self, address: &Address, line: &str) -> String {
        let step = self.seen.objects.step(address);
        self.world.zip(step).map_or(HIDDEN.into(), |(world, step)| world.quote(step, line))
    }

    /// The object of `sighting`, and its `trouble`.
    pub(super) fn trouble(
        &self,
        address: &Address,
        sighting: &Sighting,
        trouble: &Trouble,
    ) -> String {
        let clause = trouble.describe(false, |words| self.words(address, words));
        format!("{}: {clause}", self.subject(address, sighting))
    }

    /// The object of `sighting`, and whose hook it is.
    pub(super) fn subject(&self, address: &Address, sighting: &Sighting) -> String {
        let object = self.object(address, &sighting.object);
        match hook_event(self.seen, address, sighting) {
            Some(event) => format!("{object}, a {event} hook"),
            None => object.to_string(),
        }
    }

    fn object(&self, address: &Address, object: &ObjectId) -> ObjectId {
        let mut object = object.clone();
        for name in object.namespace.iter_mut().chain([&mut object.name]) {
            *name = self.words(address, name);
        }
        object
    }
}

/// The event for which the hook of `sighting` runs in this apply, if it is a hook.
pub(super) fn hook_event(
    seen: &Observation,
    address: &Address,
    sighting: &Sighting,
) -> Option<&'static str> {
    let step = seen.objects.step(address)?;
    let operation = if step.creates() {
        "install"
    } else if step.destroys() {
        "delete"
    } else {
        "upgrade"
    };
    let events = &sighting.hook_events;
    events.iter().find(|it| it.ends_with(operation)).or(events.first()).copied()
}
