//! The images that a write brings.

use preapply_core::unstable::{fields, items, text};
use preapply_core::{Highlight, Topic};
use serde_json::Value;

use super::versions::Versions;

const BY_HAND: &str = "(not from the chart)";
/// As many digits as registries show of a digest.
const DIGEST: usize = 12;

pub(super) fn highlights(object: &Versions<'_>) -> Vec<Highlight> {
    if object.is("CustomResourceDefinition") {
        return Vec::new();
    }
    let [old, present, new] = [object.old, object.present(), object.new].map(|it| {
        let mut found = Vec::new();
        collect("", &it["spec"], &mut found);
        found
    });
    let is_listed = object.write.fields.iter().any(|it| it.to_string().ends_with(".image"));
    let mut said = Vec::new();
    for (place, image) in &new {
        let [old, present] =
            [&old, &present].map(|all| all.iter().find(|it| it.0 == *place).map(|it| it.1));
        // A webhook may rewrite each image, so that the live one is never the chart's.
        if present == Some(image) || (present.is_some() && old == Some(image) && !is_listed) {
            continue;
        }
        let shown = (object.show)(image);
        let phrase = match present {
            Some(_) if shown != *image => shown,
            Some(present) if old == Some(present) => from_to(present, image),
            Some(_) => format!("{BY_HAND} -> {}", short(image)),
            None => short(&shown).into(),
        };
        let highlight = Highlight::new(Topic::Image, format!("image {phrase}"));
        said.extend((!said.contains(&highlight)).then_some(highlight));
    }
    said
}

/// Each `image` within `value`, under the keys and names that lead to it. That covers custom kinds.
fn collect<'v>(place: &str, value: &'v Value, found: &mut Vec<(String, &'v str)>) {
    found.extend(text(&value["image"]).map(|image| (place.into(), image)));
    for (key, inner) in fields(value).filter(|(_, it)| it.is_object() || it.is_array()) {
        collect(&format!("{place}.{key}"), inner, found);
    }
    items(value).for_each(|item| collect(&format!("{place}[{}]", item["name"]), item, found));
}

/// A registry and a folder that stay are said once.
fn from_to(old: &str, new: &str) -> String {
    let folder = old.rsplit_once('/').map(|(folder, _)| format!("{folder}/"));
    let rest = folder.and_then(|it| new.strip_prefix(&it)).filter(|it| !it.contains('/'));
    format!("{} -> {}", short(old), short(rest.unwrap_or(new)))
}

fn short(image: &str) -> &str {
    let end = image.find("@sha256:").map(|at| at + "@sha256:".len() + DIGEST);
    end.and_then(|end| image.get(..end)).unwrap_or(image)
}
