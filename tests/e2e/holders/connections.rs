//! A cluster that is out of reach is an error, with no resource of the kubernetes provider too.

use std::net::{TcpListener, TcpStream};

use serde_json::json;

use super::blocks::{after, kubectl, map, release};
use super::{lead_to, mixed_project};
use crate::support::{Scenario, hcl};

const REPAIR: [&str; 5] = ["repair", "--timeout", "1s", "--out", "tfplan"];
const FOUNDING: &str = r#"resource "terraform_data" "cluster" {
  provisioner "local-exec" { command = "true" }
}"#;

#[test]
fn a_dead_cluster_or_a_rejected_token_is_an_error_unless_this_apply_may_mend_it() {
    let shop = |more: &str| release("shop", &[map("shop")], more);
    let p = mixed_project(&shop(""));
    // Nothing listens on a client's port, and no other test can take it while it is connected.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let server = format!("https://{}", client.local_addr().unwrap());
    let dead = p.kubeconfig(json!({"server": server}), json!({"token": "unheard"}));
    let rejected = p.kubeconfig(json!({}), json!({"token": "revoked"}));
    let assert_fails = |main: &str| {
        p.write("main.tf", main);
        for kubeconfig in [&dead, &rejected] {
            lead_to(&p, kubeconfig);
            assert_eq!(p.report(&REPAIR).exits(1).json()["outcome"], "error");
            assert!(!p.dir.join("tfplan").exists());
        }
    };
    assert_fails(&shop(""));
    assert_fails(&kubectl("notes", ""));

    let founded = after("terraform_data.cluster");
    p.write("main.tf", hcl![FOUNDING, shop(&founded), kubectl("notes", &founded)]);
    for kubeconfig in [&dead, &rejected] {
        lead_to(&p, kubeconfig);
        p.report(&REPAIR[..3]).exits(0).matching("cluster-unknown", "warning");
    }

    lead_to(&p, &p.cluster.kubeconfig.display().to_string());
    p.write("main.tf", shop(""));
    p.apply(&[]).exits(0);
    let state = p.state_file();
    // The provider takes any failed read for a release that is gone, so this plan is empty.
    assert_fails("");
    assert_eq!(p.state_file(), state);
}
