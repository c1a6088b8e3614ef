//! Picks a proxy by Go's rules, which are the provider's. kube's differ, and reject common lists.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;
use preapply_core::unstable::Environment;

pub(super) fn select(
    explicit: Option<&str>,
    server: &Uri,
    environment: &Environment,
) -> Result<Option<Uri>, String> {
    let variable =
        |name: &str| environment.get(name).or_else(|| environment.get(&name.to_lowercase()));
    let name = if server.scheme_str() == Some("https") { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let from_environment =
        || variable(name).filter(|_| !is_exempt(server, variable("NO_PROXY").unwrap_or_default()));
    let Some(proxy) = explicit.or_else(from_environment) else { return Ok(None) };

    let url = if proxy.contains("://") {
        proxy.parse::<Uri>()
    } else {
        format!("http://{proxy}").parse()
    };
    // The URL may hold a password, so it is never quoted whole.
    match url {
        Ok(url) if matches!(url.scheme_str(), Some("http" | "https" | "socks5" | "socks5h")) => {
            tracing::info!("going through the proxy {}", without_credentials(&url));
            Ok(Some(url))
        }
        _ => Err("the proxy is not an http, https or socks5 URL".into()),
    }
}

pub(super) fn without_credentials(url: &Uri) -> String {
    let authority = url
        .authority()
        .and_then(|authority| authority.as_str().rsplit('@').next())
        .unwrap_or_default();
    format!(
        "{}://{authority}{}",
        url.scheme_str().unwrap_or("http"),
        url.path().trim_end_matches('/')
    )
}

fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let port =
        server.port_u16().unwrap_or(if server.scheme_str() == Some("https") { 443 } else { 80 });
    let address = host.parse::<IpAddr>().ok();
    let covers = |entry: &str| {
        if let Ok(network) = entry.parse::<IpNet>() {
            return address.is_some_and(|address| network.contains(&address));
        }
        let name = match entry.rsplit_once(':') {
            Some((name, wanted))
                if entry.parse::<IpAddr>().is_err() && wanted == port.to_string() =>
            {
                name
            }
            _ => entry,
        };
        let name = name.trim_matches(['[', ']']).trim_start_matches('*');
        match name.parse::<IpAddr>() {
            Ok(listed) => address == Some(listed),
            Err(_) => {
                entry == "*"
                    || (!name.is_empty()
                        && (host == name
                            || host.ends_with(&format!(".{}", name.trim_start_matches('.')))))
            }
        }
    };
    host == "localhost"
        || address.is_some_and(|address| address.is_loopback())
        || no_proxy.to_lowercase().split(',').map(str::trim).any(covers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, list, exempt) in [
            ("https://api.example.com", "example.com,", true),
            ("https://example.com", ".example.com", false),
            ("https://api.example.com", " other , *.EXAMPLE.com", true),
            ("https://notexample.com", "example.com", false),
            ("https://api.example.com:6443", "example.com:6443", true),
            ("https://api.example.com", "example.com:6443", false),
            ("https://192.0.2.7:6443", "192.0.2.0/24", true),
            ("https://192.0.2.7:6443", "192.0.2.7:6443", true),
            ("https://[2001:db8::1]", "2001:db8::1", true),
            ("https://api.example.com", "*", true),
            ("https://api.example.com", ",,", false),
            ("https://127.0.0.1:6443", "", true),
        ] {
            assert_eq!(is_exempt(&server.parse().unwrap(), list), exempt, "{server} with {list:?}");
        }
    }

    #[test]
    fn an_explicit_proxy_ignores_the_variables() {
        let environment = Environment::new(
            [("https_proxy", "env.example:3128"), ("NO_PROXY", "exempt.example")],
            ".".as_ref(),
        );
        let select = |explicit, server: &str| {
            select(explicit, &server.parse().unwrap(), &environment)
                .unwrap()
                .map(|url| url.to_string())
        };
        assert_eq!(
            select(None, "https://api.example").as_deref(),
            Some("http://env.example:3128/")
        );
        assert_eq!(select(None, "https://exempt.example"), None);
        assert_eq!(
            select(Some("http://own.example"), "https://exempt.example").as_deref(),
            Some("http://own.example/")
        );
    }

    #[test]
    fn a_password_is_never_shown() {
        let url = "http://me:hunter2@proxy.example:3128".parse().unwrap();
        assert_eq!(without_credentials(&url), "http://proxy.example:3128");
        let error = select(
            Some("ftp://me:hunter2@proxy.example"),
            &url,
            &Environment::new([("A", "b")], ".".as_ref()),
        )
        .unwrap_err();
        assert!(!error.contains("hunter2"));
    }
}
