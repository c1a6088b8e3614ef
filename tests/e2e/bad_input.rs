//! Mistakes get exit code 1 and a message that names them, and nothing is written.

use std::fs;

use preapply_tests::Project;

use crate::support::hcl::default_account;
use crate::support::*;

#[test]
fn bad_arguments_are_named() {
    let project = pending_adoption("");
    let cases: &[(&[&str], &str)] = &[
        (&["mend"], "unrecognized subcommand 'mend'"),
        (&["repair", "--timeout", "soon"], "invalid value 'soon' for '--timeout"),
        (&["repair", "--skip", "no-such-rule"], "invalid value 'no-such-rule'"),
        (&["repair", "--format", "yaml"], "invalid value 'yaml' for '--format"),
        (&["repair", "-C", "nowhere"], "cannot use the root module nowhere"),
        (&["repair", "--terraform", "no-such-binary"], "cannot find the program no-such-binary"),
        (&["repair", "--", "-refresh-only"], "-refresh-only is refused"),
        (&["repair", "--", "-out=mine"], "-out is refused"),
        (&["repair", "--", "-var"], "-var has no value"),
        (&["repair", "--", "-var-file=absent.tfvars"], "absent.tfvars does not exist"),
        (&["repair", "--expect", "absent.tfplan"], "absent.tfplan: No such file"),
        (&["repair", "--kubeconfig", "absent.yaml"], "absent.yaml"),
        (&["adopt", "kubernetes_secret.a[", "a/b"], "kubernetes_secret.a["),
        (&["adopt", "kubernetes_service_account_v1.undeclared", "default/default"], "undeclared"),
        (&["adopt", DEFAULT_ACCOUNT, "a/b/c"], "a/b/c"),
        (&["wait", "default", "--context", "elsewhere"], "elsewhere"),
        (&["wait", "Not/A/Namespace"], "Not/A/Namespace"),
        (&["explain", "no-such-rule"], "invalid value 'no-such-rule'"),
        (&["undo"], "undo"),
    ];
    for (args, cause) in cases {
        assert_refused(&project, args, cause);
    }
    project.report(&["repair"]).exits(0).finding("already-exists", "repaired");
    project.preapply(&["undo"]).exits(0);
}

#[test]
fn a_broken_setup_is_named() {
    let mut project = project_with_namespace();
    project.write("main.tf", hcl![default_account()]);
    assert_refused(&project, &["repair"], "terraform init");

    project.init();
    let broken = project.write("broken.tf", "resource \"kubernetes_namespace_v1\" {");
    assert_refused(&project, &["repair"], "Unclosed configuration block");
    project.write("broken.tf", r#"variable "region" {}"#);
    assert_refused(&project, &["repair"], r#"variable "region" is not set"#);
    fs::remove_file(broken).unwrap();

    project.env.insert("TF_WORKSPACE", "prodution".into());
    assert_refused(&project, &["repair"], "workspace `prodution` does not exist");
    assert!(
        !project.dir.join("terraform.tfstate.d/prodution").exists(),
        "the next run would take it for real"
    );
    project.env.remove("TF_WORKSPACE");

    let path = project.env.insert("PATH", project.sandbox.dir().join("bin").into()).unwrap();
    assert_refused(&project, &["repair"], "neither terraform nor tofu is on PATH");
    project.env.insert("PATH", path);
    project.report(&["repair"]).exits(0).finding("already-exists", "repaired");
}

#[test]
fn rules_are_explained_and_shells_completed_without_any_setup() {
    let mut project = project();
    project.env.clear();
    project.preapply(&["explain"]).exits(0).says("already-exists").says("null-identity");
    project.preapply(&["explain", "token-wait"]).exits(0).says("Waiting for default secret");
    project.preapply(&["completions", "bash"]).exits(0).says("--lock-timeout");
    project.preapply(&["--version"]).exits(0).says(env!("CARGO_PKG_VERSION"));
}

#[track_caller]
fn assert_refused(project: &Project, args: &[&str], cause: &str) {
    let before = files_under(&project.dir);
    let run = project.preapply(args).exits(1).says(cause).never_says("panicked");
    assert_eq!(run.stdout, "", "errors go to standard error");
    assert_eq!(files_under(&project.dir), before, "{run}");
    project.assert_no_temporary_files();
}
