use super::*;
use crate::edits::{Edited, Evidence, Ruling, judge};

const OLD: &str = "kubernetes_config_map.old";

/// The secret refers to the account.
fn rule(before: &Plan, after: &Plan, edits: &[Edited]) -> Ruling {
    let block = ResourceConfig { references: [address(ACCOUNT)].into(), ..Default::default() };
    let (config, policy) = (&config_with(SECRET, block), &Policy::default());
    judge(Evidence { before, after, edits, approved: None, config, policy })
}

fn adopted(at: &str) -> Edited {
    Edited::Adopted(address(at))
}

#[track_caller]
fn assert_objects(ruling: &Ruling, against: &[&str], words: &str) {
    let [objection] = &ruling.objections[..] else { panic!("{ruling:?}") };
    assert_eq!(objection.against, against.iter().map(|at| address(at)).collect::<Vec<_>>());
    assert!(objection.why.contains(words) && !ruling.stands(), "{objection:?}");
}

#[test]
fn an_adoption_stands_unless_the_provider_drops_or_replaces_it() {
    let after =
        |action| rule(&doing(SECRET, Action::Create), &doing(SECRET, action), &[adopted(SECRET)]);
    assert!(after(Action::Update).stands() && after(Action::Nothing).stands());
    assert_objects(&after(Action::Create), &[SECRET], "does not find it");
    assert_objects(&after(REPLACE), &[SECRET], "would replace it");
}

#[test]
fn only_a_destroy_or_replacement_that_the_edits_bring_about_counts() {
    let edits = [adopted(ACCOUNT), adopted(CONFIG_MAP)];
    for (action, verb) in [(Action::Delete, "destroy"), (REPLACE, "replace")] {
        let after = doing(SECRET, action);
        assert!(rule(&after, &after, &edits).stands());
        let ruling = rule(&doing(SECRET, Action::Nothing), &after, &edits);
        assert_objects(&ruling, &[ACCOUNT], &format!("would {verb} {SECRET}"));
    }
}

#[test]
fn what_was_doomed_under_its_old_address_may_be_replaced_under_the_new() {
    let moved = [Edited::Moved { from: address(OLD), to: address(CONFIG_MAP), rebuilt: false }];
    let after = doing(CONFIG_MAP, REPLACE);
    assert!(rule(&doing(OLD, Action::Delete), &after, &moved).stands());
    assert_objects(&rule(&doing(OLD, Action::Nothing), &after, &moved), &[CONFIG_MAP], "replace");
}

#[test]
fn a_failure_is_held_against_the_edits_only_if_it_is_new() {
    let edits = [adopted(ACCOUNT), adopted(SECRET)];
    let failing = |text: &str| {
        let mut plan = Plan::default();
        plan.failure = Some(format!("Error: Bad value\n\n{text}"));
        plan
    };
    assert_objects(&rule(&Plan::default(), &failing(SECRET), &edits), &[SECRET], "(Bad value)");
    assert_objects(&rule(&Plan::default(), &failing(""), &edits), &[ACCOUNT, SECRET], "fails");
    let still = rule(&failing(""), &failing(""), &edits);
    assert!(still.is_unproven && still.objections.is_empty() && !still.stands());
    assert!(rule(&failing(""), &doing(OLD, Action::Delete), &edits).stands());
}
