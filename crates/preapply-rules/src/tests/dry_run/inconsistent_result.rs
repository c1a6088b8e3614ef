use super::*;

const QUOTA: &str = "kubernetes_manifest.q";
const BLOCKED: &str = "inconsistent-result blocked";
const CPU: &str = r#"spec.hard["cpu"]"#;

fn creating(scene: Scene) -> Scene {
    scene.create(QUOTA, json!({"manifest": whole(&in_team("ResourceQuota", "q"), json!({}))}))
}

fn rewriting(trial: Trial, planned: Value, actual: Value) -> Trial {
    Trial { rewrites: vec![Rewrite { path: CPU.into(), planned, actual }], ..trial }
}

#[test]
fn a_rewritten_value_is_blocked_with_what_to_write() {
    let scene = creating(Scene::new());
    for (planned, actual, words) in [
        (json!("1000m"), json!("1"), format!("Write {CPU} = \"1\"; or add \"spec.hard\"")),
        (json!("1"), Value::Null, format!("Write no {CPU}")),
        (json!([1]), json!([1, 2]), format!("change the length of {CPU}")),
    ] {
        scene.foretells(QUOTA, rewriting(storing(json!({})), planned, actual), BLOCKED, &words);
    }
    scene.foretells(QUOTA, storing(json!({})), "checked", "");
}

#[test]
fn what_the_server_adds_is_not_quoted() {
    let added = rewriting(storing(json!({})), Value::Null, json!("hunter2"));
    let said = creating(Scene::new()).foretold(QUOTA, added);
    assert!(said.starts_with(BLOCKED) && !said.contains("hunter2"), "{said}");
}

#[test]
fn in_another_namespace_a_rewrite_counts_and_an_addition_does_not() {
    let scene = creating(Scene::new_namespace()).refers(QUOTA, NAMESPACE);
    let elsewhere = || no_namespace(reply("create", "resourcequotas", 201, json!({})));
    scene.foretells(QUOTA, rewriting(elsewhere(), json!("1000m"), json!("1")), BLOCKED, "1000m");
    scene.foretells(QUOTA, rewriting(elsewhere(), Value::Null, json!("1")), "checked", "");
}
