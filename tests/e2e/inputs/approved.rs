//! Planning again with the variables and replacements of an approved plan.

use preapply_terraform::unstable::{PlanArgs, Setup, Terraform};
use preapply_tests::{Package, Project};
use serde_json::{Value, json};

use super::seen_in;
use crate::support::*;

const MODULE: &str = r#"
    variable "text" { sensitive = true }
    variable "number" { type = number }
    variable "set" { type = set(object({ a = bool, b = optional(string, "b") })) }
    variable "by_default" { default = "default" }
    variable "own" {}
    variable "passing" {
      ephemeral = true
      default   = "default"
      validation {
        condition     = var.passing == "today"
        error_message = "The default took the place of the value."
      }
    }
    resource "terraform_data" "a" { for_each = toset(["it's"]) }
    output "seen" {
      value     = [var.text, var.number, var.set, var.by_default, var.own]
      sensitive = true
    }"#;

#[test]
fn approved_values_beat_all_but_the_users_own_flags() {
    let given =
        ["-var=text=hunter2 ${a}", "-var=number=1.5", "-var=set=[{a=true}]", "-var=own=old"];
    for engine in [Package::TERRAFORM, Package::OPENTOFU] {
        let mut project = Project::new(current_cluster(), engine, PROVIDER).unwrap();
        project.env.insert("TF_VAR_passing", "today".into());
        project.configure(MODULE);
        project.apply(&given).exits(0);
        let plan = ["plan", "-out=approved", r#"-replace=terraform_data.a["it's"]"#];
        project.terraform(&[&plan, &given[..]].concat()).exits(0);
        let shown = |file: &str| project.terraform(&["show", "-json", file]).exits(0).json();

        project.write("today.auto.tfvars", "number = 2");
        let spy = project.spy("export TF_VAR_passing=today TF_VAR_by_default=today");
        let setup = Setup {
            dir: &project.dir,
            binary: Some(spy.as_ref()),
            args: PlanArgs::new(&["-var=own=new".into()]).unwrap(),
            lock_timeout: None,
            interrupt: Default::default(),
        };
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let mut terraform = Terraform::open(setup).await.unwrap();
            let approved = terraform.show(&project.dir.join("approved")).await.unwrap();
            terraform.follow(&approved, &terraform.configuration().unwrap()).unwrap();
            let planned = terraform.plan(&[]).await.unwrap();
            assert_eq!(planned.plan.failure, None);
            std::fs::copy(planned.as_ref(), project.dir.join("today")).unwrap();
        });

        let mut expected = seen_in(&project, "approved");
        expected[4] = Value::from("new");
        assert_eq!(seen_in(&project, "today"), expected);
        let change = &shown("today")["resource_changes"][0]["change"];
        assert_eq!(change["actions"], json!(["delete", "create"]));
        assert!(!project.read("../calls").contains("hunter2"));
    }
}
