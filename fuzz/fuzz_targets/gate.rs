//! A method, a URI and a header, one a line. Whatever the gate lets through changes nothing.

#![no_main]

use std::collections::BTreeSet;

use preapply_gate::unstable::decide;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines();
    let (Some(method), Some(uri)) = (lines.next(), lines.next()) else { return };
    let request = http::Request::builder().method(method).uri(uri);
    let headers = lines.filter_map(|line| line.split_once(": "));
    let request = headers.fold(request, |request, (name, value)| request.header(name, value));
    let Ok(request) = request.body("{}".into()) else { return };
    let Ok(permit) = decide(&request, &BTreeSet::new()) else { return };

    let sent = permit.request();
    assert!(sent.uri().authority().is_none());
    assert!(sent.headers().keys().all(|name| name == "accept" || name == "content-type"));
    let path = sent.uri().path().to_ascii_lowercase();
    assert!(["//", "/./", "/../", "%2f", "%25"].iter().all(|trick| !path.contains(trick)));
    if sent.method() == "GET" {
        assert!(sent.body().is_empty());
    } else {
        assert!(["POST", "PUT", "PATCH"].contains(&sent.method().as_str()));
        let options = sent.uri().query().unwrap().split(['&', ';']);
        assert!(options.filter(|option| option.starts_with("dry")).eq(["dryRun=All"]));
        // A subresource would have one more step than its object's path.
        assert_eq!(sent.uri().path(), permit.target().unwrap().path());
    }
});
