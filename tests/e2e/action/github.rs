//! A loopback mock of GitHub's API, for one pull request and the workflow's own token.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::support::Stub;

pub(super) const REPOSITORY: &str = "team/platform";
pub(super) const PULL_REQUEST: u64 = 7;

const BOT: &str = "github-actions[bot]";

pub(super) struct GitHub {
    stub: Stub,
    thread: Arc<Mutex<Thread>>,
}

#[derive(Default)]
pub(super) struct Thread {
    /// Their bodies. A comment's id is its index.
    pub(super) comments: Vec<String>,
    /// As for a pull request from a fork.
    pub(super) is_read_only: bool,
}

impl GitHub {
    pub(super) fn start() -> Self {
        let thread = Arc::<Mutex<Thread>>::default();
        let shared = Arc::clone(&thread);
        let stub = Stub::start(move |exchange| {
            let body = serde_json::from_slice(&exchange.body).unwrap_or_default();
            let path = exchange.path.split('?').next().unwrap();
            let (code, reply) = shared.lock().unwrap().answer(&exchange.method, path, &body);
            exchange.reply(code, reply.to_string());
        });
        Self { stub, thread }
    }

    pub(super) fn url(&self) -> String {
        self.stub.url()
    }

    pub(super) fn thread(&self) -> MutexGuard<'_, Thread> {
        self.thread.lock().unwrap()
    }

    #[track_caller]
    pub(super) fn only_comment(&self) -> String {
        let comments = self.thread().comments.clone();
        assert_eq!(comments.len(), 1, "{comments:#?}");
        comments.concat()
    }
}

impl Thread {
    fn answer(&mut self, method: &str, path: &str, request: &Value) -> (u16, Value) {
        let forbidden = (403, json!({"message": "Resource not accessible by integration"}));
        let is_list = path == format!("/repos/{REPOSITORY}/issues/{PULL_REQUEST}/comments");
        let id = path.strip_prefix(&format!("/repos/{REPOSITORY}/issues/comments/"));
        let text = request["body"].as_str().unwrap_or_default().to_owned();
        match (method, path, id.and_then(|id| id.parse::<usize>().ok())) {
            ("GET", "/user", _) => forbidden,
            ("POST", "/graphql", _) => (200, json!({"data": {"viewer": {"login": BOT}}})),
            ("GET", ..) if is_list => {
                (200, (0..self.comments.len()).map(|id| self.comment(id)).collect())
            }
            ("POST" | "PATCH", ..) if self.is_read_only => forbidden,
            ("POST", ..) if is_list => {
                self.comments.push(text);
                (201, self.comment(self.comments.len() - 1))
            }
            ("PATCH", _, Some(id)) => {
                self.comments[id] = text;
                (200, self.comment(id))
            }
            _ => (404, json!({"message": "Not Found"})),
        }
    }

    fn comment(&self, id: usize) -> Value {
        json!({"id": id, "user": {"login": BOT}, "body": self.comments[id]})
    }
}
