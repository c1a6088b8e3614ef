mod approved;
mod edits;
mod stage;

use preapply_core::Address;
use preapply_core::unstable::{Action, Config, Plan, Policy, ResourceChange, ResourceConfig};
use serde_json::{Value, json};

use crate::approved::Approval;

const ACCOUNT: &str = "kubernetes_service_account.a";
const SECRET: &str = "kubernetes_secret.s";
const CONFIG_MAP: &str = "kubernetes_config_map.c";
const REPLACE: Action = Action::Replace { create_first: false };

fn address(text: &str) -> Address {
    text.parse().unwrap()
}

fn change(action: Action, before: Value, after: Value) -> ResourceChange {
    ResourceChange { action, before, after, ..ResourceChange::default() }
}

fn plan_of(at: &str, change: ResourceChange) -> Plan {
    let mut plan = Plan::default();
    plan.insert(address(at), change);
    plan
}

/// A plan that does `action` at `at`, and changes no value.
fn doing(at: &str, action: Action) -> Plan {
    let values = |is_there: bool| if is_there { json!({"size": 1}) } else { Value::Null };
    let stays = !matches!(action, Action::Delete | Action::Forget);
    plan_of(at, change(action, values(action != Action::Create), values(stays)))
}

fn approval(plan: &Plan) -> Approval {
    Approval { plan: plan.clone(), ..Approval::default() }
}

fn config_with(at: &str, block: ResourceConfig) -> Config {
    Config { resources: [(address(at), block)].into(), ..Config::default() }
}
