//! A Kubernetes control plane on loopback.

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::KeyPair;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::credentials::Authority;
use crate::daemon::Daemon;
use crate::nodes::Nodes;
use crate::sandbox::free_ports;
use crate::{Api, Package, Request, Sandbox, Signal, User, audit};

/// etcd, the API server, and the account, token and namespace controllers.
///
/// Pods run only if it has nodes. It dereferences to the administrator's [`Api`].
pub struct Cluster {
    /// The API server's address.
    pub url: String,
    /// The administrator's bearer token.
    pub token: String,
    /// The administrator's kubeconfig.
    pub kubeconfig: PathBuf,
    api: Api,
    authority: Authority,
    nodes: Option<(Nodes, Daemon)>,
    controllers: Mutex<Daemon>,
    api_server: Mutex<Daemon>,
    _etcd: Daemon,
    sandbox: Sandbox,
}

impl Cluster {
    /// Starts this version of Kubernetes, and waits until it is ready.
    pub fn start(version: &'static str) -> Result<Self> {
        Self::launch(version, false, &[], CONTROLLERS)
    }

    /// Likewise, with the audit log that [`Cluster::requests`] reads.
    pub fn start_audited(version: &'static str) -> Result<Self> {
        Self::launch(version, true, &[], CONTROLLERS)
    }

    /// Likewise, with more flags for the API server. They beat the usual ones.
    pub fn start_with(version: &'static str, flags: &[String]) -> Result<Self> {
        Self::launch(version, false, flags, CONTROLLERS)
    }

    /// Likewise, with the scheduler, the controllers of workloads, quotas and volumes, and two
    /// simulated nodes of 4 cores. A webhook answers while its Service has a ready pod.
    pub fn start_with_nodes(version: &'static str) -> Result<Self> {
        let mut cluster =
            Self::launch(version, false, &[], &format!("{CONTROLLERS},{WORKLOAD_CONTROLLERS}"))?;
        let programs = Package::new("kubernetes-server", version).install()?.join("bin");
        let mut command = cluster.sandbox.command(programs.join("kube-scheduler"));
        command.args(["--kubeconfig=controllers.json", "--leader-elect=false", "--secure-port=0"]);
        let scheduler = Daemon::start(command, &cluster.sandbox.dir().join("scheduler.log"))?;
        let api = Api::new(cluster.kubeconfig_with(json!({"token": cluster.token})))?;
        cluster.nodes = Some((Nodes::start(api, Authority::new()?)?, scheduler));
        Ok(cluster)
    }

    /// The certificate authority, as PEM.
    pub fn authority(&self) -> String {
        self.authority.pem()
    }

    /// A user with no permissions, until a binding names them.
    pub fn user(&self, name: &str) -> User {
        let (certificate, key) = self.authority.issue(name).expect("the name fits a certificate");
        let config = self.kubeconfig_with(json!({
            "client-certificate-data": BASE64_STANDARD.encode(&certificate),
            "client-key-data": BASE64_STANDARD.encode(&key),
        }));
        let kubeconfig = self.sandbox.write(format!("users/{name}"), config.to_string());
        User { name: name.to_owned(), kubeconfig, certificate, key }
    }

    /// A kubeconfig for this cluster, with `credentials` as its `user` section.
    pub fn kubeconfig_with(&self, credentials: Value) -> Value {
        self.authority.kubeconfig(&self.url, credentials)
    }

    /// Every request so far, oldest first, but for the control plane's own.
    pub fn requests(&self) -> Vec<Request> {
        let log = fs::read_to_string(self.sandbox.dir().join("audit.log"));
        audit::parse(&log.expect("the cluster was started with `start_audited`"))
    }

    /// Until resumed, namespaces get no `default` account and are never finally deleted.
    pub fn pause_controllers(&self) {
        lock(&self.controllers).signal(Signal::STOP);
    }

    /// Lets the controllers catch up.
    pub fn resume_controllers(&self) {
        lock(&self.controllers).signal(Signal::CONT);
    }

    /// Kills the API server, starts it again at the same address, and waits until it is ready.
    pub fn restart_api_server(&self) -> Result<()> {
        let mut server = lock(&self.api_server);
        server.restart()?;
        server.wait_until(|| self.request("GET", "/readyz", None).is_ok())
    }

