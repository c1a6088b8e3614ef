//! Terraform's log holds secrets, and goes to its errors unless it has a file.

use crate::support::*;

#[test]
fn a_log_reaches_its_file_and_never_our_errors() {
    let mut project = project();
    project.configure(hcl![
        r#"data "kubernetes_namespace_v1" "n" {
          metadata { name = "default" }
        }
        output "fails" { value = data.kubernetes_namespace_v1.n.id + 1 }"#
    ]);
    for (variable, path) in [
        ("TF_LOG", ""),
        ("TF_LOG_CORE", "no/such/folder"),
        ("TF_LOG_PROVIDER", "."),
        ("TF_LOG", "/dev/stderr"),
    ] {
        project.env.extend([(variable, "debug".into()), ("TF_LOG_PATH", path.into())]);
        project.terraform(&["plan"]).exits(1).says("[DEBUG]");
        let check = project.preapply(&["check"]).exits(1).says("a number is required");
        check.says("Terraform's log is off").never_says("[DEBUG]");
        project.env.remove(variable);
    }
    project.env.extend([("TF_LOG", "debug".into()), ("TF_LOG_PATH", "log".into())]);
    project.preapply(&["check"]).exits(1).says("a number is required").never_says("log is off");
    assert!(project.read("log").contains("[DEBUG]"));
}
