use super::prelude::*;
use crate::judge::{Evidence, judge};
use crate::rules::unapproved_work;

const AT: &str = "aws_instance.web";
const ADOPTABLE: &str = "kubernetes_role.r";

fn messages(approved: &Scene, today: &Scene) -> Vec<String> {
    let work = unapproved_work(&approved.to_plan(), &today.proposals(), &today.policy);
    let mut found = excess(&approved.to_plan(), &today.to_plan(), &today.config);
    found.extend(work.into_iter().map(|proposal| proposal.finding.help));
    found
}

fn excess(approved: &Plan, today: &Plan, config: &Config) -> Vec<String> {
    let policy = &Policy::default();
    let case = Evidence {
        before: today,
        after: today,
        edits: &[],
        approved: Some(approved),
        config,
        policy,
    };
    let found = judge(case).excess;
    assert!(found.iter().all(|one| (one.rule, one.status) == (Rule::PlanChanged, Status::Blocked)));
    found.into_iter().map(|finding| finding.message).collect()
}

fn create(after: Value, unknown: Value) -> Scene {
    Scene::new().create(AT, after).change(AT, |change| change.unknown = unknown)
}

fn differs_at(path: &str) -> [String; 1] {
    [format!("The plan gives {path} another value than was approved.")]
}

#[test]
fn a_repair_may_only_turn_creates_into_updates_and_drop_changes() {
    use Action::{Create, Delete, Forget, Nothing, Read, Update};
    let allowed: [(Action, &[Action]); 6] = [
        (Nothing, &[]),
        (Create, &[Create, Update]),
        (Update, &[Update]),
        (REPLACE, &[REPLACE, Create, Update]),
        (Delete, &[Delete]),
        (Forget, &[Forget]),
    ];
    let scene = |action| Scene::new().plan(AT, action, json!({"size": 1}));
    for (approved, more) in allowed {
        for today in [Nothing, Read, Create, Update, REPLACE, Delete, Forget] {
            let passes = matches!(today, Nothing | Read) || more.contains(&today);
            let found = messages(&scene(approved), &scene(today));
            assert_eq!(found.is_empty(), passes, "{approved:?} became {today:?}");
        }
    }
}

#[test]
fn a_resource_or_an_import_that_was_not_approved_is_blocked() {
    assert_eq!(
        messages(&Scene::new(), &Scene::new().create(CONFIG_MAP, named("late"))),
        ["The plan would create it, where the approved one would not touch it."]
    );
    let import =
        Scene::new().plan(AT, Action::Nothing, json!({})).change(AT, |s| s.importing = true);
    assert_eq!(
        messages(&Scene::new(), &import),
        ["The plan would import it, where the approved one would not."]
    );
    assert_eq!(messages(&import, &import), SILENT);
}

#[test]
fn another_value_is_named_by_its_path_alone() {
    for (approved, today, path) in [
        (json!({"a": [{"b": "x"}]}), json!({"a": [{"b": "canary"}]}), "a[0].b"),
        (json!({"a": true}), json!({"a": false}), "a"),
        (json!({"a": "x"}), json!({"a": null}), "a"),
        (json!({"a": [1, 2]}), json!({"a": [2, 1]}), "a[0]"),
        (json!({"a": ["x"]}), json!({"a": ["x", "y"]}), "a"),
        (json!({"egress": []}), json!({"egress": [{"ports": [], "to": []}]}), "egress"),
        (json!({"egress": [{"ports": [], "to": []}]}), json!({"egress": []}), "egress"),
        (json!({"labels": null}), json!({"labels": {"admin": ""}}), "labels.admin"),
        (json!({"labels": {"admin": ""}}), json!({"labels": {}}), "labels.admin"),
    ] {
        let found = messages(&create(approved, json!({})), &create(today, json!({})));
        assert_eq!(found, differs_at(path));
    }
}

#[test]
fn what_was_unknown_may_be_anything_but_not_the_reverse() {
    let (known, open) =
        (create(json!({"a": "x"}), json!({})), create(json!({}), json!({"a": true})));
    assert_eq!(messages(&open, &known), SILENT);
    assert_eq!(messages(&open, &open), SILENT);
    assert_eq!(messages(&known, &open), differs_at("a"));
}

#[test]
fn a_sets_elements_may_change_places_once_they_are_known() {
    let approved = create(json!({"s": [{"name": "z"}, {}]}), json!({"s": [{}, {"name": true}]}));
    let today = |set| create(json!({"s": set}), json!({}));
    assert_eq!(messages(&approved, &today(names(&["a", "z"]))), SILENT);
    assert_eq!(messages(&approved, &today(names(&["a", "b"]))), differs_at("s[0].name"));
    assert_eq!(messages(&approved, &today(names(&["a", "b", "z"]))), differs_at("s"));
}