    fn launch(
        version: &'static str,
        audited: bool,
        flags: &[String],
        controllers: &str,
    ) -> Result<Self> {
        let programs = Package::new("kubernetes-server", version).install()?.join("bin");
        let sandbox = Sandbox::new()?;
        let [port, etcd_port, peer_port] = free_ports()?;
        let url = format!("https://127.0.0.1:{port}");
        let etcd_url = format!("http://127.0.0.1:{etcd_port}");
        let etcd = start_etcd(&sandbox, &etcd_url, peer_port)?;

        let authority = Authority::new()?;
        let token = write_credentials(&sandbox, &authority, &url)?;
        let config = authority.kubeconfig(&url, json!({"token": token}));
        let kubeconfig = sandbox.write("kubeconfig", config.to_string());
        let api = Api::new(config)?;

        let mut command = sandbox.command(programs.join("kube-apiserver"));
        command.args(API_SERVER_FLAGS).arg(service_range(port)).args(flags);
        command.args([format!("--secure-port={port}"), format!("--etcd-servers={etcd_url}")]);
        if audited {
            sandbox.write("audit.json", audit::policy().to_string());
            command.args(["--audit-policy-file=audit.json", "--audit-log-path=audit.log"]);
        }
        let mut api_server = Daemon::start(command, &sandbox.dir().join("api-server.log"))?;
        api_server.wait_until(|| api.request("GET", "/readyz", None).is_ok())?;

        let mut command = sandbox.command(programs.join("kube-controller-manager"));
        command.args(CONTROLLER_FLAGS).arg(format!("--controllers={controllers}"));
        let mut controllers = Daemon::start(command, &sandbox.dir().join("controllers.log"))?;
        let first_account = "/api/v1/namespaces/default/serviceaccounts/default";
        controllers.wait_until(|| api.request("GET", first_account, None).is_ok())?;

        Ok(Self {
            nodes: None,
            url,
            token,
            kubeconfig,
            api,
            authority,
            controllers: Mutex::new(controllers),
            api_server: Mutex::new(api_server),
            _etcd: etcd,
            sandbox,
        })
    }
}

impl Deref for Cluster {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

const API_SERVER_FLAGS: &[&str] = &[
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--authorization-mode=RBAC",
    "--token-auth-file=tokens.csv",
    "--client-ca-file=ca.crt",
    "--tls-cert-file=server.crt",
    "--tls-private-key-file=server.key",
    "--service-account-issuer=https://cluster.test",
    "--service-account-key-file=accounts.pub",
    "--service-account-signing-key-file=accounts.key",
];

const CONTROLLERS: &str = "serviceaccount,serviceaccount-token,namespace";
const WORKLOAD_CONTROLLERS: &str = "daemonset,deployment,garbagecollector,job,persistentvolume-binder,\
                                    pv-protection,pvc-protection,replicaset,resourcequota,statefulset";

const CONTROLLER_FLAGS: &[&str] = &[
    "--kubeconfig=controllers.json",
    "--leader-elect=false",
    "--bind-address=127.0.0.1",
    "--secure-port=0",
    "--kube-api-qps=1000",
    "--kube-api-burst=2000",
    "--root-ca-file=ca.crt",
    "--service-account-private-key-file=accounts.key",
];

/// The API server dials a webhook at its Service's address, so those are on loopback too. Each
/// server's `port` picks a range of its own.
fn service_range(port: u16) -> String {
    format!("--service-cluster-ip-range=127.{}.{}.0/20", port / 16 % 254 + 1, port % 16 * 16)
}

fn start_etcd(sandbox: &Sandbox, url: &str, peer_port: u16) -> Result<Daemon> {
    let peer = format!("http://127.0.0.1:{peer_port}");
    let mut command = sandbox.command(Package::ETCD.program()?);
    command
        .args(["--data-dir=etcd", "--unsafe-no-fsync"])
        .args(["--heartbeat-interval=20", "--election-timeout=100"])
        .args(["--listen-client-urls", url, "--advertise-client-urls", url])
        .args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer])
        .arg(format!("--initial-cluster=default={peer}"));
    Daemon::start(command, &sandbox.dir().join("etcd.log"))
}

/// Writes the files that the flags above name, and returns the administrator's token.
fn write_credentials(sandbox: &Sandbox, authority: &Authority, url: &str) -> Result<String> {
    let (certificate, key) = authority.issue("api-server")?;
    sandbox.write("ca.crt", authority.pem());
    sandbox.write("server.crt", certificate);
    sandbox.write("server.key", key);

    let accounts = KeyPair::generate()?;
    sandbox.write("accounts.key", accounts.serialize_pem());
    sandbox.write("accounts.pub", accounts.public_key_pem());

    let (admin, controllers) = (Uuid::new_v4().to_string(), Uuid::new_v4().to_string());
    let row = |token: &str, user: &str| format!("{token},{user},{user},system:masters\n");
    sandbox.write("tokens.csv", row(&admin, "admin") + &row(&controllers, "controllers"));
    let config = authority.kubeconfig(url, json!({"token": controllers}));
    sandbox.write("controllers.json", config.to_string());
    Ok(admin)
}

fn lock(daemon: &Mutex<Daemon>) -> MutexGuard<'_, Daemon> {
    daemon.lock().unwrap_or_else(PoisonError::into_inner)
}
