use serde_json::json;

use super::is_about;
use crate::tests::exchanges::{exchange, read};

#[test]
fn a_request_is_about_the_object_that_its_path_or_else_its_body_names() {
    let own = read("configmaps/a", 404, &json!({})).target.unwrap();
    for (request, name, is_own) in [
        ("GET configmaps/a", None, true),
        ("PATCH configmaps/a", None, true),
        ("POST configmaps", Some("a"), true),
        ("POST configmaps", Some("b"), false),
        ("PUT configmaps/b", Some("a"), false),
        ("POST secrets", Some("a"), false),
        ("POST /api/v1/namespaces/other/configmaps", Some("a"), false),
        ("GET configmaps", None, false),
        ("GET /api/v1", None, false),
    ] {
        let sent = exchange(request, &json!({"metadata": {"name": name}}), 200, &json!({}));
        assert_eq!(is_about(&sent, &own), is_own, "{request} with {name:?}");
    }
}
