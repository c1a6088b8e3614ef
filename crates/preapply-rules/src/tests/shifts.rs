//! A `count` whose instances move up or down.

use super::prelude::*;

/// The commands for a list of `before` that becomes `after`.
fn commands(resource: &str, before: &[&str], after: &[&str]) -> Vec<String> {
    let values = |name: &str| {
        if resource.starts_with("kubectl") {
            kubectl(&in_team("ConfigMap", name))
        } else {
            named(name)
        }
    };
    let mut scene = before
        .iter()
        .fold(Scene::new(), |scene, name| scene.live(in_team("ConfigMap", name), json!({})));
    for index in 0..before.len().max(after.len()) {
        let at = format!("{resource}[{index}]");
        scene = match (before.get(index), after.get(index)) {
            (Some(old), Some(new)) if old == new => scene.plan(&at, Action::Nothing, values(new)),
            (Some(old), Some(new)) => {
                scene.plan(&at, REPLACE, values(new)).change(&at, |it| it.before = values(old))
            }
            (Some(old), None) => scene.plan(&at, Action::Delete, values(old)),
            (None, new) => scene.create(&at, values(new.unwrap())),
        };
    }
    let help: String = scene.proposals().into_iter().map(|it| it.finding.help).collect();
    let moves = help.lines().filter_map(|line| line.strip_prefix("terraform state mv "));
    moves.map(|line| line.replace(resource, "").replace('\'', "")).collect()
}

#[test]
fn each_move_finds_its_place_free_for_every_provider() {
    for resource in [CONFIG_MAP, "kubectl_manifest.c"] {
        assert_eq!(commands(resource, &["a", "b"], &["x", "a", "b"]), ["[1] [2]", "[0] [1]"]);
        assert_eq!(
            commands(resource, &["a", "b", "c"], &["b", "c"]),
            ["[0] _old[0]", "[1] [0]", "[2] [1]"]
        );
        assert_eq!(
            commands(resource, &["a", "b"], &["b", "a"]),
            ["[0] _old[0]", "[1] [0]", "_old[0] [1]"]
        );
        assert_eq!(commands(resource, &["a", "b"], &["a", "x"]), SILENT);
    }
}
