//! Has Terraform evaluate a provider block, which no command of its own will do.
//!
//! A mirror of the configuration gains a second provider block, whose `host` is a listener on
//! loopback with the user's expressions encoded in its path, and a data source that uses it. A
//! plan of only that data source then delivers the values, sensitive and ephemeral ones too,
//! without their touching the disk or an argument list.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use base64::prelude::{BASE64_URL_SAFE, Engine};
use preapply_config::unstable::{Configuration, Evaluation, Probe};
use preapply_core::Address;
use preapply_core::unstable::{ProviderRef, Unknown, hcl_string};
use preapply_providers::unstable::{Arguments, ProbeRequest, Provider, provider_for};
use serde_json::{Map, Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;

use crate::diagnostics;
use crate::environment::remove_variables;
use crate::error::Error;
use crate::process::Streams;
use crate::shadow::{Mirror, Shadow, write};
use crate::terraform::Terraform;

const NAME: &str = "preapply_probe";
/// The path that the provider falls back on when its `host` is not known yet.
const UNKNOWN: &str = "unknown";
const MAX_REQUEST: u64 = 1 << 20;

impl Terraform {
    /// The values of a provider block's `wanted` arguments. `state` is called only if they need it.
    pub async fn evaluate(
        &self,
        configuration: &Configuration,
        provider: &ProviderRef,
        wanted: Arguments,
        variables: &Map<String, Value>,
        state: impl FnOnce() -> Vec<u8>,
    ) -> Result<Result<Map<String, Value>, Unknown>, Error> {
        let probe = match configuration.evaluate(provider, wanted, variables) {
            Evaluation::Done(values) => return Ok(Ok(values)),
            Evaluation::ForEach => return Ok(Err(Unknown::ForEach)),
            Evaluation::Needs(probe) => probe,
        };
        tracing::info!("evaluating the block of provider {provider}");
        let shadow = Shadow::new(self, configuration, &state()).await?;
        let mirror = Mirror::new(self, shadow.data_dir())?;
        let listener = Listener::bind()
            .await
            .map_err(|cause| Error::Io { action: "listen on loopback".into(), cause })?;
        let request = self.write_probe(&mirror, provider_for(provider), &probe, &listener.url)?;

        let target = Address::new(provider.module.clone(), true, request.data_type, NAME);
        let mut answers = BTreeSet::new();
        let plan = |targets: Vec<String>| {
            let mut command = shadow.enter(self.plan_command());
            command.current_dir(mirror.dir()).args(shadow.state_flags());
            self.args.pass_variables(command.arg(format!("-target={target}")).args(targets));
            // The values must reach neither a log nor a proxy. Nor is the plan's output ever shown.
            ["TF_LOG", "KUBE_PROXY_URL"].iter().for_each(|it| remove_variables(&mut command, it));
            for name in request.withheld {
                command.env_remove(name);
            }
            command
        };
        let errors = self.listen(plan(Vec::new()), &listener, &mut answers).await?;
        if answers.is_empty() && diagnostics::is_about_targeting(&errors) {
            self.listen(plan(demanded_targets(&errors).collect()), &listener, &mut answers).await?;
        }
        let decode = |answer: &str| {
            let json = String::from_utf8(BASE64_URL_SAFE.decode(answer).ok()?).ok()?;
            serde_json::from_str(&mirror.with_real_paths(&json)).ok()
        };
        match answers.first().filter(|_| answers.len() == 1) {
            Some(answer) if answer == UNKNOWN => Ok(Err(Unknown::UntilApply)),
            answer => answer.and_then(|answer| decode(answer)).map(Ok).ok_or_else(|| {
                Error::Setup(format!(
                    "cannot evaluate the block of provider {provider}; name its cluster with \
                     --kubeconfig"
                ))
            }),
        }
    }

    /// Returns how it has the provider send the values.
    fn write_probe(
        &self,
        mirror: &Mirror,
        provider: &dyn Provider,
        probe: &Probe,
        url: &str,
    ) -> Result<ProbeRequest, Error> {
        // With no kubeconfig, a provider that does not know its host would dial localhost.
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": NAME, "cluster": {"server": format!("{url}{UNKNOWN}")}}],
            "users": [{"name": NAME, "user": {}}],
            "contexts": [{"name": NAME, "context": {"cluster": NAME, "user": NAME}}],
        });
        let kubeconfig_path = mirror.dir().join(format!("{NAME}.kubeconfig"));
        write(&kubeconfig_path, kubeconfig.to_string().as_bytes())?;

        let Probe { local_name, expression, dir } = probe;
        let path = hcl_string(&kubeconfig_path.to_string_lossy());
        let chart = mirror.dir().join(format!("{NAME}.chart"));
        std::fs::create_dir(&chart).map_err(Error::io("create", &chart))?;
        write(&chart.join("Chart.yaml"), b"{apiVersion: v2, name: probe, version: 0.0.0}")?;
        let version = self.providers.get(&provider.name()).map(|found| &found.version);
        let request = provider.probe(version, &hcl_string(&chart.to_string_lossy()));
        let ProbeRequest { start, end, data_type: source, data_arguments: arguments, .. } =
            &request;
        let module = format!(
            r#"provider "{local_name}" {{
  alias = "{NAME}"
  {start}
  host = join("", ["{url}", replace(replace(base64encode(jsonencode({expression})), "+", "-"), "/", "_")])
  config_path = {path}
  config_context = "{NAME}"
  config_context_cluster = "{NAME}"
  config_context_auth_info = "{NAME}"
  {end}
}}
data "{source}" "{NAME}" {{
  provider = {local_name}.{NAME}
  {arguments}
}}
"#
        );
        write(&mirror.mirror_module(self, dir)?.join(format!("{NAME}.tf")), module.as_bytes())?;
        Ok(request)
    }

    /// Plans, and collects what the listener is told meanwhile. Returns errors that hold the values.
    async fn listen(
        &self,
        plan: Command,
        listener: &Listener,
        answers: &mut BTreeSet<String>,
    ) -> Result<String, Error> {
        tokio::select! {
            exit = self.run(plan, Streams::Quiet) => Ok(exit?.stderr),
            () = listener.collect(answers) => Ok(String::new()),
        }
    }
}

