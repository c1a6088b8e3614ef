use preapply_core::unstable::Invocation;
use preapply_core::{Finding, Rule, Status};

use super::*;
use crate::approved;

const AT: &str = "aws_instance.web";
const SILENT: [&str; 0] = [];

fn messages(approved: &Plan, today: &Plan) -> Vec<String> {
    excess(approved, today, &Config::default())
}

fn excess(approved: &Plan, today: &Plan, config: &Config) -> Vec<String> {
    let found = findings(approved, today, config, &Policy::default());
    found.into_iter().map(|finding| finding.message).collect()
}

fn findings(approved: &Plan, today: &Plan, config: &Config, policy: &Policy) -> Vec<Finding> {
    let found = approved::excess(&approval(approved), today, config, policy);
    assert!(found.iter().all(|one| (one.rule, one.status) == (Rule::PlanChanged, Status::Blocked)));
    found
}

fn create(after: Value, unknown: Value) -> Plan {
    plan_of(AT, ResourceChange { unknown, ..change(Action::Create, Value::Null, after) })
}

fn importing(action: Action, before: Value) -> Plan {
    plan_of(AT, ResourceChange { importing: true, ..change(action, before, json!({})) })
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
    for (approved, more) in allowed {
        for today in [Nothing, Read, Create, Update, REPLACE, Delete, Forget] {
            let passes = matches!(today, Nothing | Read) || more.contains(&today);
            let found = messages(&doing(AT, approved), &doing(AT, today));
            assert_eq!(found.is_empty(), passes, "{approved:?} became {today:?}");
        }
    }
}

#[test]
fn a_resource_or_an_import_that_was_not_approved_is_blocked() {
    assert_eq!(
        messages(&Plan::default(), &doing(CONFIG_MAP, Action::Create)),
        ["The plan would create it, where the approved one would not touch it."]
    );
    let import = importing(Action::Nothing, json!({}));
    assert_eq!(
        messages(&Plan::default(), &import),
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
    let today = |set: &[&str]| {
        let items = set.iter().map(|name| json!({"name": name}));
        create(json!({"s": Value::from_iter(items)}), json!({}))
    };
    assert_eq!(messages(&approved, &today(&["a", "z"])), SILENT);
    assert_eq!(messages(&approved, &today(&["a", "b"])), differs_at("s[0].name"));
    assert_eq!(messages(&approved, &today(&["a", "b", "z"])), differs_at("s"));
}

#[test]
fn an_adopted_objects_update_passes() {
    let (at, pull) = ("kubernetes_role.r", json!([{"name": "r"}]));
    let planned =
        json!({"metadata": [{"name": "app", "labels": null}], "pull": pull, "flag": null});
    let unknown = json!({"id": true, "metadata": [{"uid": true}]});
    let approved =
        plan_of(at, ResourceChange { unknown, ..change(Action::Create, Value::Null, planned) });
    let entry = |labels, pull, flag| {
        let metadata = json!([{"name": "app", "uid": "u", "labels": labels}]);
        json!({"id": "app", "metadata": metadata, "pull": pull, "flag": flag, "server_default": "x"})
    };
    let (before, after) =
        (entry(json!({"a": "b"}), json!([]), true), entry(json!({}), pull, false));
    let today = plan_of(at, change(Action::Update, before, after));
    assert_eq!(messages(&approved, &today), SILENT);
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
    let import = importing(Action::Update, json!({}));
    assert_eq!(messages(&create(json!({}), json!({})), &import), SILENT);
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
        let mut plan = create(values, json!({}));
        plan.timestamp = Some(time.into());
        plan
    };
    let approved = at("10:00", json!({"tags": {"at": "since 10:00", "hour": "10", "team": "a"}}));
    let today =
        |team| at("11:00", json!({"tags": {"at": "since 11:00", "hour": "11", "team": team}}));
    let timestamped = vec![vec!["tags".into(), "hour".into()]];
    let stamped = config_with(AT, ResourceConfig { timestamped, ..Default::default() });
    assert_eq!(excess(&approved, &today("a"), &Config::default()), differs_at("tags.hour"));
    assert_eq!(excess(&approved, &today("a"), &stamped), SILENT);
    assert_eq!(excess(&approved, &today("b"), &stamped), differs_at("tags.team"));
}

