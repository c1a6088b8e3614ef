//! The commands in `docs/recipes`, run as each host runs them.

use std::fs;
use std::os::unix::fs::symlink;

use preapply_tests::{binary, repository};

use super::*;

fn recipe(name: &str) -> String {
    fs::read_to_string(repository().join("docs/recipes").join(name)).unwrap()
}

fn put_on_path(project: &Project) {
    symlink(binary("preapply"), project.sandbox.dir().join("bin/preapply")).unwrap();
}

/// It returns only once both streams are closed, as Atlantis does.
fn shell(project: &Project, line: &Value) -> Run {
    Run::of(project.command("sh").args(["-c", line.as_str().unwrap()]))
}

#[test]
fn atlantis_checks_its_plan_and_applies_it_repaired() {
    let mut project = pending_adoption("");
    put_on_path(&project);
    // Each plan leaves a process behind, which must not hold the step's output open.
    let spy = project.spy(r#"[ "$1" = plan ] && { sleep 1000 & }"#);
    symlink(spy, project.sandbox.dir().join("bin/terraform1.15.5")).unwrap();
    let file = project.dir.join("staging.tfplan").display().to_string();
    let variables = [
        ("WORKSPACE", "staging"),
        ("PLANFILE", &file),
        ("ATLANTIS_TERRAFORM_DISTRIBUTION", "terraform"),
        ("ATLANTIS_TERRAFORM_VERSION", "1.15.5"),
    ];
    project.env.extend(variables.map(|(name, value)| (name, value.into())));
    let workflow = serde_saphyr::from_str::<Value>(&recipe("atlantis.yaml")).unwrap()["workflows"]
        ["preapply"]
        .take();

    project.terraform(&["workspace", "new", "staging"]).exits(0);
    project.terraform(&["plan", "-out", &file]).exits(0);
    shell(&project, &workflow["plan"]["steps"][2]["run"])
        .exits(0)
        .says("repairable[already-exists]");
    assert_eq!(project.calls("plan"), 0);
    shell(&project, &workflow["apply"]["steps"][0]["run"])
        .exits(0)
        .says("repaired[already-exists]")
        .says("0 added, 1 changed");
    assert!(!project.dir.join("staging.tfplan").exists());

    project.write("main.tf", refused_service("@NS@"));
    project.terraform(&["plan", "-out", &file]).exits(0);
    shell(&project, &workflow["plan"]["steps"][2]["run"]).exits(1).says("blocked[refused]");
}

#[test]
fn gitlab_gets_its_report_and_applies_the_repaired_plan() {
    let mut project = pending_adoption("");
    put_on_path(&project);
    let pipeline: Value = serde_saphyr::from_str(&recipe("gitlab-ci.yml")).unwrap();
    project.dir.pop();
    project.sandbox.write(".git/HEAD", "");
    project.env.extend([
        ("CI_PROJECT_DIR", project.dir.clone().into()),
        ("ROOT_MODULE", pipeline["variables"]["ROOT_MODULE"].as_str().unwrap().into()),
        ("TF_CLI_ARGS_init", format!("-plugin-dir={}", project.plugins.display()).into()),
    ]);
    let job = |name: &str| {
        let runs =
            pipeline[name]["script"].as_array().unwrap().iter().map(|line| shell(&project, line));
        runs.reduce(|earlier, later| (earlier.exits(0), later).1).unwrap()
    };
    let rules = |job: &str| pipeline[job]["rules"].as_array().unwrap();
    assert!(
        rules("apply").iter().all(|it| rules("check").contains(it)),
        "the target branch has no report"
    );
    assert_eq!(json!(job("check").code), pipeline["check"]["allow_failure"]["exit_codes"]);
    let report: Value = project
        .read(pipeline["check"]["artifacts"]["reports"]["codequality"].as_str().unwrap())
        .parse()
        .unwrap();
    assert_eq!(
        (&report[0]["check_name"], &report[0]["location"]["path"]),
        (&json!("already-exists"), &json!("infra/account.tf"))
    );
    job("apply").exits(0).says("1 changed");
}

#[test]
#[ignore = "`cargo xtask pre-release` runs it"]
fn terragrunt_checks_and_repairs_three_units_in_their_order() {
    let mut project = project();
    put_on_path(&project);
    project.env.insert("TG_TF_PATH", project.engine.clone().into());
    project
        .env
        .insert("TF_CLI_ARGS_init", format!("-plugin-dir={}", project.plugins.display()).into());
    let unit = |name: &str, after: &str, main: String| {
        let dependency = format!(
            "dependency \"up\" {{ config_path = \"../{after}\" }}\ninputs = {{ home = dependency.up.outputs.home }}"
        );
        let include = r#"include { path = find_in_parent_folders("root.hcl") }"#;
        project.write(
            &format!("{name}/terragrunt.hcl"),
            hcl![include, if after.is_empty() { "" } else { &dependency }],
        );
        project.write(
            &format!("{name}/main.tf"),
            hcl![
                r#"variable "home" { default = "@NS@" }"#,
                r#"output "home" { value = var.home }"#,
                main
            ],
        );
    };
    unit("team", "", hcl::namespace().with("wait_for_default_service_account = true").to_string());
    unit("account", "team", hcl::default_account().namespace("${var.home}").to_string());
    unit("app", "account", resource("config_map_v1.c", "c").namespace("${var.home}").to_string());
    let all = |command: &str| {
        Run::of(project.command(Package::TERRAGRUNT.program().unwrap()).args([
            "run",
            "--all",
            "--non-interactive",
            "--no-color",
            command,
        ]))
    };
    project.write("root.hcl", recipe("terragrunt.hcl"));
    all("apply").exits(0).says("repaired[already-exists]");
    assert_eq!(
        project.live("serviceaccounts/default")["imagePullSecrets"],
        json!([{"name": "registry"}])
    );

    project.write("app/service.tf", refused_service("${var.home}"));
    all("plan").exits(1).says("Ready").says("blocked[refused]");
    all("destroy").exits(0);
    assert!(!project.namespace_exists());
}
