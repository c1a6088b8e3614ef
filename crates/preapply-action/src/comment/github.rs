//! The few calls to GitHub's API that a comment needs. None of them retries.

use std::time::Duration;

use anyhow::{Context, Result};
use octocrab::{GitHubError, Octocrab, Page};
use reqwest::redirect::Policy;
use serde::Deserialize;
use serde_json::{Value, json};

/// The author of what `GITHUB_TOKEN` writes.
const ACTIONS_BOT: &str = "github-actions[bot]";

pub(super) struct PullRequest {
    rest: Octocrab,
    graphql: Octocrab,
    repository: String,
    number: u64,
}

/// Only the fields that are used, so that a change to any other cannot cost the comment.
#[derive(Deserialize)]
pub(super) struct Comment {
    id: u64,
    body: Option<String>,
    user: Option<User>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(
        "{0}. The token needs `pull-requests: write`, which pull requests from forks do not get."
    )]
    Forbidden(String),
    #[error("{0}")]
    Rejected(String),
    /// The comment was deleted since it was listed, or the token cannot see the repository.
    #[error("{0}")]
    Gone(String),
    #[error("{message}")]
    Throttled { message: String, wait: Duration },
    /// The request may or may not have taken effect.
    #[error("{0}")]
    Unanswered(String),
}

impl PullRequest {
    pub(super) fn new(
        api_url: &str,
        token: &str,
        repository: &str,
        number: u64,
        timeout: Duration,
    ) -> Result<Self> {
        let token = token.trim();
        // octocrab panics on a token that cannot be a header.
        anyhow::ensure!(
            token.bytes().all(|byte| byte.is_ascii_graphic()),
            "input `github-token` is not a token"
        );
        // This fails only if a provider is there already.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds without CMake"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // Unlike octocrab's own client, reqwest follows the proxy variables.
        let client =
            reqwest::Client::builder().timeout(timeout).redirect(Policy::none()).build()?;
        let connect = |url: &str| {
            Octocrab::builder()
                .personal_token(token)
                .base_uri(url)
                .and_then(|builder| builder.build_with_reqwest(client.clone()))
                .map_err(Failure::from)
                .with_context(|| format!("cannot use the API at {url}"))
        };
        let api_url = api_url.trim_end_matches('/');
        Ok(Self {
            rest: connect(api_url)?,
            // GitHub Enterprise Server has /api/graphql beside /api/v3.
            graphql: connect(api_url.strip_suffix("/v3").unwrap_or(api_url))?,
            repository: repository.to_owned(),
            number,
        })
    }

    /// The account that this token's comments appear under.
    pub(super) async fn own_login(&self) -> Result<String, Failure> {
        let user: octocrab::Result<User> = self.rest.get("/user", None::<&()>).await;
        match user.map_err(Failure::from) {
            Ok(user) => Ok(user.login),
            // An app's token, which GITHUB_TOKEN is too, has no user.
            Err(Failure::Forbidden(_) | Failure::Gone(_)) => self.app_login().await,
            Err(failure) => Err(failure),
        }
    }

    /// The oldest comment that is `wanted`.
    pub(super) async fn find_comment(
        &self,
        wanted: impl Fn(&Comment) -> bool,
    ) -> Result<Option<Comment>, Failure> {
        let mut number = 1;
        loop {
            // Counted, not followed: a `Link` header could lead the token to another host.
            let query = [("per_page", 100), ("page", number)];
            let page: Page<Comment> = self.rest.get(self.comments(), Some(&query)).await?;
            let is_last = page.next.is_none() || page.items.is_empty();
            let found = page.items.into_iter().find(&wanted);
            if found.is_some() || is_last {
                return Ok(found);
            }
            number += 1;
        }
    }

    pub(super) async fn post(&self, body: &str) -> Result<(), Failure> {
        let body = json!({ "body": body });
        let _: Value = self.rest.post(self.comments(), Some(&body)).await?;
        Ok(())
    }

    pub(super) async fn update(&self, comment: &Comment, body: &str) -> Result<(), Failure> {
        let route = format!("/repos/{}/issues/comments/{}", self.repository, comment.id);
        let _: Value = self.rest.patch(route, Some(&json!({ "body": body }))).await?;
        Ok(())
    }

    async fn app_login(&self) -> Result<String, Failure> {
        let query = json!({ "query": "{ viewer { login } }" });
        let reply: Value = match self.graphql.post("/graphql", Some(&query)).await {
            Ok(reply) => reply,
            Err(error) => match Failure::from(error) {
                Failure::Forbidden(_) | Failure::Gone(_) => Value::Null,
                failure => return Err(failure),
            },
        };
        Ok(match reply["data"]["viewer"]["login"].as_str() {
            // No person can register a name with this suffix.
            Some(login) => format!("{}[bot]", login.trim_end_matches("[bot]")),
            None => ACTIONS_BOT.to_owned(),
        })
    }

    fn comments(&self) -> String {
        format!("/repos/{}/issues/{}/comments", self.repository, self.number)
    }
}

impl Comment {
    pub(super) fn body(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }

    pub(super) fn is_by(&self, login: &str) -> bool {
        self.user.as_ref().is_some_and(|user| user.login == login)
    }
}

impl From<octocrab::Error> for Failure {
    fn from(error: octocrab::Error) -> Self {
        let octocrab::Error::GitHub { source, .. } = error else {
            let cause = anyhow::Error::new(error).root_cause().to_string();
            return Self::Unanswered(format!("no usable answer from GitHub: {cause}"));
        };
        // An outage answers with a whole web page.
        let reason: String = source.message.chars().take(200).collect();
        let message = format!("GitHub answered {}: {reason}", source.status_code);
        match (source.status_code.as_u16(), rate_limit_wait(&source)) {
            (403 | 429, Some(wait)) => Self::Throttled { message, wait },
            (403, None) => Self::Forbidden(message),
            (404, _) => Self::Gone(message),
            (500.., _) => Self::Unanswered(message),
            _ => Self::Rejected(message),
        }
    }
}

#[derive(Deserialize)]
struct User {
    login: String,
}

/// How long GitHub asks us to stay away, if this is a rate limit.
fn rate_limit_wait(error: &GitHubError) -> Option<Duration> {
    let header = |name| error.headers.as_ref()?.get(name)?.to_str().ok()?.parse().ok();
    let is_limit = error.status_code == 429
        || header("x-ratelimit-remaining") == Some(0)
        || error.message.contains("rate limit");
    // Without Retry-After, GitHub asks for a minute or more, which is longer than we wait.
    let asked = header("retry-after").map(Duration::from_secs);
    asked.or(is_limit.then_some(Duration::MAX))
}
