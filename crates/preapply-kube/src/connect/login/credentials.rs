//! What one login gave, and the headers that it becomes.

use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use k8s_openapi::jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::connect::kubeconfig::User;

#[derive(Default)]
pub(crate) struct Credentials {
    pub(super) token: Option<String>,
    /// A username and its password.
    pub(super) basic: Option<(String, String)>,
    pub(crate) identity: Option<Identity>,
    /// When to get new ones without waiting to be refused.
    pub(crate) expiry: Option<SystemTime>,
}

/// A client certificate and its key, as PEM.
#[derive(PartialEq)]
pub(crate) struct Identity {
    pub(crate) certificate: Vec<u8>,
    pub(crate) key: Vec<u8>,
}

impl Credentials {
    /// Whether the server could tell the two apart.
    pub(crate) fn differ_from(&self, other: &Self) -> bool {
        (&self.token, &self.basic, &self.identity) != (&other.token, &other.basic, &other.identity)
    }

    /// The headers that say who is asking, and as whom.
    pub(crate) fn headers(&self, user: &User) -> Result<HeaderMap, String> {
        let mut headers = impersonation(user)?;
        let basic = self.basic.as_ref().map(|(name, password)| {
            format!("Basic {}", BASE64_STANDARD.encode(format!("{name}:{password}")))
        });
        if let Some(text) = self.token.as_ref().map(|token| format!("Bearer {token}")).or(basic) {
            let mut value = HeaderValue::try_from(text).map_err(|_| {
                "the token holds a newline or another control character (if it comes from \
                 file(), put trimspace() around that)"
            })?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        Ok(headers)
    }
}

/// An RFC 3339 time, if it is still to come. Clocks differ, so the server judges the rest.
pub(super) fn future_time(text: &str) -> Option<SystemTime> {
    let time = SystemTime::from(text.parse::<Timestamp>().ok()?);
    (time > SystemTime::now()).then_some(time)
}

fn impersonation(user: &User) -> Result<HeaderMap, String> {
    let extras = user.as_user_extra.iter().flat_map(|(key, values)| {
        let name = format!("extra-{}", utf8_percent_encode(key, NON_ALPHANUMERIC));
        values.iter().map(move |value| (name.clone(), value))
    });
    let fields = (user.as_user.iter().map(|name| ("user".to_owned(), name)))
        .chain(user.as_uid.iter().map(|uid| ("uid".to_owned(), uid)))
        .chain(user.as_groups.iter().map(|group| ("group".to_owned(), group)))
        .chain(extras);

    let mut headers = HeaderMap::new();
    for (name, value) in fields {
        if user.as_user.is_none() {
            return Err("as-uid, as-groups and as-user-extra need `as`".into());
        }
        let header = HeaderName::try_from(format!("impersonate-{name}")).ok();
        header
            .zip(HeaderValue::try_from(value).ok())
            .and_then(|(header, value)| headers.try_append(header, value).ok())
            .ok_or_else(|| format!("the {name} to impersonate does not fit in a header"))?;
    }
    Ok(headers)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_password_and_an_impersonation_become_client_gos_headers() {
        let basic = Some(("me".into(), "a:b".into()));
        let user = json!({"as": "you", "as-user-extra": {"example.com/team": ["a", "b"]}});
        let headers = Credentials { basic, ..Credentials::default() }
            .headers(&serde_json::from_value(user).unwrap())
            .unwrap();
        assert_eq!(headers[AUTHORIZATION], "Basic bWU6YTpi");
        assert!(headers[AUTHORIZATION].is_sensitive());
        assert_eq!(headers["impersonate-user"], "you");
        let teams: Vec<_> =
            headers.get_all("impersonate-extra-example%2ecom%2fteam").iter().collect();
        assert_eq!(teams, ["a", "b"]);
    }
}
