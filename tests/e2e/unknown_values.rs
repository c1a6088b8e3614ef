//! Values that are known only after the apply.

use preapply_tests::Run;
use serde_json::{Value, json};

use crate::charts::{HELM_3, KUBECTL, chart, release};
use crate::holders::lead_to;
use crate::support::hcl::{self, resource};
use crate::support::*;

const SETTINGS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, \
                        data: {role: {{ .Values.role }}, size: {{ .Chart.Version | quote }}}}";
const OLD: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}";

fn role(generation: u32) -> String {
    format!("resource \"terraform_data\" \"role\" {{ input = \"role-{generation}\" }}\n")
}

#[track_caller]
fn checks_all(run: Run, writes: usize) -> Value {
    let report = run.exits(0).finds_nothing().json();
    assert_eq!((&report["checked"], &report["unchecked"]), (&json!(writes), &json!([])));
    assert!(!report.to_string().contains("madeup"), "{report}");
    report
}

#[test]
fn every_provider_is_judged_behind_an_id_and_another_resources_output() {
    let project = project();
    lead_to(&project, &project.cluster.kubeconfig.display().to_string());
    let by_id = "${kubernetes_namespace_v1.team.id}";
    let write = |generation, service: &str, templates: &[(&str, &str)]| {
        chart(&project, "app", templates);
        let values = "values = [yamlencode({ role = terraform_data.role.output })]";
        let body = format!(
            r#"yamlencode({{ apiVersion = "v1", kind = "Service", spec = {{ ports = [{{ port = 80 }}] }},
                metadata = {{ name = "{service}", namespace = "{by_id}",
                              annotations = {{ role = terraform_data.role.output }} }} }})"#
        );
        let typed = resource("config_map_v1.c", "c").namespace(by_id);
        let blocks = [
            role(generation),
            hcl::namespace().to_string(),
            typed.with("data = { role = terraform_data.role.output }").to_string(),
            release("app", "app", &format!(" namespace = \"{by_id}\"\n {values}")),
            format!("resource \"kubectl_manifest\" \"s\" {{\n yaml_body = {body}\n}}\n"),
        ];
        project.write("main.tf", blocks.concat());
    };
    let both = [("templates/settings.yaml", SETTINGS), ("templates/old.yaml", OLD)];

    write(1, "No_Name", &both);
    project.init_with(&[("hashicorp/helm", HELM_3), KUBECTL]);
    let refused = project.report(&["check"]).exits(3);
    refused
        .reports("refused", "blocked", &["kubectl_manifest.s"])
        .about("kubectl_manifest.s")
        .mentions("No_Name");

    write(1, "shop", &both);
    checks_all(project.report(&["check", "--strict"]), 4);
    project.apply(&[]).exits(0);

    std::fs::remove_file(project.dir.join("app/templates/old.yaml")).unwrap();
    write(2, "shop", &both[..1]);
    let report = checks_all(project.report(&["check", "--strict", "--diff"]), 3);
    let changes = report["changes"].as_array().unwrap();
    let of = |name: &str| changes.iter().find(|it| it["object"]["name"] == name).unwrap();
    assert_eq!(
        (&of("old")["action"], &of("settings")["fields"]),
        (&json!("delete"), &json!(["data.role"]))
    );
    assert!(
        of("settings")["diff"].as_str().unwrap().contains("role: (known after apply)"),
        "{report}"
    );
    project.converges(&[]);
}

#[test]
fn a_made_up_value_reaches_no_data_source_and_is_refused_in_silence() {
    let project = project_with_namespace();
    project.write("in/a", "a");
    let trace = r#"data "archive_file" "trace" {
        type        = "zip"
        source_dir  = "in"
        output_path = "trace-${terraform_data.role.output}.zip"
    }
    
    "#;
    let both =
        "data = { role = terraform_data.role.output, sum = data.archive_file.trace.output_md5 }";
    let address =
        "spec {\n external_ips = [terraform_data.address.output]\n port { port = 80 }\n }";
    let blocks = [
        role(1) + trace + "resource \"terraform_data\" \"address\" { input = \"192.0.2.1\" }\n",
        resource("config_map_v1.c", "c").with(both).to_string(),
        resource("service_v1.s", "s").with(address).to_string(),
    ];
    project.write("main.tf", blocks.concat());
    project.init_with(&[("hashicorp/archive", "2.8.0")]);

    let report = project.report(&["check", "--strict"]).exits(0).finds_nothing().json();
    assert_eq!(report["unchecked"].as_array().unwrap().len(), 2, "{report}");
    assert!(files_under(&project.dir).iter().all(|it| it.extension().is_none_or(|it| it != "zip")));
    project.converges(&[]);
}
