//! The upgrade that the manual shows.

use super::*;

const RELEASE: &str = r#"resource "helm_release" "shop" {
  name      = "shop"
  namespace = "shop"
  chart     = "./shop"
  values    = [file("values.yaml")]
}
"#;

const TEMPLATES: &str = r#"apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: "web:{{ .Values.tag }}"
          resources: {requests: {memory: {{ .Values.memory }} }}
{{- if .Values.banner }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: banner}}
{{- end }}
"#;

#[test]
fn the_manual_shows_what_is_printed() {
    let cluster = cluster_with_nodes();
    let mut project = project_on(&cluster);
    // The samples name it.
    project.namespace = "shop".into();
    let project = project.with_namespace();
    add_quota(&project, json!({"requests.memory": "1Gi"}));
    project.write("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    project.write("shop/templates/all.yaml", TEMPLATES);
    project.write("main.tf", RELEASE);
    project.write("values.yaml", "{tag: '1.4', memory: 256Mi, banner: true}");
    project.apply(&[]).exits(0);

    project.write("values.yaml", "{tag: '1.5', memory: 1Gi, banner: false}");
    assert_sample("README.md", &project.preapply(&["check"]).exits(3).stdout);

    project.write("values.yaml", "{tag: '1.5', memory: 512Mi, banner: false}");
    project.write("account.tf", hcl![hcl::default_account()]);
    let repaired = project.preapply(&["repair", "--diff", "--out", "tfplan"]).exits(0).stdout;
    assert_sample("docs/reports.md", &repaired);
    assert_sample("docs/first-week.md", &repaired);
}
