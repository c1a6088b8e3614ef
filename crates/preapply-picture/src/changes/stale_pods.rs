//! Running pods that will not see the new data of a Secret or a ConfigMap. The kubelet brings a
//! mounted folder up to date, but neither a variable nor a file that is mounted by `subPath`.

use preapply_core::unstable::{FieldPath, Verb, fields, items, short_listing, text};
use preapply_core::{Highlight, ObjectId, Topic};
use serde_json::Value;

use crate::snapshot::{Optional, Unread, all_at_once};
use crate::world::World;
use crate::writes::Writes;
use crate::writes::write::Write;

const KINDS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];
const NAMED: usize = 3;

/// The workloads that keep what `write` replaces. Only another release's own proof could clear the
/// name of one of its workloads, so that is left out.
pub(super) fn keepers(
    world: &World<'_>,
    writes: &Writes<'_>,
    write: &Write<'_>,
) -> Result<Vec<(&'static str, Option<String>)>, Unread> {
    let is_data = |it: &FieldPath| it.is_under(&["data"]) || it.is_under(&["binaryData"]);
    let is_source = write.step.is_kind("Secret") || write.step.is_kind("ConfigMap");
    if !is_source || write.step.destroys() || !write.fields.iter().any(is_data) {
        return Ok(Vec::new());
    }
    let (provider, namespace) = (&write.step.provider, Some(write.namespace()));
    let lists =
        all_at_once(KINDS.map(|it| world.listed(provider, it, namespace, None).if_allowed()));
    let lists = match lists {
        Err(Unread::Unknown) => Vec::new(),
        lists => lists?,
    };
    let mut found = Vec::new();
    for (kind, all) in KINDS.into_iter().zip(lists) {
        for live in all.into_iter().flatten().filter(|it| keeps_old_data(it, write)) {
            let name = text(&live["metadata"]["name"]).unwrap_or_default();
            let object = ObjectId::new("apps/v1", kind, namespace, name);
            if writes.to(&object).any(|it| it.restarts_pods() || it.step.verb == Verb::Deletes) {
                continue;
            }
            let is_own = writes.to(&object).any(|it| it.step.address == write.step.address);
            let is_plain = live["metadata"]["annotations"]["meta.helm.sh/release-name"].is_null();
            found.push((kind, (is_own || is_plain).then_some(object.name)));
        }
    }
    Ok(found)
}

pub(super) fn highlight(
    keepers: &[(&str, Option<String>)],
    show: &dyn Fn(&str) -> String,
) -> Option<Highlight> {
    let named =
        keepers.iter().filter_map(|(kind, it)| Some(format!("{kind} {}", show(it.as_ref()?))));
    let unnamed = match Vec::from_iter(keepers.iter().filter(|(_, name)| name.is_none()))[..] {
        [] => None,
        [(kind, _)] => Some(format!("a release's {kind}")),
        ref many => Some(format!("{} workloads of releases", many.len())),
    };
    let all = short_listing(named.chain(unnamed), NAMED);
    let phrase = format!("will not reach the running pods of {all}");
    (!keepers.is_empty()).then(|| Highlight::new(Topic::StalePods, phrase))
}

fn keeps_old_data(workload: &Value, write: &Write<'_>) -> bool {
    let (pod, name) = (&workload["spec"]["template"]["spec"], &write.object.name);
    let [by_key, whole, volume, volume_name] = match write.step.is_kind("Secret") {
        true => ["secretKeyRef", "secretRef", "secret", "secretName"],
        false => ["configMapKeyRef", "configMapRef", "configMap", "name"],
    };
    let is_changed = |key: &str| {
        let paths = ["data", "binaryData"].map(|map| FieldPath::of(&[map, key]));
        write.fields.iter().any(|it| paths.iter().any(|path| it.overlaps(path)))
    };
    let is_pinned = |mount: &Value| {
        let source =
            items(&pod["volumes"]).find(|it| it["name"] == mount["name"]).map(|it| &it[volume]);
        source.filter(|it| it[volume_name] == *name).zip(text(&mount["subPath"])).is_some_and(
            |(source, path)| {
                let mapped = items(&source["items"]).find(|it| it["path"] == path);
                is_changed(mapped.and_then(|it| text(&it["key"])).unwrap_or(path))
            },
        )
    };
    let reads_once = |container: &Value| {
        let mut variables = items(&container["env"]).map(|it| &it["valueFrom"][by_key]);
        variables.any(|it| it["name"] == *name && text(&it["key"]).is_some_and(is_changed))
            || items(&container["envFrom"]).any(|it| it[whole]["name"] == *name)
            || items(&container["volumeMounts"]).any(is_pinned)
    };
    // Reloader and its like restart a workload that is annotated for them.
    let is_reloaded =
        fields(&workload["metadata"]["annotations"]).any(|(key, _)| key.contains("reloader."));
    workload["spec"]["replicas"] != 0 && !is_reloaded && items(&pod["containers"]).any(reads_once)
}
