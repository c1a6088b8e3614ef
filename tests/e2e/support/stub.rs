//! A loopback HTTP server, for faults that a real server cannot be made to show.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use preapply_tests::Cluster;
use serde_json::json;

/// Serves each connection on a thread of its own, until the test binary ends.
pub(crate) struct Stub {
    pub(crate) address: SocketAddr,
    connections: Arc<AtomicUsize>,
}

/// One request. Dropping it closes the connection without an answer.
pub(crate) struct Exchange {
    pub(crate) method: String,
    pub(crate) path: String,
    /// The request line and the headers.
    pub(crate) head: String,
    pub(crate) body: Vec<u8>,
    stream: TcpStream,
}

impl Stub {
    pub(crate) fn start(handle: impl Fn(Exchange) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stub = Self { address: listener.local_addr().unwrap(), connections: Arc::default() };
        let (handle, connections) = (Arc::new(handle), Arc::clone(&stub.connections));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                connections.fetch_add(1, Ordering::SeqCst);
                let handle = Arc::clone(&handle);
                thread::spawn(move || Exchange::read(stream).map(&*handle));
            }
        });
        stub
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Passes bytes between a client and the cluster, until either closes.
    pub(crate) fn splice(client: &TcpStream, cluster: &Cluster) {
        let server = TcpStream::connect(cluster.url.trim_start_matches("https://")).unwrap();
        let pump = |mut from: &TcpStream, mut to: &TcpStream| {
            let _ = io::copy(&mut from, &mut to);
            let _ = to.shutdown(Shutdown::Both);
        };
        thread::scope(|scope| {
            scope.spawn(|| pump(client, &server));
            pump(&server, client);
        });
    }

    pub(crate) fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

impl Exchange {
    pub(crate) fn reply(self, code: u16, body: impl AsRef<[u8]>) {
        self.reply_with(code, "Content-Type: application/json", body.as_ref());
    }

    pub(crate) fn reply_with(mut self, code: u16, headers: &str, body: &[u8]) {
        let head = format!(
            "HTTP/1.1 {code} Stub\r\n{headers}\r\n\
             Content-Length: {}\r\nConnection: close\r\n\r\n",
            body.len()
        );
        // The client may have been killed meanwhile.
        let _ = self.stream.write_all(&[head.as_bytes(), body].concat());
    }

    /// Answers with a body of no stated length, which repeats `chunk` until the client gives up.
    pub(crate) fn flood(mut self, chunk: &str) {
        let chunks = chunk.repeat(1 << 16);
        let _ = self.stream.write_all(b"HTTP/1.1 200 Stub\r\nConnection: close\r\n\r\n");
        while self.stream.write_all(chunks.as_bytes()).is_ok() {}
    }

    /// Answers as an API server does when it fails.
    pub(crate) fn fail(self, code: u16, message: &str) {
        let reason = http::StatusCode::from_u16(code).unwrap().canonical_reason().unwrap();
        let status = json!({
            "kind": "Status", "apiVersion": "v1", "status": "Failure",
            "code": code, "reason": reason.replace(' ', ""), "message": message,
        });
        self.reply(code, status.to_string());
    }

    /// Answers a read with what the real cluster says. A watch gets no events.
    pub(crate) fn forward(self, cluster: &Cluster) {
        if self.path.contains("watch=") {
            return self.ignore();
        } else if self.method != "GET" {
            return self.fail(405, "this stub only reads");
        }
        match cluster.get(&self.path) {
            Some(object) => self.reply(200, object.to_string()),
            None => self.fail(404, "not found"),
        }
    }

    /// Says nothing until the client gives up.
    pub(crate) fn ignore(mut self) {
        let _ = io::copy(&mut self.stream, &mut io::sink());
    }

    /// Answers a proxy's `CONNECT` with a tunnel to the cluster, whatever host it named.
    pub(crate) fn tunnel(mut self, cluster: &Cluster) {
        let _ = self.stream.write_all(b"HTTP/1.1 200 Connected\r\n\r\n");
        Stub::splice(&self.stream, cluster);
    }

    fn read(stream: TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(&stream);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            reader.read_line(&mut head).ok().filter(|count| *count > 0)?;
        }
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(head.as_bytes()).ok()?;
        let length = request
            .headers
            .iter()
            .find(|header| header.name.eq_ignore_ascii_case("content-length"));
        let length = length.and_then(|header| str::from_utf8(header.value).ok()?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body).ok()?;
        Some(Self {
            method: request.method?.to_owned(),
            path: request.path?.to_owned(),
            head: head.clone(),
            body,
            stream,
        })
    }
}
