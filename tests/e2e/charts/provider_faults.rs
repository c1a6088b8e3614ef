//! Each row of the table of known faults that the lab can run: the finding, the real failure, and
//! that the way out works.

use std::{fs, thread};

use preapply_tests::{Package, Project, Run, eventually};
use serde_json::json;

use super::{APP, HELM_2, HELM_3, WEB, chart, connect, helm, helm_project, release};
use crate::support::{Scenario, Stub};

/// Asserts that the apply fails, and that `explain` then gives `remedy`.
#[track_caller]
fn fails(project: &Project, remedy: &str) {
    let failed = project.apply(&[]).exits(1);
    project.preapply(&["explain", "--format", "markdown", &failed.stderr]).exits(0).says(remedy);
}

fn switch_to(project: &Project, version: &'static str) {
    fs::remove_file(project.dir.join(".terraform.lock.hcl")).unwrap();
    connect(project, version, &project.cluster.kubeconfig.display().to_string(), "");
    project.init_with(&[("hashicorp/helm", version)]);
}

/// The archive of `./app`, which is then gone.
fn packed(project: &Project) -> Vec<u8> {
    helm(project, &["package", "app", "--destination", ".."]);
    fs::remove_dir_all(project.dir.join("app")).unwrap();
    fs::read(project.dir.join("../app-1.0.0.tgz")).unwrap()
}

fn from(repository: &str, version: &str) -> String {
    let source = format!("repository = {repository:?}\n version = {version:?}");
    release("app", "app", &source).replace("./app", "app")
}

#[test]
fn a_chart_that_is_absent_or_shadowed_by_a_folder_is_told_from_a_broken_one() {
    let project = helm_project(HELM_2, &release("app", "app", ""));
    let archive = packed(&project);
    let repository = Stub::start(move |request| {
        let entry = |it| json!({"apiVersion": "v2", "name": "app", "version": it, "urls": [format!("app-{it}.tgz")]});
        let index =
            json!({"apiVersion": "v1", "entries": {"app": [entry("1.0.0"), entry("2.0.0")]}});
        match &*request.path {
            "/index.yaml" => request.reply(200, index.to_string()),
            "/app-1.0.0.tgz" => request.reply(200, &archive),
            _ => request.reply(404, ""),
        }
    });
    project.write("main.tf", from(&repository.url(), "2.0.0"));
    project
        .report(&["check"])
        .exits(0)
        .finding("refused", "warning")
        .mentions("app-2.0.0.tgz : 404");
    project.report(&["repair"]).exits(3).finding("refused", "blocked");

    project.write("main.tf", from(&repository.url(), "1.0.0"));
    project.write("app/notes.txt", "");
    project
        .report(&["check"])
        .exits(3)
        .finding("refused", "blocked")
        .mentions("That folder is ./app.");
    fails(&project, "Rename that folder");
    switch_to(&project, HELM_3);
    project
        .report(&["check"])
        .exits(3)
        .finding("refused", "blocked")
        .mentions("Rename that folder");

    chart(
        &project,
        "app",
        &[("templates/local.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: local}}")],
    );
    project.report(&["check"]).exits(0).finding("ignored-input", "warning");
    project.apply(&[]).exits(0);
    project.live("secrets/local");
}

