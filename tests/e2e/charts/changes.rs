//! What an apply does to each object of a release.

use serde_json::{Value, json};

use super::{CRD, GADGET, HELM_3, WEB, chart, connect, helm_project, release};
use crate::support::Scenario;

const LOGIN: &str = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {word: \"{{ randAlphaNum 16 }}\"}}";
const UNNAMED_PORTS: &str = "{apiVersion: v1, kind: Service, metadata: {name: bad}, spec: {ports: [{port: 80}, {port: 81}]}}";

fn map(name: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}")
}

fn listed(report: &Value) -> Vec<String> {
    let line = |it: &Value| {
        let fields =
            it["fields"].as_array().unwrap().iter().map(|it| format!(" {}", it.as_str().unwrap()));
        let restarts = if it["restarts_pods"] == true { " restarts" } else { "" };
        format!(
            "{} {} {}{}{restarts}",
            it["action"],
            it["object"]["kind"],
            it["object"]["name"],
            fields.collect::<String>()
        )
        .replace('"', "")
    };
    report["changes"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn an_upgrade_is_listed_as_helm_patches_it_and_a_reader_sees_the_same() {
    let project =
        helm_project(HELM_3, &release("app", "app", "values = [\"{colour: blue, size: small}\"]"));
    chart(
        &project,
        "app",
        &[
            ("templates/web.yaml", WEB),
            ("templates/extra.yaml", &map("old")),
            ("templates/login.yaml", LOGIN),
        ],
    );
    project.apply(&[]).exits(0);
    project
        .kubectl(&[
            "patch",
            "configmap",
            "app",
            "-p",
            r#"{"data": {"size": "hot-fix", "added": "stays"}}"#,
        ])
        .exits(0);
    chart(
        &project,
        "app",
        &[
            ("templates/web.yaml", &WEB.replace("image: web", "image: newer")),
            ("templates/extra.yaml", &map("new")),
        ],
    );
    project
        .write("main.tf", release("app", "app", "values = [\"{colour: turquoise, size: small}\"]"));

    let expected = [
        "delete ConfigMap old",
        "update ConfigMap app data.colour data.size",
        "update Secret login data.word",
        "update Deployment app spec.template.spec.containers[web].image restarts",
        "create ConfigMap new",
    ];
    assert_eq!(
        listed(&project.report(&["check", "--strict"]).exits(0).never_says("turquoise").json()),
        expected
    );
    let word = project.live("secrets/login")["data"]["word"].as_str().unwrap().to_owned();
    let diff = project.preapply(&["check", "--diff"]).exits(0).never_says(&word);
    let diff = diff.says("(restarts pods): image web -> newer");
    diff.never_says("hot-fix").says("-   |   colour: blue").says("+   |   colour: turquoise");

    let reader = project.cluster.user(&project.namespace);
    let role = format!("reader-{}", project.namespace);
    project
        .kubectl(&["create", "clusterrole", &role, "--verb=get,list", "--resource=*.*"])
        .exits(0);
    project.grant(&reader, &role);
    connect(&project, HELM_3, &reader.kubeconfig.display().to_string(), "");
    assert_eq!(listed(&project.report(&["check", "--strict"]).exits(0).json()), expected);

    connect(&project, HELM_3, &project.cluster.kubeconfig.display().to_string(), "");
    project.apply(&[]).exits(0);
    assert_eq!(
        project.live("configmaps/app")["data"],
        json!({"colour": "turquoise", "size": "small", "added": "stays"})
    );

    let replaced =
        project.report(&["check", "--", "-replace=helm_release.app"]).finds_nothing().json();
    assert_eq!(replaced["checked"], 1, "{replaced}");
    assert_eq!(
        listed(&replaced).iter().filter(|it| it.starts_with("replace")).count(),
        4,
        "{replaced}"
    );

    project.write("main.tf", "");
    let uninstall = project.report(&["check"]).finds_nothing().json();
    assert_eq!((listed(&uninstall).len(), &uninstall["checked"]), (4, &json!(1)));
    connect(&project, HELM_3, &reader.kubeconfig.display().to_string(), "");
    project
        .report(&["repair"])
        .exits(3)
        .says("delete deployments.apps")
        .matching("forbidden", "blocked");
}

#[test]
fn a_chart_is_checked_despite_its_own_crds_and_an_unknown_value() {
    let set = "set = [{ name = \"role\", value = terraform_data.role.output }]";
    let main =
        release("app", "app", set) + "resource \"terraform_data\" \"role\" { input = \"reader\" }";
    let project = helm_project(HELM_3, &main);
    chart(&project, "app", &[("crds/gadget.yaml", CRD), ("templates/one.yaml", GADGET)]);
    let healthy = project.report(&["check"]).finds_nothing();
    assert_eq!(healthy.json()["checked"], 1, "{healthy}");

    chart(&project, "app", &[("templates/bad.yaml", UNNAMED_PORTS)]);
    project.report(&["check"]).exits(3).says("Required value").matching("refused", "blocked");
    project.apply(&[]).exits(1).says("Required value");
}

#[test]
fn an_object_is_compared_at_the_version_that_its_chart_writes() {
    let scaler = |most: u32| {
        let metric =
            json!({"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}});
        json!({
            "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"},
            "spec": {
                "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
                "maxReplicas": most, "metrics": [{"type": "Resource", "resource": metric}],
            },
        })
        .to_string()
    };
    let project = helm_project(HELM_3, &release("app", "app", ""));
    chart(&project, "app", &[("templates/scaler.yaml", &scaler(2))]);
    project.apply(&[]).exits(0);
    chart(&project, "app", &[("templates/scaler.yaml", &scaler(3))]);
    project.write("main.tf", release("app", "app", "description = \"more\""));
    let report = project.report(&["check"]).finds_nothing().json();
    assert_eq!(listed(&report), ["update HorizontalPodAutoscaler web spec.maxReplicas"]);
}
