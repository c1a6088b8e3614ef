//! Nothing is written for a plan that would fail all the same.

use super::prelude::*;
use crate::rules::explained;

const UNREAD_TOKEN: &str =
    "Error: resource name may not be empty\n\n  with data.kubernetes_secret.token,\n";
const TYPO: &str = "Error: Unsupported argument\n\n  on main.tf line 9, in data \"kubernetes_secret\" \"token\":\n  9: tpye = 1\n";

fn kept(failure: &str) -> usize {
    let scene = Scene::new().stored(ACCOUNT, "team/app", json!({})).live(account("app"), json!({}));
    let scene = scene.reads_secret_name(ACCOUNT).create_tokens().fails(failure);
    explained(&scene.to_plan(), scene.proposals()).len()
}

#[test]
fn a_token_is_made_only_if_it_explains_every_error() {
    assert_eq!(kept(UNREAD_TOKEN), 1);
    assert_eq!(kept(&format!("Warning: Deprecated\n\nold\n\n{UNREAD_TOKEN}")), 1);
    assert_eq!(kept(TYPO), 0);
    assert_eq!(kept(&format!("{UNREAD_TOKEN}\n{TYPO}")), 0);
    assert_eq!(kept(&format!("{TYPO}\nWarning: default_secret_name not found\n")), 0);
}
