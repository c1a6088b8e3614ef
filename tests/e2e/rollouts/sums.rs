//! Writes that the server passes one by one, and refuses together.

use super::*;
use preapply_forecast::unstable::{read, security_violation};

#[test]
fn objects_that_fit_a_quota_or_a_port_only_one_at_a_time() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    add_quota(&project, json!({"secrets": "2"}));
    let main = |count: u32, port: u32| {
        let service = |name: &str, port| {
            resource(&format!("service_v1.{name}"), name).with(&format!(
                "spec {{\n type = \"NodePort\"\n port {{\n port = 80\n node_port = {port}\n }}\n }}"
            ))
        };
        hcl![
            resource("secret_v1.s", "s${count.index}").with(&format!("count = {count}")),
            service("a", 30011),
            service("b", port)
        ]
    };
    project.write("main.tf", main(3, 30011));
    let run = project.report(&["check"]).exits(3).reports(
        "refused",
        "blocked",
        &["kubernetes_secret_v1.s[2]", "kubernetes_service_v1.b"],
    );
    run.about("kubernetes_secret_v1.s[2]")
        .mentions("allows 2 of secrets, 0 is in use now")
        .mentions("that would be 3");
    run.about("kubernetes_service_v1.b").mentions("node port 30011");
    project.apply(&[]).exits(1).says("exceeded quota").says("already allocated");

    project.apply(&["-destroy"]).exits(0);
    cluster.wait_for(&project.path("resourcequotas/tight"), |it| {
        it["status"]["used"]["secrets"] == "0"
    });
    works(&project, main(2, 30012));
}

#[test]
fn what_the_same_apply_sets_up_refuses_its_pods() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster);
    let main = |extra: &str, cpu: &str, replicas| {
        let home = hcl::namespace()
            .metadata(r#"labels = { "pod-security.kubernetes.io/enforce" = "baseline" }"#)
            .with("wait_for_default_service_account = true");
        let within =
            |address: &str, name| resource(address, name).namespace(hcl::MANAGED_NAMESPACE);
        let pod = |name, spec: &str, cpu| {
            within(&format!("pod_v1.{name}"), name).with("depends_on = [kubernetes_limit_range_v1.r]").with(&format!(
                "spec {{\n {spec}\n container {{\n name = \"a\"\n image = \"a:1\"\n resources {{ limits = {{ cpu = \"{cpu}\" }} }}\n }}\n }}"
            ))
        };
        let timeout = if replicas > 1 { BRIEFLY } else { PATIENTLY };
        hcl![
            home,
            within("limit_range_v1.r", "r")
                .with("spec {\n limit {\n type = \"Container\"\n max = { cpu = \"200m\" }\n }\n }"),
            within("resource_quota_v1.q", "q")
                .with(r#"spec { hard = { "requests.cpu" = "500m" } }"#),
            pod("host", extra, "100m"),
            pod("large", "", cpu),
            awaited(
                &project,
                "app",
                &[workload("Deployment", "web", replicas, "100m")],
                timeout,
                "depends_on = [kubernetes_resource_quota_v1.q]"
            ),
        ]
    };
    project.write("main.tf", main("host_pid = true", "300m", 1));
    let run = project.report(&["check"]).exits(3).reports(
        "refused",
        "blocked",
        &["kubernetes_pod_v1.host", "kubernetes_pod_v1.large"],
    );
    run.about("kubernetes_pod_v1.host")
        .mentions("PodSecurity \"baseline\" forbids host namespaces");
    run.about("kubernetes_pod_v1.large").mentions("the maximum cpu per Container is 200m");
    project
        .apply(&[])
        .exits(1)
        .says("violates PodSecurity")
        .says("maximum cpu usage per Container");
    works(&project, main("", "200m", 1));
}

#[test]
fn a_rolling_update_needs_room_for_its_surge_and_an_outage_can_be_green() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    add_quota(&project, json!({"requests.cpu": "1"}));
    let main = |replicas, cpu, unavailable: u32, timeout| {
        let strategy = json!({"rollingUpdate": {"maxUnavailable": unavailable, "maxSurge": 1}});
        awaited(
            &project,
            "app",
            &[with(workload("Deployment", "web", replicas, cpu), "/spec/strategy", strategy)],
            timeout,
            "",
        )
    };
    let foretold = |text: String| {
        project.write("main.tf", text);
        project.report(&["check"]).exits(3).finding("would-hang", "blocked")
    };
    foretold(main(3, "500m", 0, BRIEFLY)).mentions("wait up to 3s").mentions("that would be 1500m");
    works(&project, main(2, "500m", 0, PATIENTLY));

    foretold(main(2, "450m", 0, BRIEFLY)).mentions("beside the old ones").mentions("1450m");
    project.apply(&[]).exits(1).says("context deadline exceeded");
    works(&project, main(2, "400m", 1, PATIENTLY));

    foretold(main(1, "2", 1, PATIENTLY)).mentions("The apply would pass, and none of the pods");
    project.apply(&[]).exits(0);
    cluster.wait_for(&project.path("pods"), |pods| pods["items"] == json!([]));
}

/// Where the server cannot be asked, preapply judges Pod Security itself. The two must agree.
#[test]
fn pod_security_is_judged_as_the_server_judges_it() {
    let project = project_with_namespace();
    let secure = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    let pod = object(
        "v1",
        "Pod",
        "p",
        json!({"containers": [{"name": "a", "image": "a", "securityContext": secure}]}),
    );
    let context = "/spec/containers/0/securityContext";
    let edits = [
        ("/spec/hostname".to_owned(), json!("a")),
        ("/spec/hostNetwork".into(), json!(true)),
        ("/spec/volumes".into(), json!([{"name": "v", "hostPath": {"path": "/"}}])),
        ("/spec/volumes".into(), json!([{"name": "v", "nfs": {"server": "a", "path": "/"}}])),
        ("/spec/volumes".into(), json!([{"name": "v", "emptyDir": {}}])),
        ("/spec/securityContext".into(), json!({"runAsUser": 0})),
        ("/spec/containers/0/ports".into(), json!([{"containerPort": 80, "hostPort": 80}])),
        ("/spec/initContainers".into(), json!([{"name": "b", "image": "b"}])),
        (format!("{context}/capabilities/add"), json!(["NET_BIND_SERVICE"])),
        (format!("{context}/capabilities/add"), json!(["CHOWN"])),
        (format!("{context}/capabilities/add"), json!(["SYS_ADMIN"])),
        (format!("{context}/seccompProfile"), json!({"type": "Unconfined"})),
        (format!("{context}/runAsNonRoot"), Value::Null),
    ];
    for level in ["baseline", "restricted"] {
        let (name, labels) = (
            format!("{}-{level}", project.namespace),
            json!({"pod-security.kubernetes.io/enforce": level}),
        );
        let home = format!("/api/v1/namespaces/{name}");
        project
            .cluster
            .create("/api/v1/namespaces", json!({"metadata": {"name": name, "labels": labels}}));
        project.cluster.wait_for(&format!("{home}/serviceaccounts/default"), |_| true);
        for (pointer, value) in &edits {
            let pod =
                with(with(pod.clone(), "/metadata/namespace", json!(name)), pointer, value.clone());
            let refusal = project
                .cluster
                .request("POST", &format!("{home}/pods?dryRun=All"), Some(pod.clone()))
                .err();
            let ours = security_violation(&read(&labels).unwrap(), 34, &read(&pod).unwrap());
            assert_eq!(
                ours.is_some(),
                refusal.is_some(),
                "{level}, {pointer} = {value}: {ours:?} and {refusal:?}"
            );
        }
    }
}
