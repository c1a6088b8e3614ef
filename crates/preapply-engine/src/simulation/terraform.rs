//! Plans and applies as Terraform and the three providers do, as far as objects come and go.

use std::path::{Path, PathBuf};

use preapply_core::unstable::{Action, Graph, Plan, ResourceChange};
use preapply_core::{Address, ObjectId};
use preapply_providers::unstable::provider_of;
use preapply_terraform::unstable::Phase;
use preapply_tfstate::State;
use serde_json::{Value, json};

use super::project::{Declared, attributes, bystander, harmful, put};
use super::world::{Mishap, World};

const REPLACE: Action = Action::Replace { create_first: false };

impl World {
    /// With a `stage`, only that and what it depends on.
    pub(super) fn plan(&self, state: &State, stage: &[Address]) -> Plan {
        let mut whole = Plan::default();
        for declared in &self.project.declared {
            whole.insert(declared.address.clone(), self.change(state, declared));
        }
        for instance in state.instances() {
            if !whole.has(&instance.address)
                && let Some((_, before)) = self.refresh(state, &instance.address)
            {
                whole.insert(
                    instance.address,
                    ResourceChange { action: Action::Delete, before, ..ResourceChange::default() },
                );
            }
        }
        let action = if state.get(&harmful()).is_some() { REPLACE } else { Action::Nothing };
        whole.insert(bystander(), ResourceChange { action, ..ResourceChange::default() });

        let graph = Graph::new(&self.project.config);
        let is_targeted =
            |at: &Address| stage.iter().any(|it| it == at || graph.depends_on(it, at));
        let mut plan =
            Plan::default().completed_from(&whole, |at| stage.is_empty() || is_targeted(at));
        plan.is_targeted = !stage.is_empty();
        plan
    }

    pub(super) fn save_plan(&mut self, stage: &[Address]) -> (Plan, PathBuf) {
        let plan = self.plan(&self.state, stage);
        self.plans.push((plan.clone(), self.state.to_bytes()));
        (plan, (self.plans.len() - 1).to_string().into())
    }

    /// Writes first and deletes last, which is an order that Terraform may choose.
    pub(super) fn apply(
        &mut self,
        file: &Path,
        noted: &dyn Fn(Address, Phase),
    ) -> Result<(), String> {
        let (plan, planned_from) =
            self.plans[file.to_str().unwrap().parse::<usize>().unwrap()].clone();
        if self.state.to_bytes() != planned_from {
            return Err("Error: Saved plan is stale".into());
        }
        self.state.advance_serial().unwrap();
        for declared in self.project.declared.clone() {
            let Some(change) = plan.change(&declared.address) else { continue };
            let note = |phase| noted(declared.address.clone(), phase);
            if change.action == REPLACE {
                note(Phase::Destroying);
                self.delete(&declared.object);
                self.state.remove(&declared.address);
                note(Phase::Destroyed);
            }
            if change.action != Action::Nothing || change.importing {
                note(Phase::Writing);
                let written = self.stumble(Some(&declared));
                let written = written.and_then(|()| self.write(&declared, change.action.creates()));
                written
                    .map_err(|error| format!("Error: {error}\n\n  with {},\n", declared.address))?;
                self.effects.push(format!("applied {}", declared.address));
                note(Phase::Written);
            }
        }
        for (address, change) in plan.changes().filter(|(_, it)| it.action == Action::Delete) {
            noted(address.clone(), Phase::Destroying);
            self.stumble(None).map_err(|error| format!("Error: {error}\n"))?;
            self.delete(&object_of(address, &change.before).unwrap());
            self.state.remove(address);
            noted(address.clone(), Phase::Destroyed);
        }
        Ok(())
    }

    /// Fails the write of `declared`, or a delete, if it is the one that is to.
    fn stumble(&mut self, declared: Option<&Declared>) -> Result<(), String> {
        self.writes += 1;
        let Some(Mishap { error, has_arrived, edit, .. }) =
            self.mishap.filter(|it| it.at + 1 == self.writes)
        else {
            return Ok(());
        };
        if let Some(declared) = declared.filter(|it| has_arrived && !it.object.is_release()) {
            self.create(&declared.object, "terraform");
        }
        edit(self);
        Err(error.into())
    }

    /// The entry's object and attributes, unless the provider finds it gone.
    fn refresh(&self, state: &State, address: &Address) -> Option<(ObjectId, Value)> {
        let mut before = state.get(address)?.entry.get(&["attributes"])?;
        let object = object_of(address, &before)?;
        if object.is_release() {
            // Provider 3 takes a release that it cannot read for gone.
            return (self.releases.contains_key(&object) && !self.project.is_down)
                .then_some((object, before));
        }
        let uid = &self.objects.get(&object)?["metadata"]["uid"];
        if before["metadata"].is_array() {
            before["metadata"][0]["uid"] = uid.clone();
        }
        Some((object, before))
    }

    fn change(&self, state: &State, declared: &Declared) -> ResourceChange {
        let (after, object) = (declared.values.clone(), &declared.object);
        let (action, before) = match self.refresh(state, &declared.address) {
            None if declared.is_imported => (Action::Nothing, after.clone()),
            None => (Action::Create, Value::Null),
            Some((old, before)) if old.api_version != object.api_version => (REPLACE, before),
            Some((_, before)) => {
                let is_upgrade = object.is_release()
                    && (before["values"] != after["values"]
                        || self.releases[object] != declared.chart);
                (if is_upgrade { Action::Update } else { Action::Nothing }, before)
            }
        };
        let importing = declared.is_imported && state.get(&declared.address).is_none();
        ResourceChange {
            action,
            before,
            after,
            importing,
            unknown: json!({}),
            ..ResourceChange::default()
        }
    }

    fn write(&mut self, declared: &Declared, is_create: bool) -> Result<(), String> {
        let Declared { address, object, chart, .. } = declared;
        let is_there = self.objects.contains_key(object) || self.releases.contains_key(object);
        if is_create && is_there && address.resource_type() != "kubectl_manifest" {
            return Err(format!("{object} already exists"));
        } else if !self.foreign_to(object, chart).is_empty() {
            return Err("invalid ownership metadata".into());
        }
        if object.is_release() {
            for part in chart {
                self.create(part, "helm");
                self.mark(part, object);
            }
            let old = self.releases.insert(object.clone(), chart.clone()).unwrap_or_default();
            old.iter().filter(|it| !chart.contains(it)).for_each(|it| self.delete(it));
        } else {
            self.create(object, "terraform");
        }
        let uid = self.get(object).map(|live| live.metadata.uid).unwrap_or_default();
        put(&mut self.state, address, &attributes(address, object, Some(&uid)));
        Ok(())
    }

    fn delete(&mut self, object: &ObjectId) {
        self.releases.remove(object).into_iter().flatten().for_each(|part| self.delete(&part));
        self.objects.remove(object);
        self.deleted.push(object.clone());
    }
}

fn object_of(address: &Address, attributes: &Value) -> Option<ObjectId> {
    let resource_type = address.resource_type();
    provider_of(resource_type)?.subject(resource_type, attributes, &Value::Null).object()
}
