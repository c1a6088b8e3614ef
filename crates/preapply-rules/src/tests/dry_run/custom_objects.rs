//! Custom objects whose CRD the same apply brings.

use super::*;

const OPERATOR: &str = "helm_release.operator";
const BOOKS: &str = "kubectl_manifest.books";
const BLOCKED: &str = "refused blocked";

fn crd() -> ObjectId {
    ObjectId::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", None, "ledgers.a.test")
}

fn definition(required: &[&str]) -> Value {
    let spec = json!({"required": required, "properties": {"owner": {"type": "string"}}});
    let schema = json!({"openAPIV3Schema": {"properties": {"spec": spec}}});
    let spec = json!({
        "group": "a.test", "names": {"kind": "Ledger", "plural": "ledgers"}, "scope": "Namespaced",
        "versions": [{"name": "v1", "served": true, "schema": schema}],
    });
    whole(&crd(), json!({"spec": spec}))
}

fn ledger(api_version: &str) -> ObjectId {
    ObjectId::new(api_version, "Ledger", Some("team"), "books")
}

fn manifest(object: &ObjectId, content: Value) -> Value {
    kubectl(object).with(json!({"yaml_body": whole(object, content).to_string()}))
}

/// The dry run of a chart of `objects`, which the server accepts.
fn installing(objects: &[(ObjectId, Value)]) -> ChartTrial {
    let write = |(object, content): &(ObjectId, Value)| ChartWrite {
        object: object.clone(),
        reply: reply("create", "others", 201, content.clone()),
        stand_in: None,
    };
    let rendering = Some(rendering(objects.to_vec()));
    ChartTrial { writes: objects.iter().map(write).collect(), rendering, ..ChartTrial::default() }
}

fn with_release(scene: Scene, at: &str, chart: ChartTrial) -> Scene {
    let scene = scene.create(at, json!({"name": address(at).name(), "namespace": "team"}));
    scene.tried(at, Trial { chart: Some(chart), ..Trial::default() })
}

/// A ledger, and a release that brings its CRD and `more`, in no order.
fn beside(api_version: &str, spec: Value, more: &[(ObjectId, Value)]) -> Scene {
    let chart = installing(&[&[(crd(), definition(&["owner"]))], more].concat());
    let object = ledger(api_version);
    with_release(Scene::new().with_dry_run(), OPERATOR, chart)
        .create(BOOKS, manifest(&object, json!({"spec": spec})))
        .tried(BOOKS, Tried::Replied(Reply::unserved(&object)).into())
}

fn behind(api_version: &str, spec: Value) -> Scene {
    beside(api_version, spec, &[]).depends_on(BOOKS, OPERATOR)
}

#[test]
fn an_object_behind_its_crd_is_checked_or_blocked() {
    let valid = behind("a.test/v1", json!({"owner": "shop", "typo": 1}));
    assert_eq!((valid.outcome().len(), valid.foreseen().1.checked), (0, 2));
    let invalid = behind("a.test/v1", json!({}));
    invalid.finds(
        BLOCKED,
        "spec.owner: Required value. That is by the CRD that helm_release.operator",
    );
    let strict = valid.change(BOOKS, |it| it.after["server_side_apply"] = true.into());
    strict.finds(BLOCKED, "spec.typo: field not declared");
}

#[test]
fn with_no_order_a_valid_object_may_come_too_soon_and_an_invalid_one_fails_either_way() {
    beside("a.test/v1", json!({"owner": "a"}), &[]).finds("missing-crd warning", "depends_on");
    beside("a.test/v1", json!({}), &[]).finds(BLOCKED, "spec.owner");
}

#[test]
fn a_valid_object_still_needs_its_namespace() {
    let scene = behind("a.test/v1", json!({"owner": "a"})).absent(team());
    assert!(scene.foreseen().1.unchecked.iter().any(|it| it.address == address(BOOKS)));
}

#[test]
fn a_webhook_for_the_kind_or_a_provisioner_leaves_doubt() {
    let mutator = validator().sibling("MutatingWebhookConfiguration", "guard");
    let hooked = |group: &str| {
        let rules = json!([{"apiGroups": [group], "resources": ["*"]}]);
        let content =
            whole(&mutator, json!({"webhooks": [{"failurePolicy": "Ignore", "rules": rules}]}));
        beside("a.test/v1", json!({}), &[(mutator.clone(), content)]).depends_on(BOOKS, OPERATOR)
    };
    hooked("a.test").finds("refused warning", "webhook for its kind");
    hooked("b.test").finds(BLOCKED, "spec.owner");
    let prepared =
        behind("a.test/v1", json!({})).create("aws_x.y", json!({})).depends_on(BOOKS, "aws_x.y");
    prepared.finds("refused warning", "aws_x.y comes first");
    assert!(!prepared.only().finding.help.contains("depends_on"));
}

#[test]
fn another_version_or_group_is_a_warning_and_a_kind_that_nobody_brings_is_none() {
    for api_version in ["a.test/v1beta1", "b.test/v1"] {
        behind(api_version, json!({})).finds("missing-crd warning", "only as a.test/v1");
    }
    let constraint = ObjectId::new("constraints.a.test/v1", "Labelled", None, "all");
    let scene = behind("a.test/v1", json!({})).create(BOOKS, manifest(&constraint, json!({})));
    let scene = scene.tried(BOOKS, Tried::Replied(Reply::unserved(&constraint)).into());
    assert_eq!((scene.outcome().len(), scene.foreseen().1.unchecked.len()), (0, 1));
}

#[test]
fn a_kind_of_the_same_name_is_no_hint_behind_another_operator_that_installs_crds() {
    let role = ObjectId::new("rbac.authorization.k8s.io/v1", "ClusterRole", None, "installer");
    let rules = json!({"rules": [{"verbs": ["*"], "resources": ["customresourcedefinitions"]}]});
    let chart = installing(&[(role.clone(), whole(&role, rules))]);
    let scene = with_release(behind("b.test/v1", json!({})), "helm_release.other", chart);
    assert_eq!(scene.depends_on(BOOKS, "helm_release.other").outcome(), SILENT);
}

#[test]
fn a_changed_crd_refuses_what_the_server_takes_today() {
    const CRD: &str = "kubectl_manifest.crd";
    let object = ledger("a.test/v1");
    let scene = Scene::new()
        .with_dry_run()
        .live(crd(), definition(&[]))
        .plan(CRD, UPDATE, manifest(&crd(), definition(&["owner"])))
        .tried(CRD, storing(definition(&["owner"])))
        .create(BOOKS, manifest(&object, json!({"spec": {}})));
    scene.finds("refused warning", "before kubectl_manifest.crd has changed its CRD");
    scene.clone().depends_on(BOOKS, CRD).finds(BLOCKED, "spec.owner");
    assert_eq!(scene.depends_on(CRD, BOOKS).outcome(), SILENT);
}

#[test]
fn a_chart_is_held_to_its_own_crds() {
    let with = |spec: Value| {
        let object = ledger("a.test/v1");
        let mut chart = installing(&[(crd(), definition(&["owner"]))]);
        let reply = Reply::unserved(&object);
        chart.writes.push(ChartWrite { object: object.clone(), reply, stand_in: None });
        chart.rendering =
            Some(rendering([(object.clone(), whole(&object, json!({"spec": spec})))]));
        with_release(Scene::new().with_dry_run(), OPERATOR, chart)
    };
    assert_eq!(with(json!({"owner": "a"})).foreseen().1.checked, 1);
    with(json!({})).finds(BLOCKED, "Ledger team/books of Release team/operator");
}
