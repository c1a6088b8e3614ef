use super::*;

const BLOCKED: &str = "field-conflict blocked";

fn conflict(message: &str) -> Trial {
    let cause = |manager: &str, field: &str| json!({"field": field, "message": format!("conflict with \"{manager}\" using v1")});
    let causes = [cause("operator", ".data.a"), cause("kubectl-edit", ".data.b")];
    let body = json!({"reason": "Conflict", "message": message, "details": {"causes": causes}});
    Tried::Replied(reply("patch", "configmaps", 409, body)).into()
}

fn updating(at: &str, values: Value) -> Scene {
    Scene::new().live(in_team("ConfigMap", "c"), json!({})).plan(at, UPDATE, values)
}

#[test]
fn each_owner_is_named_with_the_argument_that_overrules_it() {
    let map = in_team("ConfigMap", "c");
    for (at, values, force) in [
        ("kubernetes_manifest.m", json!({"manifest": whole(&map, json!({}))}), "`field_manager {"),
        ("kubernetes_config_map_v1_data.m", named("c"), "`force = true`"),
        ("kubectl_manifest.m", kubectl(&map), "`force_conflicts = true`"),
    ] {
        let scene = updating(at, values);
        for words in ["kubectl-edit owns data.b; operator owns data.a", force] {
            scene.foretells(at, conflict("Apply failed with 2 conflicts"), BLOCKED, words);
        }
        scene.foretells(at, storing(whole(&map, json!({}))), "checked", "");
    }
}

#[test]
fn a_write_that_only_lost_a_race_is_no_conflict() {
    let lost = conflict("Operation cannot be fulfilled: the object has been modified");
    updating(CONFIG_MAP, named("c")).foretells(CONFIG_MAP, lost, "unchecked", "");
}
