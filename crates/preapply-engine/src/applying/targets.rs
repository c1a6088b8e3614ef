//! From the list of writes to what the watcher is to follow.

use std::collections::BTreeMap;

use preapply_core::unstable::{ProviderRef, Step, Verb};
use preapply_core::{Address, ObjectId};
use preapply_picture::unstable::{Known, World, Write, Writes};
use preapply_watch::unstable::{Expectation, Target};

/// The targets on each cluster. The key of each is the position of its address.
#[derive(Default)]
pub(super) struct Targets {
    pub(super) addresses: Vec<Address>,
    pub(super) by_provider: BTreeMap<ProviderRef, Vec<Target>>,
    keys: BTreeMap<Address, usize>,
}

impl Targets {
    pub(super) fn of(world: &World<'_>) -> Self {
        let mut targets = Self::default();
        match Writes::new(world) {
            Ok(writes) => {
                // A release stands for itself only where its objects are not known.
                let is_listed =
                    |it: &&Write<'_>| it.step.is_release() && it.after.reason().is_none();
                for write in writes.iter().filter(|it| !is_listed(it)) {
                    targets.add(&write.step, expectation(write));
                }
            }
            // One cluster is not known. The plan still tells what happens on the others.
            Err(_) => {
                for step in world.objects.all().filter(|it| it.writes()) {
                    let goes = step.verb == Verb::Deletes;
                    targets
                        .add(step, if goes { Expectation::Goes } else { Expectation::MayChange });
                }
            }
        }
        targets
    }

    fn add(&mut self, step: &Step, expectation: Expectation) {
        let subject = &step.subject;
        let partial = || {
            ObjectId::new(
                &subject.api_version,
                &subject.kind,
                step.namespace(),
                step.name().unwrap_or_default(),
            )
        };
        let object = step.object.clone().unwrap_or_else(partial);
        let key = self.keys.get(&step.address).copied().unwrap_or(self.addresses.len());
        let target = Target { key, object, expectation };
        if target.is_followed() && !subject.is_patch {
            if self.keys.insert(step.address.clone(), key).is_none() {
                self.addresses.push(step.address.clone());
            }
            self.by_provider.entry(step.provider.clone()).or_default().push(target);
        }
    }
}

fn expectation(write: &Write<'_>) -> Expectation {
    match (write.step.verb, &write.before, &write.after) {
        (Verb::Deletes, ..) => Expectation::Goes,
        _ if write.step.is_release() => Expectation::MayChange,
        (Verb::Creates, ..) => Expectation::Changes,
        _ if write.fields.iter().any(|it| it.is_under(&["spec"])) => Expectation::Changes,
        (_, Known::Is(_), Known::Is(_)) => Expectation::Stays,
        _ => Expectation::MayChange,
    }
}