#[test]
fn an_adopted_objects_update_passes() {
    let planned = named("app").with(json!({"pull": names(&["r"]), "flag": null}));
    let unknown = json!({"id": true, "metadata": [{"uid": true}]});
    let approved = Scene::new()
        .create(ADOPTABLE, planned.clone())
        .change(ADOPTABLE, |change| change.unknown = unknown);
    let after = planned
        .with(json!({"id": "team/app", "flag": false, "server_default": "x"}))
        .meta(json!({"uid": "u", "labels": {}}));
    let before =
        after.clone().with(json!({"pull": [], "flag": true})).meta(json!({"labels": {"a": "b"}}));
    let today = Scene::new()
        .plan(ADOPTABLE, Action::Update, after)
        .change(ADOPTABLE, |change| change.before = before);
    assert_eq!(messages(&approved, &today), SILENT);
}

#[test]
fn a_repair_that_would_add_a_change_is_blocked_before_it_is_made() {
    let off = named("app").with(json!({"automount_service_account_token": false}));
    let scene = Scene::new().block(ACCOUNT, |block| block.automount = Automount::Literal(false));
    let held = scene.clone().applied(ACCOUNT, account("app"), off.clone());
    assert!(messages(&held, &held).concat().contains("--skip automount-mismatch"));
    let adopted = scene.live(account("app"), json!({})).create(ACCOUNT, off).adopt("*");
    assert_eq!(messages(&adopted, &adopted), SILENT);

    let edit = Insertion { file: "main.tf".into(), offset: 0, text: "line".into() };
    let omitted = Automount::Omitted(Location::new("main.tf", 1), Some(edit));
    let edited = held.provider("1.13.3").fix_config().block(ACCOUNT, |b| b.automount = omitted);
    assert!(messages(&edited, &edited).concat().contains("--skip automount-default"));
}

#[test]
fn null_is_not_zero_where_no_repair_explains_it() {
    let (zero, null) = (create(json!({"a": 0}), json!({})), create(json!({"a": null}), json!({})));
    assert_eq!(messages(&zero, &null), differs_at("a"));
    assert_eq!(messages(&null, &zero), differs_at("a"));
    assert_eq!(messages(&null, &create(json!({}), json!({"a": true}))), differs_at("a"));
}

#[test]
fn an_import_block_may_stand_in_for_an_approved_create() {
    let import =
        Scene::new().plan(AT, Action::Update, json!({})).change(AT, |s| s.importing = true);
    assert_eq!(messages(&create(json!({}), json!({})), &import), SILENT);
}

#[test]
fn a_new_token_would_change_what_reads_its_name() {
    let held = Scene::new().applied(ACCOUNT, account("app"), named("app"));
    let scene = held.reads_secret_name(ACCOUNT).create_tokens();
    assert!(messages(&scene, &scene).concat().contains("--skip default-secret-name"));
}

#[test]
fn a_deposed_destroy_must_have_been_approved() {
    let (config, mut today) = (Config::default(), Plan::default());
    today.deposed.insert((address(AT), "0badc0de".into()));
    assert!(excess(&Plan::default(), &today, &config).concat().contains("deposed object 0badc0de"));
    assert_eq!(excess(&today, &today, &config), SILENT);
}

#[test]
fn an_action_runs_no_more_often_and_no_other_way_than_approved() {
    let invoking = |commands: &[&str]| {
        let mut plan = Plan::default();
        plan.invocations.extend(commands.iter().map(|command| Invocation {
            action: "action.local_command.tell".into(),
            trigger: Some(address(AT)),
            arguments: json!({"command": command}),
            unknown: json!({}),
        }));
        plan
    };
    for (approved, today, more) in [
        (&["a"][..], &["a"][..], 0),
        (&["a"], &[], 0),
        (&[], &["a"], 1),
        (&["a"], &["b"], 1),
        (&["a"], &["a", "a"], 1),
    ] {
        let found = excess(&invoking(approved), &invoking(today), &Config::default());
        assert_eq!(found.len(), more, "{approved:?} became {today:?}");
    }
}

#[test]
fn the_time_of_the_plan_is_no_change() {
    let at = |time: &str, values: Value| {
        let mut plan = create(values, json!({})).to_plan();
        plan.timestamp = Some(time.into());
        plan
    };
    let approved = at("10:00", json!({"tags": {"at": "since 10:00", "hour": "10", "team": "a"}}));
    let today =
        |team| at("11:00", json!({"tags": {"at": "since 11:00", "hour": "11", "team": team}}));
    let stamped = Scene::new()
        .block(AT, |block| block.timestamped = vec![vec!["tags".into(), "hour".into()]]);
    assert_eq!(excess(&approved, &today("a"), &Config::default()), differs_at("tags.hour"));
    assert_eq!(excess(&approved, &today("a"), &stamped.config), SILENT);
    assert_eq!(excess(&approved, &today("b"), &stamped.config), differs_at("tags.team"));
}

