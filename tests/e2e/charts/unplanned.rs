//! What an apply does, or fails to do, with no line for it in the plan.

use preapply_tests::{PROVIDER, Package, Project};
use serde_json::{Value, json};

use super::{CRD, GADGET, HELM_3, chart, helm_project, release};
use crate::support::{CURRENT, NOTHING, Scenario, hcl, project_with_namespace, resource};

const CHORE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: chore, annotations: \
                     {helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-delete-policy: hook-failed}}}";
const COLOUR: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {colour: '{{ .Values.web.colour }}'}}";

fn rules(report: &Value) -> Vec<String> {
    let line = |it: &Value| format!("{} {}", it["rule"], it["status"]).replace('"', "");
    let mut rules: Vec<String> = report["findings"].as_array().unwrap().iter().map(line).collect();
    rules.sort();
    rules
}

#[test]
fn an_upgrade_that_plans_cleanly_is_told_all_that_it_would_miss() {
    let two_versions = |kind: &str, served: bool| {
        let old = format!(
            "versions: [{{name: v1beta1, served: {served}, storage: false, schema: {{openAPIV3Schema: {{type: object}}}}}}, "
        );
        CRD.replace("versions: [", &old)
            .replace("gadgets", &format!("{}s", kind.to_lowercase()))
            .replace("Gadget", kind)
    };
    let project =
        helm_project(HELM_3, &release("app", "app", "values = [\"web: {colour: blue}\"]"));
    chart(
        &project,
        "app",
        &[
            ("values.yaml", "web: {colour: plain}"),
            ("templates/config.yaml", COLOUR),
            ("templates/chore.yaml", CHORE),
            ("templates/widget.yaml", &two_versions("Widget", true)),
            ("crds/gadget.yaml", CRD),
        ],
    );
    project.report(&["check", "--strict"]).finds_nothing();
    project.apply(&[]).exits(0);
    let widget = project.write(
        "../widget.yaml",
        GADGET
            .replace("Gadget", "Widget")
            .replace("/v1", "/v1beta1")
            .replace("one}", "one, labels: {a: b}}"),
    );
    project.kubectl(&["create", "-f", widget.to_str().unwrap()]).exits(0);

    let newer =
        CRD.replace("{type: object}", "{type: object, properties: {owner: {type: string}}}");
    chart(
        &project,
        "app",
        &[
            ("templates/config.yaml", COLOUR),
            ("templates/widget.yaml", &two_versions("Widget", false)),
            ("crds/gadget.yaml", &newer),
        ],
    );
    project.write("main.tf", release("app", "app", "values = [\"colour: green\"]"));
    let run = project.report(&["check"]).exits(3).says("lacks owner").says("does not read colour");
    assert_eq!(
        rules(&run.json()),
        [
            "already-exists blocked",
            "ignored-input warning",
            "removed-api warning",
            "stale-crd warning"
        ]
    );
    project.apply(&[]).exits(1).says("already exists");
}

#[test]
fn write_only_values_that_would_not_be_sent_are_blocked() {
    let main = |colour: &str, revision: &str| {
        let secret = "set_wo = [{ name = \"word\", value = \"made-up\" }]";
        release("app", "app", &format!("values = [\"colour: {colour}\"]\n {secret}\n {revision}"))
    };
    let project = helm_project(HELM_3, &main("blue", "set_wo_revision = 1"));
    project.apply(&[]).exits(0);
    project.write("main.tf", main("green", "set_wo_revision = 2"));
    assert_eq!(project.report(&["check"]).finds_nothing().json()["checked"], 1);
    // What does not depend on them is judged.
    let invalid = project.write(
        "app/templates/invalid.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: Not_A_Name}}",
    );
    project.report(&["check"]).exits(3).finding("refused", "blocked");
    std::fs::remove_file(invalid).unwrap();
    project.write("main.tf", main("green", "set_wo_revision = 1"));
    project
        .report(&["check"])
        .exits(3)
        .says("Raise set_wo_revision to 2")
        .matching("destroys-data", "blocked");
    project.apply(&[]).exits(0);
    assert_eq!(project.live("configmaps/app")["data"], json!({"colour": "green"}));
}

