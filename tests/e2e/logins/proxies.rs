//! Proxies that ask for a password.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use super::*;
use crate::support::*;

/// The server's side of SOCKS 5, for the account `me` with the password `p@ss`.
fn socks(mut client: TcpStream) -> io::Result<()> {
    let mut answer = |reply: &[u8], accepted: &[u8]| {
        let mut message = [0; 512];
        let length = client.read(&mut message)?;
        if !message[..length].starts_with(accepted) {
            return Err(io::Error::other("refused"));
        }
        client.write_all(reply)
    };
    answer(b"\x05\x02", b"\x05")?;
    answer(b"\x01\x00", b"\x01\x02me\x04p@ss")?;
    answer(b"\x05\x00\x00\x01\x7f\x00\x00\x01\x00\x00", b"\x05\x01")?;
    Stub::splice(&client, current_cluster());
    Ok(())
}

#[test]
fn a_proxy_gets_its_password() {
    let project = project();
    let http = Stub::start(|exchange| match exchange.head.contains("Basic bWU6cEBzcw==") {
        true => exchange.tunnel(current_cluster()),
        false => exchange.reply(407, ""),
    });
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(|| socks(client));
        }
    });

    for (proxy, expect) in [
        (format!("http://me:p%40ss@{}", http.address), Works),
        (format!("http://me:wrong@{}", http.address), Fails("proxy authorization required")),
        (format!("socks5://me:p%40ss@{address}"), Works),
        (format!("ftp://{address}"), Fails("not an http, https or socks5 URL")),
    ] {
        let user = json!({"token": project.cluster.token});
        compare(&project, &proxy, project.kubeconfig(json!({"proxy-url": proxy}), user), expect);
    }
}
