//! `undo` must not give an object a second holder, whose removal would delete it.

use super::blocks::{kubectl, map, release, typed};
use super::{mixed_project, uids};
use crate::support::{Scenario, hcl};

#[test]
fn a_hand_over_can_be_undone_until_it_is_applied() {
    const REPAIR: [&str; 3] = ["repair", "--adopt", "helm_release.shop"];
    let p = mixed_project(&hcl![typed("a"), kubectl("b", "")]);
    p.apply(&[]).exits(0);
    let (objects, entries) = (uids(&p), p.entries());

    p.write("main.tf", release("shop", &[map("a"), map("b")], ""));
    p.report(&REPAIR).exits(0);
    assert!(p.entries().is_empty());
    p.report(&["undo"]).exits(0);
    assert_eq!(p.entries(), entries);

    p.report(&REPAIR).exits(0);
    p.apply(&[]).exits(0);
    let state = p.state_file();
    p.report(&["undo"]).exits(3).matching("state-changed", "blocked");
    assert_eq!((p.state_file(), uids(&p)), (state, objects));
}
