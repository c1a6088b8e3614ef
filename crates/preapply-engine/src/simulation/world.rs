//! A state and a cluster in memory.

use std::collections::BTreeMap;

use preapply_core::unstable::{Live, Plan};
use preapply_core::{Address, ObjectId};
use preapply_helm::unstable::{History, Manifest, Revision, marked_release, ownership_marks};
use preapply_kube::unstable::Creation;
use preapply_terraform::unstable::Pushed;
use preapply_tfstate::State;
use serde_json::Value;

use super::fault::Fault;
use super::project::{Project, live};

pub(super) struct World {
    pub(super) project: Project,
    pub(super) fault: Option<(u64, Fault)>,
    pub(super) steps: u64,
    pub(super) is_killed: bool,
    pub(super) state: State,
    pub(super) objects: BTreeMap<ObjectId, Value>,
    /// The objects of each release.
    pub(super) releases: BTreeMap<ObjectId, Vec<ObjectId>>,
    /// Each saved plan, with the state that it was made from. A file's name is its position.
    pub(super) plans: Vec<(Plan, Vec<u8>)>,
    /// What applies have deleted.
    pub(super) deleted: Vec<ObjectId>,
    /// What the run has written, in the words of a report.
    pub(super) effects: Vec<String>,
    /// The entries that others have written.
    pub(super) theirs: Vec<Address>,
    /// The objects that another state has created.
    pub(super) rivals: Vec<ObjectId>,
    pub(super) has_adopted_unseen: bool,
    pub(super) mishap: Option<Mishap>,
    /// How many writes and deletes the applies have begun.
    pub(super) writes: usize,
}

/// One write of an apply that fails.
#[derive(Clone, Copy)]
pub(super) struct Mishap {
    /// Its position among all.
    pub(super) at: usize,
    pub(super) error: &'static str,
    /// Whether it has made its object all the same.
    pub(super) has_arrived: bool,
    /// What happens before any other try.
    pub(super) edit: fn(&mut World),
}

impl World {
    pub(super) fn new(project: &Project, fault: Option<(u64, Fault)>) -> Self {
        Self {
            project: project.clone(),
            fault,
            steps: 0,
            is_killed: false,
            state: project.state.clone(),
            objects: project.objects.clone(),
            releases: project.releases.clone(),
            plans: Vec::new(),
            deleted: Vec::new(),
            effects: Vec::new(),
            theirs: Vec::new(),
            rivals: Vec::new(),
            has_adopted_unseen: false,
            mishap: None,
            writes: 0,
        }
    }

    pub(super) fn push(&mut self, state: &State) -> Pushed {
        if state.serial() <= self.state.serial() {
            return Pushed::LostRace;
        }
        self.has_adopted_unseen |= self.project.declared.iter().any(|declared| {
            let uid = state
                .get(&declared.address)
                .and_then(|new| new.entry.get(&["attributes", "metadata", "0", "uid"]));
            let is_unseen = uid
                .zip(self.objects.get(&declared.object))
                .is_some_and(|(uid, live)| uid != "" && uid != live["metadata"]["uid"]);
            is_unseen && self.state.get(&declared.address).is_none()
        });
        self.state = state.clone();
        self.effects.push("changed the state".into());
        Pushed::Stored
    }

    pub(super) fn create(&mut self, object: &ObjectId, manager: &str) -> Creation {
        if self.objects.contains_key(object) {
            return Creation::Taken;
        }
        if object.is_core("Namespace") {
            let account = ObjectId::account(&object.name, "default");
            self.objects
                .insert(account.clone(), live(&account, manager, "kube-controller-manager"));
        }
        self.objects.insert(object.clone(), live(object, manager, manager));
        Creation::Created(self.get(object).unwrap().into())
    }

    pub(super) fn get(&self, object: &ObjectId) -> Option<Live> {
        Some(serde_json::from_value(self.objects.get(object)?.clone()).unwrap())
    }

    pub(super) fn mark(&mut self, object: &ObjectId, release: &ObjectId) {
        let metadata = &mut self.objects.get_mut(object).unwrap()["metadata"];
        for field in ["labels", "annotations"] {
            metadata[field] = ownership_marks(release)[field].take();
        }
    }

    /// Those of `objects` that are there without the marks of `release`.
    pub(super) fn foreign_to(
        &self,
        release: &ObjectId,
        objects: &[ObjectId],
    ) -> Vec<(ObjectId, Live)> {
        let found = objects.iter().filter_map(|object| Some((object.clone(), self.get(object)?)));
        found.filter(|(_, live)| marked_release(live).as_ref() != Some(release)).collect()
    }

    pub(super) fn history(&self, release: &ObjectId) -> History {
        let Some(objects) = self.releases.get(release) else { return History::Absent };
        let document = |it: &ObjectId| {
            format!(
                "---\napiVersion: {}\nkind: {}\nmetadata:\n  name: {}\n",
                it.api_version, it.kind, it.name
            )
        };
        let manifest = Manifest::new(
            objects.iter().map(document).collect(),
            release.namespace.clone().unwrap(),
        );
        History::Latest(
            Revision { number: 1, status: "deployed".into(), manifest, ..Revision::default() }
                .into(),
        )
    }
}
