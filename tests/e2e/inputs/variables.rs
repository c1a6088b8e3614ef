//! Variables that come from a pipe, or that every command needs.

use preapply_tests::Signal;

use super::{bash, seen_in};
use crate::support::hcl::default_account;
use crate::support::*;

const MODULE: &str = r#"
    variable "env" { default = "dev" }
    output "seen" { value = var.env }"#;

#[test]
fn a_var_file_that_can_be_read_only_once_reaches_every_plan() {
    let project = pending_adoption(MODULE);
    project.write("prod", r#"env = "prod""#);
    project.write("prod-json", r#"{"env": "prod"}"#);
    bash(&project, "mkfifo fifo.json && ln -s /dev/stdin link.json").exits(0);
    for line in [
        "RUN -var-file=<(cat prod)",
        "cat prod | RUN -var-file /dev/stdin",
        "RUN -var-file=link.json < prod-json",
        "cat prod-json > fifo.json & RUN -var env=first --var-file=fifo.json",
        "exec 7< <(cat prod); TF_CLI_ARGS_plan=-var-file=/dev/fd/7 RUN",
    ] {
        for run in ["$terraform plan -out=plan", "$preapply repair --out plan --"] {
            bash(&project, &line.replace("RUN", run)).exits(0);
            assert_eq!(seen_in(&project, "plan"), "prod", "{run}: {line}");
        }
        project.assert_no_temporary_files();
    }
    assert!(project.entries().contains_key(DEFAULT_ACCOUNT));
}

#[test]
fn the_copy_is_private_and_its_source_bounded() {
    let project = project();
    project.configure(MODULE);
    let spy = project.spy(r#"find "$TMPDIR" -name stdin -perm 600 >> "$lab/copies""#);
    let line =
        format!("echo 'env = 1' | $preapply check --terraform {spy} -- -var-file=/dev/stdin");
    bash(&project, &line).exits(0);
    assert!(project.read("../copies").contains("/preapply-"));

    project.preapply(&["check", "--", "-var-file=/dev/zero"]).exits(1).says("limit of 64 MiB");

    bash(&project, "mkfifo silent").exits(0);
    let mut check = project.start(&["check", "--", "-var-file=silent"]);
    preapply_tests::eventually("the read", || check.printed().contains("reading").then_some(()));
    assert!(check.is_running());
    check.signal(Signal::INT);
    check.finish().exits(1).says("interrupted");
    project.assert_no_temporary_files();

    for name in ["terraform.tfvars", "a.auto.tfvars.json"] {
        let line =
            format!("mv silent {name}; $preapply check; code=$?; mv {name} silent; exit $code");
        bash(&project, &line).exits(1).says(&format!("{name} can be read only once"));
    }
}

#[test]
fn a_const_variable_reaches_every_command_that_takes_it() {
    let mut project = project_with_namespace();
    project.write("m/main.tf", hcl![default_account()]);
    project.write(
        "main.tf",
        "variable \"from\" {\n type = string\n const = true\n}\nmodule \"m\" { source = var.from }",
    );
    project.env.insert("TF_VAR_from", "./m".into());
    project.init();
    project.terraform(&["workspace", "new", "other"]).exits(0);
    project.env.remove("TF_VAR_from");

    project.terraform(&["plan", "-input=false"]).exits(1).says("from");
    project.preapply(&["repair"]).exits(1).says("required variable");
    let repair = project.report(&["repair", "--", "-var=from=./m"]);
    repair.exits(0).finding("already-exists", "repaired");
    project.apply(&["-var=from=./m"]).exits(0).says("0 added");
}
