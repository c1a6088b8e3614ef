//! `--apply-first`, and the rules that ask for it.

use preapply_tests::{PROVIDER, Package, Project, Signal};

use super::{addresses, crd, ledger, manifest};
use crate::support::hcl::MANAGED_NAMESPACE;
use crate::support::{
    NOTHING, Scenario, cluster_wide, current_cluster, hcl, project, project_with_namespace,
    resource,
};

const SHOP: &str = r#"module.t["shop"].kubernetes_namespace_v1.n"#;

/// The shape of widely used namespace modules: a `depends_on`, and the id as the output.
fn tenants(p: &Project<'_>, first: &str) {
    p.write(
        "tenant/main.tf",
        hcl![
            "variable \"name\" {}\noutput \"name\" { value = kubernetes_namespace_v1.n.id }",
            format!("resource \"terraform_data\" \"first\" {{\n{first}\n}}"),
            cluster_wide("namespace_v1.n", "${var.name}")
                .with("depends_on = [terraform_data.first]"),
        ],
    );
    let each = r#"for_each = toset(["pay", "shop"])"#;
    p.configure(hcl![
        format!(
            "module \"t\" {{\nsource = \"./tenant\"\n{each}\nname = \"@NS@-${{each.key}}\"\n}}"
        ),
        r#"resource "terraform_data" "unrelated" {}"#,
        hcl::default_account().namespace("${module.t[each.key].name}").with(each),
    ]);
}

