//! Adds to discovery the kinds of a chart's own CRDs. A dry run does not install those, and Helm
//! would give up on the whole chart for want of them.

use preapply_core::unstable::items;
use serde_json::{Value, json};

/// The answer to a GET of `path`, if `definitions` add to what the server `said`.
pub(crate) fn discovery(definitions: &[Value], path: &str, said: &Value) -> Option<Value> {
    let served = definitions.iter().map(|crd| &crd["spec"]).flat_map(|spec| {
        let versions = items(&spec["versions"]).filter(|it| it["served"] == true);
        versions.filter_map(move |it| Some((spec["group"].as_str()?, it["name"].as_str()?, spec)))
    });
    let path =
        path.trim_end_matches('/').strip_prefix("/apis").filter(|_| !definitions.is_empty())?;
    if path.is_empty() {
        return Some(groups(said, served.map(|(group, version, _)| (group, version))));
    }
    let mut resources: Vec<Value> = items(&said["resources"]).cloned().collect();
    let known = resources.len();
    for (.., spec) in served.filter(|(group, version, _)| path == format!("/{group}/{version}")) {
        let Value::Object(names) = &spec["names"] else { continue };
        if resources.iter().all(|it| it.get("name") != names.get("plural")) {
            resources.push(json!({
                "name": names.get("plural"), "kind": names.get("kind"), "singularName": "",
                "namespaced": spec["scope"] == "Namespaced", "verbs": ["create", "get", "patch"],
            }));
        }
    }
    (resources.len() > known).then(|| json!({
        "apiVersion": "v1", "kind": "APIResourceList", "groupVersion": path[1..], "resources": resources,
    }))
}

/// Whether `path` is in the group of one of `definitions`.
pub(crate) fn is_about(definitions: &[Value], path: &str) -> bool {
    let group = path.strip_prefix("/apis/").and_then(|rest| rest.split('/').next());
    group.is_some_and(|group| definitions.iter().any(|crd| crd["spec"]["group"] == group))
}

/// The list of groups in its old form, which every client reads, whichever form the server `said`.
fn groups<'a>(said: &'a Value, coming: impl Iterator<Item = (&'a str, &'a str)>) -> Value {
    let listed = items(&said["groups"]).chain(items(&said["items"])).flat_map(|group| {
        let name = group["name"].as_str().or(group["metadata"]["name"].as_str());
        items(&group["versions"]).filter_map(move |it| name.zip(it["version"].as_str()))
    });
    let mut groups = Vec::<(&str, Vec<Value>)>::new();
    for (group, version) in listed.chain(coming) {
        let version = json!({"groupVersion": format!("{group}/{version}"), "version": version});
        match groups.iter_mut().find(|(name, _)| *name == group) {
            Some((_, versions)) if versions.contains(&version) => {}
            Some((_, versions)) => versions.push(version),
            None => groups.push((group, vec![version])),
        }
    }
    let group = |(name, versions): (&str, Vec<Value>)| json!({"name": name, "preferredVersion": versions[0], "versions": versions});
    json!({"apiVersion": "v1", "kind": "APIGroupList", "groups": Value::from_iter(groups.into_iter().map(group))})
}
