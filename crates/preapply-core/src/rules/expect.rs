//! `plan-changed`: compares a plan with the one that was approved.

use serde_json::Value;

use crate::model::{Action, Config, Plan, Proposal, Repair, Step};
use crate::{Address, Finding, Rule, Status};

const HELP: &str = "Plan again, and have the new plan approved.";

/// A finding for each thing that `plan`, or a repair yet to be made, asks for beyond `approved`.
pub fn excess(
    approved: &Plan,
    plan: &Plan,
    config: &Config,
    proposals: &[Proposal],
) -> Vec<Proposal> {
    let planned = plan
        .steps()
        .filter_map(|(address, step)| Some((address, beyond(approved.step(address), step)?)));
    let provoked = proposals.iter().filter_map(|proposal| {
        let address = proposal.finding.address.as_ref()?;
        let action = approved.step(address).map_or(Action::Nothing, |step| step.action);
        let adds_a_change = proposal.repairs.iter().any(|repair| match repair {
            Repair::Insert(_) => true,
            Repair::MountToken { .. } | Repair::CreateToken { .. } => action != Action::Create,
            _ => false,
        });
        let rule = proposal.finding.rule;
        adds_a_change.then(|| {
            (
                address,
                format!(
                    "Repairing {rule} would add a change that was not approved; --skip {rule} \
                     leaves it for later."
                ),
            )
        })
    });
    planned
        .chain(provoked)
        .map(|(address, message)| finding(plan, config, address, message))
        .collect()
}

/// Whether a plan's `after_unknown` marks anything within `value`.
pub(super) fn has_unknown(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_unknown),
        Value::Object(fields) => fields.values().any(has_unknown),
        other => *other == true,
    }
}

fn finding(plan: &Plan, config: &Config, address: &Address, message: String) -> Proposal {
    let mut finding = Finding::new(Rule::PlanChanged, Status::Blocked, message, HELP);
    finding.address = Some(address.clone());
    finding.object = plan.change(address).and_then(|change| change.object.clone());
    finding.location = config.resource(address).and_then(|block| block.location.clone());
    finding.into()
}

fn beyond(approved: Option<&Step>, step: &Step) -> Option<String> {
    use Action::{Create, Delete, Forget, Nothing, Read, Replace, Update};
    let nothing = Step::default();
    let approved = approved.unwrap_or(&nothing);
    if step.importing && !approved.importing && approved.action != Create {
        return Some("The plan would import it, where the approved one would not.".into());
    }
    match (approved.action, step.action) {
        (_, Nothing | Read) | (Delete, Delete) | (Forget, Forget) => None,
        // A repair turns a create into an update, and drops the destroy of a replacement.
        (Create | Replace { .. }, Create | Update)
        | (Replace { .. }, Replace { .. })
        | (Update, Update) => {
            let values = Values {
                approved: &approved.after,
                open: &approved.unknown,
                before: &step.before,
                after: &step.after,
                unknown: &step.unknown,
                is_on_both_sides: true,
            };
            // Only the path is named: the values may be secret.
            values.first_difference().map(|path| {
                format!(
                    "The plan gives {} another value than was approved.",
                    path.trim_start_matches('.')
                )
            })
        }
        (was, now) => Some(format!(
            "The plan would {}, where the approved one would {}.",
            verb(now),
            verb(was)
        )),
    }
}

fn verb(action: Action) -> &'static str {
    match action {
        Action::Nothing | Action::Read => "not touch it",
        Action::Create => "create it",
        Action::Update => "update it",
        Action::Delete => "destroy it",
        Action::Forget => "forget it",
        Action::Replace { .. } => "replace it",
    }
}

/// One attribute in both plans.
#[derive(Clone, Copy)]
struct Values<'a> {
    approved: &'a Value,
    /// What the approved plan left unknown, and so allowed to be anything.
    open: &'a Value,
    before: &'a Value,
    after: &'a Value,
    unknown: &'a Value,
    /// An unset attribute is there, as null. A key or item that one plan lacks is not.
    is_on_both_sides: bool,
}

impl Values<'_> {
    fn first_difference(self) -> Option<String> {
        let is_unchanged =
            !self.before.is_null() && self.before == self.after && !has_unknown(self.unknown);
        if *self.open == true || is_unchanged {
            return None;
        }
        if *self.unknown == true {
            return Some(String::new());
        }
        let sides = [self.after, self.approved, self.unknown];
        let keys =
            sides.iter().filter_map(|side| side.as_object()).flat_map(|fields| fields.keys());
        let length = sides.iter().filter_map(|side| side.as_array()).map(Vec::len).max();
        if sides.iter().any(|side| side.is_object()) {
            keys.into_iter()
                .find_map(|key| Some(format!(".{key}{}", self.at(key, key).first_difference()?)))
        } else if let Some(length) = length {
            self.first_difference_in_list(length)
        } else {
            // The provider plans null for a create where it plans the zero value for an update.
            let is_unset = (self.approved.is_null() && is_zero(self.after))
                || (self.after.is_null() && is_zero(self.approved));
            let is_same = self.after == self.approved || (is_unset && self.is_on_both_sides);
            (!is_same).then(String::new)
        }
    }

    fn first_difference_in_list(self, length: usize) -> Option<String> {
        let count = |side: &Value| side.as_array().map_or(0, Vec::len);
        // An empty block counts: in a network policy, `egress {}` allows everything.
        if count(self.after) != count(self.approved) {
            return Some(String::new());
        }
        let in_place = (0..length).find_map(|index| {
            Some(format!("[{index}]{}", self.at(index, index).first_difference()?))
        })?;
        // A set's elements change places once their unknown values are known.
        let fits = |approved, today| self.at(approved, today).first_difference().is_none();
        let has_partners = |one| {
            (0..length).any(|other| fits(one, other)) && (0..length).any(|other| fits(other, one))
        };
        let is_reordered = has_unknown(self.open) && (0..length).all(has_partners);
        (!is_reordered).then_some(in_place)
    }

    fn at<I: serde_json::value::Index>(self, approved: I, today: I) -> Self {
        Self {
            is_on_both_sides: self.approved.get(&approved).is_some()
                && self.after.get(&today).is_some(),
            approved: &self.approved[&approved],
            open: &self.open[&approved],
            before: &self.before[&today],
            after: &self.after[&today],
            unknown: &self.unknown[&today],
        }
    }
}

fn is_zero(value: &Value) -> bool {
    *value == false || *value == "" || *value == 0
}
