//! Counts the steps of a run, and has a fault strike at one of them.

use preapply_core::Address;
use preapply_kube::unstable::Creation;
use preapply_tfstate::State;
use serde_json::{Value, json};

use super::fault::Fault;
use super::project::{bystander, put};
use super::world::World;
use crate::error::{Error, Stop};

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
        for declared in &self.project.declared {
            if let Some(live) = self.objects.get_mut(&declared.object)
                && self.state.get(&declared.address).is_none()
                && !self.project.held.contains(&declared.object)
            {
                live["metadata"]["uid"] = json!("recreated");
            }
        }
    }
}
