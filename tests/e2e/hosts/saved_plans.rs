//! `check --plan` and `check --out`.

use super::*;

#[test]
fn a_saved_plan_is_judged_with_its_own_variables_and_targets() {
    for (engine, narrowing) in [
        (Package::TERRAFORM, "-target=kubernetes_config_map_v1.c"),
        (Package::OPENTOFU, "-exclude=kubernetes_service_v1.s"),
    ] {
        let project = Project::new(current_cluster(), engine, PROVIDER).unwrap().with_namespace();
        let main = hcl![
            r#"variable "home" {}"#,
            refused_service("${var.home}"),
            resource("config_map_v1.c", "c")
        ];
        project.configure(&main);
        let (home, spy) = (format!("-var=home={}", project.namespace), project.spy(""));
        let plan = |args: &[&str]| {
            project.terraform(&[&["plan", "-out=saved", &home], args].concat()).exits(0)
        };
        let check = || project.report(&["check", "--plan", "saved", "--terraform", &spy]);
        plan(&[]);
        check().exits(3).reports("refused", "blocked", &[SERVICE]);
        plan(&[narrowing]);
        assert_eq!(
            (check().finds_nothing().json()["checked"].clone(), project.calls("plan")),
            (json!(1), 0)
        );

        // A repair needs a plan, which has the same arguments.
        project.create("configmaps/c", json!({}));
        let run = project
            .report(&["check", "--plan", "saved", "--adopt", "*", "--", "-var=home=other"])
            .exits(2);
        assert_eq!(run.findings().len(), 1, "{run}");
        project.cluster.delete(&project.path("configmaps/c"));

        project.write("main.tf", main + "# edited");
        check().exits(0).finding("plan-changed", "warning").mentions("main.tf changed");
        project.apply(&["saved"]).exits(0);
        check().exits(3).finding("plan-changed", "blocked").mentions("stale");
        project.apply(&["saved"]).exits(1).says("Saved plan is stale");
    }
}

#[test]
fn what_is_no_plan_for_this_run_is_named() {
    let mut project = project_with_namespace();
    project.configure(hcl![resource("config_map_v1.c", "c")]);
    project.terraform(&["plan", "-out=saved"]).exits(0);
    project.terraform(&["plan", "-refresh-only", "-out=refresh"]).exits(0);
    project.write("plan.json", project.terraform(&["show", "-json", "saved"]).stdout);
    let old = Package::terraform("1.5.7").program().unwrap().display().to_string();
    let refused = |project: &Project, args: &[&str], words: &str| {
        drop(project.report(&[&["check", "--plan"], args].concat()).exits(1).says(words))
    };
    refused(&project, &["plan.json"], "plan.json is JSON");
    refused(&project, &["main.tf"], "main.tf is not a plan");
    refused(&project, &["absent"], "absent");
    refused(&project, &["refresh"], "-refresh-only plan");
    refused(
        &project,
        &["saved", "--terraform", &old],
        "was made by version 1.15.5, and this terraform is 1.5.7",
    );
    project.terraform(&["workspace", "new", "other"]).exits(0);
    refused(&project, &["saved"], "is for workspace default, and this run is in other");
    project.env.insert("TF_WORKSPACE", "default".into());
    project.report(&["check", "--plan", "saved"]).finds_nothing();
    project.report(&["repair", "--plan", "saved"]).exits(1).says("--plan");
}

#[test]
fn an_encrypted_plan_needs_its_key_and_can_be_stale() {
    let project =
        Project::new(current_cluster(), Package::OPENTOFU, PROVIDER).unwrap().with_namespace();
    project.write("key.tf", hcl::encrypted_plans(r#""a passphrase that is long""#));
    project.configure(hcl![resource("config_map_v1.c", "c")]);
    project.terraform(&["plan", "-out=saved"]).exits(0);
    let check = || project.report(&["check", "--plan", "saved"]);
    check().finds_nothing();
    project.apply(&["saved"]).exits(0);
    check().exits(3).finding("plan-changed", "blocked").mentions("stale");
    project.write("key.tf", "");
    check().exits(1).says("is encrypted, and cannot be opened");
}

#[test]
fn check_leaves_its_plan_only_when_that_is_ready() {
    let project = project_with_namespace();
    project.configure(hcl![resource("config_map_v1.c", "c")]);
    project.report(&["check", "--out", "saved", "--terraform", &project.spy("")]).finds_nothing();
    assert_eq!(project.calls("plan"), 1);
    project.apply(&["saved"]).exits(0).says("1 added");
    project.write("account.tf", hcl![hcl::default_account()]);
    project.report(&["check", "--out", "saved"]).exits(2);
    assert!(!project.dir.join("saved").exists());
}

#[test]
fn an_approved_plan_spares_a_plan_unless_it_may_be_out_of_date() {
    for (more, plans) in [("", 1), (r#"locals { text = file("main.tf") }"#, 2)] {
        let project = pending_adoption(more);
        project.terraform(&["plan", "-out=approved"]).exits(0);
        let run = project.report(&[
            "repair",
            "--expect",
            "approved",
            "--out",
            "final",
            "--terraform",
            &project.spy(""),
        ]);
        run.exits(0).finding("already-exists", "repaired");
        assert_eq!(project.calls("plan"), plans, "{more}");
        project.apply(&["final"]).exits(0).says("0 added, 1 changed");
    }
}

#[test]
fn a_new_plan_stands_in_only_for_one_whose_frozen_token_has_lapsed() {
    let mut project = project_with_namespace();
    project.env.retain(|name, _| !name.starts_with("KUBE"));
    let issue = |token: &str| {
        let outputs = json!({"token": {"value": token, "type": "string"}});
        let state = json!({"version": 4, "terraform_version": "1.0.0", "outputs": outputs});
        project.write("login.json", state.to_string());
    };
    project.write("ca.pem", project.cluster.authority());
    let login = format!(
        r#"data "terraform_remote_state" "login" {{
          backend = "local"
          config  = {{ path = "login.json" }}
        }}
        provider "kubernetes" {{
          host                   = "{}"
          cluster_ca_certificate = file("ca.pem")
          token                  = data.terraform_remote_state.login.outputs.token
        }}"#,
        project.cluster.url
    );
    project.configure(hcl![login, resource("config_map_v1.c", "c")]);
    project.kubectl(&["create", "serviceaccount", "earlier"]);
    let still_good = project.kubectl(&["create", "token", "earlier"]).stdout;
    for (name, token) in [("good", still_good.trim()), ("lapsed", "no-longer-known")] {
        issue(token);
        project.terraform(&["plan", &format!("-out={name}")]).exits(0);
    }
    issue(&project.cluster.token);

    project.report(&["check", "--plan", "good"]).finds_nothing();
    let checked = project.report(&["check", "--plan", "lapsed"]).exits(2);
    checked.finding("plan-changed", "repairable").mentions("--expect lapsed --out lapsed");
    project
        .preapply(&["repair", "--expect", "lapsed", "--out", "lapsed"])
        .exits(0)
        .says("has lapsed");
    project.apply(&["lapsed"]).exits(0);
}
