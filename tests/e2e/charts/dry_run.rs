//! Charts that would fail are known before the apply, and those that would work are left alone.

use std::time::{Duration, Instant};

use serde_json::json;

use super::*;
use crate::support::Stub;

const HOOK: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: hook\n  \
                    annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}\n";
const BAD_PORT: &str =
    "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{port: 99999}]}}";
const OLD_API: &str = "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: c}}";

#[test]
fn what_would_fail_is_blocked() {
    for version in [HELM_2, HELM_3] {
        let project = helm_project(version, &release("app", "app", ""));
        chart(&project, "app", &[("templates/web.yaml", WEB)]);
        project.apply(&[]).exits(0);
        chart(&project, "app", &[("templates/web.yaml", &WEB.replace("app: web", "app: shop"))]);
        let mut main = release("app", "app", "values = [\"a: b\"]");
        let secret = "values = [sensitive(\"pin: hunter2-pin\")]";
        let cases = [
            ("port", BAD_PORT, NEW_HOME, "refused", "spec.ports[0].port"),
            (
                "text",
                "{{ fail (print \"not \" .Values.pin) }}",
                secret,
                "refused",
                "does not render",
            ),
            ("old", OLD_API, "", "removed-api", "batch/v1beta1"),
            ("lost", "", " namespace = \"@NS@-typo\"", "missing-namespace", "-typo"),
        ];
        for (name, template, body, ..) in cases {
            chart(&project, name, &[("templates/own.yaml", template)]);
            main += &release(name, name, body);
        }
        project.write("main.tf", main);

        let run = project.report(&["check"]).exits(3).never_says("hunter2");
        let run = run.never_says("the record of");
        assert_eq!(run.matching("refused", "blocked").len(), 3, "{run}");
        let named = format!("update Deployment {0}/app of Release {0}/app", project.namespace);
        run.about(APP).mentions(&named).mentions("spec.selector").mentions("immutable");
        for (name, _, _, rule, words) in cases {
            let finding = run.about(&format!("helm_release.{name}"));
            assert_eq!((&*finding.mentions(words).rule, &*finding.status), (rule, "blocked"));
        }
        assert_eq!(records(&project), ["app.v1 deployed"]);
        let applied = project.apply(&["-json"]).exits(1);
        assert_eq!(applied.stdout.matches("\"apply_errored\"").count(), 5, "{applied}");
    }
}

#[test]
fn what_would_work_is_ready_and_untouched() {
    let risky = "atomic = true\n force_update = true\n max_history = 1\n cleanup_on_fail = true";
    let project = helm_project(HELM_3, &release("app", "app", risky));
    let leaving = "{apiVersion: v1, kind: Secret, metadata: {name: leaving}}";
    chart(&project, "app", &[("templates/hook.yaml", HOOK), ("templates/leaving.yaml", leaving)]);
    project.apply(&[]).exits(0);
    chart(&project, "app", &[("templates/leaving.yaml", "")]);
    chart(&project, "operator", &[("crds/gadget.yaml", CRD), ("templates/one.yaml", GADGET)]);
    chart(&project, "user", &[("templates/one.yaml", &GADGET.replace("one", "two"))]);
    chart(&project, "plain", &[]);
    let main = [
        release("app", "app", &format!("{risky}\n values = [\"a: b\"]")),
        release("operator", "operator", ""),
        release("user", "user", "depends_on = [helm_release.operator]"),
        release("fresh", "plain", &format!("{NEW_HOME}\n wait = true")),
    ];
    project.write("main.tf", main.concat());

    let before = ["configmaps", "secrets"].map(|plural| project.live(plural)["items"].clone());
    let run = project.report(&["repair"]).finds_nothing();
    assert_eq!(run.json()["checked"], 4, "{run}");
    assert_eq!(
        ["configmaps", "secrets"].map(|plural| project.live(plural)["items"].clone()),
        before
    );
    assert!(project.cluster.get(&format!("{}-new", project.path(""))).is_none());
    project.converges(&[]);
}

