//! The comment logic against a mock of GitHub's API.

use serde_json::{Value, json};
use wiremock::matchers::{any, header, method, path, path_regex, query_param};
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::*;

const BOT: &str = "github-actions[bot]";
const COMMENTS: &str = "/api/v3/repos/o/r/issues/7/comments";
const POSTED: &str = "POST /api/v3/repos/o/r/issues/7/comments";
const NOTHING: [&str; 0] = [];

/// GitHub Enterprise Server's layout, which is the harder one. The first matching mock answers.
struct GitHub(MockServer);

impl GitHub {
    async fn for_app(login: &str) -> Self {
        let github = Self(MockServer::start().await);
        let refusal = json!({"message": "Resource not accessible by integration"});
        github.on("GET", "/api/v3/user", reply(403, refusal)).await;
        let viewer = json!({"data": {"viewer": {"login": login}}});
        github.on("POST", "/api/graphql", reply(200, viewer)).await;
        github
    }

    async fn for_person(login: &str) -> Self {
        let github = Self(MockServer::start().await);
        let user = reply(200, json!({ "login": login }));
        github.on("GET", "/api/v3/user", user).await;
        github
    }

    async fn on(&self, verb: &str, route: &str, response: ResponseTemplate) {
        let request = Mock::given(method(verb)).and(path(route));
        let request = request.and(header("authorization", "Bearer secret"));
        request.respond_with(response).mount(&self.0).await;
    }

    async fn once(&self, verb: &str, route: &str, response: ResponseTemplate) {
        let mock = Mock::given(method(verb)).and(path(route));
        let mock = mock.respond_with(response).up_to_n_times(1);
        mock.mount(&self.0).await;
    }

    /// Publishes a draft where `comments` exist, and gives the result and the writes attempted.
    async fn publish(&self, comments: &[Value]) -> (Result<()>, Vec<String>) {
        self.on("GET", COMMENTS, reply(200, json!(comments))).await;
        let write = Mock::given(path_regex("/issues/"));
        let accepted = write.respond_with(reply(201, json!({"id": 1})));
        accepted.mount(&self.0).await;
        let url = format!("{}/api/v3", self.0.uri());
        let target = PullRequest::new(&url, "secret", "o/r", 7, Duration::from_secs(3)).unwrap();
        let result = publish(&target, &draft("new"), Duration::ZERO).await;
        let requests = self.0.received_requests().await.unwrap();
        let writes = requests
            .iter()
            .filter(|r| r.method != "GET" && r.url.path().contains("/issues/"))
            .inspect(|r| assert_eq!(r.body_json::<Value>().unwrap()["body"], draft("new").body()))
            .map(|r| format!("{} {}", r.method, r.url.path()));
        (result, writes.collect())
    }

    async fn writes(&self, comments: &[Value]) -> Vec<String> {
        let (result, writes) = self.publish(comments).await;
        result.unwrap();
        writes
    }
}

fn reply(status: u16, body: Value) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(body)
}

fn draft(text: &str) -> Draft {
    Draft::new("infra", "default", text)
}

fn comment(id: u64, login: &str, body: &str) -> Value {
    json!({"id": id, "user": {"login": login}, "body": body})
}

fn marked(id: u64, login: &str) -> Value {
    comment(id, login, draft("old").body())
}

fn edited(id: u64) -> String {
    format!("PATCH /api/v3/repos/o/r/issues/comments/{id}")
}

#[tokio::test]
async fn posts_beside_the_comment_of_another_module() {
    let other = comment(1, BOT, Draft::new("other", "default", "old").body());
    let ghost = json!({"id": 2, "user": null, "body": null});
    let github = GitHub::for_app(BOT).await;
    assert_eq!(github.writes(&[other, ghost]).await, [POSTED]);
}

#[tokio::test]
async fn leaves_a_comment_that_is_up_to_date() {
    let same = comment(1, BOT, draft("new").body());
    assert_eq!(GitHub::for_app(BOT).await.writes(&[same]).await, NOTHING);
}

#[tokio::test]
async fn finds_its_comment_on_a_later_page() {
    let github = GitHub::for_app(BOT).await;
    let next = format!("<{}{COMMENTS}?page=2>; rel=\"next\"", github.0.uri());
    let chatter: Vec<_> = (1..=100).map(|id| comment(id, "ann", "LGTM")).collect();
    Mock::given(query_param("page", "1"))
        .respond_with(reply(200, json!(chatter)).insert_header("link", next))
        .mount(&github.0)
        .await;
    assert_eq!(github.writes(&[marked(101, BOT)]).await, [edited(101)]);
}

