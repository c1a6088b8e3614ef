//! The changes that the plan does not show, for a reviewer with a minute: a few lines for each release.

use indexmap::IndexMap;
use preapply_core::unstable::{listing, short_listing};
use preapply_core::{Address, Change, ChangeAction, Topic};

use crate::inert::one_line;
use crate::report::Report;

/// With more deletes than this, each kind gets one line. All are named either way.
const DELETES_LISTED: usize = 8;
/// How many lines a release gets for its updates and creates that have no highlight.
const OTHERS_LISTED: usize = 8;
/// How many objects or fields a line names.
const NAMED: usize = 5;
const VERSION_LABELS: &str = "version labels only";
const DEFINITION: &str = "CustomResourceDefinition";

/// What one release does.
pub(crate) struct Section {
    pub(crate) address: String,
    /// Such as "1 to delete, 2 to update".
    pub(crate) totals: String,
    /// What is deleted or replaced. Each line begins as in a unified diff: `-`, `+`, `!` or a space.
    pub(crate) removals: Vec<String>,
    /// The other lines, the most pressing first.
    pub(crate) rest: Vec<String>,
}

impl Report {
    /// Releases that delete something come first.
    pub(crate) fn sections(&self, with_values: bool) -> Vec<Section> {
        let mut by_address = IndexMap::<_, Vec<&Change>>::new();
        for change in self.changes.iter().filter(|it| it.is_in_release || !it.highlights.is_empty())
        {
            by_address.entry(&change.address).or_default().push(change);
        }
        by_address.into_iter().map(|(address, all)| section(address, &all, with_values)).collect()
    }
}

fn section(address: &Address, changes: &[&Change], with_values: bool) -> Section {
    let (hooks, objects): (Vec<&Change>, Vec<_>) =
        changes.iter().partition(|it| it.is_hook && !holds_data(it));
    let (removed, others): (Vec<&Change>, Vec<_>) =
        objects.iter().partition(|it| it.action <= ChangeAction::Replace);
    let has_values = with_values && changes.iter().any(|it| it.diff.is_some());
    let is_install = objects.iter().all(|it| it.action == ChangeAction::Create);
    let (removals, rest) = match () {
        () if has_values => (each(&removed, true), each(&[others, hooks.clone()].concat(), true)),
        () if is_install => (Vec::new(), install(&others, &hooks)),
        () => (removals(&removed), upgrade(others, &hooks)),
    };
    let by_action = objects.chunk_by(|a, b| a.action == b.action);
    let totals = by_action.map(|it| format!("{} to {}", it.len(), it[0].action));
    let restarts = objects.iter().filter(|it| it.restarts_pods).count();
    let restarts = (restarts > 0).then(|| format!("restarts {}", counted(restarts, "workload")));
    let runs = hooks.iter().filter(|it| runs_pods(it)).count();
    let runs =
        (runs > 0 || objects.is_empty()).then(|| format!("runs {}", counted(runs.max(1), "hook")));
    let totals = Vec::from_iter(totals.chain(restarts).chain(runs)).join(", ");
    let [removals, rest] = [removals, rest].map(|all| all.iter().map(|it| one_line(it)).collect());
    Section { address: address.to_string(), totals, removals, rest }
}

fn removals(changes: &[&Change]) -> Vec<String> {
    if changes.len() <= DELETES_LISTED {
        return each(changes, false);
    }
    let line = |all: &[&Change]| match all {
        [one] => line(one),
        _ => format!(
            "{} {}: {}",
            head(all[0]),
            kinds(all),
            listing(all.iter().map(|it| it.object.path()))
        ),
    };
    let by_kind = grouped(changes, |it| {
        (it.action, &it.object.kind, (!it.highlights.is_empty()).then_some(&it.object))
    });
    by_kind.values().map(|all| line(all)).collect()
}

