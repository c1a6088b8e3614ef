//! Answers the rules' queries from a scene's clusters.

use preapply_core::unstable::{
    Denied, Inventory, Live, Operation, ProviderRef, Reply, Scope, Served, TOKEN_TYPE, Trial,
    Tried, Unknown,
};
use preapply_helm::unstable::History;
use preapply_picture::unstable::{Cluster, Query, Snapshot};
use serde_json::{Value, json};

use super::Scene;
use crate::tests::values::typed;

impl Scene {
    pub(super) fn answer(&self, snapshot: &mut Snapshot, provider: &ProviderRef, query: Query) {
        let connect = |server| Cluster {
            is_overridden: self.is_overridden,
            ..Cluster::new(server, self.kubernetes_version.clone(), self.ignored.clone())
        };
        let entry = snapshot.entry(provider.clone());
        let Ok(cluster) = entry.or_insert_with(|| {
            self.servers.get(provider).cloned().unwrap_or(Err(Unknown::Unreachable)).map(connect)
        }) else {
            return;
        };
        let allowed = if self.forbidden.contains(&query) {
            Err(Denied(format!("{query:?}")))
        } else {
            Ok(())
        };
        let parse = |json: &Value| serde_json::from_str::<Live>(&json.to_string()).unwrap();
        match query {
            Query::Cluster | Query::Trial(_) => {}
            Query::Content(object) => {
                let live = self.objects.get(&(cluster.server.clone(), object.clone())).cloned();
                let live = live.map(|it| typed(&object, it));
                cluster.contents.insert(object, allowed.map(|()| live));
            }
            Query::Rendering(at, variant) => {
                let rendering = self.chart.map(|render| render(&variant));
                let recorded = || self.renderings.get(&at).cloned().ok_or_else(String::new);
                let rendering = rendering.unwrap_or_else(recorded);
                cluster.renderings.insert((at, variant), rendering);
            }
            Query::Selection(selection) => {
                let within = self.objects.iter().filter(|((server, it), json)| {
                    let has_label = |pair: &str| {
                        pair.split_once('=')
                            .is_some_and(|(key, value)| json["metadata"]["labels"][key] == value)
                    };
                    (server, &*it.kind) == (&cluster.server, selection.kind)
                        && (selection.namespace.is_none() || selection.namespace == it.namespace)
                        && selection.labels.iter().flat_map(|it| it.split(',')).all(has_label)
                });
                let found = within.map(|((_, it), json)| typed(it, json.clone())).collect();
                cluster.selections.insert(selection, allowed.map(|()| found));
            }
            Query::Pod(pod) => {
                let admit = || {
                    let mut trial = accepted();
                    if let Tried::Replied(reply) = &mut trial.result {
                        reply.body = pod.json.parse().unwrap();
                    }
                    trial
                };
                let trial = self.pod.clone().unwrap_or_else(admit);
                cluster.pods.insert(pod, trial);
            }
            Query::Chart(folder) => {
                let files = self.folders.get(&folder).cloned();
                cluster.charts.insert(folder, files);
            }
            Query::Release(release) => {
                let history = self.releases.get(&release).cloned().unwrap_or(History::Absent);
                cluster.releases.insert(release, allowed.map(|()| history));
            }
            Query::Object(object) => {
                let live = self.objects.get(&(cluster.server.clone(), object.clone())).map(parse);
                cluster.objects.insert(object, allowed.map(|()| live));
            }
            Query::Group(group) => {
                let kinds = self.objects.keys().map(|(_, it)| it).filter(|it| it.group() == group);
                let served = kinds.map(|it| Served {
                    api_version: it.api_version.clone(),
                    kind: it.kind.clone(),
                    plural: format!("{}s", it.kind.to_lowercase()),
                    is_namespaced: it.namespace.is_some(),
                });
                let served = served.collect();
                cluster.groups.insert(group, allowed.map(|()| served));
            }
            Query::Inventory(scope) => {
                let within = self.objects.iter().filter(|((server, object), _)| {
                    *server == cluster.server
                        && match &scope {
                            Scope::Namespace(name) => object.namespace.as_ref() == Some(name),
                            Scope::Kind(served, _) => object.kind == served.kind,
                        }
                });
                let mut inventory = Inventory::default();
                match allowed {
                    Ok(()) => inventory
                        .objects
                        .extend(within.map(|((_, it), json)| (it.clone(), parse(json)))),
                    Err(_) => inventory.unlisted.push("secrets".into()),
                }
                cluster.inventories.insert(scope, inventory);
            }
            Query::Tokens(namespace) => {
                let tokens = self.objects.iter().filter(|((server, object), json)| {
                    *server == cluster.server
                        && object.namespace.as_ref() == Some(&namespace)
                        && json["type"] == TOKEN_TYPE
                });
                let tokens = tokens.map(|(_, json)| parse(json)).collect();
                cluster.tokens.insert(namespace, allowed.map(|()| tokens));
            }
        }
    }
}

pub(super) fn accepted() -> Trial {
    let operation = Operation {
        namespace: None,
        group: String::new(),
        version: "v1".into(),
        plural: "others".into(),
        verb: "create",
    };
    Tried::Replied(Reply { operation, code: 201, body: json!({}), warnings: Vec::new() }).into()
}
