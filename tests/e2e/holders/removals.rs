//! A block is removed. Its object must live if another address wants it, and go if none does.

use serde_json::json;

use super::blocks::{after, import, kubectl, manifest, map, relabelled, release, typed};
use super::{assert_verdicts, mixed_project, uids};
use crate::support::{Scenario, hcl, resource};

#[test]
fn a_removed_block_leaves_the_object_that_another_address_holds_or_imports() {
    let twice = |more: &str| release("twice", &[map("twice")], more);
    let moving = release("moving", &[map("moving")], "");
    let staying = hcl![typed("a"), release("d", &[map("d")], ""), twice("")];
    let second_holder = twice(&format!("upgrade_install = true\n{}", after("helm_release.twice")));
    // kubectl patches an object that it finds, so one apply gives that object two holders.
    let p = mixed_project(&hcl![
        staying,
        kubectl("a", &after("kubernetes_config_map_v1.a")),
        typed("b"),
        kubectl("b", &after("kubernetes_config_map_v1.b")),
        manifest("c"),
        kubectl("c", &after("kubernetes_manifest.c")),
        kubectl("d", &after("helm_release.d")),
        relabelled(&second_holder, "again"),
        kubectl("e", ""),
        typed("f"),
        manifest("g"),
        moving,
    ]);
    p.apply(&[]).exits(0);
    let before = uids(&p);

    let holders = hcl![staying, kubectl("b", ""), kubectl("c", "")];
    let importers = hcl![
        typed("e"),
        import("kubernetes_config_map_v1.e", "e"),
        kubectl("f", ""),
        import("kubectl_manifest.f", "f"),
        kubectl("g", ""),
        import("kubectl_manifest.g", "g"),
        relabelled(&moving, "moved"),
        import("helm_release.moved", "moving"),
    ];
    p.write("main.tf", holders + &importers);
    let removed = [
        "kubectl_manifest.a",
        "kubernetes_config_map_v1.b",
        "kubernetes_manifest.c",
        "kubectl_manifest.d",
        "helm_release.again",
        "kubectl_manifest.e",
        "kubernetes_config_map_v1.f",
        "kubernetes_manifest.g",
        "helm_release.moving",
    ];
    let repaired = p.report(&["repair"]).exits(0);
    assert_verdicts(&repaired, &removed.map(|address| ("declared-twice", "repaired", address)));
    p.converges(&[]);
    assert_eq!(uids(&p), before);
}

#[test]
fn neither_a_patch_that_moves_on_nor_stale_marks_save_an_object() {
    let staying = |secret: &str| {
        hcl![
            resource("secret_v1.login", secret).with("lifecycle { ignore_changes = [data] }"),
            resource("secret_v1_data.login", "${kubernetes_secret_v1.login.metadata[0].name}")
                .with(r#"data = { user = "clerk" }"#),
            release("shop", &[map("listed")], ""),
        ]
    };
    let p = mixed_project(&hcl![staying("spring"), manifest("a"), kubectl("b", "")]);
    p.apply(&[]).exits(0);
    let marks = json!({"metadata": {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {
            "meta.helm.sh/release-name": "shop",
            "meta.helm.sh/release-namespace": p.namespace,
        },
    }});
    for object in ["configmaps/a", "configmaps/b"] {
        p.cluster.patch(&p.path(object), marks.clone());
    }

    p.write("main.tf", staying("autumn"));
    p.report(&["repair"]).finds_nothing();
    p.apply(&[]).exits(0);
    assert_eq!(uids(&p).into_keys().collect::<Vec<_>>(), ["listed"]);
    assert_eq!(p.cluster.get(&p.path("secrets/spring")), None);
    assert!(p.live("secrets/autumn")["data"]["user"].is_string());
}
