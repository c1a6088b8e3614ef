//! Where a backend keeps the state: as a plan has recorded it, or as `init` has.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::layout;

/// The settings that say who connects, and not where to. They often differ from job to job.
const CREDENTIALS: [&str; 16] = [
    "access_key",
    "access_token",
    "client_certificate",
    "client_certificate_password",
    "client_certificate_pem",
    "client_key",
    "client_private_key_pem",
    "client_secret",
    "credentials",
    "oidc_request_token",
    "oidc_token",
    "password",
    "sas_token",
    "secret_key",
    "token",
    "username",
];

/// Its settings, without credentials and without what is unset. `its type` is one of them.
pub(super) struct Backend(pub(super) BTreeMap<String, Value>);

impl Backend {
    /// `settings` is MessagePack.
    pub(super) fn planned(kind: String, mut settings: &[u8]) -> Option<Self> {
        Some(Self::new(kind, &to_json(&rmpv::decode::read_value(&mut settings).ok()?)?))
    }

    pub(super) fn initialized_in(dir: &Path) -> Self {
        let record = &layout::read_data(dir, "terraform.tfstate")["backend"];
        let kind = record["type"].as_str().filter(|kind| !kind.is_empty()).unwrap_or("local");
        Self::new(kind.into(), &record["config"])
    }

    fn new(kind: String, settings: &Value) -> Self {
        let settings = settings.as_object().into_iter().flatten();
        let settings = settings
            .filter(|(name, value)| !CREDENTIALS.contains(&name.as_str()) && !is_unset(value))
            .map(|(name, value)| (name.clone(), value.clone()));
        Self(settings.chain([("its type".into(), kind.into())]).collect())
    }
}

fn is_unset(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

fn to_json(value: &rmpv::Value) -> Option<Value> {
    use rmpv::Value as Packed;
    Some(match value {
        Packed::Nil => Value::Null,
        Packed::Boolean(flag) => json!(flag),
        Packed::Integer(number) => json!(number.as_i64()?),
        Packed::F32(_) | Packed::F64(_) => json!(value.as_f64()?),
        Packed::String(text) => json!(text.as_str()?),
        Packed::Array(items) => items.iter().map(to_json).collect::<Option<_>>()?,
        Packed::Map(fields) => {
            let fields = fields.iter().map(|(name, value)| Some((name.as_str()?, to_json(value)?)));
            fields.collect::<Option<_>>()?
        }
        Packed::Binary(_) | Packed::Ext(..) => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backend_is_its_type_and_place_but_not_its_credentials() {
        let backend = |kind: &str, settings| Backend::new(kind.into(), &settings).0;
        let approved = backend("s3", json!({"key": "a", "token": "old", "region": null}));
        assert_eq!(approved, backend("s3", json!({"key": "a", "token": "new"})));
        assert_ne!(approved, backend("s3", json!({"key": "b"})));
        assert_ne!(approved, backend("gcs", json!({"key": "a"})));
    }
}