fn holding(address: &str, action: Action, before: Value) -> Plan {
    plan_of(address, change(action, before, json!({})))
}

#[test]
fn what_is_destroyed_or_changed_is_the_object_that_was_approved() {
    let typed = |uid| json!({"metadata": [{"name": "app", "uid": uid}]});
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
            let plan = |before: &Value| holding(address, action, before.clone());
            let (approved, config) = (plan(&one), Config::default());
            let mut drifted = one.clone();
            drifted["size"] = json!(2);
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
    let [keeping, deleting] = [true, false].map(|keeps_old| {
        plan_of(AT, ResourceChange { keeps_old, ..change(REPLACE, json!({}), json!({})) })
    });
    assert!(messages(&keeping, &deleting).concat().contains("would keep it"));
    assert_eq!(messages(&keeping, &keeping), SILENT);
    assert_eq!(messages(&deleting, &keeping), SILENT);
}

#[test]
fn an_adopted_release_or_a_replacement_gets_the_approved_values() {
    let values = |colour, version| json!({"set": [{"value": colour}], "version": version});
    let plan = |address, action, values: Value| {
        let mut before = values.clone();
        (before["id"], before["name"]) = (json!("a"), json!("a"));
        plan_of(address, change(action, before, values))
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
    let mut today = doing(AT, Action::Create);
    today.insert(address(CONFIG_MAP), change(Action::Create, Value::Null, json!({})));
    let skip = vec!["plan-changed=aws_*".parse().unwrap()];
    let (policy, config) = (&Policy { skip, ..Policy::default() }, &Config::default());
    let found = findings(&Plan::default(), &today, config, policy);
    assert_eq!(
        Vec::from_iter(found.into_iter().filter_map(|it| it.address)),
        [address(CONFIG_MAP)]
    );
}

#[test]
fn an_import_is_of_the_object_that_was_approved() {
    let [one, other] = ["a", "b"].map(|id| importing(Action::Nothing, json!({"id": id})));
    assert_eq!(messages(&one, &one), SILENT);
    assert_eq!(messages(&one, &other), ["The plan would import another object than was approved."]);
}

#[test]
fn an_edited_chart_counts_only_where_it_is_rendered() {
    let release = "helm_release.r";
    for (action, is_rendered) in [
        (Action::Create, true),
        (Action::Update, true),
        (REPLACE, true),
        (Action::Nothing, false),
        (Action::Delete, false),
    ] {
        for edited in [vec![], vec!["values.yaml".to_owned()]] {
            let (plan, is_blocked) = (doing(release, action), is_rendered && !edited.is_empty());
            let approval = Approval { plan, chart_edits: [(address(release), edited)].into() };
            let found =
                approved::excess(&approval, &approval.plan, &Config::default(), &Policy::default());
            assert_eq!(found.iter().any(|it| it.message.ends_with("in values.yaml.")), is_blocked);
        }
    }
}

#[test]
fn reconcile_may_send_the_approved_values_again_and_no_others() {
    let release = "helm_release.r";
    let entry = |chart, colour| json!({"name": "r", "chart": chart, "values": [colour]});
    let (blue, green) = (entry("./app", "blue"), entry("./app", "green"));
    let approved = plan_of(release, change(Action::Nothing, blue.clone(), blue.clone()));
    let passes = |pattern: &str, before: &Value, after: &Value| {
        let policy = Policy { reconcile: vec![pattern.parse().unwrap()], ..Policy::default() };
        let today = plan_of(release, change(Action::Update, before.clone(), after.clone()));
        findings(&approved, &today, &Config::default(), &policy).is_empty()
    };
    let [marked_blue, marked_green] = ["blue", "green"].map(|it| entry("(drifted)", it));
    assert!(passes("*", &marked_blue, &blue));
    assert!(!passes("helm_release.other", &marked_blue, &blue));
    assert!(!passes("*", &marked_green, &green), "other values than were approved");
    assert!(
        !passes("*", &green, &blue) && !passes("*", &marked_green, &blue),
        "a later apply is undone"
    );
}
