//! Helm deletes what a release lets go of, and no edit of the state can stop it.

use serde_json::json;

use super::blocks::{KUBERNETES, after, import, kubectl, map, release, typed};
use super::{mixed_project, uids};
use crate::support::{Scenario, hcl};

const POLICY: &str = "helm.sh/resource-policy";
const UNINSTALLED: [&str; 3] = ["imported", "created", "taken"];
const DROPPED: [&str; 2] = ["dropped", "shared"];

/// One release for each object, under the object's name.
fn before(keeps: bool) -> String {
    let uninstalled = UNINSTALLED.map(|name| {
        let mut object = map(name);
        if keeps {
            object["metadata"]["annotations"] = json!({POLICY: "keep"});
        }
        release(name, &[object], "")
    });
    let upgraded = DROPPED.map(|name| release(name, &[map(name)], ""));
    hcl![uninstalled.concat(), upgraded.concat(), kubectl("shared", &after("helm_release.shared"))]
}

fn afterwards() -> String {
    // Or the import's update could take the policy off before Helm reads it.
    let marks = "lifecycle { ignore_changes = [metadata[0].annotations, metadata[0].labels] }";
    hcl![
        typed("imported").with(marks),
        import("kubernetes_config_map_v1.imported", "imported"),
        kubectl("created", ""),
        release("heir", &[map("taken")], "take_ownership = true"),
        DROPPED.map(|name| release(name, &[], "")).concat(),
        typed("dropped").with(marks),
        import("kubernetes_config_map_v1.dropped", "dropped"),
        kubectl("shared", ""),
    ]
}

#[test]
fn a_release_lets_go_of_a_wanted_object_only_under_the_keep_policy() {
    const REPAIR: [&str; 3] = ["repair", "--adopt", "helm_release.heir"];
    let p = mixed_project(&hcl![KUBERNETES, before(false)]);
    p.apply(&[]).exits(0);
    let (objects, state) = (uids(&p), p.state_file());
    let assert_blocked = |names: &[&str]| {
        let addresses: Vec<_> = names.iter().map(|name| format!("helm_release.{name}")).collect();
        let addresses: Vec<_> = addresses.iter().map(String::as_str).collect();
        let run = p.report(&REPAIR).exits(3).reports("declared-twice", "blocked", &addresses);
        for finding in run.matching("declared-twice", "blocked") {
            assert!(finding.help.contains(POLICY), "{finding:#?}");
        }
    };

    p.write("main.tf", afterwards());
    assert_blocked(&[&UNINSTALLED[..], &DROPPED].concat());

    // An upgrade reads the policy on the live object, and an uninstall does not.
    for name in objects.keys() {
        let kept = json!({"metadata": {"annotations": {POLICY: "keep"}}});
        p.cluster.patch(&p.path(&format!("configmaps/{name}")), kept);
    }
    assert_blocked(&UNINSTALLED);
    assert_eq!(p.state_file(), state);

    p.write("main.tf", before(true));
    p.apply(&[]).exits(0);
    p.write("main.tf", afterwards());
    let passed = p.report(&REPAIR).exits(0);
    assert!(passed.findings().iter().all(|it| it.rule != "declared-twice"), "{passed}");
    p.apply(&[]).exits(0).says("3 destroyed");
    assert_eq!(uids(&p), objects);
}