fn holding(address: &str, action: Action, before: Value) -> Scene {
    Scene::new().plan(address, action, json!({})).change(address, |change| change.before = before)
}

#[test]
fn what_is_destroyed_or_changed_is_the_object_that_was_approved() {
    let typed = |uid| named("app").meta(json!({"uid": uid}));
    let manifest = |name| json!({"object": {"kind": "Secret", "metadata": {"name": name}}});
    let release = |at| json!({"name": "app", "metadata": {"first_deployed": at}});
    for (address, one, other) in [
        (CONFIG_MAP, typed("1"), typed("2")),
        ("kubernetes_manifest.m", manifest("a"), manifest("b")),
        ("helm_release.r", release(1), release(2)),
        ("kubectl_manifest.k", json!({"live_uid": "1"}), json!({"live_uid": "2"})),
        (AT, json!({"id": "1"}), json!({"id": "2"})),
    ] {
        for action in [Action::Delete, Action::Forget, Action::Update, REPLACE] {
            let plan = |before: &Value| holding(address, action, before.clone()).to_plan();
            let (approved, config) = (plan(&one), Config::default());
            let drifted = one.clone().with(json!({"size": 2}));
            assert_eq!(excess(&approved, &plan(&drifted), &config), SILENT);
            let found = excess(&approved, &plan(&other), &config).concat();
            assert!(found.contains("holds another object"), "{action:?} {address}");
        }
    }
}

#[test]
fn with_no_identity_the_whole_entry_must_be_the_approved_one() {
    let [one, other] = ["a", "b"].map(|path| holding(AT, Action::Delete, json!({"path": path})));
    assert_eq!(messages(&one, &one), SILENT);
    assert_eq!(messages(&one, &other).len(), 1);
}

#[test]
fn an_approval_to_forget_does_not_cover_a_delete() {
    let [keeping, deleting] = [true, false]
        .map(|keeps| holding(AT, REPLACE, json!({})).change(AT, |s| s.keeps_old = keeps));
    assert!(messages(&keeping, &deleting).concat().contains("would keep it"));
    assert_eq!(messages(&keeping, &keeping), SILENT);
    assert_eq!(messages(&deleting, &keeping), SILENT);
}

#[test]
fn an_adopted_release_or_a_replacement_gets_the_approved_values() {
    let values = |colour, version| json!({"set": [{"value": colour}], "version": version});
    let plan = |address, action, values: Value| {
        let scene = Scene::new().plan(address, action, values.clone());
        scene
            .change(address, |change| change.before = values.with(json!({"id": "a", "name": "a"})))
            .to_plan()
    };
    let (release, config) = ("helm_release.r", Config::default());
    let approved = plan(release, Action::Create, values("blue", "2"));
    let adopted = |values| excess(&approved, &plan(release, Action::Update, values), &config);
    assert_eq!(adopted(values("blue", "1")), SILENT);
    assert_eq!(adopted(values("green", "2")), differs_at("set[0].value"));

    let [approved, today] = ["blue", "green"].map(|it| plan(AT, REPLACE, values(it, "1")));
    assert_eq!(excess(&approved, &today, &config), differs_at("set[0].value"));
}

#[test]
fn a_skip_with_a_pattern_lets_only_those_addresses_differ() {
    let today = &Scene::new().create(AT, json!({})).create(CONFIG_MAP, named("c")).to_plan();
    let skip = vec!["plan-changed=aws_*".parse().unwrap()];
    let (policy, config) = (&Policy { skip, ..Policy::default() }, &Config::default());
    let approved = Some(&Plan::default());
    let found =
        judge(Evidence { before: today, after: today, edits: &[], approved, config, policy })
            .excess;
    assert_eq!(
        Vec::from_iter(found.into_iter().filter_map(|it| it.address)),
        [address(CONFIG_MAP)]
    );
}

#[test]
fn an_import_is_of_the_object_that_was_approved() {
    let [one, other] = ["a", "b"].map(|id| {
        holding(AT, Action::Nothing, json!({"id": id})).change(AT, |s| s.importing = true)
    });
    assert_eq!(messages(&one, &one), SILENT);
    assert_eq!(messages(&one, &other), ["The plan would import another object than was approved."]);
}