#[test]
fn a_post_renderer_is_run_and_a_hook_that_runs_a_pod_leaves_doubt() {
    let project = helm_project(HELM_2, &release("app", "app", ""));
    chart(&project, "app", &[("templates/web.yaml", WEB)]);
    project.apply(&[]).exits(0);
    let renderer = project.sandbox.script("render", "sed 's/app: web/app: shop/'");
    let body = format!("postrender {{ binary_path = {renderer:?} }}");
    project.write("main.tf", release("app", "app", &body));
    project.report(&["check"]).exits(3).finding("refused", "blocked").mentions("immutable");

    let pod = HOOK.replace("ConfigMap", "Pod") + "spec: {containers: [{name: a, image: a}]}\n";
    chart(&project, "app", &[("templates/hook.yaml", &pod)]);
    project.report(&["check"]).exits(0).finding("refused", "warning").mentions("hook");
}

/// A release whose post-renderer, a child of the provider, runs `commands`. For provider 3.
fn rendered_by(project: &Project, name: &str, commands: &str) -> String {
    let lab = project.sandbox.dir().display();
    let renderer = project.sandbox.script(name, &format!("lab='{lab}'\n{commands}"));
    release(name, "app", &format!("postrender = {{ binary_path = {renderer:?} }}"))
}

/// Their client-go is 0.20, 0.24, 0.27 and 0.28. The other tests have 0.30 and 0.33.
#[test]
fn the_oldest_providers_client_gets_through_the_gate() {
    gets_through_the_gate("2.1.2");
}

#[test]
#[ignore = "`cargo xtask pre-release` runs it"]
fn each_later_generation_of_the_providers_client_gets_through_the_gate() {
    ["2.8.0", "2.11.0", "2.12.1"].into_iter().for_each(gets_through_the_gate);
}

fn gets_through_the_gate(version: &'static str) {
    let main = release("app", "app", "") + &release("port", "port", "");
    let project = helm_project(version, &main);
    chart(&project, "port", &[("templates/own.yaml", BAD_PORT)]);
    let run = project.report(&["check"]).exits(3);
    run.finding("refused", "blocked").mentions("spec.ports[0].port");
    assert_eq!((run.findings().len(), &run.json()["checked"]), (1, &json!(2)), "{run}");
}

#[test]
fn helms_own_certain_errors_are_blocked() {
    let comma = "name = \"a\"\n value = \"b,c\"";
    for (version, set) in
        [(HELM_2, format!("set {{\n {comma}\n }}")), (HELM_3, format!("set = [{{\n {comma}\n }}]"))]
    {
        let project = helm_project(version, &release("app", "app", ""));
        let cases = [
            ("comma", "", &*set, "has no value"),
            ("My_App", "", "", "invalid release name"),
            ("list", "", "values = [\"- a\"]", "cannot unmarshal array"),
            ("nameless", "{apiVersion: v1, kind: Secret, metadata: {}}", "", "may not be empty"),
            ("twice", CONFIG, "", "rendered twice"),
        ];
        let mut main = release("app", "app", "");
        for (name, template, body, _) in cases {
            chart(&project, name, &[("templates/own.yaml", template)]);
            main += &release(name, name, body);
        }
        project.write("main.tf", main);
        let run = project.report(&["check"]).exits(3);
        assert_eq!(run.matching("refused", "blocked").len(), cases.len(), "{run}");
        for (name, .., words) in cases {
            run.about(&format!("helm_release.{name}")).mentions(words);
        }
        assert_eq!((run.findings().len(), &run.json()["checked"]), (5, &json!(6)), "{run}");
        let applied = project.apply(&["-json"]).exits(1);
        assert_eq!(applied.stdout.matches("\"apply_errored\"").count(), 5, "{applied}");
    }
}

#[test]
fn a_post_renderer_has_no_cluster_and_may_fail_or_crash_its_provider() {
    let project = helm_project(HELM_3, &release("app", "app", ""));
    let kubeconfig = std::fs::read_to_string(&project.cluster.kubeconfig).unwrap();
    project.sandbox.write("home/.kube/config", kubeconfig);
    let kubectl = Package::KUBECTL.program().unwrap();
    let asks = format!("{kubectl:?} get --raw /api >\"$lab/seen\" 2>&1\nexec cat");
    let main = [
        rendered_by(&project, "asks", &asks),
        rendered_by(&project, "fails", "echo no such overlay >&2; exit 1"),
        rendered_by(&project, "once", "mkdir \"$lab/crashed\" && kill -9 $PPID\nexec cat"),
    ];
    project.write("main.tf", main.concat());
    let run = project.report(&["check"]).exits(0);
    run.finding("refused", "warning").mentions("post-renderer").mentions("no such overlay");
    assert_eq!((run.findings().len(), &run.json()["checked"]), (1, &json!(3)), "{run}");
    assert!(project.read("../seen").contains("Unauthorized"), "{}", project.read("../seen"));
    project.assert_no_temporary_files();

    project.write("main.tf", rendered_by(&project, "always", "kill -9 $PPID"));
    project.report(&["check"]).exits(1).says("crashed twice");
}

