//! Who holds an object after the apply, whichever providers it passes between.
//!
//! Each project holds many independent cases, because every run of Terraform takes seconds.

mod blocks;
mod connections;
mod creates;
mod data;
mod doubts;
mod kubectl;
mod letting_go;
mod releases;
mod removals;
mod stages;
mod taints;
mod undo;

use std::collections::BTreeMap;

use preapply_tests::{Project, Run};
use serde_json::Value;

use crate::charts::{HELM_3, KUBECTL, chart, connect};
use crate::support::{Scenario, project_with_namespace};

const EACH_OBJECT: &str = "{{- range .Values.objects }}\n---\n{{ toYaml . }}\n{{- end }}\n";

/// A project that can use all three providers, in which `./list` is a chart of whatever objects
/// its values list.
fn mixed_project(main: &str) -> Project<'static> {
    let p = project_with_namespace();
    chart(&p, "list", &[("templates/config.yaml", EACH_OBJECT)]);
    p.write("main.tf", main);
    lead_to(&p, &p.cluster.kubeconfig.display().to_string());
    p.init_with(&[("hashicorp/helm", HELM_3), KUBECTL]);
    p
}

/// Points the helm and kubectl providers at a kubeconfig.
pub(crate) fn lead_to(p: &Project, kubeconfig: &str) {
    connect(p, HELM_3, kubeconfig, "");
    let required = "required_providers {\n kubectl = { source = \"alekc/kubectl\" }\n }";
    let block = format!("provider \"kubectl\" {{ config_path = {kubeconfig:?} }}");
    p.write("kubectl.tf", format!("terraform {{\n {required}\n}}\n{block}\n"));
}

/// The uid of each ConfigMap in the project's namespace, by name.
fn uids(p: &Project) -> BTreeMap<String, String> {
    let text = |map: &Value, field: &str| map["metadata"][field].as_str().unwrap().to_owned();
    let listed = p.live("configmaps");
    let maps = listed["items"].as_array().unwrap().iter();
    // A controller adds this one in its own time.
    let ours = maps.filter(|map| text(map, "name") != "kube-root-ca.crt");
    ours.map(|map| (text(map, "name"), text(map, "uid"))).collect()
}

/// Asserts that the report has these findings and no others, each as its rule, status and address.
#[track_caller]
fn assert_verdicts(run: &Run, expected: &[(&str, &str, &str)]) {
    let findings = run.findings();
    let mut found: Vec<_> = findings
        .iter()
        .map(|it| (&*it.rule, &*it.status, it.address.as_deref().unwrap_or_default()))
        .collect();
    let mut expected = expected.to_vec();
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!(found, expected, "{run}");
}