#[test]
fn a_namespace_behind_a_depends_on_is_applied_first_and_nothing_else_is() {
    let p = project();
    tenants(&p, "");
    let blocked = p.report(&["repair"]).exits(3);
    let shop = blocked.about(r#"kubernetes_service_account_v1.default["shop"]"#);
    assert!(
        shop.mentions("--apply-first")
            .help
            .ends_with(&format!("\nterraform apply -target='{SHOP}'"))
    );
    let both =
        format!("terraform apply -target='{}' -target='{SHOP}'", SHOP.replace("shop", "pay"));
    let grouped = p.preapply(&["check"]).exits(3).says(&both);
    assert_eq!(grouped.stdout.matches("cannot be created ahead").count(), 1, "{grouped}");
    p.report(&["check", "--apply-first"]).exits(2);
    assert!(addresses(&p).is_empty());

    let repaired = p.preapply(&["repair", "--apply-first", "--out", "tfplan"]).exits(0);
    repaired.says(&format!("{SHOP}: Creation complete")).says("does not take back");
    let applied = addresses(&p);
    assert!(
        applied.len() == 6 && applied.iter().all(|it| !it.contains("unrelated")),
        "{applied:?}"
    );
    p.terraform(&["apply", "tfplan"]).exits(0);
    assert_eq!(p.changes(&[]), NOTHING);
    p.report(&["repair", "--apply-first"]).exits(0).finds_nothing();
}

#[test]
fn a_stage_is_given_its_ephemeral_variables_again() {
    stage_with_variables(Package::TERRAFORM, "ephemeral = true");
    stage_with_variables(Package::OPENTOFU, "ephemeral = true");
}

#[test]
#[ignore = "`cargo xtask pre-release` runs it"]
fn a_stage_is_given_only_the_variables_that_terraform_1_10_takes_beside_a_plan() {
    stage_with_variables(Package::terraform("1.10.0"), "");
    stage_with_variables(Package::terraform("1.10.2"), "ephemeral = true");
}

fn stage_with_variables(engine: Package, ephemeral: &str) {
    let p = Project::new(current_cluster(), engine, PROVIDER).unwrap();
    p.configure(hcl![
        format!("variable \"token\" {{\n{ephemeral}\n}}"),
        "variable \"sizes\" { type = list(number) }",
        r#"resource "terraform_data" "base" { input = var.sizes }"#,
        hcl::namespace().with("depends_on = [terraform_data.base]"),
        hcl::default_account().namespace(MANAGED_NAMESPACE),
    ]);
    let repair = p.report(&["repair", "--apply-first", "--", "-var=token=t", "-var=sizes=[1]"]);
    repair.exits(0).finding("default-account-race", "repaired");
    assert_eq!(addresses(&p).len(), 3, "{engine:?}");
}

#[test]
fn a_stage_never_replaces_and_one_that_fails_reports_what_it_made() {
    let p = project();
    let provisioner = "provisioner \"local-exec\" {\ncommand = \"false\"\n}";
    p.configure(hcl![
        r#"resource "terraform_data" "base" {}"#,
        hcl::namespace().with(provisioner).with("depends_on = [terraform_data.base]"),
        hcl::default_account().namespace(MANAGED_NAMESPACE),
    ]);
    let failed = p.report(&["repair", "--apply-first"]).exits(1).json();
    let writes = ["May have applied kubernetes_namespace_v1.team.", "Applied terraform_data.base."];
    assert_eq!(failed["writes"], serde_json::json!(writes));

    tenants(&p, "triggers_replace = 1");
    p.apply(&[r#"-target=module.t["pay"].terraform_data.first"#]).exits(0);
    tenants(&p, "triggers_replace = 2");
    let before = p.state_file();
    let blocked = p.report(&["repair", "--apply-first"]).exits(3).findings();
    blocked[0].mentions(r#"would replace module.t["pay"].terraform_data.first"#);
    assert_eq!(p.state_file(), before);
}

#[test]
fn a_stage_keeps_to_the_approved_plan_and_goes_on_after_an_interruption() {
    let p = project();
    let slow = r#"resource "terraform_data" "slow" {
        depends_on = [terraform_data.base]
        provisioner "local-exec" { command = "touch ../began; exec sleep 600" }
    }"#;
    let configure = |count: u8| {
        p.configure(hcl![
            format!(r#"resource "terraform_data" "base" {{ count = {count} }}"#),
            slow,
            hcl::namespace().with("depends_on = [terraform_data.slow]"),
            hcl::default_account().namespace(MANAGED_NAMESPACE),
        ]);
    };
    configure(1);
    p.terraform(&["plan", "-out=approved"]).exits(0);
    let gated = ["repair", "--apply-first", "--expect", "approved"];
    configure(2);
    p.report(&gated).exits(3).reports("plan-changed", "blocked", &["terraform_data.base[1]"]);
    assert!(addresses(&p).is_empty());

    configure(1);
    let mut running = p.start(&gated);
    running.until("the provisioner", || p.sandbox.dir().join("began").exists());
    running.signal(Signal::INT);
    running.finish().exits(1).says("Applied terraform_data.base[0].");
    // Terraform taints what it was creating, and a stage replaces nothing.
    p.report(&gated).exits(3).says("terraform_data.slow");
    p.terraform(&["untaint", "terraform_data.slow"]).exits(0);
    p.report(&gated).exits(0);
    p.converges(&[]);
}

#[test]
fn a_cluster_its_namespace_a_crd_and_its_resource_go_through_in_one_run() {
    let p = project();
    let connection = |trigger: u8| {
        let path = p.cluster.kubeconfig.display();
        let host =
            &p.cluster.kubeconfig_with(serde_json::json!({}))["clusters"][0]["cluster"]["server"];
        // With `config_path`, a provider that does not know its host stays in the lab.
        p.write("cluster.tf", hcl![
            format!("resource \"terraform_data\" \"cluster\" {{\ninput = {host}\ntriggers_replace = {trigger}\n}}"),
            format!("provider \"kubernetes\" {{\nhost = terraform_data.cluster.output\nconfig_path = \"{path}\"\n}}"),
        ]);
    };
    connection(1);
    p.configure(hcl![
        hcl::namespace().with("provisioner \"local-exec\" {\ncommand = \"true\"\n}"),
        hcl::default_account().namespace(MANAGED_NAMESPACE),
        manifest("crd", &crd(&p, &[("v1", true)]), ""),
        ledger("v1", "depends_on = [kubernetes_manifest.crd, kubernetes_namespace_v1.team]"),
    ]);
    let blocked = p.report(&["check"]).exits(3).finding("cluster-unknown", "blocked");
    blocked.mentions("terraform apply -target=terraform_data.cluster");

    let repaired = p.report(&["repair", "--apply-first"]).exits(0);
    for rule in ["cluster-unknown", "missing-crd", "default-account-race"] {
        repaired.finding(rule, "repaired");
    }
    assert!(!addresses(&p).contains(&"kubernetes_manifest.books".to_owned()));
    p.converges(&[]);

    connection(2);
    p.write("new.tf", hcl![resource("config_map_v1.c", "c")]);
    let blocked =
        p.report(&["repair", "--apply-first"]).exits(3).finding("cluster-unknown", "blocked");
    blocked.mentions("terraform_data.cluster, which the plan replaces");
}

#[test]
fn a_kind_that_nothing_installs_is_blocked_and_a_stage_stays_within_the_targets() {
    let p = project_with_namespace();
    p.configure(ledger("v1", ""));
    let blocked = p.report(&["repair", "--apply-first"]).exits(3).finding("missing-crd", "blocked");
    blocked.mentions("Install the CRD that defines Ledger");

    p.write("crd.tf", manifest("crd", &crd(&p, &[("v1", true)]), ""));
    p.report(&["repair", "--apply-first", "--", "-target=kubernetes_manifest.books"]).exits(3);
    assert!(addresses(&p).is_empty());
    p.report(&["check", "--apply-first"]).exits(2).finding("missing-crd", "repairable");
}

#[test]
fn a_manifest_whose_plan_needs_its_namespace_gets_it_first() {
    let p = project();
    let mut schemaless = crd(&p, &[("v1", true)]);
    schemaless["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        serde_json::json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    p.cluster.create(super::CRDS, schemaless);
    super::await_versions(&p, 1);
    p.configure(hcl![hcl::namespace(), ledger("v1", "")]);
    p.report(&["repair", "--apply-first"]).exits(0).finding("missing-namespace", "repaired");
    p.converges(&[]);
}

#[test]
fn a_namespace_that_is_named_by_a_literal_or_patched_into_is_created_ahead() {
    let p = project();
    let patch = "api_version = \"v1\"\nkind = \"ServiceAccount\"\nlabels = { role = \"reader\" }";
    p.configure(hcl![
        hcl::namespace(),
        resource("labels.x", "default").namespace(MANAGED_NAMESPACE).with(patch),
        cluster_wide("namespace_v1.other", "@NS@-b"),
        resource("config_map_v1.c", "c").namespace("@NS@-b"),
    ]);
    let repaired = p.report(&["repair"]).exits(0);
    let repaired = repaired.reports("default-account-race", "repaired", &["kubernetes_labels.x"]);
    repaired.reports("missing-namespace", "repaired", &["kubernetes_config_map_v1.c"]);
    assert_eq!(addresses(&p), ["kubernetes_namespace_v1.other", "kubernetes_namespace_v1.team"]);
    p.converges(&[]);
}
