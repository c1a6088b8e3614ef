use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn ledgers() -> BTreeSet<Resource> {
    [Resource { group: "books.test".into(), version: "v1".into(), plural: "ledgers".into() }].into()
}

fn verdict(line: &str) -> Result<String, Denial> {
    let (method, uri) = line.split_once(' ').unwrap();
    let request = Request::builder().method(method).uri(uri).body(Bytes::new()).unwrap();
    decide(&request, &ledgers()).map(|permit| permit.request.uri().to_string())
}

#[test]
fn reads_pass_and_writes_become_dry_runs() {
    for (asked, sent) in [
        ("GET /version?timeout=32s", "/version"),
        ("GET /openapi/v2", "/openapi/v2"),
        ("GET /apis/metrics.k8s.io/v1beta1/nodes", "/apis/metrics.k8s.io/v1beta1/nodes"),
        ("GET /api/v1/secrets?labelSelector=a%3Db", "/api/v1/secrets?labelSelector=a%3Db"),
        ("POST /api/v1/namespaces", "/api/v1/namespaces?dryRun=All"),
        ("PATCH /api/v1/namespaces/a?dryRun=", "/api/v1/namespaces/a?dryRun=All"),
        ("PUT /api/v1/namespaces/a/pods/status", "/api/v1/namespaces/a/pods/status?dryRun=All"),
        (
            "PATCH /apis/books.test/v1/ledgers/a:b?force=true&fieldManager=x%26dryRun%3D",
            "/apis/books.test/v1/ledgers/a%3Ab?dryRun=All&force=true&fieldManager=x%26dryRun%3D",
        ),
    ] {
        assert_eq!(verdict(asked).as_deref(), Ok(sent), "{asked}");
    }
}

#[test]
fn all_else_is_denied() {
    let other = Resource { group: "books.test".into(), version: "v2".into(), plural: "a".into() };
    for (asked, denial) in [
        ("DELETE /api/v1/namespaces/a?dryRun=All", Denial::Method),
        ("post /api/v1/namespaces", Denial::Method),
        ("GET /api/v1/pods?watch=true", Denial::Stream),
        ("POST /api/v1/namespaces/a/serviceaccounts/b/token", Denial::Subresource),
        ("GET /api/v1/namespaces/a/pods/b/exec?command=rm", Denial::Subresource),
        ("GET /api/v1/nodes/a/proxy/run", Denial::Subresource),
        ("PUT /api/v1/namespaces/a/finalize", Denial::Subresource),
        ("POST /api/v1/namespaces/a/bindings", Denial::Subresource),
        ("PUT /api/v1/namespaces/a/serviceaccounts/b%2Ftoken", Denial::Path),
        ("PUT /api/v1/namespaces/a/pods/b%252Fstatus", Denial::Path),
        ("POST /api/v1/namespaces/../pods", Denial::Path),
        ("POST /api/v1/namespaces/a/pods/b", Denial::Path),
        ("GET /api/v1/proxy/nodes", Denial::Path),
        ("PUT /debug/flags/v", Denial::Path),
        ("POST /apis/apps/v1", Denial::Path),
        ("POST /apis/books.test/v2/a", Denial::MayIgnoreDryRun(other)),
    ] {
        assert_eq!(verdict(asked), Err(denial), "{asked}");
    }
}

fn words(text: &'static str) -> impl Strategy<Value = String> {
    let listed = select(text.split(' ').collect::<Vec<_>>()).prop_map(String::from);
    prop_oneof![9 => listed, 1 => "[a-zA-Z0-9%./;&=+_-]{0,6}"]
}

fn requests() -> impl Strategy<Value = Request<Bytes>> {
    let method = words("GET POST POST PUT PUT PATCH PATCH DELETE CONNECT OPTIONS delete");
    let root = words(
        "/api/v1 /api/v1/namespaces/a /apis/apps/v1/namespaces/a /apis/books.test/v1 \
         /apis/metrics.k8s.io/v1 /openapi/v3 http://elsewhere/api/v1 //api/v1",
    );
    let step = words(
        "pods ledgers serviceaccounts namespaces a a token exec proxy watch status finalize \
         bindings .. %2e%2E a%2Ftoken a%252Ftoken a%3FdryRun= a%23 %74oken a;b %00 %ff",
    );
    let option = words(
        "dryRun=All dryRun= dryRun dry%52un=None force=true fieldManager=a%26dryRun%3D \
         fieldManager=a;dryRun= fieldManager=%23 watch=1 limit=1 _method=DELETE",
    );
    let header = select(vec![
        ("upgrade", "SPDY/3.1"),
        ("connection", "Upgrade"),
        ("x-http-method-override", "DELETE"),
        ("impersonate-user", "root"),
        ("authorization", "Bearer other"),
        ("content-type", "application/x-www-form-urlencoded"),
        ("accept", "*/*"),
    ]);
    let some = proptest::collection::vec;
    let parts = (method, root, some(step, 0..4), some(option, 0..3), proptest::option::of(header));
    parts.prop_filter_map("not HTTP", |(method, root, steps, options, header)| {
        let uri = format!("{root}/{}?{}", steps.join("/"), options.join("&"));
        let request = Request::builder().method(&*method).uri(uri);
        let request = header.into_iter().fold(request, |request, (k, v)| request.header(k, v));
        request.body(Bytes::from_static(br#"{"dryRun":[]}"#)).ok()
    })
}

proptest! {
    #![proptest_config(Config {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        ..Config::default()
    })]

    /// Reads what is sent as the API server would, without the gate's own parser.
    #[test]
    fn no_real_write_gets_through(asked in requests()) {
        let Ok(Permit { request: sent, .. }) = decide(&asked, &ledgers()) else { return Ok(()) };
        prop_assert!(sent.uri().authority().is_none());
        prop_assert!(sent.headers().keys().all(|name| name == ACCEPT || name == CONTENT_TYPE));

        let path = percent_encoding::percent_decode_str(sent.uri().path()).decode_utf8().unwrap();
        let steps: Vec<&str> = path.split('/').skip(1).collect();
        prop_assert!(steps.iter().all(|step| !["", ".", ".."].contains(step)));
        let mut rest = steps.get(if steps[0] == "api" { 2 } else { 3 }..).unwrap_or_default();
        if steps[0] != "openapi" {
            prop_assert!(!matches!(rest, ["proxy" | "watch", ..]));
            if matches!(rest, ["namespaces", _, next, ..] if !["status", "finalize"].contains(next)) {
                rest = &rest[2..];
            }
            prop_assert!(rest.len() <= 2, "a subresource");
        }

        if sent.method() == Method::GET {
            prop_assert!(sent.body().is_empty());
        } else {
            prop_assert!(["POST", "PUT", "PATCH"].contains(&sent.method().as_str()));
            let options = sent.uri().query().unwrap().split(['&', ';']);
            let dry_runs: Vec<_> = options.filter(|option| option.starts_with("dry")).collect();
            prop_assert_eq!(dry_runs, ["dryRun=All"]);
            let is_honoured = matches!(
                steps[..],
                ["api", ..] | ["apis", "apps", ..] | ["apis", "books.test", "v1", ..]
            );
            prop_assert!(is_honoured && (steps[1] != "books.test" || rest[0] == "ledgers"));
        }
    }
}
