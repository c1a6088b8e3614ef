//! The forms that a kubeconfig and its user take.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::support::*;

const REFUSED: Expect = Fails("401 Unauthorized");

#[test]
fn users_are_read_as_kubectl_reads_them() {
    let project = project();
    let token = &project.cluster.token;
    let good = json!({"token": token});
    let member = project.cluster.user(&project.namespace);
    project.grant(&member, "cluster-admin");
    // Paths start from the kubeconfig's folder, which is not the working folder.
    for (name, text) in [
        ("token", format!("{token}\n")),
        ("windows-token", format!(" {token}\r\n")),
        ("stale-token", "stale".into()),
        ("empty", "\n".into()),
        ("me.crt", member.certificate.clone()),
        ("me.key", member.key.clone()),
        ("other.key", project.cluster.user("other").key),
    ] {
        project.sandbox.write(format!("kubeconfigs/{name}"), text);
    }
    let certificate = json!({"client-certificate": "me.crt", "client-key": "./me.key"});
    let encoded = BASE64_STANDARD.encode(&member.certificate);
    let wrapped = format!("{}\n{}\n", &encoded[..64], &encoded[64..]);
    let failing = json!({"exec": plugin(&project, "never-run", "exit 1")});
    let oidc = |id_token: &str| {
        let config = json!({
            "idp-issuer-url": project.cluster.url, "client-id": "lab", "id-token": id_token,
        });
        json!({"auth-provider": {"name": "oidc", "config": config}})
    };
    // kubectl reads an id-token's expiry, so it must be a real JWT.
    project.cluster.create_namespace(&project.namespace);
    let account = format!("--serviceaccount={}:default", project.namespace);
    project.kubectl(&[
        "create",
        "clusterrolebinding",
        &project.namespace,
        "--clusterrole=cluster-admin",
        &account,
    ]);
    let jwt = project.kubectl(&["create", "token", "default"]).stdout;
    let unset = |nothing: Value| {
        let fields = "username password tokenFile as client-certificate client-certificate-data \
                      client-key client-key-data";
        with(&good, fields.split(' ').map(|field| (field, nothing.clone())).collect())
    };
    let masters = json!({"as": "anyone", "as-groups": ["a", "system:masters"]});
    let extras = json!({"as-uid": "7", "as-user-extra": {"example.com/team": ["a", "b"]}});

    for (case, user, expect) in [
        ("token", good.clone(), Works),
        ("stale token", json!({"token": "stale"}), REFUSED),
        (
            "newline in a token",
            json!({"token": format!("{token}\n")}),
            Fails("token holds a newline"),
        ),
        ("token file", json!({"tokenFile": "token"}), Works),
        ("token file with CRLF", json!({"tokenFile": "windows-token"}), Works),
        ("file beats token", json!({"tokenFile": "token", "token": "stale"}), Works),
        ("stale file beats token", with(&good, json!({"tokenFile": "stale-token"})), REFUSED),
        ("token beside a missing file", with(&good, json!({"tokenFile": "absent"})), Works),
        ("missing file", json!({"tokenFile": "absent"}), Fails("cannot read the tokenFile")),
        ("empty file", json!({"tokenFile": "empty"}), Fails("is empty")),
        ("empty fields", unset(json!("")), Works),
        ("null fields", with(&unset(Value::Null), json!({"exec": null, "as-groups": null})), Works),
        ("unknown field", with(&good, json!({"colour": 1})), Works),
        ("wrong type", json!({"token": [token]}), Fails("`token` has the wrong type")),
        ("certificate files", certificate.clone(), Works),
        (
            "wrapped base64",
            json!({"client-certificate-data": wrapped, "client-key": "me.key"}),
            Works,
        ),
        ("no key", json!({"client-certificate": "me.crt"}), Fails("has no client key")),
        (
            "wrong key",
            with(&certificate, json!({"client-key": "other.key"})),
            Fails("does not belong"),
        ),
        (
            "file and data",
            with(&certificate, json!({"client-certificate-data": encoded})),
            Fails("both client-certificate and"),
        ),
        ("key alone", with(&good, json!({"client-key": "absent"})), Works),
        ("certificate beats exec", with(&certificate, failing.clone()), Works),
        ("token beats exec", with(&good, failing.clone()), Works),
        ("token file beats exec", with(&failing, json!({"tokenFile": "token"})), Works),
        // No API server takes a password any more, so this is an anonymous request.
        (
            "password beats exec",
            with(&failing, json!({"username": "a", "password": "b"})),
            Fails("system:anonymous"),
        ),
        (
            "token and password",
            with(&good, json!({"username": "a", "password": "b"})),
            Fails("both a token and"),
        ),
        ("oidc", oidc(jwt.trim()), Works),
        ("token beats oidc", with(&good, oidc("stale")), Works),
        ("oidc and exec", with(&failing, oidc(jwt.trim())), Fails("both exec and auth-provider")),
        ("azure", json!({"auth-provider": {"name": "azure"}}), Fails("kubelogin")),
        (
            "as a stranger",
            with(&good, json!({"as": "stranger"})),
            Fails("User \"stranger\" cannot"),
        ),
        ("as a group", with(&with(&good, masters), extras), Works),
        ("group alone", with(&good, json!({"as-groups": ["a"]})), Fails("need `as`")),
    ] {
        compare(&project, case, project.kubeconfig(json!({}), user), expect);
    }
}

