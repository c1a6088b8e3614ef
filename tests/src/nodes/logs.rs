//! The one thing that the API server asks of a kubelet here: a container's log. Each prints its
//! variables, and that it has failed.

use std::io::{BufRead, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::mpsc::Sender;

use anyhow::{Context, Result};
use serde_json::json;

use super::server::{Stream, serve};
use crate::api::Api;
use crate::credentials::Authority;
use crate::json::{items, text};
use crate::mirror::Mirror;

/// Returns its port. It listens until the sender is dropped.
pub(super) fn start(api: &Api, authority: &Authority) -> Result<(u16, Sender<()>)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let (port, pods) = (listener.local_addr()?.port(), api.mirror("/api/v1/pods"));
    let (certificate, key) = authority.issue_for("kubelet", "127.0.0.1")?;
    Ok((port, serve(listener, &[certificate.into(), key.into()], move |it| answer(it, &pods))?))
}

fn answer(stream: &mut Stream, pods: &Mirror) -> Result<()> {
    let head = stream.lines().map_while(Result::ok).take_while(|it| !it.is_empty());
    let request = Vec::from_iter(head).concat();
    // GET /containerLogs/NAMESPACE/POD/CONTAINER
    let mut path = request.split('/').skip(2);
    let home = json!({"metadata": {"namespace": path.next()}});
    let pod = pods.beside(&home, &json!(path.next())).context("no such pod")?;
    let variables = items(&pod["spec"]["containers"][0]["env"]);
    let lines = variables.map(|it| format!("{}={}\n", text(&it["name"]), text(&it["value"])));
    let log = lines.collect::<String>() + "fatal: cannot reach the database\n";
    let head = "HTTP/1.1 200 OK\r\nConnection: close";
    Ok(write!(stream.get_mut(), "{head}\r\nContent-Length: {}\r\n\r\n{log}", log.len())?)
}
