//! How far an apply has got with each address, and so what is left of its plan.

use std::collections::{BTreeMap, BTreeSet};

use preapply_core::Address;
use preapply_core::unstable::{Action, Plan, ResourceChange};
use preapply_terraform::unstable::Phase;

/// The addresses that the apply has begun.
#[derive(Clone, Default)]
pub(super) struct Steps(BTreeMap<Address, Course>);

#[derive(Clone, Copy)]
struct Course {
    last: Phase,
    is_written: bool,
    is_destroyed: bool,
}

/// Each resource that `plan` does anything to, with what it does.
pub(super) fn due(plan: &Plan) -> impl Iterator<Item = (&Address, Action)> {
    let is_due = |change: &ResourceChange| change.action != Action::Nothing || change.importing;
    let deposed: BTreeSet<&Address> = plan.deposed.iter().map(|(address, _)| address).collect();
    let only_deposed = deposed.into_iter().filter(move |it| !plan.change(it).is_some_and(is_due));
    let changes =
        plan.changes().filter(move |(address, change)| !address.is_data() && is_due(change));
    changes
        .map(|(address, change)| (address, change.action))
        .chain(only_deposed.map(|it| (it, Action::Delete)))
}

impl Steps {
    pub(super) fn note(&mut self, address: Address, phase: Phase) {
        let new = Course { last: phase, is_written: false, is_destroyed: false };
        let course = self.0.entry(address).or_insert(new);
        course.last = phase;
        course.is_written |= phase == Phase::Written;
        course.is_destroyed |= phase == Phase::Destroyed;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has_begun(&self, address: &Address) -> bool {
        self.0.contains_key(address)
    }

    pub(super) fn is_destroyed(&self, address: &Address) -> bool {
        self.0.get(address).is_some_and(|it| it.is_destroyed)
    }

    pub(super) fn is_destroying(&self, address: &Address) -> bool {
        self.0.get(address).is_some_and(|it| it.last == Phase::Destroying)
    }

    /// Whether all of `action` has worked.
    pub(super) fn is_done(&self, address: &Address, action: Action) -> bool {
        self.0.get(address).is_some_and(|it| match action {
            Action::Delete => it.is_destroyed,
            Action::Replace { .. } => it.is_destroyed && it.is_written,
            _ => it.is_written,
        })
    }

    /// Those that are under way. Once the apply has ended, they are those that have failed.
    pub(super) fn unfinished(&self) -> impl Iterator<Item = &Address> {
        let is_open = |it: &Course| matches!(it.last, Phase::Writing | Phase::Destroying);
        self.0.iter().filter(move |(_, course)| is_open(course)).map(|(address, _)| address)
    }

    /// `plan` without what is done. Of a replacement, the half that is done is gone too.
    pub(super) fn left_of(&self, plan: &Plan) -> Plan {
        let mut left = plan.clone();
        for (address, change) in plan.changes() {
            let Some(course) = self.0.get(address) else { continue };
            let action = match change.action {
                action if self.is_done(address, action) => Action::Nothing,
                Action::Replace { .. } if course.is_destroyed => Action::Create,
                Action::Replace { .. } if course.is_written => Action::Nothing,
                _ => continue,
            };
            left.insert(
                address.clone(),
                ResourceChange { action, ..ResourceChange::clone(change) },
            );
        }
        left.invocations.retain(|it| it.trigger.as_ref().is_some_and(|at| !self.has_begun(at)));
        left
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_done_is_not_left() {
        use {Action::*, Phase::*};
        const REPLACE: Action = Replace { create_first: false };
        let address: Address = "a.b".parse().unwrap();
        for (action, phases, expected) in [
            (Create, &[Writing][..], Create),
            (Update, &[Writing, Written], Nothing),
            (Delete, &[Destroying, Destroyed], Nothing),
            (REPLACE, &[], REPLACE),
            (REPLACE, &[Destroying], REPLACE),
            (REPLACE, &[Destroying, Destroyed, Writing], Create),
            (REPLACE, &[Destroying, Destroyed, Writing, Written], Nothing),
            (Replace { create_first: true }, &[Writing, Written], Nothing),
        ] {
            let (mut plan, mut steps) = (Plan::default(), Steps::default());
            plan.insert(address.clone(), ResourceChange { action, ..ResourceChange::default() });
            phases.iter().for_each(|&phase| steps.note(address.clone(), phase));
            assert_eq!(
                steps.left_of(&plan).change(&address).unwrap().action,
                expected,
                "{phases:?}"
            );
        }
    }
}
