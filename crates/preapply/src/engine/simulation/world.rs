//! A state and a cluster in memory, and the faults that may strike at a step.

use std::collections::BTreeMap;

use preapply_core::unstable::{Action, Live, Plan, Step};
use preapply_core::{Address, ObjectId};
use preapply_kube::unstable::Creation;
use preapply_terraform::unstable::Pushed;
use preapply_tfstate::State;
use serde_json::{Value, json};

use super::project::{Project, bystander, harmful, live, put};
use crate::Error;
use crate::error::Stop;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    Fails,
    /// The step has its effect, and the answer is lost.
    FailsAfterwards,
    /// The same, and every later one fails too.
    StaysDown,
    Killed,
    KilledAfterwards,
    /// From here on, someone else holds the state lock.
    Locked,
    /// Someone else's apply adds an entry.
    Raced,
    /// Someone pushes a state with a lower serial, with `-force`.
    Restored,
    /// Another state creates the namespaces that this one is about to.
    Rivalled,
    /// The run dies, and then that happens.
    KilledAndRivalled,
    /// Someone deletes the objects that are about to be adopted, and makes them anew.
    Recreated,
}

impl Fault {
    pub(super) const ALL: [Self; 11] = [
        Self::Fails,
        Self::FailsAfterwards,
        Self::StaysDown,
        Self::Killed,
        Self::KilledAfterwards,
        Self::Locked,
        Self::Raced,
        Self::Restored,
        Self::Rivalled,
        Self::KilledAndRivalled,
        Self::Recreated,
    ];
}

