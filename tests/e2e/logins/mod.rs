//! Every way to log in, tried with kubectl and with preapply.

mod certificates;
mod limits;
mod lists;
mod plugins;
mod proxies;
mod renewal;
mod replies;
mod users;

use std::path::Path;
use std::time::Duration;

use preapply_core::unstable::Settings;
use preapply_kube::unstable::{Connection, current_environment};
use preapply_tests::{Package, Project, Run};
use serde_json::{Value, json};

use Expect::*;

const V1: &str = "client.authentication.k8s.io/v1";
const V1BETA1: &str = "client.authentication.k8s.io/v1beta1";

#[derive(Clone, Copy)]
enum Expect {
    Works,
    /// Both fail, and preapply gives this cause.
    Fails(&'static str),
    /// kubectl works, and preapply says why it does not.
    Unsupported(&'static str),
}

/// Runs kubectl and preapply with one kubeconfig.
#[track_caller]
fn compare(project: &Project, case: &str, kubeconfig: impl AsRef<Path>, expect: Expect) {
    println!("case: {case}");
    let kubeconfig = kubeconfig.as_ref().to_str().unwrap();
    let mut kubectl = project.command(Package::KUBECTL.program().unwrap());
    kubectl.args(["--kubeconfig", kubeconfig, "get", "--raw=/api/v1/namespaces/default"]);
    Run::of(&mut kubectl).exits(if matches!(expect, Fails(_)) { 1 } else { 0 });

    let run = wait(project, kubeconfig).never_says(&project.cluster.token);
    match expect {
        Works => run.exits(0),
        Fails(cause) | Unsupported(cause) => run.exits(1).says(cause),
    };
}

fn wait(project: &Project, kubeconfig: &str) -> Run {
    project.preapply(&["wait", "default", "-vv", "--timeout=20s", "--kubeconfig", kubeconfig])
}

/// Uses the library itself, for what no command shows.
fn connected<T>(kubeconfig: impl AsRef<Path>, work: impl AsyncFnOnce(Connection) -> T) -> T {
    let settings = Settings::file(kubeconfig.as_ref());
    let environment = current_environment(Path::new("."));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        work(Connection::open(&settings, &environment, Duration::from_secs(20)).await.unwrap())
            .await
    })
}

/// What a plugin prints.
fn credential(status: Value) -> Value {
    json!({"apiVersion": V1BETA1, "kind": "ExecCredential", "status": status})
}

/// Puts a script on `PATH`, and returns the `exec` section that runs it.
fn plugin(project: &Project, name: &str, script: &str) -> Value {
    project.sandbox.script(format!("bin/{name}"), script);
    json!({"apiVersion": V1BETA1, "command": name})
}

/// A line of shell that prints the administrator's credential.
fn print_token(project: &Project) -> String {
    format!("echo '{}'", credential(json!({"token": project.cluster.token})))
}

/// `object` with `more` fields.
fn with(object: &Value, more: Value) -> Value {
    let mut object = object.clone();
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}
