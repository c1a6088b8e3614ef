//! Edits for which the kubectl provider deletes an object that is to stay.

use preapply_tests::Run;
use serde_json::json;

use super::blocks::{document, map, relabelled, release};
use super::{mixed_project, uids};
use crate::support::hcl;

fn autoscaler(version: &str) -> String {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "shop"});
    let object = json!({
        "apiVersion": format!("autoscaling/{version}"),
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "shop", "namespace": "@NS@"},
        "spec": {"scaleTargetRef": target, "maxReplicas": 3},
    });
    document("scaler", &object, "")
}

#[test]
fn an_object_outlives_a_new_api_version_and_a_move_from_no_namespace_into_a_chart() {
    // It lands in `default`, which all tests share, so it takes the project's unique name.
    let mut homeless = map("@NS@");
    homeless["metadata"] = json!({"name": "@NS@"});
    let p = mixed_project(&hcl![autoscaler("v1"), document("homeless", &homeless, "")]);
    p.apply(&[]).exits(0);
    let paths = [
        format!("/apis/autoscaling/v2/namespaces/{}/horizontalpodautoscalers/shop", p.namespace),
        format!("/api/v1/namespaces/default/configmaps/{}", p.namespace),
    ];
    let live = || paths.each_ref().map(|at| p.cluster.get(at).unwrap()["metadata"]["uid"].take());
    let before = live();

    let home = relabelled(&release("@NS@", &[homeless], " namespace = \"default\""), "home");
    p.write("main.tf", hcl![autoscaler("v2"), home]);
    p.report(&["repair"]).exits(3).reports("already-exists", "blocked", &["helm_release.home"]);
    p.report(&["repair", "--adopt", "helm_release.home"])
        .exits(0)
        .reports("renamed", "repaired", &["kubectl_manifest.scaler"])
        .reports("already-exists", "repaired", &["helm_release.home", "kubectl_manifest.homeless"]);
    p.converges(&[]);
    assert_eq!(live(), before);
}

#[test]
fn the_commands_for_a_shifted_count_work_in_their_order() {
    let list = |names: &[&str]| {
        hcl![
            format!("locals {{ names = {} }}", json!(names)),
            document("m", &map("${local.names[count.index]}"), "count = length(local.names)"),
        ]
    };
    let p = mixed_project(&list(&["oak", "pine"]));
    p.apply(&[]).exits(0);
    let before = uids(&p);

    p.write("main.tf", list(&["elm", "oak", "pine"]));
    let help = p.report(&["repair"]).exits(3).finding("renamed", "blocked").help;
    for command in help.lines().filter_map(|line| line.strip_prefix("terraform state mv ")) {
        let script = format!("\"$0\" state mv {command}");
        Run::of(p.command("/bin/sh").args(["-c", &script]).arg(&p.engine)).exits(0);
    }
    p.report(&["repair"]).finds_nothing();
    p.apply(&[]).exits(0).says("1 added, 0 changed, 0 destroyed");
    let mut kept = uids(&p);
    kept.remove("elm");
    assert_eq!(kept, before);
}
