//! What people and programs read.

use preapply_tests::{Run, binary};
use serde_json::json;

use crate::support::hcl::resource;
use crate::support::*;

#[test]
fn the_totals_are_terraforms_own_and_the_show_command_works() {
    let project = project_with_namespace();
    let data =
        |name: &str, body: &str| format!(r#"resource "terraform_data" "{name}" {{ {body} }}"#);
    project.configure(hcl![data("gone", ""), data("changed", "input = 1"), data("replaced", "")]);
    project.apply(&[]).exits(0);
    let added = resource("config_map_v1.c", "c${count.index}").with("count = 2");
    project.configure(hcl![added, data("changed", "input = 2"), data("replaced", "")]);

    let (totals, replace) =
        ("3 to add, 1 to change, 2 to destroy", "-replace=terraform_data.replaced");
    project.terraform(&["plan", "-no-color", replace]).says(totals);
    let report = project.report(&["check", "--", replace]).exits(0).json();
    assert_eq!(report["plan"], json!({"add": 3, "change": 1, "destroy": 2}));

    let run = project.preapply(&["repair", "-C", "./.", "--out", "my plan", "--", replace]);
    let run = run.exits(0).says(totals);
    let show = run.stdout.split('`').nth(1).unwrap();
    Run::of(project.command("sh").args(["-c", show])).exits(0).says("terraform_data.gone");
}

#[test]
fn the_line_that_a_group_gives_adopts_that_group_when_pasted() {
    let project = project_with_namespace();
    for name in ["c0", "c1", "c2", "d"] {
        project.create(&format!("configmaps/{name}"), json!({}));
    }
    let helm = json!({"metadata": {"labels": {"app.kubernetes.io/managed-by": "Helm"}}});
    for name in ["h0", "h1"] {
        project.create(&format!("configmaps/{name}"), helm.clone());
    }
    project.configure(hcl![
        resource("config_map_v1.c", "c${count.index}").with("count = 3"),
        resource("config_map_v1.d", "d").with(r#"for_each = toset(["it's @you: #1"])"#),
        resource("config_map_v1.h", "h${count.index}").with("count = 2")
    ]);
    let flags = |format| {
        let page = project.preapply(&["check", "--format", format]).exits(3).stdout;
        let lines = page.lines().map(str::trim).filter(|line| line.starts_with("--adopt"));
        lines.map(String::from).collect::<Vec<_>>()
    };
    let lines = flags("text");
    assert_eq!((lines.len(), &lines), (2, &flags("markdown")));

    let repairable = |flags: &str, code| {
        let check = format!("{} check --format json {flags}", binary("preapply").display());
        let run = Run::of(project.command("sh").args(["-c", &check])).exits(code);
        run.matching("already-exists", "repairable").len()
    };
    assert_eq!(repairable(&lines[0], 3), 4);
    assert_eq!(repairable(&lines.join(" "), 2), 6);
}

#[test]
fn the_error_of_a_real_apply_leads_to_its_page() {
    let project = pending_adoption("");
    let failure = project.terraform(&["apply", "-auto-approve"]).exits(1).stderr;
    project.preapply(&["explain", &failure]).exits(0).says("already-exists\n").never_says("```");
    project.write("apply.log", &failure);
    let piped = format!("{} explain - --format markdown < apply.log", binary("preapply").display());
    Run::of(project.command("sh").args(["-c", &piped])).exits(0).says("# already-exists");
    project
        .preapply(&["explain", "Error: s3cret"])
        .exits(1)
        .says("no rule knows")
        .never_says("s3cret");
}
