use super::*;
use crate::stage::judge_stage;

const FIRST: &str = "aws_instance.first";

fn plan(action: Action) -> Plan {
    doing(FIRST, action)
}

/// Empty if the stage may be applied.
fn objection(stage: &Plan, whole: &Plan, approved: Option<&Plan>) -> String {
    let found = judge_stage(
        stage,
        whole,
        approved.map(approval).as_ref(),
        &Config::default(),
        &Policy::default(),
    );
    found.map(|(why, _)| why).unwrap_or_default()
}

#[test]
fn a_stage_only_creates_and_updates() {
    for action in [Action::Create, Action::Update] {
        assert_eq!(objection(&plan(action), &plan(action), None), "");
    }
    for (action, verb) in
        [(Action::Delete, "destroy"), (REPLACE, "replace"), (Action::Forget, "forget")]
    {
        let stage = plan(action);
        assert!(objection(&stage, &stage, Some(&stage)).contains(&format!("would {verb} {FIRST}")));
    }
    let mut stage = plan(Action::Create);
    stage.deposed.insert((address(FIRST), "0badc0de".into()));
    assert!(objection(&stage, &stage, None).contains("destroy a deposed object"));
}

#[test]
fn a_stage_stays_within_the_users_targets() {
    let (stage, mut whole) = (plan(Action::Create), Plan::default());
    assert_eq!(objection(&stage, &whole, None), "", "a plan that failed lists nothing");
    whole.is_targeted = true;
    assert!(objection(&stage, &whole, None).contains("your own targeting leaves out"));
    whole.insert(address(FIRST), ResourceChange::default());
    assert_eq!(objection(&stage, &whole, None), "");
}

#[test]
fn a_stage_stays_within_the_approved_plan() {
    let stage = plan(Action::Create);
    assert_eq!(objection(&stage, &stage, Some(&stage)), "");
    let larger = plan_of(FIRST, change(Action::Create, Value::Null, json!({"size": 2})));
    for approved in [Plan::default(), larger] {
        let found = objection(&stage, &stage, Some(&approved));
        assert!(found.contains(&format!("beyond the approved plan at {FIRST}")), "{found}");
    }
}

#[test]
fn a_stage_with_nothing_to_apply_is_refused_unless_it_imports_or_failed() {
    let mut idle = plan(Action::Nothing);
    assert!(objection(&idle, &idle, None).contains("nothing left to apply"));
    idle.failure = Some("Error: for a repair to cure".into());
    assert_eq!(objection(&idle, &idle, None), "");
    let mut importing = Plan::default();
    importing
        .insert(address(FIRST), ResourceChange { importing: true, ..ResourceChange::default() });
    assert_eq!(objection(&importing, &importing, None), "");
}
