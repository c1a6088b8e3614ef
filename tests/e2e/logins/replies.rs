//! Refusals that look alike and mean different things.

use preapply_core::ObjectId;
use preapply_kube::Error;
use preapply_kube::unstable::Creation;

use super::*;
use crate::support::*;

#[test]
fn a_full_quota_is_not_a_missing_permission() {
    let project = project_with_namespace();
    let create = |kubeconfig: &Path, name: &str| {
        let (id, body) =
            (ObjectId::account(&project.namespace, name), json!({"metadata": {"name": name}}));
        connected(kubeconfig, async |it| it.api.create_as("test", &id, &body).await)
    };
    let admin = &project.cluster.kubeconfig;
    assert!(matches!(create(admin, "first"), Ok(Creation::Created(_))));
    let denied = create(&project.cluster.user(&project.namespace).kubeconfig, "second");
    assert!(
        matches!(&denied, Err(Error::Forbidden(why)) if why.contains("may not create")),
        "{denied:?}"
    );

    // The lab has no quota controller, so the status is written here.
    let two = json!({"count/serviceaccounts": "2"});
    project.create("resourcequotas/full", json!({"spec": {"hard": two}}));
    let status = project.path("resourcequotas/full/status");
    project.cluster.patch(&status, json!({"status": {"hard": two, "used": two}}));
    let mut names = (0..).map(|index| format!("late-{index}"));
    let refused = preapply_tests::eventually("the quota", || create(admin, &names.next()?).err());
    assert!(matches!(&refused, Error::Rejected { code: 403, .. }), "{refused}");
    assert!(refused.to_string().contains("quota") && !refused.to_string().contains("grant"));
}

#[test]
fn only_the_api_server_can_say_that_something_is_absent() {
    let project = project();
    let is_live = |kubeconfig: &str, api_version, kind, name| {
        let id = ObjectId::new(api_version, kind, None, name);
        connected(kubeconfig, async |it| it.api.get(&id).await.map(|live| live.is_some()))
            .map_err(|error| error.to_string())
    };
    let real = project.cluster.kubeconfig.to_str().unwrap();
    let gateway = |passes: &'static [&str]| {
        let server = Stub::start(|exchange| match passes.contains(&exchange.path.as_str()) {
            true => exchange.forward(current_cluster()),
            false => exchange.reply(404, "404 page not found"),
        });
        project.kubeconfig(json!({"server": server.url()}), json!({}))
    };
    let flow = "flowcontrol.apiserver.k8s.io/v1";

    for (api_version, kind, name, expected) in [
        (flow, "FlowSchema", "exempt", true),
        (flow, "FlowSchema", "absent", false),
        (flow, "FlowSchema", "../exempt", false),
        (flow, "Unknown", "exempt", false),
        ("example.com/v1", "Widget", "a", false),
        ("policy/v1beta1", "PodSecurityPolicy", "a", false),
        ("rbac.authorization.k8s.io/v1", "ClusterRole", "system:basic-user", true),
        ("v1", "Namespace", "absent", false),
    ] {
        assert_eq!(is_live(real, api_version, kind, name), Ok(expected), "{kind} {name}");
    }
    for passes in [&[][..], &["/apis"], &["/apis", "/apis/flowcontrol.apiserver.k8s.io/v1"]] {
        let error = is_live(&gateway(passes), flow, "FlowSchema", "exempt").unwrap_err();
        assert!(error.contains("404 Not Found, but not from a Kubernetes API"), "{error}");
    }
}
