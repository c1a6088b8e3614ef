//! Writes the resources of many situations as one root module.

use preapply_tests::{Project, text};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::situation::{NAMESPACE, Provider, Resource, SECRET, Situation, Wait, is_namespaced};
use super::typed;

const BRIEF_SECONDS: u32 = 3;

pub(super) fn init(project: &Project, situations: &[&Situation]) {
    let connection = json!({"config_path": project.cluster.kubeconfig});
    let providers = json!({
        "terraform": {"required_providers": {"kubectl": {"source": "alekc/kubectl"}}},
        "provider": {"kubernetes": connection, "kubectl": connection, "helm": {"kubernetes": connection}},
        "variable": {"secrets": {"type": "map(string)", "sensitive": true}},
    });
    project.write("providers.tf.json", format!("{providers:#}"));
    let secrets = Value::from_iter(situations.iter().map(|it| (&it.namespace, it.secret())));
    project.write("terraform.tfvars.json", json!({"secrets": secrets}).to_string());
    project.init_with(&[("hashicorp/helm", "3.1.2"), ("alekc/kubectl", "2.1.3")]);
}

/// Writes the resources that `stage` picks, and returns the arguments for their plan.
pub(super) fn write(
    project: &Project,
    situations: &[&Situation],
    stage: impl Fn(&Situation) -> &[Resource],
) -> Vec<String> {
    let (mut module, mut flags) = (json!({}), Vec::new());
    for situation in situations {
        let all = stage(situation);
        for resource in all {
            let name = situation.prefix() + &resource.name;
            module["resource"][resource_type(resource)][name] =
                block(project, situation, resource, all);
            let replace = format!("-replace={}", address(situation, resource));
            flags.extend(resource.is_replaced.then_some(replace));
        }
    }
    project.write("main.tf.json", format!("{module:#}"));
    flags
}

fn address(situation: &Situation, resource: &Resource) -> String {
    format!("{}.{}{}", resource_type(resource), situation.prefix(), resource.name)
}

fn resource_type(resource: &Resource) -> String {
    match resource.provider {
        Provider::Chart => "helm_release".into(),
        Provider::Typed => typed::resource_type(&resource.objects[0]),
        Provider::Manifest => "kubernetes_manifest".into(),
        Provider::Kubectl => "kubectl_manifest".into(),
    }
}

fn block(project: &Project, situation: &Situation, resource: &Resource, all: &[Resource]) -> Value {
    let home = all.iter().find(|it| it.objects.iter().any(|it| it["kind"] == "Namespace"));
    let home = home.filter(|it| it.name != resource.name);
    let namespace = match home {
        Some(home) if resource.is_placed_by_id => format!("${{{}.id}}", address(situation, home)),
        _ => situation.namespace.clone(),
    };
    let secret = format!("var.secrets.{}", situation.namespace);
    let written_secret = match resource.provider {
        Provider::Chart => "{{ .Values.password | b64enc }}".into(),
        Provider::Typed => format!("${{{secret}}}"),
        Provider::Manifest | Provider::Kubectl => format!("${{base64encode({secret})}}"),
    };
    let objects = resource.objects.iter().map(|object| {
        let mut object = substituted(object, NAMESPACE, &situation.namespace);
        if is_namespaced(text(&object["kind"])) {
            object["metadata"]["namespace"] = json!(namespace);
        }
        substituted(&object, SECRET, &written_secret)
    });
    let objects = Vec::from_iter(objects);
    let mut block = match resource.provider {
        Provider::Chart => json!({
            "name": resource.name, "namespace": namespace, "chart": chart(project, &objects),
        }),
        Provider::Typed => typed::arguments(&objects[0]).into(),
        Provider::Manifest => json!({"manifest": objects[0]}),
        Provider::Kubectl => json!({"yaml_body": objects[0].to_string()}),
    };
    if objects.iter().any(|it| it.to_string().contains(".Values.password")) {
        block["set_sensitive"] = json!([{"name": "password", "value": format!("${{{secret}}}")}]);
    }
    let waiting = waiting(resource);
    for (name, value) in waiting.as_object().into_iter().flatten().chain(&resource.arguments) {
        block[name] = value.clone();
    }
    let first = all.iter().filter(|it| resource.depends_on.contains(&it.name)).chain(home);
    block["depends_on"] = first.map(|it| address(situation, it)).collect();
    block
}

/// The arguments that say whether, and for how long, the provider waits.
fn waiting(resource: &Resource) -> Value {
    let (waits, kind) = (resource.wait != Wait::No, text(&resource.objects[0]["kind"]));
    let rolls = ["DaemonSet", "Deployment", "StatefulSet"].contains(&kind);
    let condition = |name| json!({"wait": {"condition": {"type": name, "status": "True"}}});
    let mut arguments = match (resource.provider, kind) {
        (Provider::Chart, _) => json!({"wait": waits, "wait_for_jobs": waits}),
        (Provider::Typed | Provider::Kubectl, _) if rolls => json!({"wait_for_rollout": waits}),
        (Provider::Typed, "Job") => {
            json!({"wait_for_completion": waits, "timeouts": {"create": "10m"}})
        }
        (Provider::Typed, "PersistentVolumeClaim") => json!({"wait_until_bound": waits}),
        (Provider::Manifest, _) if resource.wait == Wait::Available => condition("Available"),
        (Provider::Manifest, _) if waits && rolls => json!({"wait": {"rollout": true}}),
        (Provider::Manifest, "Job") if waits => condition("Complete"),
        (Provider::Manifest, "PersistentVolumeClaim") if waits => {
            json!({"wait": {"fields": {"status.phase": "Bound"}}})
        }
        _ => return Value::Null,
    };
    let brief = format!("{BRIEF_SECONDS}s");
    match resource.provider {
        _ if resource.wait != Wait::Briefly => {}
        Provider::Chart => arguments["timeout"] = json!(BRIEF_SECONDS),
        Provider::Kubectl => arguments["timeouts"] = json!({"create": brief}),
        _ => arguments["timeouts"] = json!({"create": brief, "update": brief}),
    }
    arguments
}

/// Writes a chart into a folder that its content names, so that the provider sees each edit.
fn chart(project: &Project, objects: &[Value]) -> String {
    let templates: String = objects.iter().map(|it| format!("---\n{it}\n")).collect();
    let digest = Sha256::digest(&templates);
    let name: String = digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    let folder = format!("./charts/{name}");
    project.write(&format!("{folder}/Chart.yaml"), "{apiVersion: v2, name: app, version: 1.0.0}");
    project.write(&format!("{folder}/templates/all.yaml"), templates);
    folder
}

/// `value` with `new` in place of each `old` in its strings.
pub(super) fn substituted(value: &Value, old: &str, new: &str) -> Value {
    match value {
        Value::String(text) => text.replace(old, new).into(),
        Value::Array(all) => all.iter().map(|it| substituted(it, old, new)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, it)| (key, substituted(it, old, new))).collect()
        }
        plain => plain.clone(),
    }
}