#[test]
#[ignore = "for `cargo xtask pre-release`"]
fn provider_2_misses_a_tag_with_a_prefix() {
    let project = helm_project(HELM_2, &release("app", "app", ""));
    let blobs =
        [br#"{"apiVersion": "v2", "name": "app", "version": "1.0.0"}"#.to_vec(), packed(&project)];
    let digest = |blob: &[u8]| {
        let file = project.dir.join("../blob");
        fs::write(&file, blob).unwrap();
        let mut openssl = project.command(Package::OPENSSL.program().unwrap());
        format!(
            "sha256:{}",
            &Run::of(openssl.args(["dgst", "-sha256", "-r"]).arg(file)).exits(0).stdout[..64]
        )
    };
    let part = |kind: &str, blob: &[u8]| json!({"mediaType": format!("application/vnd.cncf.helm.{kind}"), "digest": digest(blob), "size": blob.len()});
    let listing = json!({
        "schemaVersion": 2, "config": part("config.v1+json", &blobs[0]),
        "layers": [part("chart.content.v1.tar+gzip", &blobs[1])],
    });
    let listing = listing.to_string().into_bytes();
    let tags = json!({"name": "app", "tags": ["v1.0.0"]}).to_string().into_bytes();
    let files = [
        ("/v1.0.0".into(), listing.clone()),
        ("/tags/list".into(), tags),
        ("/v2/".into(), b"{}".to_vec()),
    ];
    let by_digest = blobs.into_iter().chain([listing]).map(|it| (digest(&it), it));
    let files = Vec::from_iter(
        files
            .into_iter()
            .chain(by_digest)
            .map(|(end, body): (String, _)| (end, digest(&body), body)),
    );
    let registry = Stub::start(move |request| {
        let Some((_, digest, body)) = files.iter().find(|(end, ..)| request.path.ends_with(end))
        else {
            return request.reply(404, "");
        };
        let kind = "Content-Type: application/vnd.oci.image.manifest.v1+json";
        request.reply_with(200, &format!("{kind}\r\nDocker-Content-Digest: {digest}"), body);
    });
    project.write("main.tf", from(&format!("oci://{}/charts", registry.address), "v1.0.0"));
    project.report(&["repair"]).exits(3).finding("refused", "blocked").mentions("provider to 3");
    // Provider 3 speaks only TLS to a registry, so the way out is not tried.
    fails(&project, "provider to 3");
}

#[test]
#[ignore = "for `cargo xtask pre-release`"]
fn provider_3_1_2_cannot_follow_a_schemas_url() {
    let project = helm_project(HELM_3, &release("app", "app", ""));
    let schemas = Stub::start(|request| request.reply(200, "{}"));
    project.write("app/values.schema.json", json!({"$ref": schemas.url() + "/a.json"}).to_string());
    project.report(&["check"]).exits(3).finding("refused", "blocked").mentions("3.1.1");
    fails(&project, "3.1.1");
    switch_to(&project, "3.1.1");
    project.report(&["check", "--strict"]).finds_nothing();
    project.apply(&[]).exits(0);
}

#[test]
#[ignore = "for `cargo xtask pre-release`"]
fn a_new_version_of_a_local_chart_fails_before_provider_3_1_1() {
    let project = helm_project("3.1.0", &release("app", "app", ""));
    let bump = |to| {
        project.write("app/Chart.yaml", format!("{{apiVersion: v2, name: app, version: {to}}}"))
    };
    project.apply(&[]).exits(0);
    bump("2.0.0");
    project.report(&["check"]).exits(3).reports("inconsistent-result", "blocked", &[APP]);
    fails(&project, "3.1.1 or later");
    switch_to(&project, "3.1.1");
    bump("3.0.0");
    project.report(&["check", "--strict"]).finds_nothing();
    project.converges(&[]);
}

#[test]
#[ignore = "for `cargo xtask pre-release`"]
fn a_nested_sensitive_value_does_not_arrive_before_provider_3_0_2() {
    let main = |word: &str| {
        release(
            "app",
            "app",
            &format!("set_sensitive = [{{ name = \"db.word\", value = {word:?} }}]"),
        )
    };
    let project = helm_project("3.0.1", &main("first"));
    project.write(
        "app/templates/config.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {{ toJson .Values.db }} }",
    );
    project.report(&["check"]).exits(3).reports("ignored-input", "blocked", &[APP]);
    project.apply(&[]).exits(0);
    assert_eq!(project.live("configmaps/app")["data"]["word"], "(sensitive value)");
    switch_to(&project, "3.0.2");
    project.write("main.tf", main("second"));
    project.report(&["check", "--strict"]).finds_nothing();
    project.apply(&[]).exits(0);
    assert_eq!(project.live("configmaps/app")["data"]["word"], "second");
}

#[test]
#[ignore = "for `cargo xtask pre-release`"]
fn the_manifest_experiment_fails_on_a_secret_that_the_application_fills() {
    let project = helm_project(HELM_3, &release("app", "app", "wait = true"));
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: app}, \
                rules: [{apiGroups: [''], resources: [secrets], verbs: [update]}]}";
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: key}}";
    chart(
        &project,
        "app",
        &[
            ("templates/web.yaml", WEB),
            ("templates/role.yaml", role),
            ("templates/key.yaml", secret),
        ],
    );
    project.report(&["check", "--deny", "inconsistent-result"]).exits(0);
    connect(
        &project,
        HELM_3,
        &project.cluster.kubeconfig.display().to_string(),
        "experiments = { manifest = true }",
    );
    project.report(&["check"]).exits(0).reports("inconsistent-result", "warning", &[APP]);
    let web = format!("/apis/apps/v1/namespaces/{}/deployments/app", project.namespace);
    thread::scope(|scope| {
        scope.spawn(|| {
            eventually("the Deployment", || project.cluster.get(&web));
            project
                .cluster
                .patch(&project.path("secrets/key"), json!({"stringData": {"key": "a"}}));
            project.cluster.patch(&web, json!({"spec": {"paused": true}}));
        });
        fails(&project, "experiment off");
    });
}
