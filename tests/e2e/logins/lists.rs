//! What a list costs the server.

use preapply_core::unstable::Selection;

use super::*;
use crate::support::*;

#[test]
fn only_a_list_by_label_is_asked_of_the_cache() {
    let project = project_with_namespace();
    for name in ["web", "other"] {
        let spec = json!({"ports": [{"port": 80}]});
        project.create(&format!("services/{name}"), json!({"spec": spec}));
    }
    let label = json!({"metadata": {"labels": {"app": "web"}}});
    project.cluster.patch(&project.path("services/web"), label);
    let count = |labels: Option<&str>| {
        let (namespace, labels) = (Some(project.namespace.clone()), labels.map(Into::into));
        let selection = Selection { kind: "Service", namespace, labels };
        let kubeconfig = &project.cluster.kubeconfig;
        connected(kubeconfig, async |it| it.api.select(&selection).await.unwrap().unwrap().len())
    };

    assert_eq!(count(None), 2);
    preapply_tests::eventually("the label", || (count(Some("app=web")) == 1).then_some(()));

    let mut lists = project.cluster.requests();
    lists.retain(|it| it.verb == "list" && it.uri.starts_with(&project.path("services")));
    assert!(lists.len() >= 2, "{lists:?}");
    for list in lists {
        assert_eq!(list.uri.contains("resourceVersion=0"), list.uri.contains("labelSelector"));
    }
}
