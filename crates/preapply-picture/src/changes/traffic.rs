//! What a write makes reachable, cuts off, or has a webhook intercept.

use std::collections::BTreeSet;

use preapply_core::unstable::{items, listing, short_listing, text};
use preapply_core::{Highlight, Topic};
use serde_json::Value;

use super::versions::Versions;

const NAMED: usize = 4;

/// The words and values that name one way in. It is compared before any is hidden.
type Way = Vec<Part>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Words(&'static str),
    Value(String),
}

pub(super) fn highlights(object: &Versions<'_>) -> Vec<Highlight> {
    let kind = &*object.write.object.kind;
    let (ways, [opens, closes]): (fn(&Value) -> BTreeSet<Way>, _) = match kind {
        "Service" if object.is(kind) => (ports, ["opens", "closes"]),
        "Ingress" | "HTTPRoute" | "GRPCRoute" | "TLSRoute" | "Route" | "VirtualService" => {
            (hosts, ["routes", "no longer routes"])
        }
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            (intercepted, ["intercepts", "no longer intercepts"])
        }
        "NetworkPolicy" => return Vec::from_iter(of_policy(object)),
        _ => return Vec::new(),
    };
    let [old, present, new] = [object.old, object.present(), object.new].map(ways);
    let mut opened = Vec::from_iter(new.difference(&present));
    // Any Service has ports within the cluster.
    opened.retain(|way| way[0] != Part::Words("port "));
    let is_widened =
        |way: &Way| way[0] == Part::Words("port ") && new.iter().any(|it| it[1] == way[1]);
    let closed = old.difference(&new).filter(|it| present.contains(*it) && !is_widened(it));
    let say = |way: &Way| {
        String::from_iter(way.iter().map(|part| match part {
            Part::Words(words) => (*words).into(),
            Part::Value(value) => (object.show)(value),
        }))
    };
    let phrases = [(opens, opened), (closes, closed.collect())]
        .into_iter()
        .filter(|(_, all)| !all.is_empty());
    let phrase = |(verb, all): (_, Vec<_>)| {
        format!("{verb} {}", short_listing(all.into_iter().map(say), NAMED))
    };
    phrases.map(|it| Highlight::new(Topic::Traffic, phrase(it))).collect()
}

fn ports(service: &Value) -> BTreeSet<Way> {
    let words = match text(&service["spec"]["type"]) {
        Some("LoadBalancer") => "load balancer port ",
        Some("NodePort") => "a node port for ",
        _ if service["spec"]["externalIPs"][0].is_string() => "external port ",
        _ => "port ",
    };
    let numbers = items(&service["spec"]["ports"]).filter_map(|it| it["port"].as_u64());
    numbers.map(|it| vec![Part::Words(words), Part::Value(it.to_string())]).collect()
}

fn hosts(route: &Value) -> BTreeSet<Way> {
    let (spec, mut ways) = (&route["spec"], BTreeSet::new());
    let value = |it: &Value| text(it).map(|it| Part::Value(it.into()));
    let named = items(&spec["hostnames"]).chain(items(&spec["hosts"])).chain([&spec["host"]]);
    ways.extend(named.filter_map(value).map(|host| vec![host]));
    for rule in items(&spec["rules"]) {
        let host = value(&rule["host"]).unwrap_or(Part::Words("*"));
        let paths = items(&rule["http"]["paths"]).map(|it| value(&it["path"]));
        ways.extend(paths.map(|path| [host.clone()].into_iter().chain(path).collect()));
    }
    ways.extend(spec["defaultBackend"].is_object().then(|| vec![Part::Words("any request")]));
    ways
}

fn intercepted(configuration: &Value) -> BTreeSet<Way> {
    let rules = items(&configuration["webhooks"]).flat_map(|it| items(&it["rules"]));
    let each = rules.flat_map(|rule| {
        let groups = items(&rule["apiGroups"]).filter_map(Value::as_str);
        groups
            .flat_map(|group| items(&rule["resources"]).filter_map(text).map(move |it| (group, it)))
    });
    let way = |(group, resource): (&str, &str)| match (resource.starts_with('*'), group) {
        (true, "*") => vec![Part::Words("everything")],
        (true, "") => vec![Part::Words("all core objects")],
        (true, _) => vec![Part::Words("all of "), Part::Value(group.into())],
        (false, _) => vec![Part::Value(resource.into())],
    };
    each.map(way).collect()
}

fn of_policy(object: &Versions<'_>) -> Option<Highlight> {
    let (spec, write) = (&object.new["spec"], object.write);
    let is_changed = |key: &str| {
        let keys = [key, "podSelector", "policyTypes"];
        write.step.creates()
            || write.fields.iter().any(|it| keys.iter().any(|key| it.is_under(&["spec", key])))
    };
    let has = |kind: &str, key: &str| {
        let is_implied =
            spec["policyTypes"].is_null() && (key == "ingress" || spec[key][0].is_object());
        (is_implied || items(&spec["policyTypes"]).any(|it| it == kind)) && is_changed(key)
    };
    let directions = [("Ingress", "ingress", "to"), ("Egress", "egress", "from")];
    let directions = directions.into_iter().filter(|(kind, key, _)| has(kind, key));
    let directions =
        Some(listing(directions.map(|(.., word)| word))).filter(|it| !it.is_empty())?;
    let verb = if write.step.creates() { "limits" } else { "changes the limits on" };
    Some(Highlight::new(Topic::Traffic, format!("{verb} traffic {directions} its pods")))
}
