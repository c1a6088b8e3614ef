//! The objects that pods name, and that will not be there when they start.

use std::collections::BTreeSet;

use preapply_core::unstable::{OpenShift, Order, Step, TOKEN_TYPE, listing, plural};
use preapply_forecast::unstable::{Need, Workload, keys_of, needs, spec_of};
use preapply_picture::unstable::{Optional, Timing, Unread, Write, all_at_once};

use crate::facts::forecast::intended::{Forecast, Obstacle};

impl Forecast<'_> {
    /// What is absent of the objects that admission looks up, or else of those that the kubelet does.
    pub(crate) fn lacks_object(
        &self,
        of: &Write<'_>,
        workload: &Workload,
        is_for_admission: bool,
    ) -> Result<Option<Obstacle>, Unread> {
        let all = required(of.namespace(), workload);
        let minded = all.iter().filter(|it| it.is_for_admission == is_for_admission);
        let absent = all_at_once(minded.map(|it| self.absence(of, it)))?;
        let absent = BTreeSet::from_iter(absent.into_iter().flatten());
        let what = format!("they need {}, which nothing provides before then", listing(&absent));
        Ok((!absent.is_empty())
            .then(|| Obstacle::likely(what, "Create that first, or correct the name.")))
    }

    /// `need` by name, unless it is there when the pods of `of` start, or may be.
    fn absence(&self, of: &Write<'_>, need: &Need) -> Result<Option<String>, Unread> {
        let (world, step, object) = (&self.world, &of.step, &need.object);
        // Pods that nobody waits for start whenever it comes.
        let is_in_time = |it: &Step| of.wait.is_none() || self.order(it, of) != Order::After;
        let is_hook = |it: &&Write<'_>| it.timing != Timing::Main && it.timing <= of.timing;
        let written = self.writes_to(step, object)?;
        let written = written
            .iter()
            .rfind(|it| is_hook(it) || (it.timing == Timing::Main && is_in_time(&it.step)));
        let custody = world.custody(&step.provider, object)?;
        let mut steps = custody.steps.iter().chain(&custody.doubtful);
        let is_unknown = steps.any(|it| it.writes() && !it.destroys() && is_in_time(it));
        let has_key = |key: &str| match written {
            Some(it) => Ok(Some(
                keys_of(it.content()).any(|it| it == key) || it.content()["type"] == TOKEN_TYPE,
            )),
            None if custody.deleters().any(|it| self.order(it, of) != Order::After) => Ok(None),
            None => Ok(world
                .live(&step.provider, object)?
                .map(|it| it.data.contains_key(key) || it.binary_data.contains_key(key))),
        };
        if (written.is_none() && is_unknown)
            || object.comes_with_namespace()
            || OpenShift::puts_in_every_namespace(object)
        {
            return Ok(None);
        }
        // The server has found what admission looks up, and a reader may not see a Secret.
        let absent =
            match (has_key(need.key.as_deref().unwrap_or_default()).if_allowed()?, &need.key) {
                (Some(None), _) => object.to_string(),
                (Some(Some(false)), Some(key)) => format!("the key {key} of {object}"),
                _ => return Ok(None),
            };
        let may_come = self.verdicts.earlier_changes.undeclared_maker(step, object).is_some()
            || self.may_supply(of, object.group(), plural(object).unwrap_or_default());
        Ok((!may_come).then_some(absent))
    }
}

/// What the pods of `workload` cannot start without. A driver can make a Secret when its volume
/// is mounted.
pub(crate) fn required(namespace: &str, workload: &Workload) -> BTreeSet<Need> {
    let has_driver =
        spec_of(&workload.template).volumes.iter().flatten().any(|it| it.csi.is_some());
    let mut all = needs(namespace, workload);
    all.retain(|it| !(it.is_optional || (has_driver && it.object.is_core("Secret"))));
    all
}
