//! Nothing is shown that the plan hides, however a chart transforms it, and a secret hides nothing else.

use preapply_tests::{Project, Run};
use serde_json::json;

use super::{HELM_2, HELM_3, chart, helm_project, release};
use crate::support::Scenario;

const WORD: &str = "osprey4canary";
/// Each of its values but `colour` comes from something that must not show.
const SHAPED: &str = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: shaped}
data:
  colour: {{ .Values.colour }}
  url: db://{{ .Values.word | upper }}@{{ .Values.colour }}
  {{ .Values.word | trunc 9 }}: {{ .Values.colour }}
  found: {{ (lookup "v1" "Secret" .Release.Namespace "login").data.pin | b64dec | upper }}-{{ .Values.colour }}
  chance: x{{ randAlpha 12 }}
  patched: as-written
  filled: FILL-{{ .Values.colour }}
"#;
const NAMED: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: db-{{ .Values.word }} }}";
const PLAIN: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}}";

/// What `check` prints in text, in JSON and in its log, none of which has any of `secrets`.
#[track_caller]
fn check(project: &Project, flags: &[&str], secrets: &[&str]) -> Run {
    let run =
        project.preapply(&[&["check", "-vv", "--report=json=../report.json"], flags].concat());
    let said = format!("{run}{}", project.read("../report.json")).to_lowercase();
    for secret in secrets {
        assert!(!said.contains(&secret.to_lowercase()), "{secret} is in {said}");
    }
    run
}

#[test]
fn a_diff_shows_only_what_a_rendering_without_secrets_has_too() {
    shows_only_what_is_proven(
        HELM_3,
        "set_sensitive = [{\n@SET@\n}]\n postrender = { binary_path = \"../fill\" }",
    );
}

#[test]
#[ignore = "`cargo xtask pre-release` runs it"]
fn a_diff_shows_only_what_is_proven_on_provider_2() {
    shows_only_what_is_proven(
        HELM_2,
        "set_sensitive {\n@SET@\n}\n postrender { binary_path = \"../fill\" }",
    );
}

fn shows_only_what_is_proven(version: &'static str, arguments: &str) {
    let arguments = arguments.replace("@SET@", &format!("name = \"word\"\n value = \"{WORD}\""));
    let main =
        |colour| release("app", "app", &format!("values = [\"colour: {colour}\"]\n {arguments}"));
    let project = helm_project(version, &main("blue"));
    project.sandbox.script("fill", "sed s/FILL/vault5canary/");
    project.create("secrets/login", json!({"stringData": {"pin": "heron6canary"}}));
    let write = |named, plain| {
        let files = [("shaped", SHAPED), ("named", named), ("plain", plain)];
        for (name, text) in files {
            project.write(&format!("app/templates/{name}.yaml"), text);
        }
    };
    write(NAMED, PLAIN);
    project.apply(&[]).exits(0);

    project.kubectl(&[
        "patch",
        "configmap",
        "shaped",
        "-p",
        r#"{"data": {"patched": "hand3canary"}}"#,
    ]);
    project.kubectl(&["delete", "configmap", &format!("db-{WORD}")]);
    let chance = project.live("configmaps/shaped")["data"]["chance"].as_str().unwrap().to_owned();
    let secrets = ["osprey", "canary", &chance];
    check(&project, &[], &secrets).exits(0).says("(sensitive value) is gone").says("data.patched");

    project.create(&format!("configmaps/db-{WORD}"), json!({}));
    write("", "");
    project.write("main.tf", main("turquoise"));
    check(&project, &["--diff"], &secrets)
        .exits(0)
        .says(&format!("- delete ConfigMap {}/plain", project.namespace))
        .says(&format!("- delete ConfigMap {}/(sensitive value)", project.namespace))
        .says("-   |   colour: blue")
        .says("+   |   colour: turquoise")
        .says("-   |   patched: (not from the chart)")
        .says("+   |   patched: as-written");
}

#[test]
fn a_sensitive_values_file_hides_its_values_and_not_the_names_of_objects() {
    let values = format!(
        "values = [sensitive(yamlencode({{ word = \"{WORD}\", mode = \"Strict\", {WORD}x = \"1\" }}))]"
    );
    let project = helm_project(HELM_3, &release("app", "app", &values));
    let guard = r#"{{ if ne .Values.mode "Strict" }}{{ fail "no such mode" }}{{ end }}"#;
    chart(
        &project,
        "app",
        &[("templates/named.yaml", NAMED), ("templates/plain.yaml", &(guard.to_owned() + PLAIN))],
    );
    check(&project, &["--diff"], &[WORD]).exits(0).says("/plain").says("/(sensitive value)");
}

#[test]
fn a_charts_error_and_an_unread_key_show_no_part_of_a_password() {
    let set = |word| {
        release("app", "app", &format!("set_sensitive = [{{ name = \"word\", value = {word:?} }}]"))
    };
    let project = helm_project(HELM_3, &set("k9,osprey4canary=1"));
    chart(&project, "app", &[("templates/config.yaml", PLAIN)]);
    check(&project, &[], &["osprey"]).exits(0).says("does not read (sensitive value)");

    project.write("main.tf", set("os@prey/4#ca:nary"));
    chart(
        &project,
        "app",
        &[(
            "templates/config.yaml",
            r#"{{ fail (print "no database for " (urlquery .Values.word)) }}"#,
        )],
    );
    check(&project, &[], &["%40prey", "%2F4"]).exits(3).says("no database for (sensitive value)");
}