/// A line for each object that has a highlight, and few for the rest.
fn upgrade(mut changes: Vec<&Change>, hooks: &[&Change]) -> Vec<String> {
    let first_topic = |it: &Change| it.highlights.first().map(|it| it.topic);
    changes.sort_by_key(|it| first_topic(it).or(it.restarts_pods.then_some(Topic::Image)));
    let (told, others): (Vec<&Change>, Vec<_>) =
        changes.iter().partition(|it| it.restarts_pods || !it.highlights.is_empty());
    let (created, updated): (Vec<&Change>, Vec<_>) =
        others.iter().partition(|it| it.action == ChangeAction::Create);
    let (relabelled, updated): (Vec<&Change>, Vec<_>) =
        updated.iter().partition(|it| details(it) == VERSION_LABELS);

    let mut lines = Vec::from_iter(
        grouped(&told, |it| (it.action, details(it), it.restarts_pods))
            .values()
            .map(|it| alike(it)),
    );
    lines.extend(hook_line(hooks));
    let updated = Vec::from_iter(grouped(&updated, details).into_values());
    let (listed, more) = updated.split_at(updated.len().min(OTHERS_LISTED));
    lines.extend(listed.iter().map(|it| alike(it)));
    lines.extend(
        (!more.is_empty())
            .then(|| format!("! update {}, which the JSON report lists", names(&more.concat()))),
    );
    lines.extend((!created.is_empty()).then(|| format!("+ create {}", names(&created))));
    lines.extend(match &relabelled[..] {
        [] => None,
        [one] => Some(line(one)),
        all => Some(format!("! update {}: {VERSION_LABELS}", counted(all.len(), "object"))),
    });
    lines
}

/// Everything is new, so only what runs, what it may do and what it opens is spelled out.
fn install(changes: &[&Change], hooks: &[&Change]) -> Vec<String> {
    let (told, rest): (Vec<&Change>, Vec<_>) = changes.iter().partition(|it| {
        it.highlights.iter().any(|it| matches!(it.topic, Topic::Image | Topic::Traffic))
    });
    let (running, opening): (Vec<&Change>, Vec<_>) =
        told.iter().partition(|it| it.highlights[0].topic == Topic::Image);
    let lines = |all| Vec::from_iter(grouped(all, details).values().map(|it| alike(it)));
    let privileges = |is_wide: bool, place: &str| {
        let granting = rest.iter().filter(|it| it.object.namespace.is_none() == is_wide);
        let all = distinct(granting.flat_map(|it| texts(it, Topic::Privilege)));
        (!all.is_empty()).then(|| format!("{} {place}", listing(all)))
    };
    let (granting, rest): (Vec<&Change>, Vec<_>) =
        rest.iter().partition(|it| !it.highlights.is_empty());
    let reach = Vec::from_iter(
        [privileges(true, "in any namespace"), privileges(false, "in a namespace")]
            .into_iter()
            .flatten(),
    );
    let rights = match (&granting[..], reach.join("; ")) {
        ([], _) => None,
        ([one], _) => Some(line(one)),
        (all, reach) if reach.is_empty() => Some(format!("+ create {}", kinds(all))),
        (all, reach) => Some(format!("+ create {}: may {reach}", kinds(all))),
    };
    let rest = (!rest.is_empty()).then(|| format!("+ create {}", names(&rest)));
    lines(&running)
        .into_iter()
        .chain(rights)
        .chain(lines(&opening))
        .chain(hook_line(hooks))
        .chain(rest)
        .collect()
}

fn hook_line(hooks: &[&Change]) -> Option<String> {
    let (running, others): (Vec<&Change>, Vec<_>) = hooks.iter().partition(|it| runs_pods(it));
    let images = distinct(running.iter().flat_map(|it| texts(it, Topic::Image)));
    let privileges = distinct(others.iter().flat_map(|it| texts(it, Topic::Privilege)));
    let privileges = (!privileges.is_empty()).then(|| format!("may {}", listing(privileges)));
    let details = Vec::from_iter(images.into_iter().map(String::from).chain(privileges)).join("; ");
    let named = if running.is_empty() { &others } else { &running };
    let colon = if details.is_empty() { "" } else { ": " };
    (!named.is_empty()).then(|| format!("+ hook {}{colon}{details}", names(named)))
}

/// A line for each, and under it the values that change.
fn each(changes: &[&Change], with_values: bool) -> Vec<String> {
    let mut lines = Vec::new();
    for change in changes {
        lines.push(line(change));
        for line in change.diff.iter().filter(|_| with_values).flat_map(|diff| diff.lines()) {
            let (sign, yaml) = line.split_at_checked(1).unwrap_or((" ", line));
            // A runner takes an indented `::` for a command too, so the bar comes first.
            lines.push(format!("{sign}   |{yaml}"));
        }
    }
    lines
}

