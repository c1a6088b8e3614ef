use super::prelude::*;

const DEPLOYMENT: &str = "kubernetes_deployment.web";
const AUTOMOUNT: &str = "automount_service_account_token";

/// Pairs of provider and Kubernetes that work together.
const VERSIONS: [(&str, &str); 5] = [
    ("1.11.2", "1.22.4"),
    ("2.11.0", "1.23.0"),
    ("2.13.0", "1.24.3"),
    ("2.38.0", "1.22.4"),
    ("3.2.1", "1.34.0"),
];

fn stack() -> [(&'static str, ObjectId, Value); 5] {
    let mounts = || json!({AUTOMOUNT: true});
    [
        (NAMESPACE, team(), team_namespace()),
        (ACCOUNT, account("app"), named("app").with(mounts())),
        (DEFAULT_ACCOUNT, account("default"), named("default").with(mounts())),
        (SECRET, in_team("Secret", "token"), token_for("app")),
        (DEPLOYMENT, ObjectId::new("apps/v1", "Deployment", Some("team"), "web"), named("web")),
    ]
}

fn with_every_flag(scene: Scene, (provider, kubernetes): (&str, &str)) -> Scene {
    scene
        .provider(provider)
        .kubernetes(kubernetes)
        .adopt("*")
        .create_tokens()
        .fix_config()
        .with_dry_run()
}

fn applied() -> Scene {
    let add = |scene: Scene, (at, object, values)| scene.applied(at, object, values);
    stack().into_iter().fold(Scene::empty(), add)
}

#[test]
fn a_first_apply_is_left_alone() {
    let add = |scene: Scene, (at, _, values)| scene.create(at, values);
    let scene = stack().into_iter().fold(Scene::empty(), add).refers(SECRET, ACCOUNT);
    let scene = [ACCOUNT, DEFAULT_ACCOUNT, DEPLOYMENT]
        .into_iter()
        .fold(scene, |scene, at| scene.refers(at, NAMESPACE));
    for versions in VERSIONS {
        assert_eq!(with_every_flag(scene.clone(), versions).outcome(), SILENT, "{versions:?}");
    }
}

#[test]
fn no_change_an_update_or_a_destroy_is_left_alone() {
    for action in [Action::Nothing, Action::Update, Action::Delete, Action::Forget] {
        let plan = |scene: Scene, (at, _, values)| scene.plan(at, action, values);
        let scene = stack().into_iter().fold(applied(), plan);
        for versions in VERSIONS {
            let outcome = with_every_flag(scene.clone(), versions).outcome();
            assert_eq!(outcome, SILENT, "{action:?} on {versions:?}");
        }
    }
}

#[test]
fn a_replacement_is_left_alone() {
    let scene =
        applied().plan(DEPLOYMENT, REPLACE, named("web")).plan(ACCOUNT, REPLACE, named("app"));
    assert_eq!(scene.clone().with_dry_run().outcome(), SILENT);
    let coverage = scene.foreseen().1;
    assert_eq!((coverage.checked, coverage.unchecked), (2, Vec::new()));
}

#[test]
fn a_healthy_project_costs_no_read_of_a_secret_or_workload() {
    let (_, queries) = applied().run().unwrap();
    let objects = [team(), account("app"), account("default")].map(Query::Object);
    assert_eq!(queries, [&[Query::Cluster][..], &objects].concat());
}

#[test]
fn other_providers_resources_need_no_cluster() {
    let (proposals, queries) = Scene::empty().create("aws_s3_bucket.b", json!({})).run().unwrap();
    assert!(proposals.is_empty() && queries.is_empty());
}

#[test]
fn every_rule_has_an_explanation_and_an_id_that_parses() {
    for rule in Rule::all() {
        assert_eq!(rule.id().parse(), Ok(rule));
        let text = rule.explanation();
        assert!(text.lines().count() >= 10 && !text.starts_with('#'), "{rule}");
    }
}
