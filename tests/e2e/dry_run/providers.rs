//! The provider's process: where it is found, what it sees, and how it ends.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use preapply_tests::Signal;

use super::*;
use crate::support::{Stub, files_under, hcl, project_with_namespace, resource};

/// Overrides the provider with a script that runs `hook` if preapply started it. Only then is
/// its home not the project's.
fn override_provider(project: &Project, hook: &str) {
    let is_provider = |file: &PathBuf| {
        file.file_name().unwrap().to_string_lossy().starts_with("terraform-provider-")
    };
    let real = files_under(&project.plugins).into_iter().find(is_provider).unwrap();
    let lab = project.sandbox.dir().display();
    let script = format!(
        "lab='{lab}'\nif [ \"$HOME\" != \"$lab/home\" ]; then\n{hook}\nfi\nexec '{}'",
        real.display()
    );
    project.sandbox.script("dev/terraform-provider-kubernetes", &script);
    let settings = format!(
        "provider_installation {{\n dev_overrides {{\n \"hashicorp/kubernetes\" = \"{lab}/dev\"\n }}\n}}\n"
    );
    project.sandbox.write("home/.terraformrc", settings);
}

fn one_write() -> Project<'static> {
    let project = project_with_namespace();
    project.configure(hcl![resource("config_map_v1.c", "c")]);
    project
}

#[test]
fn it_sees_no_way_to_the_cluster_and_starts_only_for_a_write() {
    let mut project = one_write();
    override_provider(
        &project,
        "env > \"$lab/seen\"; ls -ld \"$TMPDIR\" >> \"$lab/seen\"; echo its-log >&2",
    );
    project.env.insert("HELM_KUBETOKEN", "secret".into());
    let run = project.report(&["check", "-vv"]).finds_nothing().never_says("its-log");
    assert_eq!(run.json()["checked"], 1);
    let seen = project.read("../seen");
    assert!(!seen.contains("KUBE") && seen.contains("\ndrwx------"), "{seen}");
    project.assert_no_temporary_files();

    project.apply(&[]).exits(0);
    fs::remove_file(project.sandbox.dir().join("seen")).unwrap();
    project.report(&["check"]).finds_nothing();
    project.write("main.tf", "");
    assert_eq!(project.report(&["check"]).finds_nothing().json()["checked"], 1);
    assert!(!project.sandbox.dir().join("seen").exists());
}

#[test]
fn it_is_found_through_a_mirror_and_a_plugin_cache() {
    let project = project_with_namespace();
    let cache = project.sandbox.dir().join("cache");
    fs::create_dir(&cache).unwrap();
    let mirror = format!("filesystem_mirror {{ path = {:?} }}", project.plugins);
    let settings =
        format!("plugin_cache_dir = {cache:?}\nprovider_installation {{\n{mirror}\n}}\n");
    project.sandbox.write("home/.terraformrc", settings);
    project.write("main.tf", hcl![resource("config_map_v1.c", "c")]);
    project.terraform(&["init"]).exits(0);
    assert!(cache.join("registry.terraform.io").exists());
    assert_eq!(project.report(&["check"]).finds_nothing().json()["checked"], 1);
}

#[test]
fn one_that_crashes_is_started_again_once_and_one_that_hangs_leaves_the_write_unchecked() {
    let project = one_write();
    override_provider(&project, "mkdir \"$lab/crashed\" && exit 2");
    assert_eq!(project.report(&["check"]).finds_nothing().json()["checked"], 1);
    for hook in ["exit 2", "echo '1|6|unix|/nowhere|grpc|'; exit"] {
        override_provider(&project, hook);
        project.report(&["check"]).exits(1).says("crashed twice");
    }
    override_provider(&project, "exec sleep 600");
    let run = project.report(&["check", "--strict", "--timeout", "1s"]).finds_nothing();
    assert!(unchecked(&run)["config_map_v1.c"].contains("in time"), "{run}");
}

#[test]
fn a_write_that_a_crash_cuts_off_is_tried_again() {
    let mut project = one_write();
    override_provider(&project, "echo $$ >> \"$lab/started\"");
    let (cluster, started) = (project.cluster, project.sandbox.dir().join("started"));
    let proxy = Stub::start(move |request| {
        if request.method == "GET" {
            return request.forward(cluster);
        } else if request.path.contains("dryRun=Probe") {
            return request.reply(422, r#"{"details": {"kind": "CreateOptions"}}"#);
        }
        let started = fs::read_to_string(&started).unwrap();
        if started.lines().count() == 1 {
            Run::of(Command::new("sh").args(["-c", &format!("kill -9 {started}")]));
        }
        request.reply(201, "{}");
    });
    let kubeconfig = project.kubeconfig(json!({"server": proxy.url()}), json!({}));
    project.env.insert("KUBE_CONFIG_PATH", kubeconfig.into());
    assert_eq!(project.report(&["check"]).finds_nothing().json()["checked"], 1);
    assert_eq!(project.read("../started").lines().count(), 2);
}

#[test]
fn it_does_not_outlive_a_kill() {
    let project = one_write();
    override_provider(
        &project,
        "echo \"$$ $HOME\" > \"$lab/new\"; mv \"$lab/new\" \"$lab/started\"; exec sleep 600",
    );
    let mut running = project.start(&["check"]);
    running.until("the provider", || project.sandbox.dir().join("started").exists());
    running.signal(Signal::KILL);
    running.finish();
    let started = project.read("../started");
    let (process, home) = started.trim_end().split_once(' ').unwrap();
    eventually("the provider's end", || {
        let state = Run::of(project.command("ps").args(["-o", "stat=", "-p", process])).stdout;
        let is_gone = state.trim().is_empty() || state.trim().starts_with('Z');
        (is_gone && !PathBuf::from(home).exists()).then_some(())
    });
}
