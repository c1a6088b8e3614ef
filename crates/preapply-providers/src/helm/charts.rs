//! Where the chart of a release comes from.

use preapply_core::ObjectId;
use preapply_core::unstable::{Action, HIDDEN, ResourceChange, Step, Verb, shell_word, text};
use serde_json::Value;

/// No release has it, so Helm goes on to install the CRDs.
const UNUSED_NAME: &str = "preapply-definitions";

pub(super) fn arguments(step: &Step) -> String {
    let ResourceChange { after, after_sensitive, .. } = &*step.change;
    let public = |name: &str| {
        let value = text(&after[name])?;
        Some(if after_sensitive[name] == true { HIDDEN.into() } else { without_credentials(value) })
    };
    let chart = public("chart").unwrap_or_default();
    let mut words = match public("repository") {
        Some(url) if url.starts_with("http") || url == HIDDEN => vec![chart, "--repo".into(), url],
        Some(place) if !chart.contains('/') || place.starts_with("oci://") => {
            vec![format!("{}/{chart}", place.trim_end_matches('/'))]
        }
        _ => vec![chart],
    };
    let is_one_chart = words[0].starts_with(['.', '/']) || words[0].ends_with(".tgz");
    if let Some(version) = public("version").filter(|_| !is_one_chart) {
        words.extend(["--version".into(), version]);
    }
    Vec::from_iter(words.iter().map(shell_word)).join(" ")
}

/// Helm looks for the chart's name on disk before it asks a repository.
pub(super) fn shadowing_folder(change: &ResourceChange) -> Option<String> {
    let is_remote = text(&change.after["repository"]).is_some_and(|it| it.starts_with("http"));
    let name = text(&change.after["chart"]).filter(|it| !it.contains(['/', '.']))?;
    (is_remote && change.after_sensitive["chart"] != true).then(|| format!("./{name}"))
}

/// A URL may have them before its host, or in its query.
fn without_credentials(place: &str) -> String {
    let Some((scheme, rest)) = place.split_once("://") else { return place.into() };
    let rest = rest.split('?').next().unwrap_or_default();
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    format!("{scheme}://{}{path}", authority.rsplit('@').next().unwrap_or_default())
}

/// The release of `step` as if it had never been installed. Only an install sends `crds/`.
pub(super) fn as_first_install(step: &Step) -> Step {
    let mut change = ResourceChange::clone(&step.change);
    (change.action, change.before) = (Action::Create, Value::Null);
    change.after["name"] = UNUSED_NAME.into();
    change.after["create_namespace"] = false.into();
    let object = ObjectId::release(step.namespace().unwrap_or_default(), UNUSED_NAME);
    Step {
        verb: Verb::Creates,
        object: Some(object),
        replaces: None,
        change: change.into(),
        ..step.clone()
    }
}
