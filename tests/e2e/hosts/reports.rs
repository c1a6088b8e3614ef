//! The policy file, the formats of other hosts, and advice that can be pasted.

use std::os::unix::fs::symlink;

use preapply_tests::binary;

use super::*;

#[test]
fn the_report_says_which_exceptions_of_the_policy_file_were_used() {
    let project = project_with_namespace();
    project.create("configmaps/c", json!({}));
    project.configure(hcl![resource("config_map_v1.c", "c"), refused_service("@NS@")]);
    assert_eq!(project.report(&["check"]).exits(3).findings().len(), 2);

    let policy = format!(
        "adopt = ['kubernetes_config_map_v1.*', 'helm_release.*']\r\nskip = ['refused={SERVICE}', 'drifted={SERVICE}']\r\n"
    );
    let utf_16: Vec<u8> =
        format!("\u{feff}{policy}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    project.sandbox.write("infra/preapply.toml", utf_16);
    project
        .preapply(&["check", "--skip", "legacy-token"])
        .exits(2)
        .says(&format!("Exceptions used: adopt kubernetes_config_map_v1.* (preapply.toml:1), skip refused={SERVICE} (preapply.toml:2) and skip legacy-token (a flag)."))
        .says("Patterns that match no address: adopt helm_release.* (preapply.toml:1).");

    project.write("preapply.toml", "\nterraform = '/bin/false'");
    project.report(&["check"]).exits(1).says("preapply.toml:2: unknown field `terraform`");
}

#[test]
fn one_run_writes_each_format_with_paths_from_the_repositorys_root() {
    let project = project_with_namespace();
    project.configure(format!("\n\n{}", refused_service("@NS@")));
    project.sandbox.write(".git/HEAD", "");
    project
        .preapply(&["check", "--report", "sarif=absent/a"])
        .exits(1)
        .says("cannot write the report")
        .never_says("planning");
    project
        .preapply(&["check", "--report", "sarif=a", "--report", "gitlab=b"])
        .exits(3)
        .says("blocked[refused]");
    let [sarif, gitlab] = ["a", "b"].map(|name| project.read(name).parse::<Value>().unwrap());
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(
        *place,
        json!({"artifactLocation": {"uri": "infra/main.tf"}, "region": {"startLine": 3}})
    );

    project.write("main.tf", refused_service("@NS@"));
    let moved = project.preapply(&["check", "--format", "gitlab"]).exits(3).json();
    assert_eq!(
        (&moved[0]["fingerprint"], &moved[0]["location"]),
        (&gitlab[0]["fingerprint"], &json!({"path": "infra/main.tf", "lines": {"begin": 1}}))
    );
}

#[test]
fn a_suggested_command_works_where_the_user_stands() {
    let mut project = project_with_namespace();
    symlink(binary("preapply"), project.sandbox.dir().join("bin/preapply")).unwrap();
    project.configure(hcl![
        r#"variable "home" {}"#,
        r#"variable "key" {}"#,
        hcl::default_account().namespace("${var.home}")
    ]);
    project.write("my vars.tfvars", r#"home = "@NS@""#);
    project.terraform(&["workspace", "new", "prod"]).exits(0);
    project.terraform(&["workspace", "select", "default"]).exits(0);
    project.dir.pop();
    let shell = |line: &str| Run::of(project.command("sh").args(["-c", line]));
    let check = "TF_WORKSPACE=prod preapply check -C infra --format json -- -var-file 'my vars.tfvars' -var key=hunter2";
    let help =
        shell(check).exits(2).never_says("hunter2").finding("already-exists", "repairable").help;
    let command = help.split('`').nth(1).unwrap();
    shell(command).says("TF_VAR_key");
    shell(&format!("export TF_VAR_key=hunter2; {command}"))
        .exits(0)
        .says("TF_WORKSPACE=prod preapply undo -C infra");
    shell(check).finds_nothing();
}
