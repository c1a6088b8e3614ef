use super::prelude::*;

const NEW: &str = "kubernetes_config_map_v1.c";
const MOVE: &str = "renamed repairable: move to kubernetes_config_map_v1.c";
const BLOCKED: &str = "renamed blocked";
const REFUSED: &str = "Error: Move Resource State Not Supported";

fn in_state() -> Scene {
    Scene::new().live(in_team("ConfigMap", "c"), json!({})).stored(CONFIG_MAP, "team/c", json!({}))
}

fn destroyed() -> Scene {
    in_state().plan(CONFIG_MAP, Action::Delete, named("c"))
}

fn rename(scene: Scene, from: &str, to: &str, object: ObjectId) -> Scene {
    let values = named(&object.name);
    let scene = scene.stored(from, &object.path(), json!({})).live(object, json!({}));
    scene.plan(from, Action::Delete, values.clone()).create(to, values)
}

#[test]
fn a_new_type_under_the_same_name_moves_the_entry() {
    destroyed().create(NEW, named("c")).finds(MOVE, "would destroy it");
    let daemon_set = ObjectId::new("apps/v1", "DaemonSet", Some("team"), "d");
    let to = r#"module.m[0].kubernetes_daemon_set_v1.d["k"]"#;
    let scene = rename(Scene::new(), r#"module.m[0].kubernetes_daemonset.d["k"]"#, to, daemon_set);
    assert_eq!(scene.outcome(), [format!("renamed repairable: move to {to}")]);
}

#[test]
fn a_type_with_its_own_schema_is_read_anew() {
    let ingress = ObjectId::new("networking.k8s.io/v1", "Ingress", Some("team"), "i");
    let (from, to) = ("kubernetes_ingress.i", "kubernetes_ingress_v1.i");
    let scene = rename(Scene::new(), from, to, ingress.clone());
    assert_eq!(scene.outcome(), [format!("renamed repairable: rebuild as {to}")]);
    assert_eq!(scene.entry().attributes, named("i").with(json!({"id": "team/i"})));
    assert_eq!(scene.absent(ingress.clone()).outcome(), SILENT);

    let refused = Scene::new().stored(from, "team/i", json!({})).moved(from, to).fails(REFUSED);
    refused.finds(BLOCKED, "The object is gone");
    let entry = refused.live(ingress, json!({})).entry();
    assert_eq!(entry.origin, Origin::Refresh);
    assert_eq!(entry.attributes, named("i").with(json!({"id": "team/i"})));
}

#[test]
fn a_moved_block_that_the_provider_refuses_is_honoured() {
    let to = "module.m.kubernetes_config_map_v1.new";
    let scene = in_state().moved(CONFIG_MAP, NEW).moved(NEW, to).block(to, |_| {}).fails(REFUSED);
    scene.finds(&format!("renamed repairable: move to {to}"), "refuses the moved block");
}

#[test]
fn a_moved_block_that_works_is_left_alone() {
    for to in [NEW, "kubernetes_config_map.new"] {
        let scene = in_state().moved(CONFIG_MAP, to).plan(to, Action::Nothing, named("c"));
        assert_eq!(scene.outcome(), SILENT, "{to}");
    }
}

#[test]
fn a_move_to_another_kind_or_onto_an_entry_is_blocked() {
    in_state().moved(CONFIG_MAP, SECRET).fails(REFUSED).finds(BLOCKED, "another kind");
    let occupied = destroyed().moved(CONFIG_MAP, NEW).stored(NEW, "team/other", json!({}));
    occupied.plan(NEW, Action::Nothing, named("other")).finds(BLOCKED, "Both addresses");
}

#[test]
fn it_works_under_target_and_prevent_destroy() {
    assert_eq!(destroyed().block(NEW, |_| {}).targeted().outcome(), [MOVE]);
    assert_eq!(in_state().create(NEW, named("c")).targeted().outcome(), [MOVE]);
    let failed = in_state().block(NEW, |_| {}).fails("Instance cannot be destroyed");
    assert_eq!(failed.outcome(), [MOVE]);
}

#[test]
fn a_twin_that_names_another_object_or_has_no_instance_is_no_rename() {
    assert_eq!(destroyed().create(NEW, named("other")).outcome(), SILENT);
    let elsewhere = named("c").meta(json!({"namespace": "other"}));
    assert_eq!(destroyed().create(NEW, elsewhere).outcome(), SILENT);
    assert_eq!(destroyed().create(NEW, named("other")).unknown(NEW, "namespace").outcome(), SILENT);
    assert_eq!(destroyed().block(NEW, |_| {}).outcome(), SILENT);
    let literal = in_state().block(NEW, |block| block.object = Some(in_team("ConfigMap", "other")));
    assert_eq!(literal.fails("Instance cannot be destroyed").outcome(), SILENT);
}

#[test]
fn a_twin_on_another_cluster_is_no_rename() {
    let scene = destroyed().via(alias("b"), Ok("https://elsewhere")).create(NEW, named("c"));
    assert_eq!(scene.outcome(), SILENT);
}

#[test]
fn an_entry_whose_block_stays_or_is_removed_on_purpose_does_not_move() {
    let scene = in_state().block(NEW, |_| {}).fails("Unsupported argument");
    assert_eq!(scene.clone().block(CONFIG_MAP, |_| {}).outcome(), SILENT);
    let mut removed = scene;
    removed.config.removed.push((Default::default(), CONFIG_MAP.parse().unwrap()));
    assert_eq!(removed.outcome(), SILENT);
}

#[test]
fn an_account_and_a_default_account_of_one_name_each_find_their_own_twin() {
    let pairs = [
        (
            "kubernetes_default_service_account.x",
            "kubernetes_default_service_account_v1.x",
            "default",
        ),
        ("kubernetes_service_account.x", "kubernetes_service_account_v1.x", "app"),
    ];
    let (mut unnamed, mut failed) = (Scene::new(), Scene::new().fails("cannot be destroyed"));
    for (from, to, name) in pairs {
        unnamed = rename(unnamed, from, to, account(name)).unknown(to, "namespace");
        failed = failed.stored(from, &account(name).path(), json!({})).block(to, |_| {});
    }
    let expected = pairs.map(|(_, to, _)| format!("renamed repairable: move to {to}"));
    assert_eq!(unnamed.outcome(), expected);
    assert_eq!(failed.outcome(), expected);
}

#[test]
fn other_rules_leave_a_renamed_account_to_the_next_plan() {
    let to = "kubernetes_default_service_account_v1.d";
    let scene = rename(Scene::new().provider("2.11.0"), DEFAULT_ACCOUNT, to, account("default"))
        .reads_secret_name(to)
        .block(to, |block| block.automount = Automount::Literal(false))
        .change(to, |change| change.after["automount_service_account_token"] = json!(false));
    let expected = [format!("renamed repairable: move to {to}")];
    assert_eq!(scene.outcome(), expected);
    assert_eq!(scene.clone().kubernetes("1.22.4").outcome(), expected);
    assert_eq!(scene.unknown(to, "namespace").outcome(), expected);
}

#[test]
fn any_other_destroy_and_create_is_blocked_with_the_moved_block() {
    let to = "kubernetes_config_map.new";
    let scene = destroyed().create(to, named("c")).adopt("*");
    scene.finds(BLOCKED, &format!("moved {{\n  from = {CONFIG_MAP}\n  to   = {to}\n}}"));
    assert_eq!(scene.clone().absent(in_team("ConfigMap", "c")).outcome(), SILENT);
    assert_eq!(scene.skip(Rule::Renamed).outcome(), SILENT, "and it is not adopted");
}

#[test]
fn an_import_block_does_not_save_the_object_from_its_old_address() {
    let imported = destroyed().plan(NEW, Action::Nothing, named("c"));
    assert_eq!(imported.change(NEW, |change| change.importing = true).outcome(), [MOVE]);
}

#[test]
fn an_entry_can_move_to_a_manifest_through_the_providers_import() {
    let to = "kubernetes_manifest.c";
    assert_eq!(
        in_state().moved(CONFIG_MAP, to).fails(REFUSED).entry().origin,
        Origin::Import("apiVersion=v1,kind=ConfigMap,name=c,namespace=team".into())
    );
}

#[test]
fn a_moved_block_outside_the_target_is_honoured_too() {
    assert_eq!(in_state().moved(CONFIG_MAP, NEW).block(NEW, |_| {}).targeted().outcome(), [MOVE]);
}

#[test]
fn the_same_name_on_another_cluster_is_an_ordinary_collision() {
    let scene = destroyed().via(alias("b"), Ok("https://elsewhere"));
    let scene = scene.live(in_team("ConfigMap", "c"), json!({"metadata": {"uid": "another"}}));
    scene
        .create("kubernetes_config_map.new", named("c"))
        .finds("already-exists blocked", "--adopt");
}

#[test]
fn other_rules_still_see_an_account_that_takes_over_no_entry() {
    let to = "kubernetes_service_account_v1.a";
    let old = Scene::new().provider("2.11.0").applied(ACCOUNT, account("old"), named("old"));
    assert_eq!(old.create(to, named("app")).outcome(), ["token-wait repairable: create team/app"]);
}