#[test]
fn files_are_read_as_kubectl_reads_them() {
    let project = project();
    let (url, token) = (&project.cluster.url, &project.cluster.token);
    project.sandbox.write("files/ca.crt", project.cluster.authority());
    let yaml = format!(
        "current-context: lab
contexts:
- {{name: lab, context: {{cluster: lab, user: lab, namespace: ''}}}}
clusters:
- name: lab
  cluster:
    server: {url}
    certificate-authority: ca.crt
    # more
users:
- name: lab
  user: &user {{token: {token}}}
"
    );
    let more = |lines: &str| format!("{yaml}{lines}\n").into_bytes();
    let cluster = |line: &str| yaml.replace("# more", line).into_bytes();
    let utf16 = format!("\u{feff}{yaml}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let insecure = "insecure-skip-tls-verify: true";

    for (case, bytes, expect) in [
        ("plain", more(""), Works),
        ("UTF-8 mark and CRLF", format!("\u{feff}{}", yaml.replace('\n', "\r\n")).into(), Works),
        ("UTF-16", utf16, Works),
        ("second document", more("---\ncurrent-context: other"), Works),
        ("repeated key", format!("current-context: other\n{yaml}").into(), Works),
        ("alias", more("- {name: twin, user: *user}"), Works),
        ("null sections", more("preferences:\nextensions:"), Works),
        ("unused null user", more("- {name: a, user: }\n- {name: b}"), Works),
        (
            "unused gcp user",
            more("- {name: a, user: {auth-provider: {name: gcp, config: }}}"),
            Works,
        ),
        ("unused empty exec", more("- {name: a, user: {exec: {env: , args: }}}"), Works),
        ("unused missing file", more("- {name: a, user: {client-key: absent}}"), Works),
        ("repeated name", more("- {name: lab, user: {}}"), Fails("defined twice")),
        ("broken", more("  ]"), Fails("not valid YAML or JSON (line 13)")),
        ("empty proxy", cluster("proxy-url: ''"), Works),
        ("empty server name", cluster("tls-server-name: ''"), Works),
        ("empty authority data", cluster("certificate-authority-data: ''"), Works),
        ("trailing slash", yaml.replace(url, &format!("{url}/")).into(), Works),
        ("insecure", yaml.replace("certificate-authority: ca.crt", insecure).into(), Works),
        ("insecure and an authority", cluster(insecure), Fails("both a certificate authority and")),
        (
            "missing authority",
            yaml.replace("ca.crt", "absent").into(),
            Fails("cannot read the certificate-authority"),
        ),
    ] {
        compare(&project, case, project.sandbox.write("files/config", bytes), expect);
    }
}
