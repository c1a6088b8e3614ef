//! Two addresses create one thing.

use super::blocks::{after, kubectl, manifest, map, relabelled, release, typed};
use super::mixed_project;
use crate::support::hcl;

const PAIRS: [[&str; 2]; 5] = [
    ["kubectl_manifest.a", "kubernetes_config_map_v1.a"],
    ["kubernetes_manifest.b", "kubernetes_config_map_v1.b"],
    ["kubernetes_manifest.c", "kubectl_manifest.c"],
    ["helm_release.d", "kubernetes_config_map_v1.d"],
    ["helm_release.e", "helm_release.again"],
];

#[test]
fn two_creates_get_one_finding_that_names_both_whatever_their_providers() {
    let p = mixed_project(&hcl![
        kubectl("a", ""),
        manifest("b"),
        manifest("c"),
        release("d", &[map("d")], ""),
        release("e", &[map("e")], ""),
    ]);
    p.report(&["check"]).finds_nothing();

    let rivals = hcl![
        typed("a").with(&after("kubectl_manifest.a")),
        typed("b").with(&after("kubernetes_manifest.b")),
        kubectl("c", &after("kubernetes_manifest.c")),
        typed("d").with(&after("helm_release.d")),
        relabelled(&release("e", &[map("e")], &after("helm_release.e")), "again"),
    ];
    p.write("rivals.tf", rivals);
    let run = p.report(&["check"]).exits(3);
    let findings = run.matching("declared-twice", "blocked");
    for pair in PAIRS {
        let naming = findings.iter().filter(|it| pair.iter().all(|at| it.message.contains(at)));
        assert_eq!(naming.count(), 1, "{pair:?} in {run}");
    }
    assert_eq!(run.findings().len(), PAIRS.len(), "{run}");

    let failed = p.apply(&[]).exits(1).says("cannot re-use a name");
    assert_eq!(failed.stderr.matches("already exists").count(), 3, "{failed}");
}
