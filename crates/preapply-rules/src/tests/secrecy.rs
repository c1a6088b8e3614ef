//! Only what a witness has too is shown, and a secret hides nothing else.

use super::prelude::*;

const APP: &str = "helm_release.app";
const WORD: &str = "heron7word";

/// What the chart renders for a `word` and a `colour`.
fn render(word: &str, colour: &str) -> Rendering {
    let data = json!({"colour": colour, "url": format!("db://{}@host", word.to_uppercase()), word: colour});
    rendering([
        (in_team("ConfigMap", "app"), json!({"data": data})),
        (in_team("ConfigMap", word), json!({"data": {"colour": colour}})),
        (in_team("Secret", "login"), json!({"data": {"colour": colour}})),
    ])
}

fn witness(variant: &Variant) -> Rendered {
    let Variant::MadeUp { side, kept } = variant else { return Ok(render(WORD, "red")) };
    Ok(render(&make_up(WORD, kept), if *side == Side::Before { "blue" } else { "red" }))
}

/// A release of that chart, which is blue, and whose objects are live as they were rendered.
fn installed(action: Action) -> Scene {
    let stored = render(WORD, "blue").objects;
    let document = |(it, content): (&ObjectId, &Value)| {
        let head = json!({"apiVersion": "v1", "kind": it.kind, "metadata": {"name": it.name}});
        format!("---\n{}\n", head.with(content.clone()))
    };
    let manifest = Manifest::new(stored.iter().map(document).collect(), "team".into());
    let latest = Revision { status: "deployed".into(), manifest, ..Revision::default() };
    let scene = Scene::new().release(APP, action, &[]);
    let scene = stored.into_iter().fold(scene, |scene, (it, content)| scene.live(it, content));
    let mut scene = scene.history(ObjectId::release("team", "app"), History::Latest(latest.into()));
    scene.chart = Some(witness);
    scene.change(APP, |it| {
        for side in [&mut it.before, &mut it.after].into_iter().filter(|it| !it.is_null()) {
            side["set_sensitive"] = json!([{"name": "word", "value": WORD}]);
        }
    })
}

fn upgrade() -> Scene {
    let mut real = render(WORD, "red");
    for (object, content) in &mut real.objects {
        content["metadata"] = json!({"name": object.name});
    }
    let chart = ChartTrial { rendering: Some(real), ..ChartTrial::default() };
    installed(Action::Update).tried(APP, Trial { chart: Some(chart), ..Trial::default() })
}

fn listed(scene: &Scene) -> Vec<String> {
    let line = |it: Change| format!("{} {}", it.object, it.fields.join(" ")).replace(HIDDEN, "?");
    scene.listed_changes().into_iter().map(line).collect()
}

fn diff(mut scene: Scene, name: &str) -> String {
    scene.policy.diff = true;
    let change = scene.listed_changes().into_iter().find(|it| it.object.name == name);
    change.unwrap().diff.unwrap()
}

#[test]
fn the_changes_hide_the_names_and_keys_that_a_secret_has_shaped_and_no_others() {
    assert_eq!(
        listed(&upgrade()),
        [
            r#"ConfigMap team/app data.colour data["?"]"#,
            "ConfigMap team/? data.colour",
            "Secret team/login data.colour"
        ]
    );
    assert_eq!(
        listed(&installed(Action::Delete)),
        ["ConfigMap team/app ", "ConfigMap team/? ", "Secret team/login "]
    );
}

#[test]
fn with_no_witness_nothing_of_the_chart_is_proven() {
    let mut scene = installed(Action::Delete);
    scene.chart = None;
    assert_eq!(listed(&scene), ["ConfigMap team/app ", "ConfigMap team/? ", "Secret team/? "]);
}

#[test]
fn a_diff_shows_what_is_proven_and_no_value_of_a_secret() {
    let shown = diff(upgrade(), "app");
    assert!(shown.contains("-   colour: blue\n") && shown.contains("+   colour: red\n"), "{shown}");
    assert!(!shown.to_lowercase().contains(WORD), "{shown}");
    assert!(!diff(installed(Action::Delete), "app").to_lowercase().contains(WORD));
    let hidden = "  data:\n-   colour: (sensitive value)\n+   colour: (another sensitive value)\n";
    assert_eq!(diff(upgrade(), "login"), hidden);
}

#[test]
fn a_diff_shows_no_value_that_was_set_by_hand() {
    let edited = upgrade().edited(
        &in_team("ConfigMap", "app"),
        "kubectl",
        &["data", "colour"],
        json!("hot-fix"),
    );
    let shown = diff(edited, "app");
    assert!(
        shown.contains("-   colour: (not from the chart)") && !shown.contains("hot-fix"),
        "{shown}"
    );
}

#[test]
fn a_finding_hides_a_shaped_name_and_only_then_costs_a_rendering() {
    let renders = |scene: &Scene| {
        scene
            .run()
            .unwrap()
            .1
            .iter()
            .any(|it| matches!(it, Query::Rendering(_, Variant::MadeUp { .. })))
    };
    let held = installed(Action::Nothing);
    assert!(!renders(&held));
    let drifted = held.absent(in_team("ConfigMap", WORD)).absent(in_team("Secret", "login"));
    drifted.finds(
        "drifted warning",
        "ConfigMap team/(sensitive value) and Secret team/login are gone",
    );
    assert!(renders(&drifted));
}

#[test]
fn a_release_with_no_secret_needs_no_witness() {
    let plain = upgrade().change(APP, |it| {
        (it.before["set_sensitive"], it.after["set_sensitive"]) = Default::default()
    });
    let (decision, asked) = plain.ask(crate::rules::foretell).unwrap();
    assert!(decision.changes.iter().any(|it| it.object.name == WORD));
    assert!(!asked.iter().any(|it| matches!(it, Query::Rendering(..))));
}

#[test]
fn a_charts_error_keeps_only_the_words_that_a_witness_fails_with_too() {
    fn error(word: &str) -> String {
        format!(
            "execution error at (app/templates/a.yaml:1:4): no database at {}",
            word.chars().rev().collect::<String>()
        )
    }
    let failure = Some(Reply::of_helm(&ObjectId::release("team", "app"), &error(WORD)));
    let chart = Some(ChartTrial { failure, ..ChartTrial::default() });
    let mut scene =
        installed(Action::Update).with_dry_run().tried(APP, Trial { chart, ..Trial::default() });
    scene.chart = Some(|_| Err(error("other")));
    scene.finds("refused blocked", "a.yaml:1:4): no database at (sensitive value).");
    scene.chart = Some(witness);
    scene.finds("refused blocked", "a.yaml:1:4): (sensitive value).");
}

#[test]
fn a_key_of_a_sensitive_map_is_hidden_unless_the_block_spells_it_out() {
    let reply = |data| {
        let body = json!({"data": data});
        Trial::from(Tried::Replied(Reply { code: 200, body, ..Reply::of_helm(&team(), "") }))
    };
    let values = named("c").with(json!({"data": {WORD: "new", "open": "new"}}));
    let scene = Scene::new()
        .live(in_team("ConfigMap", "c"), json!({}))
        .plan(CONFIG_MAP, Action::Update, values.clone())
        .change(CONFIG_MAP, |it| it.after_sensitive = json!({"data": true}))
        .block(CONFIG_MAP, |it| it.literal_keys.extend(["open".into()]))
        .tried(CONFIG_MAP, reply(&values["data"]));
    let listed = listed(&scene).concat();
    assert!(listed.contains(r#"data["?"] data.open"#) && !listed.contains(WORD), "{listed}");
}
