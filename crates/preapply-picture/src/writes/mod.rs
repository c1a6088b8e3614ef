//! The one list of what an apply does to each object, the same for every provider.

pub(crate) mod fields;
mod release;
mod resource;
mod validation;
pub(crate) mod write;

use std::collections::{HashMap, HashSet};

use preapply_core::ObjectId;
use preapply_core::unstable::{Step, Verb};

use crate::snapshot::{Unread, all_at_once};
use crate::world::World;
use write::{Source, Write};

/// Every write of one plan, on whichever cluster. A replacement is a delete and a create.
pub struct Writes<'a> {
    all: Vec<Write<'a>>,
    by_object: HashMap<ObjectId, Vec<usize>>,
    by_kind: HashMap<String, Vec<usize>>,
}

impl<'a> Writes<'a> {
    /// Asks for each dry run, and for each object that is changed or deleted.
    pub fn new(world: &World<'a>) -> Result<Self, Unread> {
        all_at_once(world.tried_steps().map(|step| world.trial(step)))?;
        let each = world.objects.all().filter(|step| step.writes()).map(|step| {
            if step.is_release() {
                release::writes(world, step)
            } else {
                Ok(vec![resource::write(world, step)?])
            }
        });
        let mut all: Vec<_> = all_at_once(each)?.into_iter().flatten().collect();
        validation::validate(world, &mut all)?;

        let key = |write: &Write<'_>| (write.step.address.clone(), write.step.object.clone());
        let deleted: HashSet<_> =
            all.iter().filter(|it| it.step.verb == Verb::Deletes).map(key).collect();
        let (mut by_object, mut by_kind) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for (at, write) in all.iter_mut().enumerate() {
            if write.source != Source::Plan && write.step.creates() && deleted.contains(&key(write))
            {
                write.step.replaces.clone_from(&write.step.object);
            }
            write.leave_open();
            by_object.entry(write.object.clone()).or_default().push(at);
            by_kind.entry(write.object.kind.clone()).or_insert_with(Vec::new).push(at);
        }
        Ok(Self { all, by_object, by_kind })
    }

    /// All of them, by address. Of a replacement, the delete comes first.
    pub fn iter(&self) -> impl Iterator<Item = &Write<'a>> {
        self.all.iter()
    }

    /// Those to `object`.
    pub fn to<'s>(
        &'s self,
        object: &ObjectId,
    ) -> impl Iterator<Item = &'s Write<'a>> + use<'s, 'a> {
        self.by_object.get(object).into_iter().flatten().map(|&at| &self.all[at])
    }

    /// Those to objects of `kind`. It is empty for a manifest that is not known yet.
    pub fn of_kind<'s>(&'s self, kind: &str) -> impl Iterator<Item = &'s Write<'a>> + use<'s, 'a> {
        self.by_kind.get(kind).into_iter().flatten().map(|&at| &self.all[at])
    }

    /// The releases that are upgraded or uninstalled, and whose objects are not known.
    pub fn unlisted(&self) -> impl Iterator<Item = &Step> {
        let releases = self.of_kind("Release").filter(|it| it.step.is_release());
        releases.filter(|it| !it.step.creates() && it.after.reason().is_some()).map(|it| &it.step)
    }
}
