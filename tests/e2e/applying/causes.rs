//! What the watcher sees, and what it takes for no alarm.

use preapply_tests::repository;

use super::*;

/// Long enough for a pod to be made and to fail, on a busy machine.
const SOON: u32 = 8;

#[test]
fn a_crash_is_named_though_atomic_has_rolled_it_back() {
    const WORD: &str = "hunter2-hunter2";
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    let configure = |image: &str, timeout| {
        let more =
            format!("atomic = true\n set_sensitive = [{{ name = \"word\", value = \"{WORD}\" }}]");
        let web = web(&format!("{image}:{{{{ .Values.word | sha1sum }}}}"));
        let env = json!([{"name": "PASSWORD", "value": "{{ .Values.word }}"}]);
        let web = with(web, "/spec/template/spec/containers/0/env", env);
        project.write("main.tf", awaited(&project, "app", &[web], timeout, &more));
    };
    configure("web", PATIENTLY);
    let healthy = apply(&project, &["--strict"]).finds_nothing();
    assert!(!healthy.stderr.contains("warning"), "{healthy}");

    configure("crash", SOON);
    let run = apply(&project, &["--logs"]).never_says(WORD);
    let step = failure(&run);
    step.mentions("/web: container web is in CrashLoopBackOff").mentions("rolled the release back");
    assert_eq!(
        (step.object["kind"].as_str(), step.location["line"].as_u64()),
        (Some("Deployment"), Some(1))
    );
    let (told, gave_up) = (run.stderr.find("CrashLoopBackOff"), run.stderr.find("Error:"));
    assert!(
        told.is_some() && told < gave_up && run.stderr.matches("CrashLoopBackOff").count() == 1,
        "{run}"
    );
    assert!(run.stderr.contains("| fatal") && !run.stdout.contains("fatal"), "{run}");
    assert_sample("docs/apply.md", &run.stderr.replace(&project.namespace, "shop"));

    // The tag is shaped by the secret.
    configure("absent", SOON);
    let run = apply(&project, &[]).never_says("absent:").never_says("fatal");
    failure(&run).mentions("ImagePullBackOff for image (sensitive value)");
}

#[test]
fn a_failed_hook_is_named_in_an_unchecked_release_and_the_command_given_goes_on() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    let configure = |image: &str| {
        let mut chore = with(hook("pre-install,pre-upgrade"), IMAGE, image.into());
        chore["spec"]["backoffLimit"] = 0.into();
        chore["metadata"]["annotations"]["helm.sh/hook-delete-policy"] = "hook-failed".into();
        project.write("main.tf", awaited(&project, "app", &[chore], PATIENTLY, ""));
    };
    configure("crash:1");
    let run = apply(&project, &["--no-dry-run"]);
    let step = failure(&run);
    step.mentions("/chore, a pre-install hook: container chore exited with code 1");
    assert_eq!(run.json()["attempts"], 1);

    configure("chore:1");
    let command = Vec::from_iter(step.help.lines().last().unwrap().split(' ').skip(1));
    assert_eq!(command, [&GO[..], &["--adopt", APP]].concat());
    project.report(&command).exits(0);
}

#[test]
fn the_documented_role_is_enough_and_less_only_costs_the_cause() {
    let cluster = cluster_with_nodes();
    let mut project = project_on(&cluster).with_namespace();
    let user = cluster.user(&project.namespace);
    project.env.insert("KUBE_CONFIG_PATH", user.kubeconfig.clone().into());
    let role = |name: &str, rules: Value| {
        let role = json!({"metadata": {"name": format!("{}-{name}", user.name)}, "rules": rules});
        cluster.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", role);
        project.grant(&user, &format!("{}-{name}", user.name));
    };
    let configure = |name: &str| {
        let spec = hcl::workload_spec("")
            .replace("shop:1", "absent:1")
            .replace("\"shop\" }", &format!("\"{name}\" }}"));
        let web = resource(&format!("deployment_v1.{name}"), name)
            .with(&spec)
            .with("wait_for_rollout = false");
        project.write(&format!("{name}.tf"), hcl![web]);
        project.write(
            "held.tf",
            held_step(&format!("kubernetes_deployment_v1.{name}"))
                .replace("\"held\"", &format!("\"{name}\"")),
        );
    };
    let apply_until = |name: &str, text: &str| {
        configure(name);
        let _ = std::fs::remove_file(project.dir.join("../go"));
        let mut running = project.start(&GO);
        until_it_says(&mut running, text);
        project.write("../go", "");
        running.finish().exits(0)
    };
    role(
        "writer",
        json!([{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get", "create"]}]),
    );
    let blind = apply_until("blind", "may not read").finds_nothing();
    assert_eq!(blind.stderr.matches("may not read").count(), 1, "{blind}");

    let documented = std::fs::read_to_string(repository().join("docs/rbac/apply.yaml")).unwrap();
    let rules = |text: &str| serde_saphyr::from_str::<Value>(text).unwrap()["rules"].take();
    for (name, text) in [("polled", documented.replace(", watch", "")), ("watched", documented)] {
        role(name, rules(&text));
        let run =
            apply_until(name, "ImagePullBackOff for image absent:1").never_says("may not read");
        run.about(&format!("kubernetes_deployment_v1.{name}")).mentions("The apply has worked");
    }
}

#[test]
fn a_delete_names_the_finalizer_that_it_waits_for() {
    let project = project();
    project.configure(hcl![hcl::namespace().with("timeouts { delete = \"4s\" }")]);
    project.apply(&[]).exits(0);
    let finalizers = json!({"metadata": {"finalizers": ["example.com/slow"]}});
    project.cluster.patch(&project.path(""), finalizers);

    let run = apply(&project, &["--", "-destroy"]);
    let step = failure(&run);
    step.mentions("Its destroy failed")
        .mentions("finalizer example.com/slow")
        .mentions("-- -destroy");
    assert!(run.stderr.contains("finalizer example.com/slow"), "{run}");
    project.cluster.patch(&project.path(""), json!({"metadata": {"finalizers": null}}));
}
