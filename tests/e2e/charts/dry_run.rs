//! Charts that would fail are known before the apply, and those that would work are left alone.

use super::*;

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
        assert_eq!(run.matching("refused", "blocked").len(), 3, "{run}");
        run.about(APP).mentions("spec.selector").mentions("immutable");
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
    assert_eq!(run.json()["checked"], 2, "{run}");
    assert!(unchecked_reason(&run, "helm_release.operator").contains("own CRDs"));
    assert!(unchecked_reason(&run, "helm_release.user").contains("helm_release.operator"));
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
