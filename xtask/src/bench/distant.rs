//! A cluster that is as far away as a real one, and charts that are as large.

use std::cell::Cell;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use preapply_tests::{PROVIDER, Package, Project};
use serde_json::{Value, json};

use super::measure::Sample;
use super::releases::{TEMPLATES, terraform};
use super::report::Comparison;
use super::site::{Round, Site, namespace};

const ROUND_TRIP: Duration = Duration::from_millis(50);
/// With their descriptions, these make a CRD of 400 kB.
const CRD_FIELDS: usize = 1000;

pub(super) fn upgrade(site: &Site) -> Result<Comparison> {
    let (project, count) = installed(site, "upgraded")?;
    let tag = Cell::new(1);
    let next =
        || configure(&project, "upgraded", count, &(tag.replace(tag.get() + 1) + 1).to_string());
    let ours = |round| {
        next();
        check(site, round, &project, &[])
    };
    let samples = site.compare(site.long_runs(), ours, |round| {
        next();
        site.measure(round, &mut terraform(&project, &["apply", "-auto-approve"]))
    })?;
    let work = format!("`check` of an upgrade of {count} large releases, 50 ms away");
    Ok(Comparison::new(work, "The apply", samples).slower_by_at_most(0.25))
}

pub(super) fn unchanged(site: &Site) -> Result<Comparison> {
    let (project, count) = installed(site, "unchanged")?;
    let work = format!("`check` of {count} large releases with no change, 50 ms away");
    Ok(beside_a_plan(site, &project, work, &[])?.slower_by_at_most(1.2))
}

pub(super) fn unknown_values(site: &Site) -> Result<Comparison> {
    let (project, count) = installed(site, "unknown")?;
    project.write("tag.tf", r#"resource "terraform_data" "tag" { input = "2" }"#);
    configure(&project, "unknown", count, "${terraform_data.tag.output}");
    beside_a_plan(
        site,
        &project,
        format!("`check` of {count} such releases with an unknown value"),
        &[],
    )
}

pub(super) fn destroy(site: &Site) -> Result<Comparison> {
    let (project, count) = (far_project(site)?, (site.size / 5).max(1));
    let main = format!(
        "resource \"kubernetes_namespace_v1\" \"all\" {{
           count = {count}
           metadata {{ name = \"far-${{count.index}}\" }}
         }}"
    );
    project.write("main.tf", main);
    project.init_with(&[("hashicorp/helm", "3.1.2")]);
    project.apply(&[]).exits(0);
    let work = format!("`check` of the destroy of {count} namespaces, 50 ms away");
    beside_a_plan(site, &project, work, &["-destroy"])
}

fn beside_a_plan(
    site: &Site,
    project: &Project,
    work: String,
    args: &[&str],
) -> Result<Comparison> {
    let ours = |round| check(site, round, project, args);
    let samples = site.compare(site.long_runs(), ours, |round| {
        let plan = site.measure(round, terraform(project, &["plan", "-out=tfplan"]).args(args))?;
        Ok(plan.then(site.measure(round, &mut terraform(project, &["show", "-json", "tfplan"]))?))
    })?;
    Ok(Comparison::new(work, "`terraform plan` and `show`", samples))
}

fn check(site: &Site, round: Round, project: &Project, args: &[&str]) -> Result<Sample> {
    let mut check = site.preapply(&["check", "-v", "--strict", "-C"]);
    site.measure(round, check.arg(&project.dir).arg("--").args(args))
}

/// Releases of 39 small objects and a CRD each, and how many they are.
fn installed<'a>(site: &Site<'a>, name: &str) -> Result<(Project<'a>, usize)> {
    let (project, count) = (far_project(site)?, (site.size / 125).max(1));
    project.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}");
    project.write("chart/templates/all.yaml", TEMPLATES);
    project.write("chart/templates/crd.yaml", serde_saphyr::to_string(&definition())?);
    configure(&project, name, count, "1");
    project.init_with(&[("hashicorp/helm", "3.1.2")]);
    project.apply(&[]).exits(0);
    Ok((project, count))
}

fn definition() -> Value {
    let field = |at| {
        let description = format!("Field {at} says how the thing is made. ").repeat(8);
        (format!("field{at}"), json!({"type": "string", "description": description}))
    };
    let spec =
        json!({"type": "object", "properties": Value::from_iter((0..CRD_FIELDS).map(field))});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "things.{{ .Release.Name }}.example.com", "labels": {"tag": "v{{ .Values.tag }}"}},
        "spec": {
            "group": "{{ .Release.Name }}.example.com", "scope": "Namespaced",
            "names": {"plural": "things", "kind": "Thing"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn configure(project: &Project, name: &str, count: usize, tag: &str) {
    let homes = Vec::from_iter((0..count).map(namespace));
    let main = format!(
        r#"resource "helm_release" "all" {{
          count     = {count}
          name      = "{name}-${{count.index}}"
          namespace = {homes:?}[count.index]
          chart     = "./chart"
          values    = ["{{rounds: 13, tag: {tag}}}"]
          wait      = false
        }}"#
    );
    project.write("main.tf", main);
}

fn far_project<'a>(site: &Site<'a>) -> Result<Project<'a>> {
    let project = Project::new(site.project.cluster, Package::TERRAFORM, PROVIDER)?.untuned();
    let path = far_kubeconfig(&project)?;
    let blocks = format!(
        "provider \"kubernetes\" {{ config_path = {path:?} }}
         provider \"helm\" {{ kubernetes = {{ config_path = {path:?} }} }}"
    );
    project.write("providers.tf", blocks);
    Ok(project)
}

/// Leads to the cluster through a proxy on loopback, which lasts until the bench ends.
fn far_kubeconfig(project: &Project) -> Result<PathBuf> {
    let (cluster, listener) = (project.cluster, TcpListener::bind("127.0.0.1:0")?);
    let (near, far) =
        (cluster.url.trim_start_matches("https://").to_owned(), listener.local_addr()?);
    let kubeconfig = std::fs::read_to_string(&cluster.kubeconfig)?.replace(&near, &far.to_string());
    thread::spawn(move || -> std::io::Result<()> {
        loop {
            let (client, server) = (listener.accept()?.0, TcpStream::connect(&near)?);
            delay(client.try_clone()?, server.try_clone()?)?;
            delay(server, client)?;
        }
    });
    Ok(project.sandbox.write("far.kubeconfig", &kubeconfig))
}

/// Passes bytes on, each half a round trip after it came.
fn delay(mut from: TcpStream, mut to: TcpStream) -> std::io::Result<()> {
    to.set_nodelay(true)?;
    let (sender, chunks) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = [0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = sender.send((Instant::now() + ROUND_TRIP / 2, buffer[..length].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, chunk) in chunks {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let _ = to.write_all(&chunk);
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
