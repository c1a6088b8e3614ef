use preapply_core::unstable::{Order, Quantity};

use super::*;

/// The party that does not fit into `hard` pods even if it wins its races, and whether that is certain.
fn excess(
    hard: [Option<u64>; 2],
    used: [u64; 2],
    parties: &[Party<'_>],
    order: Order,
) -> Option<(usize, bool)> {
    let quota = quota("pods", "0");
    let opposite = match order {
        Order::Before => Order::After,
        Order::After => Order::Before,
        Order::Unordered => order,
    };
    let budget = Budget {
        limit: &limits_of(&quota)[0],
        hard: hard.map(|it| it.map(Quantity::from)),
        used: used[0].into(),
        ending: used[1].into(),
        parties,
        order: &|a, b| if a < b { order } else { opposite },
        changes: &|_| order,
    };
    let excess = budget.excess();
    let most = budget.used + parties.iter().map(|it| it.most_added(budget.limit)).sum();
    assert!(excess.is_none() || budget.hard.iter().flatten().any(|hard| most > *hard));
    excess.filter(|it| !it.is_race).map(|it| (it.party, it.is_certain))
}

fn deployment(replicas: u32) -> Value {
    object("Deployment", replicas, "1", json!({}))
}

fn of(rollout: &Rollout) -> Party<'_> {
    Party { rollout: Some(rollout), ..Party::default() }
}

fn bare_pod() -> Counted {
    Counted::Pod(pod(json!({})).into())
}

#[test]
fn use_that_ends_by_itself_is_no_obstacle() {
    let new = create(&deployment(2), Some(Goal::RolledOut));
    assert_eq!(excess([Some(2); 2], [1, 1], &[of(&new)], Order::Before), None);
    assert_eq!(excess([Some(2); 2], [1, 0], &[of(&new)], Order::Before), Some((0, true)));
}

#[test]
fn rollouts_that_fit_singly_may_not_fit_together() {
    let [two, three] = [2, 3].map(|it| create(&deployment(it), Some(Goal::RolledOut)));
    assert_eq!(
        excess([Some(4); 2], [0, 0], &[of(&two), of(&three)], Order::Unordered),
        Some((1, true))
    );
    assert_eq!(excess([Some(5); 2], [0, 0], &[of(&two), of(&three)], Order::Unordered), None);
    // The one that nobody waits for may lose the race.
    let unawaited = create(&deployment(3), None);
    assert_eq!(
        excess([Some(4); 2], [0, 0], &[of(&two), of(&unawaited)], Order::Unordered),
        Some((0, false))
    );
}

#[test]
fn a_delete_helps_a_rollout_unless_it_follows_the_wait() {
    let new = create(&deployment(1), Some(Goal::RolledOut));
    let parties = [Party { frees: vec![bare_pod()], ..Party::default() }, of(&new)];
    let with = |order| excess([Some(1); 2], [1, 0], &parties, order);
    assert_eq!(
        [Order::Before, Order::Unordered, Order::After].map(with),
        [None, None, Some((1, true))]
    );
}

#[test]
fn a_write_is_sent_once_and_so_a_later_delete_does_not_help() {
    let parties = [
        Party { frees: vec![bare_pod()], ..Party::default() },
        Party { takes: Some(bare_pod()), ..Party::default() },
    ];
    let with = |order| excess([Some(1); 2], [1, 0], &parties, order);
    assert_eq!(
        [Order::Before, Order::Unordered, Order::After].map(with),
        [None, None, Some((1, true))]
    );
}

#[test]
fn an_object_that_is_there_already_is_not_counted_twice() {
    let adopted = Party { takes: Some(bare_pod()), frees: vec![bare_pod()], rollout: None };
    assert_eq!(excess([Some(1); 2], [1, 0], &[adopted], Order::Before), None);
}

#[test]
fn a_quota_that_the_apply_changes_is_certain_only_if_it_comes_first() {
    let new = create(&deployment(2), Some(Goal::RolledOut));
    let with = |hard| {
        [Order::Before, Order::Unordered, Order::After]
            .map(|it| excess(hard, [0, 0], &[of(&new)], it))
    };
    assert_eq!(with([None, Some(1)]), [Some((0, true)), Some((0, false)), None]);
    assert_eq!(with([Some(1), None]), [None, None, Some((0, true))]);
}
