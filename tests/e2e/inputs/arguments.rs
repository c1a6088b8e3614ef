//! `TF_CLI_ARGS`, which Terraform does not split as a shell would.

use preapply_tests::{Package, Project};

use super::seen_in;
use crate::support::*;

const MODULE: &str = r#"
    variable "a" { default = "unset" }
    variable "b" { default = "unset" }
    output "seen" { value = [var.a, var.b] }"#;

#[test]
fn the_same_words_are_read() {
    for engine in [Package::TERRAFORM, Package::OPENTOFU] {
        let mut project = Project::new(current_cluster(), engine, PROVIDER).unwrap();
        project.configure(MODULE);
        for (line, expected) in [
            (r#"-var "a=C:\dir" -var 'b=C:\dir'"#, ["C:dir", r"C:\dir"]),
            ("-var a=1;ignored -var b=2", ["1", "unset"]),
            ("-var a=#1\n-var\tb=$HOME", ["#1", "$HOME"]),
            (r#"-var "a=it's (so) & `so`" -var b=\"x\ y\""#, ["it's (so) & `so`", "\"x y\""]),
            ("-var a=`x y` -var=b=", ["`x y`", ""]),
        ] {
            project.env.insert("TF_CLI_ARGS_plan", line.into());
            project.terraform(&["plan", "-out=theirs"]).exits(0);
            project.preapply(&["repair", "--out", "ours"]).exits(0);
            for plan in ["theirs", "ours"] {
                assert_eq!(seen_in(&project, plan), serde_json::json!(expected), "{plan}: {line}");
            }
        }
        for line in ["-var a=f(x)", "-var 'a=open", r"-var a=\"] {
            project.env.insert("TF_CLI_ARGS_plan", line.into());
            project.terraform(&["plan"]).exits(1).says("invalid command line string");
            project.preapply(&["check"]).exits(1).says("cannot split TF_CLI_ARGS_plan");
        }
    }
}
