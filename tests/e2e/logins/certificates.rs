//! Certificates that Go accepts and Rust's libraries, left alone, do not.

use preapply_tests::{Cluster, Package, Sandbox};

use super::*;
use crate::support::*;

const P_256: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256";
const P_521: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-521";
const AUTHORITY: &str = "-addext basicConstraints=critical,CA:true";

/// Writes `NAME.crt` and `NAME.key`, self-signed unless `options` name an authority.
fn make(folder: &Sandbox, name: &str, options: &str) {
    let mut openssl = folder.command(Package::OPENSSL.program().unwrap());
    let line = format!(
        "req -config /dev/null -x509 -noenc -subj /O=system:masters/CN={name} -out {name}.crt \
         -keyout {name}.key {options}"
    );
    Run::of(openssl.args(line.split_whitespace())).exits(0);
}

#[test]
fn certificates_are_judged_as_kubectl_judges_them() {
    let folder = Sandbox::new().unwrap();
    let path = |name: &str, ending: &str| format!("{}/{name}.{ending}", folder.dir().display());
    make(&folder, "ca", &format!("{P_256} {AUTHORITY}"));
    make(&folder, "ca-521", &format!("{P_521} {AUTHORITY}"));
    let issued = "-CA ca.crt -CAkey ca.key";

    // One API server shows each of these to whoever asks for its name.
    let mut flags = vec![format!("--client-ca-file={}", path("ca", "crt"))];
    for (name, options) in [
        ("own", format!("{P_256} {AUTHORITY}")),
        (
            "expired",
            format!("{P_256} {AUTHORITY} -not_before 20000101000000Z -not_after 20010101000000Z"),
        ),
        (
            "early",
            format!("{P_256} {AUTHORITY} -not_before 29980101000000Z -not_after 29990101000000Z"),
        ),
        ("clients-only", format!("{P_256} {AUTHORITY} -addext extendedKeyUsage=clientAuth")),
        ("issued", format!("{P_256} {issued}")),
        ("key-521", format!("{P_521} {issued}")),
        ("signed-521", format!("{P_256} -CA ca-521.crt -CAkey ca-521.key")),
    ] {
        make(&folder, name, &format!("{options} -addext subjectAltName=DNS:{name}"));
        let (certificate, key) = (path(name, "crt"), path(name, "key"));
        flags.push(format!("--tls-sni-cert-key={certificate},{key}:{name},{name}.alias"));
    }
    let same_names = "-subj /O=system:masters/CN=own -addext subjectAltName=DNS:own";
    make(&folder, "lookalike", &format!("{P_256} {AUTHORITY} {same_names}"));
    let cluster = Cluster::start_with(CURRENT, &flags).unwrap();
    let project = Project::new(&cluster, Package::TERRAFORM, PROVIDER).unwrap();

    for (name, trusted, expect) in [
        ("own", "own", Works),
        ("own.alias", "own", Fails("not valid for name")),
        ("own", "lookalike", Fails("invalid peer certificate")),
        ("own", "ca", Fails("invalid peer certificate")),
        ("expired", "expired", Fails("Expired")),
        ("early", "early", Fails("NotValidYet")),
        ("clients-only", "clients-only", Fails("InvalidPurpose")),
        ("issued", "ca", Works),
        ("issued", "issued", Works),
        ("issued.alias", "ca", Fails("not valid for name")),
        ("issued", "own", Fails("UnknownIssuer")),
        ("key-521", "ca", Unsupported("when its key is ECDSA P-521")),
        ("signed-521", "ca-521", Unsupported("such as with ECDSA P-521")),
    ] {
        let section = json!({
            "tls-server-name": name,
            "certificate-authority": path(trusted, "crt"),
            "certificate-authority-data": null,
        });
        let kubeconfig = project.kubeconfig(section, json!({"token": cluster.token}));
        compare(&project, &format!("{name}, trusting {trusted}"), kubeconfig, expect);
    }

    for (name, options, expect) in [
        ("version-1", "-newkey rsa:2048 -x509v1", Works),
        ("p-384", "-newkey ec -pkeyopt ec_paramgen_curve:P-384", Works),
        ("ed25519", "-newkey ed25519", Works),
        ("p-521", P_521, Unsupported("the client key is ECDSA P-521")),
    ] {
        make(&folder, name, &format!("{options} {issued}"));
        let user =
            json!({"client-certificate": path(name, "crt"), "client-key": path(name, "key")});
        compare(&project, name, project.kubeconfig(json!({}), user), expect);
    }
    let mut openssl = folder.command(Package::OPENSSL.program().unwrap());
    Run::of(openssl.args(["x509", "-text", "-in", "version-1.crt"])).exits(0).says("Version: 1");
}