fn line(change: &Change) -> String {
    alike(&[change])
}

/// One line for changes of which the same is to be said.
fn alike(all: &[&Change]) -> String {
    let (first, details) = (all[0], details(all[0]));
    let note = match () {
        () if first.is_hook => " (hook)",
        () if first.restarts_pods => " (restarts pods)",
        () => "",
    };
    let colon = if details.is_empty() { "" } else { ": " };
    format!("{} {}{note}{colon}{details}", head(first), names(all))
}

fn head(change: &Change) -> String {
    let sign = match change.action {
        ChangeAction::Delete => '-',
        ChangeAction::Create => '+',
        _ => '!',
    };
    format!("{sign} {}", change.action)
}

fn details(change: &Change) -> String {
    let highlights = change.highlights.iter().filter(|it| it.topic != Topic::Privilege);
    let (stale, mut parts): (Vec<_>, Vec<_>) =
        highlights.map(|it| (it.topic, it.text.clone())).partition(|it| it.0 == Topic::StalePods);
    let fields = Some(short_listing(&change.other_fields, NAMED)).filter(|it| !it.is_empty());
    let has_schema = change.object.kind == DEFINITION
        && change.fields.iter().any(|it| it.starts_with("spec.versions"));
    if parts.is_empty() && has_schema {
        parts.push((
            Topic::Definition,
            "no version or field goes, and none becomes required".into(),
        ));
    }
    let texts = |all: Vec<(Topic, String)>| all.into_iter().map(|(_, text)| text);
    let details = Vec::from_iter(texts(parts).chain(fields).chain(texts(stale))).join("; ");
    if details.is_empty() && !change.fields.is_empty() { VERSION_LABELS.into() } else { details }
}

/// A few objects by name, and many by their kinds.
fn names(all: &[&Change]) -> String {
    let is_few = all.len() <= NAMED && (all.len() <= 2 || all[0].object.kind != DEFINITION);
    if is_few { listing(all.iter().map(|it| &it.object)) } else { kinds(all) }
}

/// Such as "2 Services and 1 Ingress".
fn kinds(all: &[&Change]) -> String {
    let mut by_kind = grouped(all, |it| &it.object.kind);
    by_kind.sort_by(|_, a, _, b| b.len().cmp(&a.len()));
    listing(by_kind.iter().map(|(kind, all)| counted(all.len(), kind)))
}

fn counted(count: usize, noun: &str) -> String {
    match noun.strip_suffix("cy") {
        _ if count == 1 || (noun.ends_with('s') && !noun.ends_with("ss")) => {
            format!("{count} {noun}")
        }
        Some(stem) => format!("{count} {stem}cies"),
        None => format!("{count} {noun}{}", if noun.ends_with("ss") { "es" } else { "s" }),
    }
}

fn grouped<'c, K: std::hash::Hash + Eq>(
    changes: &[&'c Change],
    key: impl Fn(&'c Change) -> K,
) -> IndexMap<K, Vec<&'c Change>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    changes.iter().for_each(|&it| groups.entry(key(it)).or_default().push(it));
    groups
}

fn texts(change: &Change, topic: Topic) -> impl Iterator<Item = &str> {
    change.highlights.iter().filter(move |it| it.topic == topic).map(|it| &*it.text)
}

fn distinct<'t>(texts: impl Iterator<Item = &'t str>) -> indexmap::IndexSet<&'t str> {
    texts.collect()
}

fn runs_pods(hook: &Change) -> bool {
    ["Job", "Pod"].contains(&&*hook.object.kind)
}

/// A hook is deleted and made anew at each run, which matters only for one that holds data.
fn holds_data(hook: &Change) -> bool {
    let kinds = ["Namespace", "PersistentVolume", "PersistentVolumeClaim", "Secret", "StatefulSet"];
    hook.action <= ChangeAction::Replace && kinds.contains(&&*hook.object.kind)
}

#[cfg(test)]
mod tests;
