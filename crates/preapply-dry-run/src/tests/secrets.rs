use serde_json::{Value, json};

use super::exchanges::{exchange, read};
use crate::secrets::in_exchange;

#[test]
fn what_is_sent_stored_or_listed_is_secret() {
    let (sent, stored) =
        (json!({"stringData": {"a": "plain"}}), json!({"data": {"a": "cGxhaW4="}}));
    assert_eq!(in_exchange(&exchange("POST secrets", &sent, 201, &stored)), ["plain", "cGxhaW4="]);
    assert_eq!(in_exchange(&exchange("PATCH secrets/a", &sent, 422, &json!({}))), ["plain"]);
    assert_eq!(in_exchange(&read("secrets", 200, &json!({"items": [stored]}))), ["cGxhaW4="]);
}

#[test]
fn a_record_a_removed_key_and_other_kinds_are_not() {
    let data = json!({"data": {"release": "text"}});
    let record = json!({"type": "helm.sh/release.v1", "data": data["data"]});
    for exchange in [
        read("secrets/record", 200, &record),
        exchange("PATCH secrets/a", &json!({"data": {"old": null}}), 200, &json!({})),
        read("configmaps/a", 200, &data),
        read("/apis/example.com/v1/namespaces/team/secrets/a", 200, &data),
    ] {
        assert_eq!(in_exchange(&exchange), Vec::<Value>::new(), "{}", exchange.path);
    }
}
