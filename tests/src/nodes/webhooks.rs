//! While a webhook's Service has a ready pod, its address answers and allows everything.
//!
//! It shows the certificate that the pod mounts. If there is none, the lab issues one and writes
//! its authority into `caBundle`, as an injector would. A port below 1024 needs root.

use std::collections::HashMap;
use std::io::{BufRead, Read, Write};
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};
use std::sync::mpsc::Sender;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::kubelet::Kubelet;
use super::server::{Stream, serve};
use crate::api::Api;
use crate::credentials::Authority;
use crate::json::{items, text};
use crate::mirror::Mirror;

const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";

pub(super) struct Webhooks {
    /// Each with the path of its collection.
    registrations: [(String, Mirror); 2],
    services: Mirror,
    authority: Authority,
    /// A server listens until its sender is dropped.
    servers: HashMap<SocketAddrV4, Sender<()>>,
}

impl Webhooks {
    pub(super) fn new(api: &Api, authority: Authority) -> Self {
        let registrations = ["mutating", "validating"].map(|kind| {
            let path = format!("{ADMISSION}/{kind}webhookconfigurations");
            let mirror = api.mirror(&path);
            (path, mirror)
        });
        let services = api.mirror("/api/v1/services");
        Self { registrations, services, authority, servers: HashMap::new() }
    }

    pub(super) fn tend(&mut self, api: &Api, kubelet: &Kubelet) {
        let mut unused = std::mem::take(&mut self.servers);
        let bundle = json!(BASE64_STANDARD.encode(self.authority.pem()));
        for (collection, mirror) in &self.registrations {
            for registered in mirror.matching(|it| it["webhooks"].is_array()) {
                let mut injected = registered.clone();
                for webhook in injected["webhooks"].as_array_mut().into_iter().flatten() {
                    let client = &mut webhook["clientConfig"];
                    let Some((address, pod)) = self.backend(&client["service"], kubelet) else {
                        continue;
                    };
                    let mounted = mounted_certificate(&pod, kubelet);
                    if mounted.is_none() {
                        client["caBundle"] = bundle.clone();
                    }
                    let running = self.servers.remove(&address).or(unused.remove(&address));
                    let start = || {
                        let pair = mounted.or_else(|| self.issue(&client["service"]))?;
                        serve(TcpListener::bind(address).ok()?, &pair, allow).ok()
                    };
                    let server = running.or_else(start);
                    self.servers.extend(server.map(|it| (address, it)));
                }
                if injected != registered {
                    let name = text(&registered["metadata"]["name"]);
                    let path = format!("{collection}/{name}?fieldManager=injector");
                    let _ = api.request("PUT", &path, Some(injected));
                }
            }
        }
    }

    /// Where the API server dials the Service that `wanted` names, and a ready pod behind it.
    fn backend(&self, wanted: &Value, kubelet: &Kubelet) -> Option<(SocketAddrV4, Value)> {
        let service = self.services.beside(&json!({"metadata": wanted}), &wanted["name"])?;
        let ip = text(&service["spec"]["clusterIP"]).parse().ok().filter(Ipv4Addr::is_loopback)?;
        let selector = service["spec"]["selector"].as_object()?;
        let serves = |pod: &Value| {
            pod["metadata"]["namespace"] == wanted["namespace"]
                && selector.iter().all(|(key, it)| pod["metadata"]["labels"][key] == *it)
                && pod["status"]["containerStatuses"][0]["ready"] == true
        };
        let address = SocketAddrV4::new(ip, wanted["port"].as_u64()?.try_into().ok()?);
        Some((address, kubelet.pods.matching(serves).pop()?))
    }

    fn issue(&self, service: &Value) -> Option<[Vec<u8>; 2]> {
        let host = format!("{}.{}.svc", text(&service["name"]), text(&service["namespace"]));
        let (certificate, key) = self.authority.issue_for("webhook", &host).ok()?;
        Some([certificate.into(), key.into()])
    }
}

fn mounted_certificate(pod: &Value, kubelet: &Kubelet) -> Option<[Vec<u8>; 2]> {
    items(&pod["spec"]["volumes"]).find_map(|volume| {
        let secret = kubelet.secrets.beside(pod, &volume["secret"]["secretName"])?;
        let read = |key| BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok();
        Some([read("tls.crt")?, read("tls.key")?])
    })
}

fn allow(stream: &mut Stream) -> Result<()> {
    let head = stream.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
    let length = head
        .filter_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok())
        .last();
    let review: Value =
        serde_json::from_reader(stream.by_ref().take(length.context("no length")?))?;
    let response = json!({"uid": review["request"]["uid"], "allowed": true});
    let body =
        json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response})
            .to_string();
    let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close";
    Ok(write!(stream.get_mut(), "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len())?)
}