#[test]
fn a_server_that_is_lost_in_the_dry_run_is_an_error() {
    let project = helm_project(HELM_3, &release("app", "app", ""));
    let (cluster, lost) = (project.cluster, project.sandbox.dir().join("lost"));
    let proxy = Stub::start(move |request| {
        if !lost.exists() {
            request.forward(cluster);
        }
    });
    let kubeconfig = project.kubeconfig(json!({"server": proxy.url()}), json!({}));
    connect(&project, HELM_3, &kubeconfig, "");
    let main = rendered_by(&project, "cut", "touch \"$lab/lost\"\nexec cat");
    project.write("main.tf", main);
    let began = Instant::now();
    let run =
        project.report(&["check", "--timeout", "2s"]).exits(1).says("cannot read the version");
    assert!(project.sandbox.dir().join("lost").exists() && run.findings().is_empty(), "{run}");
    assert!(began.elapsed() < Duration::from_secs(60));
}

#[test]
fn repair_is_blocked_with_every_permission_that_helm_lacks() {
    let project = helm_project(HELM_3, &release("app", "app", ""));
    chart(&project, "app", &[("templates/web.yaml", WEB)]);
    let user = project.cluster.user(&project.namespace);
    project.kubectl(&["create", "role", "ci", "--verb=get,list", "--resource=secrets"]);
    project.kubectl(&["create", "rolebinding", "ci", "--role=ci", "--user", &user.name]);
    connect(&project, HELM_3, user.kubeconfig.to_str().unwrap(), "");
    let finding = project.report(&["repair"]).exits(3).finding("forbidden", "blocked");
    for missing in ["get configmaps", "get deployments", "create secrets", "create deployments"] {
        finding.mentions(missing);
    }
    project.report(&["check", "--strict"]).finds_nothing();
}

#[test]
fn a_refusal_quotes_no_secret_of_the_cluster_or_of_a_sensitive_document() {
    let login = |more: &str| {
        format!("{{apiVersion: v1, kind: Secret, metadata: {{name: login}}, {more} }}")
    };
    let unvalidated = "disable_openapi_validation = true";
    let project = helm_project(HELM_3, &release("app", "app", unvalidated));
    chart(&project, "app", &[("templates/login.yaml", &login(""))]);
    project.apply(&[]).exits(0);
    let live = json!({"stringData": {"word": "hunter2 live?"}});
    project.cluster.patch(&project.path("secrets/login"), live);
    chart(&project, "app", &[("templates/login.yaml", &login("immutable: surely"))]);

    let word = "(lookup \"v1\" \"Secret\" .Release.Namespace \"login\").data.word | b64dec";
    let label = format!(
        "apiVersion: v1\nkind: Service\nmetadata:\n  name: s\n  labels:\n    \
         a: {{{{ {word} | replace \"t\" \"7\" | replace \"v\" \"7\" | quote }}}}\n\
         spec: {{ports: [{{port: 80}}]}}"
    );
    let cases = [
        ("shaped", label, "", "metadata.labels: Invalid value: (sensitive value)"),
        ("found", format!("{{{{ {word} | print \"saw \" | fail }}}}"), "", "saw (sensitive value)"),
        (
            "short",
            "{{ fail (print \"bad digits \" .Values.pin) }}".into(),
            "values = [sensitive(\"pin: qz7k\")]",
            "bad digits (sensitive value)",
        ),
    ];
    let mut main = release("app", "app", &format!("{unvalidated}\n values = [\"a: b\"]"));
    for (name, template, body, _) in &cases {
        chart(&project, name, &[("templates/own.yaml", template)]);
        main += &release(name, name, body);
    }
    project.write("main.tf", main);
    let run = project.report(&["check", "-vv"]).exits(3);
    assert_eq!(run.matching("refused", "blocked").len(), 4, "{run}");
    run.about(APP).mentions("immutable");
    for (name, .., words) in cases {
        run.about(&format!("helm_release.{name}")).mentions(words);
    }
    run.never_says("hunter2").never_says("aHVudGVy").never_says("hun7er2").never_says("qz7k");
}
