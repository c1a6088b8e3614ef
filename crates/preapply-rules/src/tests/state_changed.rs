use super::prelude::*;
use crate::rules::refuse_second_holders;

#[test]
fn an_entry_is_not_restored_while_another_holds_its_object() {
    let map = |name| in_team("ConfigMap", name);
    let objections = |scene: Scene| {
        let scene = scene.applied(CONFIG_MAP, map("c"), named("c"));
        let found = scene.ask(|world| refuse_second_holders(world, &[address(CONFIG_MAP)]));
        let head = |it: Finding| format!("{} {}: {}", it.rule, it.status, it.message);
        String::from_iter(found.unwrap().0.proposals.into_iter().map(|it| head(it.finding)))
    };
    let typed: fn(&str, &str) -> Scene =
        |at, name| Scene::new().applied(at, in_team("ConfigMap", name), named(name));
    let release: fn(&str, &str) -> Scene =
        |at, name| Scene::new().release(at, Action::Nothing, &[&in_team("ConfigMap", name)]);
    for (holding, at) in [(typed, "kubernetes_config_map_v1.other"), (release, "helm_release.app")]
    {
        let said = objections(holding(at, "c"));
        assert!(said.starts_with("state-changed blocked: "), "{said}");
        assert!(said.contains(&format!("{at} holds it now")), "{said}");
        assert_eq!(objections(holding(at, "d")), "");
    }
}
