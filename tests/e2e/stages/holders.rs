//! One object with two addresses, at once or one after the other.

use preapply_tests::{PROVIDER, Package, Project, Run};
use serde_json::json;

use crate::support::{
    Scenario, cluster_wide, current_cluster, hcl, project, project_with_namespace, resource,
};

#[test]
fn two_creates_are_blocked_and_a_holder_that_gives_way_leaves_the_object() {
    let p = project_with_namespace();
    let map = |label: &str| resource(&format!("config_map_v1.{label}"), "c");
    p.configure(hcl![map("one"), map("two")]);
    let blocked = p.report(&["check"]).exits(3).finding("declared-twice", "blocked");
    blocked.mentions("kubernetes_config_map_v1.one and kubernetes_config_map_v1.two");

    p.apply(&["-target=kubernetes_config_map_v1.one"]).exits(0);
    p.terraform(&["import", "kubernetes_config_map_v1.two", &format!("{}/c", p.namespace)])
        .exits(0);
    let uid = p.live("configmaps/c")["metadata"]["uid"].take();
    let patch = resource("config_map_v1_data.d", "c").with("data = { a = \"b\" }");
    for (rest, dropped) in [(map("one"), "two"), (patch, "one")] {
        p.write("main.tf", hcl![rest]);
        let dropped = format!("kubernetes_config_map_v1.{dropped}");
        p.report(&["repair"]).exits(0).reports("declared-twice", "repaired", &[&dropped]);
        p.converges(&[]);
    }
    assert_eq!(p.live("configmaps/c")["metadata"]["uid"], uid);
}

#[test]
fn following_the_advice_on_a_shift_keeps_every_object_that_stays() {
    let p = project_with_namespace();
    let list = |names: &[&str]| {
        let map = resource("config_map_v1.c", "${local.names[count.index]}")
            .with("count = length(local.names)");
        p.write("main.tf", hcl![format!("locals {{ names = {} }}", json!(names)), map]);
    };
    list(&["gone", "a", "b", "c"]);
    p.init();
    p.apply(&[]).exits(0);
    let uids = || {
        ["a", "b", "c"].map(|name| p.live(&format!("configmaps/{name}"))["metadata"]["uid"].take())
    };
    let before = uids();

    // One leaves, and two of the rest change places.
    list(&["c", "b", "a"]);
    let blocked = p.report(&["check"]).exits(3);
    assert_eq!(blocked.findings().len(), 1);
    let help = blocked.finding("renamed", "blocked").help;
    for command in help.lines().filter_map(|line| line.strip_prefix("terraform ")) {
        Run::of(p.command("/bin/sh").args(["-c", &format!("\"$0\" {command}")]).arg(&p.engine))
            .exits(0);
    }
    p.report(&["check"]).exits(0).finds_nothing();
    p.apply(&[]).exits(0).says("0 added, 0 changed, 1 destroyed");
    assert_eq!(uids(), before);
}

#[test]
fn no_targeted_apply_is_advised_that_would_destroy_a_shifted_namespace() {
    let p = Project::new(current_cluster(), Package::OPENTOFU, PROVIDER).unwrap();
    let list = |names: &[&str]| {
        let count = "count = length(local.names)";
        p.configure(hcl![
            format!("locals {{ names = {} }}", json!(names)),
            cluster_wide("namespace_v1.n", "@NS@-${local.names[count.index]}").with(count),
            hcl::default_account()
                .namespace("${kubernetes_namespace_v1.n[count.index].id}")
                .with(count),
        ]);
    };
    list(&["a", "b"]);
    p.report(&["repair"]).exits(0);
    p.apply(&[]).exits(0);

    list(&["b"]);
    let shifted = p.report(&["check"]).exits(3).never_says("-target").never_says("terraform state");
    shifted.finding("renamed", "blocked").mentions("\ntofu state mv ");

    list(&["c", "b"]);
    let renamed = p.report(&["repair", "--apply-first"]).exits(3);
    let advice = renamed.finding("default-account-race", "blocked");
    advice.mentions("is replaced").mentions("tofu apply -target='kubernetes_namespace_v1.n[0]'");
}

#[test]
fn a_move_into_a_module_gets_all_its_moved_blocks_at_once() {
    let p = project();
    let text = hcl![
        hcl::namespace(),
        resource("config_map_v1.c", "c").namespace("${kubernetes_namespace_v1.team.id}"),
    ];
    p.configure(&text);
    p.apply(&[]).exits(0);
    p.write("m/main.tf", text);
    p.configure("module \"m\" { source = \"./m\" }\n");
    let findings = p.report(&["check"]).exits(3).findings();
    let blocks: Vec<_> = findings.iter().map(|it| it.help.split_once('\n').unwrap().1).collect();
    p.write("moved.tf", blocks.join("\n"));
    p.apply(&[]).exits(0).says("0 added, 0 changed, 0 destroyed");
}
