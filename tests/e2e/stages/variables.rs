//! A first stage on an OpenTofu that refuses variables beside a saved plan.

use preapply_tests::Package;

use super::*;
use crate::support::hcl::MANAGED_NAMESPACE;
use crate::support::{current_cluster, hcl};

#[test]
#[ignore = "`cargo xtask pre-release` runs it"]
fn a_stage_is_applied_with_variables_even_if_one_is_the_key_of_its_plan() {
    let p = Project::new(current_cluster(), Package::opentofu("1.9.1"), "2.38.0").unwrap();
    let key = "key=correct horse battery staple";
    p.write(
        "main.tf",
        hcl![
            r#"variable "key" {}"#,
            hcl::encrypted_plans("var.key"),
            r#"resource "terraform_data" "base" { input = var.key }"#,
            hcl::namespace().with("depends_on = [terraform_data.base]"),
            hcl::default_account().namespace(MANAGED_NAMESPACE),
        ],
    );
    let plugins = format!("-plugin-dir={}", p.plugins.display());
    p.terraform(&["init", &plugins, "-var", key]).exits(0);
    let repaired = p.report(&["repair", "--apply-first", "--", "-var", key]).exits(0);
    repaired.says("Applied terraform_data.base.").finding("default-account-race", "repaired");
}