pub(super) struct World {
    pub(super) project: Project,
    pub(super) fault: Option<(u64, Fault)>,
    pub(super) steps: u64,
    pub(super) is_killed: bool,
    pub(super) state: State,
    pub(super) objects: BTreeMap<ObjectId, Value>,
    /// What the run has written, in the words of a report.
    pub(super) effects: Vec<String>,
    /// The entries that others have written.
    pub(super) theirs: Vec<Address>,
    /// The objects that another state has created.
    pub(super) rivals: Vec<ObjectId>,
    pub(super) has_adopted_a_stranger: bool,
    /// The targets of a first stage.
    pub(super) focus: Vec<Address>,
    /// The state that the last plan was made from.
    pub(super) planned_from: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Other,
    /// It takes the state lock.
    Plan,
    Pull,
    /// Nothing can see what happens between the last read and this.
    Push,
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
            effects: Vec::new(),
            theirs: Vec::new(),
            rivals: Vec::new(),
            has_adopted_a_stranger: false,
            focus: Vec::new(),
            planned_from: Vec::new(),
        }
    }

    /// `None` once the run is killed.
    pub(super) fn step<T>(
        &mut self,
        kind: Kind,
        effect: impl FnOnce(&mut Self) -> T,
    ) -> Option<Result<T, Stop>> {
        let (now, failure) = (self.steps, || Some(Err(Error::Terraform("it broke".into()).into())));
        self.steps += 1;
        let (at, fault) = match self.fault {
            _ if self.is_killed => return None,
            Some((at, fault)) if at <= now => (at, fault),
            _ => return Some(Ok(effect(self))),
        };
        match fault {
            Fault::StaysDown if at < now => return failure(),
            Fault::Locked if matches!(kind, Kind::Plan | Kind::Push) => {
                return Some(Err(Stop::locked(None, None)));
            }
            Fault::Locked => {}
            _ if at < now => {}
            Fault::Fails => return failure(),
            Fault::FailsAfterwards | Fault::StaysDown => {
                effect(self);
                return failure();
            }
            Fault::Killed | Fault::KilledAfterwards | Fault::KilledAndRivalled => {
                if fault == Fault::KilledAndRivalled {
                    self.rival();
                } else if fault == Fault::KilledAfterwards {
                    effect(self);
                }
                self.is_killed = true;
                return None;
            }
            Fault::Raced => self.write_as_another(self.state.serial() + 1),
            Fault::Restored if kind != Kind::Push && self.effects.is_empty() => {
                self.write_as_another(1)
            }
            Fault::Recreated if !matches!(kind, Kind::Pull | Kind::Push) => self.recreate(),
            Fault::Restored | Fault::Recreated => {}
            Fault::Rivalled => self.rival(),
        }
        Some(Ok(effect(self)))
    }

    pub(super) fn plan(&self, state: &State) -> Plan {
        let mut plan = Plan::default();
        let attributes = |address| state.get(address)?.entry.get(&["attributes"]);
        for declared in &self.project.declared {
            let refreshed = attributes(&declared.address).zip(self.objects.get(&declared.object));
            let (action, before) =
                refreshed.map_or((Action::Create, Value::Null), |(mut before, live)| {
                    before["metadata"][0]["uid"] = live["metadata"]["uid"].clone();
                    (Action::Update, before)
                });
            plan.insert(
                declared.address.clone(),
                Step { action, before, after: declared.values.clone(), ..Step::default() },
            );
        }
        for (old, _) in &self.project.renames {
            if let Some(before) = attributes(old) {
                plan.insert(
                    old.clone(),
                    Step { action: Action::Delete, before, ..Step::default() },
                );
            }
        }
        plan.insert(bystander(), Step::default());
        if state.get(&harmful()).is_some() {
            plan.insert(
                bystander(),
                Step { action: Action::Replace { create_first: false }, ..Step::default() },
            );
        }
        let mut plan = Plan::default()
            .completed_from(&plan, |it| self.focus.is_empty() || self.focus.contains(it));
        plan.is_targeted = !self.focus.is_empty();
        plan
    }

    /// Applies a first stage, which holds only namespaces.
    pub(super) fn apply(&mut self) -> Result<(), Stop> {
        assert!(!self.focus.is_empty(), "the whole plan was applied");
        if self.state.to_bytes() != self.planned_from {
            return Err(Error::Terraform("the saved plan is stale".into()).into());
        }
        for declared in self.project.declared.clone() {
            if self.focus.contains(&declared.address) {
                let Creation::Created(live) = self.create(&declared.object, "terraform") else {
                    return Err(Error::Terraform("it already exists".into()).into());
                };
                let metadata = json!({"name": declared.object.name, "uid": live.metadata.uid});
                put(
                    &mut self.state,
                    &declared.address,
                    &json!({"id": declared.object.name, "metadata": [metadata]}),
                );
                self.state.advance_serial().unwrap();
                self.effects.push(format!("applied {}", declared.address));
            }
        }
        Ok(())
    }

    pub(super) fn push(&mut self, state: &State) -> Pushed {
        if state.serial() <= self.state.serial() {
            return Pushed::LostRace;
        }
        self.has_adopted_a_stranger |= self.project.declared.iter().any(|declared| {
            let uid = state
                .get(&declared.address)
                .and_then(|new| new.entry.get(&["attributes", "metadata", "0", "uid"]));
            let is_stranger = uid
                .zip(self.objects.get(&declared.object))
                .is_some_and(|(uid, live)| uid != "" && uid != live["metadata"]["uid"]);
            is_stranger && self.state.get(&declared.address).is_none()
        });
        self.state = state.clone();
        self.effects.push("changed the state".into());
        Pushed::Stored
    }

    pub(super) fn create(&mut self, object: &ObjectId, manager: &str) -> Creation {
        if self.objects.contains_key(object) {
            return Creation::Taken;
        }
        let account = ObjectId::account(&object.name, "default");
        self.objects.insert(account.clone(), live(&account, manager, "kube-controller-manager"));
        self.objects.insert(object.clone(), live(object, manager, manager));
        Creation::Created(self.get(object).unwrap().into())
    }

    pub(super) fn get(&self, object: &ObjectId) -> Option<Live> {
        Some(serde_json::from_value(self.objects.get(object)?.clone()).unwrap())
    }

    fn write_as_another(&mut self, serial: u64) {
        let address: Address = "terraform_data.theirs".parse().unwrap();
        put(&mut self.state, &address, &json!({"id": "theirs"}));
        let mut document: Value = serde_json::from_slice(&self.state.to_bytes()).unwrap();
        document["serial"] = serial.into();
        let kept = self.state.get(&bystander()).unwrap().entry.clone();
        self.state = State::parse(document.to_string().into()).unwrap();
        self.state.put(&bystander(), "", kept).unwrap();
        self.theirs.push(address);
    }

    fn rival(&mut self) {
        for declared in self.project.declared.clone() {
            if declared.object.is_core("Namespace")
                && matches!(self.create(&declared.object, "preapply-theirs"), Creation::Created(_))
            {
                self.rivals.push(declared.object);
            }
        }
    }

    fn recreate(&mut self) {
        let is_renamed = |address| self.project.renames.iter().any(|(_, new)| new == address);
        for declared in &self.project.declared {
            if let Some(live) = self.objects.get_mut(&declared.object)
                && self.state.get(&declared.address).is_none()
                && !is_renamed(&declared.address)
            {
                live["metadata"]["uid"] = json!("recreated");
            }
        }
    }
}
