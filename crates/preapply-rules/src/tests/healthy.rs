use std::collections::BTreeSet;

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

#[test]
fn the_recorded_platform_raises_no_alarm_and_leaves_nothing_unchecked() {
    for (stage, writes, outcome) in [
        ("install", 12, &SILENT[..]),
        ("rerun", 0, &SILENT),
        ("upgrade", 6, &SILENT),
        // The claim, and the namespace with the database's claim.
        ("destroy", 12, &["destroys-data warning"; 2]),
    ] {
        let scene = Scene::platform(stage).adopt("*").create_tokens().fix_config();
        assert_eq!(scene.outcome(), outcome, "{stage}: {:#?}", scene.proposals());
        let coverage = scene.foreseen().1;
        assert_eq!((coverage.checked, coverage.unchecked), (writes, Vec::new()), "{stage}");
    }
}

#[test]
fn the_platforms_upgrade_lists_what_really_changed() {
    let line = |it: Change| {
        let restart = if it.restarts_pods { " and restart" } else { "" };
        format!("{} {}{restart} {}", it.action, it.object, it.fields.join(" ")).trim().to_owned()
    };
    let mut lines =
        Vec::from_iter(Scene::platform("upgrade").listed_changes().into_iter().map(line));
    lines.sort();
    let expected = [
        "create Backup team/shop-db",
        "create Job team/shop-migrate",
        "update ConfigMap team/gateway data.TIMEOUT",
        "update DaemonSet backups/agent and restart spec.template.spec.containers[agent].image",
        "update Deployment backups/controller and restart spec.template.spec.containers[controller].image",
        "update Deployment team/gateway and restart spec.template.spec.containers[gateway].image",
        "update Deployment team/shop-web and restart metadata.labels[\"app.kubernetes.io/version\"] \
         spec.replicas spec.template.spec.containers[web].image",
        "update NetworkPolicy team/database-access spec.ingress",
        "update PodDisruptionBudget team/shop-web spec.minAvailable",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn the_platforms_destroy_deletes_what_it_created_but_for_what_helm_leaves() {
    let objects = |stage, action| {
        let changes = Scene::platform(stage).listed_changes().into_iter();
        BTreeSet::from_iter(
            changes.filter(|it| it.action == action).map(|it| it.object.to_string()),
        )
    };
    let created =
        &objects("install", ChangeAction::Create) | &objects("upgrade", ChangeAction::Create);
    let left = &created - &objects("destroy", ChangeAction::Delete);
    assert_eq!(created.len(), 24, "{created:#?}");
    assert_eq!(
        Vec::from_iter(left),
        [
            "CustomResourceDefinition backups.storage.example.com",
            "Job team/shop-migrate",
            "Namespace backups"
        ]
    );
    assert_eq!(Scene::platform("rerun").listed_changes(), []);
}

#[test]
fn no_diff_of_the_platform_shows_its_password() {
    for stage in ["install", "upgrade", "destroy"] {
        let mut scene = Scene::platform(stage);
        scene.policy.diff = true;
        let shown = String::from_iter(scene.listed_changes().into_iter().filter_map(|it| it.diff));
        assert!(shown.contains("image"), "{stage}: {shown}");
        assert!(
            !shown.contains("not-a-real") && !shown.contains("bm90LWEtcmVhbC"),
            "{stage}: {shown}"
        );
    }
}

#[test]
fn one_fault_in_the_platform_raises_its_alarm() {
    let as_root = json!({"containers": [{"securityContext": {"runAsUser": 0}}]});
    Scene::platform("install")
        .storing(
            "kubernetes_deployment_v1.gateway",
            json!({"spec": {"template": {"spec": as_root}}}),
        )
        .finds("would-hang blocked", "runAsUser");

    Scene::platform("rerun")
        .absent(in_team("Service", "shop-web"))
        .finds("drifted warning", "Service team/shop-web");

    // The third replica brings the pods to 1200m.
    let tight = json!({"hard": {"requests.cpu": "1150m"}});
    Scene::platform("upgrade")
        .live(in_team("ResourceQuota", "budget"), json!({"spec": tight, "status": tight}))
        .finds("would-hang warning", "that would be 1200m");
}
