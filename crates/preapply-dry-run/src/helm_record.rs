//! Reads a release's record from the request that would create it.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use preapply_helm::unstable::Driver;
use prost::Message;
use serde_json::Value;

const PROTOBUF_MAGIC: &[u8] = b"k8s\0";
const KEY: &str = "release";

/// `runtime.Unknown`, which wraps each object that is sent as protobuf.
#[derive(Message)]
struct Envelope {
    #[prost(bytes = "vec", tag = "2")]
    raw: Vec<u8>,
}

/// A Secret or a ConfigMap. On the wire their `data` is the same.
#[derive(Message)]
struct Record {
    #[prost(btree_map = "string, bytes", tag = "2")]
    data: BTreeMap<String, Vec<u8>>,
}

/// The record's `release` text, without the base64 that JSON adds to a Secret's data.
pub(super) fn release_text(body: &[u8], driver: Driver) -> Option<String> {
    let bytes = if let Some(envelope) = body.strip_prefix(PROTOBUF_MAGIC) {
        Record::decode(&*Envelope::decode(envelope).ok()?.raw).ok()?.data.remove(KEY)?
    } else {
        let record: Value = serde_json::from_slice(body).ok()?;
        let text = record["data"][KEY].as_str()?;
        if driver == Driver::Secret { BASE64_STANDARD.decode(text).ok()? } else { text.into() }
    };
    String::from_utf8(bytes).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let protobuf = b"k8s\0\n\x04\n\x02v1\x12\x16\n\x03\n\x01a\x12\x0f\n\x07release\x12\x04H4sI";
        for (body, driver) in [
            (&br#"{"data":{"release":"SDRzSQ=="}}"#[..], Driver::Secret),
            (br#"{"data":{"release":"H4sI"}}"#, Driver::ConfigMap),
            (protobuf, Driver::Secret),
            (protobuf, Driver::ConfigMap),
        ] {
            assert_eq!(release_text(body, driver).as_deref(), Some("H4sI"));
        }
        assert_eq!(release_text(&protobuf[..20], Driver::Secret), None);
    }
}
