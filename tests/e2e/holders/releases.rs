//! Releases that Helm would not write, though the plan looks harmless.

use preapply_tests::{Package, Project, Run};
use serde_json::{Value, json};

use super::blocks::{map, release};
use super::{assert_verdicts, mixed_project, uids};
use crate::charts::{helm, records};
use crate::support::{Scenario, hcl};

const FLUX_NAME: &str = "helm.toolkit.fluxcd.io/name";
const FLUX_NAMESPACE: &str = "helm.toolkit.fluxcd.io/namespace";

/// Installs a release of one ConfigMap, outside Terraform.
fn install(p: &Project, name: &str, object: &str) {
    p.write("values.json", json!({"objects": [map(object)]}).to_string());
    helm(p, &["install", name, "./list", "--values", "values.json"]);
}

/// Leaves a release as Flux does, with its record in another namespace. Returns the record's path.
fn install_as_flux(p: &Project, object: &str) -> String {
    const RECORD: &str = "sh.helm.release.v1.synced.v1";
    install(p, "synced", object);
    let storage = format!("{}-flux", p.namespace);
    p.cluster.create_namespace(&storage);
    let mut record = p.live(&format!("secrets/{RECORD}"));
    record["metadata"] = json!({"name": RECORD, "labels": record["metadata"]["labels"]});
    let secrets = format!("/api/v1/namespaces/{storage}/secrets");
    p.cluster.create(&secrets, record);
    p.cluster.delete(&p.path(&format!("secrets/{RECORD}")));
    let labels = json!({"metadata": {"labels": {FLUX_NAME: "synced", FLUX_NAMESPACE: storage}}});
    p.cluster.patch(&p.path(&format!("configmaps/{object}")), labels);
    format!("{secrets}/{RECORD}")
}

#[test]
fn an_object_is_handed_over_only_once_flux_has_let_go_of_it() {
    const REPAIR: [&str; 3] = ["repair", "--adopt", "helm_release.shop"];
    let p = mixed_project(&release("shop", &[map("prices")], ""));
    let record = install_as_flux(&p, "prices");
    let (before, objects) = (p.live("configmaps/prices"), uids(&p));
    assert_verdicts(&p.report(&REPAIR).exits(3), &[("already-exists", "blocked", REPAIR[2])]);
    assert_eq!(p.live("configmaps/prices"), before);

    p.cluster.delete(&record);
    let unlabelled = json!({"metadata": {"labels": {FLUX_NAME: null, FLUX_NAMESPACE: null}}});
    p.cluster.patch(&p.path("configmaps/prices"), unlabelled);
    assert_verdicts(&p.report(&REPAIR).exits(0), &[("already-exists", "repaired", REPAIR[2])]);
    p.apply(&[]).exits(0);
    assert_eq!(uids(&p), objects);
}

#[test]
fn take_ownership_is_not_trusted_where_the_install_turns_into_an_upgrade() {
    const SHOP: &str = "helm_release.shop";
    let flags = "take_ownership = true\n upgrade_install = true";
    let p = mixed_project(&release("shop", &[map("own"), map("foreign")], flags));
    install(&p, "shop", "own");
    p.create("configmaps/foreign", json!({}));
    let before = uids(&p);
    assert_verdicts(&p.report(&["repair"]).exits(3), &[("already-exists", "blocked", SHOP)]);
    p.apply(&[]).exits(1).says("invalid ownership metadata");

    p.report(&["repair", "--adopt", SHOP]).exits(0).reports("already-exists", "repaired", &[SHOP]);
    p.apply(&[]).exits(0);
    assert_eq!(uids(&p), before);
}

/// It holds up an uninstall for ever, because the lab has no nodes.
fn farewell_hook() -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "bye", "image": "bye:1"}]});
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "bye", "annotations": {"helm.sh/hook": "pre-delete"}},
        "spec": {"template": {"spec": pod}},
    })
}

#[test]
fn a_release_that_is_wholly_or_half_uninstalled_cannot_be_upgraded() {
    let releases = |edition: &str| {
        let own = |name: &str| map(&format!("{name}-{edition}"));
        hcl![
            release("gone", &[own("gone")], ""),
            release("half", &[own("half"), farewell_hook()], ""),
            release("well", &[own("well")], ""),
        ]
    };
    let p = mixed_project(&releases("one"));
    p.apply(&[]).exits(0);
    helm(&p, &["uninstall", "gone", "--keep-history"]);
    let mut cut_off = p.command(Package::HELM.program().unwrap());
    Run::of(cut_off.args(["-n", &p.namespace, "uninstall", "half", "--timeout", "1s"])).exits(1);
    assert_eq!(records(&p), ["gone.v1 uninstalled", "half.v1 uninstalling", "well.v1 deployed"]);

    p.write("main.tf", releases("two"));
    let stuck = ["helm_release.gone", "helm_release.half"];
    let run = p.report(&["repair"]).exits(3);
    assert_verdicts(&run, &stuck.map(|address| ("release-stuck", "blocked", address)));
    let failed = p.apply(&[]).exits(1).says("helm_release.well: Modifications complete");
    assert_eq!(failed.stderr.matches("has no deployed releases").count(), 2, "{failed}");
}
