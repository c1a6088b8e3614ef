//! The comment step: keeps one pull request comment per root module and workspace.

mod draft;
mod github;
#[cfg(test)]
mod tests;

use std::time::Duration;

use anyhow::{Context, Result};

pub(crate) use self::draft::{Draft, MAX_TEXT_BYTES};
use self::github::{Failure, PullRequest};
use crate::event::Event;
use crate::{inputs, log, runner};

const ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const DEADLINE: Duration = Duration::from_secs(60);

pub(crate) async fn step() -> Result<()> {
    let path = runner::required("PREAPPLY_COMMENT_FILE")?;
    let body = std::fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
    let number = Event::from_runner()?.pull_request_number();
    let pull_request = PullRequest::new(
        &runner::required("GITHUB_API_URL")?,
        &inputs::from_runner("github-token").context("input `github-token` is empty")?,
        &runner::required("GITHUB_REPOSITORY")?,
        number.context("the event names no pull request")?,
        REQUEST_TIMEOUT,
    )?;
    let draft = Draft::from_body(body);
    tokio::time::timeout(DEADLINE, publish(&pull_request, &draft, FIRST_PAUSE))
        .await
        .context("GitHub did not answer in time")??;
    log::plain("The pull request comment is up to date.");
    Ok(())
}

async fn publish(pull_request: &PullRequest, draft: &Draft, mut pause: Duration) -> Result<()> {
    let mut unanswered_post = None;
    let mut attempts = 0;
    loop {
        attempts += 1;
        match attempt(pull_request, draft, &mut unanswered_post).await {
            Ok(()) => return Ok(()),
            Err(Failure::Throttled { wait, .. }) if attempts < ATTEMPTS && wait < DEADLINE => {
                tokio::time::sleep(wait.max(pause)).await;
            }
            Err(Failure::Gone(_) | Failure::Unanswered(_)) if attempts < ATTEMPTS => {
                tokio::time::sleep(pause).await;
            }
            Err(failure) => return Err(failure.into()),
        }
        pause *= 2;
    }
}

async fn attempt(
    pull_request: &PullRequest,
    draft: &Draft,
    unanswered_post: &mut Option<Failure>,
) -> Result<(), Failure> {
    let me = pull_request.own_login().await?;
    // Anyone can paste the marker, so the author decides.
    let found = pull_request
        .find_comment(|comment| comment.is_by(&me) && draft.replaces(comment.body()))
        .await?;
    match (found, &unanswered_post) {
        (Some(comment), _) if comment.body().trim_end() == draft.body().trim_end() => Ok(()),
        (Some(comment), _) => pull_request.update(&comment, draft.body()).await,
        // GitHub may yet carry out a POST that it did not answer, so a second could post twice.
        (None, Some(failure)) => Err(failure.clone()),
        (None, None) => pull_request.post(draft.body()).await.inspect_err(|failure| {
            if matches!(failure, Failure::Unanswered(_)) {
                *unanswered_post = Some(failure.clone());
            }
        }),
    }
}
