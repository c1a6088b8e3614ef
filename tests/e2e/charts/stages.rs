//! A release as a first stage, and what an uninstall takes with it.

use super::*;
use crate::support::Scenario;
use crate::support::hcl;

#[test]
fn a_release_that_brings_a_crd_or_a_namespace_is_applied_first() {
    let gadget = r#"resource "kubernetes_manifest" "one" {
        manifest = {
          apiVersion = "@NS@.example.com/v1"
          kind = "Gadget"
          metadata = { name = "one", namespace = "@NS@" }
        }
        depends_on = [helm_release.operator]
    }"#;
    let main = hcl![
        release("operator", "operator", ""),
        gadget,
        release("app", "app", NEW_HOME),
        hcl::default_account().namespace("${helm_release.app.namespace}"),
    ];
    let project = helm_project(HELM_3, &main);
    chart(&project, "operator", &[("crds/gadget.yaml", CRD)]);
    let blocked = project.report(&["check"]).exits(3).finding("missing-crd", "blocked");
    blocked.mentions("terraform apply -target=helm_release.operator");

    let repaired = project.report(&["repair", "--apply-first"]).exits(0);
    repaired.finding("missing-crd", "repaired");
    repaired.finding("default-account-race", "repaired");
    project.converges(&[]);
}

#[test]
fn an_uninstall_names_the_claim_and_the_crd_that_it_takes() {
    let claim = |metadata: &str| {
        format!(
            "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{{metadata}}}, \
             spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}}}"
        )
    };
    let project =
        helm_project(HELM_2, &(release("app", "app", "") + &release("plain", "plain", "")));
    let kept = claim("name: kept, annotations: {helm.sh/resource-policy: keep}");
    let files = [
        ("templates/crd.yaml", CRD),
        ("templates/data.yaml", &claim("name: data")),
        ("templates/kept.yaml", &kept),
    ];
    chart(&project, "app", &files);
    chart(&project, "plain", &[]);
    project.apply(&[]).exits(0);

    project.write("main.tf", "");
    project.report(&["check"]).finds_nothing();
    for claim in ["data", "kept"] {
        let bound = r#"{"status": {"phase": "Bound"}}"#;
        project.kubectl(&["patch", "pvc", claim, "--subresource=status", "-p", bound]).exits(0);
    }
    let gadget = project.write("../gadget.yaml", GADGET);
    project.kubectl(&["create", "-f", gadget.to_str().unwrap()]).exits(0);
    let run = project.report(&["check"]).exits(3).never_says("/kept");
    run.matching("destroys-data", "warning")[0].mentions(&format!("{}/data", project.namespace));
    run.matching("destroys-data", "blocked")[0].mentions("gadgets.").mentions("/one");
}
