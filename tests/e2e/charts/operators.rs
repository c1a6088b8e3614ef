//! Custom objects behind the release that brings their CRD.

use std::collections::BTreeSet;

use preapply_tests::Project;

use super::{APP, CRD, GADGET, HELM_3, KUBECTL, chart, connect, helm, helm_project, release};
use crate::support::project_with_namespace;

const AFTER: &str = "depends_on = [helm_release.app]";
const OWNED: &str = "{type: object, required: [owner], properties: {owner: {type: string}}}";

fn gadget(name: &str, more: &str) -> String {
    GADGET.replace("{name: one}", &format!("{{name: {name}, namespace: @NS@}}, {more}"))
}

fn manifest(name: &str, body: &str) -> String {
    format!("resource \"kubectl_manifest\" \"{name}\" {{\n yaml_body = {body:?}\n {AFTER}\n}}\n")
}

fn with_kubectl(project: &Project) {
    let kubeconfig = project.cluster.kubeconfig.display().to_string();
    connect(project, HELM_3, &kubeconfig, "");
    let source = format!("required_providers {{\n kubectl = {{ source = {:?} }}\n }}", KUBECTL.0);
    let block = format!("provider \"kubectl\" {{ config_path = {kubeconfig:?} }}");
    project.write("kubectl.tf", format!("terraform {{\n {source}\n}}\n{block}\n"));
    project.init_with(&[("hashicorp/helm", HELM_3), KUBECTL]);
}

#[test]
fn an_object_is_judged_by_the_crd_that_comes_before_it() {
    let project = project_with_namespace();
    let write = |fields: &str, version: &str| {
        let crd = CRD.replace("{type: object}", OWNED);
        chart(
            &project,
            "app",
            &[("crds/kind.yaml", &crd), ("templates/own.yaml", &gadget("own", "owner: a"))],
        );
        chart(&project, "user", &[("templates/one.yaml", &gadget("charted", fields))]);
        let main = [
            release("app", "app", ""),
            release("user", "user", AFTER),
            manifest("raw", &gadget("raw", fields)),
            manifest("old", &gadget("old", "owner: a").replace("/v1", version)),
        ];
        project.write("main.tf", main.concat());
    };
    write("colour: blue", "/v1beta1");
    with_kubectl(&project);
    let run = project.report(&["check"]).exits(3);
    let run = run.reports("refused", "blocked", &["helm_release.user", "kubectl_manifest.raw"]);
    run.about("helm_release.user").mentions("owner: Required value").mentions(APP);
    run.finding("missing-crd", "warning").mentions(".example.com/v1.");

    write("owner: a", "/v1");
    let run = project.report(&["check", "--strict"]).finds_nothing();
    assert_eq!(run.json()["checked"], 4, "{run}");
    let said = Vec::from_iter(run.stderr.lines());
    assert_eq!(said.len(), BTreeSet::from_iter(&said).len(), "a step is announced twice in {run}");

    write("colour: blue", "/v1beta1");
    let applied = project.apply(&["-json"]).exits(1).says("owner: Required value");
    assert_eq!(applied.stdout.matches("\"apply_errored\"").count(), 3, "{applied}");
    write("owner: a", "/v1");
    helm(&project, &["uninstall", "user"]);
    project.converges(&[]);
}

#[test]
fn the_crds_of_a_subchart_are_compared_unless_that_is_turned_off() {
    let project = helm_project(HELM_3, &release("app", "app", ""));
    let write = |crd: &str| {
        let head = "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: kinds, condition: kinds.enabled}]}";
        let own = "{apiVersion: v2, name: kinds, version: 1.0.0}";
        chart(
            &project,
            "app",
            &[
                ("Chart.yaml", head),
                ("templates/config.yaml", ""),
                ("charts/kinds/Chart.yaml", own),
                ("charts/kinds/crds/kind.yaml", crd),
            ],
        );
    };
    write(CRD);
    project.apply(&[]).exits(0);
    write(&CRD.replace("{type: object}", OWNED));
    let with =
        |is_on: bool| release("app", "app", &format!("values = [\"kinds: {{enabled: {is_on}}}\"]"));
    project.write("main.tf", with(false));
    project.report(&["check", "--strict"]).finds_nothing();
    project.write("main.tf", with(true));
    let finding = project.report(&["check"]).exits(0).finding("stale-crd", "warning");
    finding.mentions("lacks owner").mentions("helm show crds ./app |");
    project.apply(&[]).exits(0);
    let path = format!(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/gadgets.{}.example.com",
        project.namespace
    );
    assert!(!project.cluster.get(&path).unwrap()["spec"].to_string().contains("owner"));
}