/// The `-target` flags that Terraform asks for, in quotes, to cover the pending moves.
fn demanded_targets(errors: &str) -> impl Iterator<Item = String> {
    let quoted = errors.lines().filter_map(|line| line.trim().strip_prefix("-target="));
    quoted.filter_map(|address| {
        Some(format!("-target={}", serde_json::from_str::<String>(address).ok()?))
    })
}

struct Listener {
    socket: TcpListener,
    /// A path that no other process can guess.
    prefix: String,
    url: String,
}

impl Listener {
    async fn bind() -> std::io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let prefix = format!("/{}/", uuid::Uuid::new_v4());
        Ok(Self { url: format!("http://{}{prefix}", socket.local_addr()?), socket, prefix })
    }

    async fn collect(&self, answers: &mut BTreeSet<String>) {
        while let Ok((stream, _)) = self.socket.accept().await {
            // One that connects and says nothing must not hold up the provider.
            let answer =
                tokio::time::timeout(std::time::Duration::from_secs(5), self.serve(stream)).await;
            answers.extend(answer.ok().flatten());
        }
    }

    async fn serve(&self, mut stream: TcpStream) -> Option<String> {
        let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST)).lines();
        let request = lines.next_line().await.ok()??;
        while lines.next_line().await.ok()?.is_some_and(|header| !header.is_empty()) {}
        // A refusal ends the read at once, with no retry.
        stream
            .write_all(b"HTTP/1.1 403 Forbidden\r\nCache-Control: no-store\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            .await
            .ok()?;
        let path = request.split(' ').nth(1)?.strip_prefix(&self.prefix)?;
        Some(path.split('/').next()?.replace("%3D", "="))
    }
}