#[test]
fn a_controllers_annotation_and_a_secret_with_no_revision_are_told() {
    let main = |lifecycle: &str, revision: &str| {
        format!(
            r#"
        resource "kubernetes_config_map_v1" "c" {{
          metadata {{
            name      = "c"
            namespace = "@NS@"
          }}
          {lifecycle}
        }}
        resource "kubernetes_secret_v1" "s" {{
          metadata {{
            name      = "s"
            namespace = "@NS@"
          }}
          data_wo = {{ word = "made-up" }}
          {revision}
        }}"#
        )
    };
    let project = project_with_namespace();
    project.configure(main("", ""));
    project.report(&["check"]).exits(3).matching("ignored-input", "blocked");
    project.apply(&[]).exits(0);
    assert!(project.live("secrets/s")["data"].is_null());

    project
        .kubectl(&["annotate", "configmap", "c", "--field-manager=cloud", "example.com/zone=a"])
        .exits(0);
    let ignore = r#"ignore_changes = [metadata[0].annotations["example.com/zone"]]"#;
    let run = project.preapply(&["check"]).exits(0).says(ignore);
    run.says("warning[controller-conflict]").says("warning[ignored-input]");
    project.write("main.tf", main(&format!("lifecycle {{ {ignore} }}"), "data_wo_revision = 1"));
    project.report(&["check", "--strict"]).finds_nothing();
}

#[test]
fn what_admission_puts_back_at_each_write_is_told() {
    let flags = [
        "--feature-gates=MutatingAdmissionPolicy=true",
        "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
    ];
    let cluster = preapply_tests::Cluster::start_with(CURRENT, &flags.map(Into::into)).unwrap();
    let (api, metadata) = ("/apis/admissionregistration.k8s.io/v1beta1", json!({"name": "stamp"}));
    let rules = json!([{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE", "UPDATE"]}]);
    let mutation = json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": "Object{metadata: Object.metadata{labels: {'stamp': 'yes'}}}"}});
    let policy = json!({"matchConstraints": {"resourceRules": rules}, "reinvocationPolicy": "Never", "mutations": [mutation]});
    cluster.create(
        &format!("{api}/mutatingadmissionpolicies"),
        json!({"metadata": metadata, "spec": policy}),
    );
    cluster.create(
        &format!("{api}/mutatingadmissionpolicybindings"),
        json!({"metadata": metadata, "spec": {"policyName": "stamp"}}),
    );
    let project = Project::new(&cluster, Package::TERRAFORM, PROVIDER).unwrap().with_namespace();
    preapply_tests::eventually("the policy", || {
        let tried = cluster.request(
            "POST",
            &project.path("configmaps?dryRun=All"),
            Some(json!({"metadata": metadata})),
        );
        tried.ok()?["metadata"]["labels"].as_object().map(drop)
    });

    project.configure(hcl![resource("config_map_v1.c", "c")]);
    let at_create = project.report(&["check"]).exits(0).finding("controller-conflict", "warning");
    project.apply(&[]).exits(0);
    let help = project
        .report(&["check"])
        .exits(0)
        .finding("controller-conflict", "warning")
        .mentions("never settles")
        .help
        .clone();
    assert_eq!(at_create.help, help);
    project.apply(&[]).exits(0).says("1 changed");
    project.write(
        "main.tf",
        hcl![resource("config_map_v1.c", "c").with(help.split_once('\n').unwrap().1)],
    );
    assert_eq!(project.changes(&[]), NOTHING);
}

#[test]
fn an_upgrade_that_reverts_a_patch_resource_is_listed_for_any_identity() {
    let patch = "resource \"kubernetes_config_map_v1_data\" \"fix\" {\n metadata {\n name = \"app\"\n \
                 namespace = \"@NS@\"\n }\n data = { colour = \"red\" }\n force = true\n \
                 depends_on = [helm_release.app]\n}\n";
    let main = |more: &str| {
        release("app", "app", &format!("values = [\"colour: blue\"]\n {more}")) + patch
    };
    let project = helm_project(HELM_3, &main(""));
    project.apply(&[]).exits(0);
    project.write("main.tf", main("description = \"again\""));
    let reader = project.cluster.user(&format!("reader-{}", project.namespace));
    project.kubectl(&[
        "create",
        "role",
        "read",
        "--verb=get,list",
        "--resource=configmaps,secrets",
    ]);
    project.kubectl(&["create", "rolebinding", "read", "--role=read", "--user", &reader.name]);
    for kubeconfig in [&project.cluster.kubeconfig, &reader.kubeconfig] {
        let run = project.report(&["check", "--kubeconfig", kubeconfig.to_str().unwrap()]).exits(0);
        assert_eq!(run.json()["changes"][0]["fields"], json!(["data.colour"]), "{run}");
    }
    project.apply(&[]).exits(0);
    assert_eq!(project.live("configmaps/app")["data"]["colour"], "blue");
}