#[tokio::test]
async fn each_kind_of_token_edits_only_its_own_comment() {
    let authors = ["paster", "github-actions", "deployer[bot]", BOT, "ann"];
    let comments: Vec<_> = (0..).zip(authors).map(|(id, by)| marked(id, by)).collect();
    for (github, own) in [
        (GitHub::for_app("deployer[bot]").await, 2),
        (GitHub::for_app(BOT).await, 3),
        (GitHub::for_app("github-actions").await, 3),
        (GitHub::for_person("ann").await, 4),
    ] {
        assert_eq!(github.writes(&comments).await, [edited(own)]);
    }
}

#[tokio::test]
async fn a_pasted_marker_gets_a_new_comment_beside_it() {
    for github in [GitHub::for_app(BOT).await, GitHub::for_person("ann").await] {
        assert_eq!(github.writes(&[marked(1, "paster")]).await, [POSTED]);
    }
}

#[tokio::test]
async fn the_token_owners_own_quote_is_left_alone() {
    let quote = comment(1, "ann", &format!("> {}", draft("old").body()));
    let pasted = comment(2, "ann", &format!("See:\n{}", draft("old").body()));
    let github = GitHub::for_person("ann").await;
    assert_eq!(github.writes(&[quote, pasted]).await, [POSTED]);
}

#[tokio::test]
async fn a_server_that_names_nobody_means_the_actions_bot() {
    let github = GitHub(MockServer::start().await);
    let comments = [marked(1, "paster"), marked(2, BOT)];
    assert_eq!(github.writes(&comments).await, [edited(2)]);
}

#[tokio::test]
async fn a_rate_limited_person_is_not_taken_for_the_bot() {
    let github = GitHub(MockServer::start().await);
    let limited = reply(403, json!({})).insert_header("x-ratelimit-remaining", "0");
    github.on("GET", "/api/v3/user", limited).await;
    let (result, writes) = github.publish(&[marked(1, BOT)]).await;
    assert!(result.is_err());
    assert_eq!(writes, NOTHING);
}

#[tokio::test]
async fn a_post_that_failed_but_landed_is_not_repeated() {
    let github = GitHub::for_app(BOT).await;
    github.once("GET", COMMENTS, reply(200, json!([]))).await;
    github.once("POST", COMMENTS, reply(502, json!({}))).await;
    let landed = comment(1, BOT, draft("new").body());
    assert_eq!(github.writes(&[landed]).await, [POSTED]);
}

#[tokio::test]
async fn a_post_that_may_yet_land_is_not_repeated() {
    let never = reply(201, json!({})).set_delay(Duration::from_secs(600));
    for answer in [reply(502, json!({})), never] {
        let github = GitHub::for_app(BOT).await;
        github.once("POST", COMMENTS, answer).await;
        let (result, writes) = github.publish(&[]).await;
        assert!(result.is_err());
        assert_eq!(writes, [POSTED]);
    }
}

#[tokio::test]
async fn a_post_that_was_turned_away_is_tried_again() {
    let github = GitHub::for_app(BOT).await;
    let later = reply(429, json!({})).insert_header("retry-after", "0");
    github.once("POST", COMMENTS, later).await;
    assert_eq!(github.writes(&[]).await, [POSTED, POSTED]);
}

#[tokio::test]
async fn a_failed_listing_is_not_taken_for_no_comments() {
    let github = GitHub::for_app(BOT).await;
    github.once("GET", COMMENTS, reply(500, json!({}))).await;
    assert_eq!(github.writes(&[marked(1, BOT)]).await, [edited(1)]);
}

#[tokio::test]
async fn a_comment_deleted_meanwhile_is_posted_anew() {
    let github = GitHub::for_app(BOT).await;
    let listed = reply(200, json!([marked(1, BOT)]));
    github.once("GET", COMMENTS, listed).await;
    let route = "/api/v3/repos/o/r/issues/comments/1";
    github.once("PATCH", route, reply(404, json!({}))).await;
    assert_eq!(github.writes(&[]).await, [edited(1).as_str(), POSTED]);
}

#[tokio::test]
async fn a_read_only_token_is_told_what_it_lacks() {
    let github = GitHub::for_app(BOT).await;
    github.on("POST", COMMENTS, reply(403, json!({}))).await;
    let (result, writes) = github.publish(&[]).await;
    let message = result.unwrap_err().to_string();
    assert!(message.contains("pull-requests: write"), "{message}");
    assert_eq!(writes, [POSTED]);
}

#[tokio::test]
async fn an_outage_is_given_up_on() {
    let github = GitHub(MockServer::start().await);
    let down = Mock::given(any()).respond_with(ResponseTemplate::new(503));
    down.expect(u64::from(ATTEMPTS)).mount(&github.0).await;
    let (result, _) = github.publish(&[]).await;
    assert!(result.unwrap_err().to_string().contains("503"));
}
