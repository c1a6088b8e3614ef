//! Credential plugins, and the `gcp` helper that came before them.

use super::*;
use crate::support::*;

#[test]
fn plugins_are_run_as_kubectl_runs_them() {
    let project = project();
    let (token, print) = (&project.cluster.token, print_token(&project));
    let member = project.cluster.user(&project.namespace);
    project.grant(&member, "cluster-admin");
    let good = plugin(&project, "good", &print);
    let printing = |name, text: &dyn ToString| {
        plugin(&project, name, &format!("cat <<'END'\n{}\nEND", text.to_string()))
    };
    let giving = |name, status| printing(name, &credential(status));
    let checking = |name, test: &str| plugin(&project, name, &format!("{test} && {print}"));
    project.sandbox.script("kubeconfigs/tools/login", &print);
    let v1 = with(&credential(json!({"token": token})), json!({"apiVersion": V1}));
    let v1 = with(&printing("v1", &v1), json!({"apiVersion": V1}));
    let yaml = format!("apiVersion: {V1BETA1}\nkind: ExecCredential\nstatus:\n  token: {token}");
    let pair = json!({"clientCertificateData": member.certificate, "clientKeyData": member.key});
    let arguments = checking("arguments", r#"[ "$#,$1,$2,$A,${B-unset}" = '2,a b,,$x,' ]"#);
    let variables = json!([{"name": "A", "value": "$x"}, {"name": "B", "value": ""}]);
    let told = |text: &str| format!("echo \"$KUBERNETES_EXEC_INFO\" | grep -qF '{text}'");
    let informed =
        [&project.cluster.url, "certificate-authority-data", r#""config":{"audience":""}"#];
    let informed = checking("informed", &informed.map(told).join(" && "));

    for (case, exec, expect) in [
        ("on PATH", good.clone(), Works),
        ("relative path", with(&good, json!({"command": "tools/login"})), Works),
        ("nulls", with(&good, json!({"args": null, "env": null, "installHint": ""})), Works),
        ("own PATH", with(&good, json!({"env": [{"name": "PATH", "value": "/bin"}]})), Works),
        ("arguments", with(&arguments, json!({"args": ["a b", ""], "env": variables})), Works),
        (
            "working folder",
            checking("folder", &format!("[ . -ef '{}' ]", project.dir.display())),
            Works,
        ),
        ("not interactive", checking("batch", &told(r#""interactive":false"#)), Works),
        ("cluster info", with(&informed, json!({"provideClusterInfo": true})), Works),
        ("no cluster info", informed, Fails("`informed` failed (exit status: 1)")),
        ("v1", with(&v1, json!({"interactiveMode": "Never"})), Works),
        ("v1 with no mode", v1, Fails("needs an interactiveMode")),
        (
            "needs a terminal",
            with(&good, json!({"interactiveMode": "Always"})),
            Fails("not a terminal"),
        ),
        (
            "other version",
            with(&good, json!({"command": "v1"})),
            Fails("apiVersion is not the configured"),
        ),
        ("no version", json!({"command": "good"}), Fails("exec's apiVersion is not")),
        ("no command", json!({"apiVersion": V1BETA1}), Fails("exec has no command")),
        (
            "install hint",
            with(&good, json!({"command": "absent", "installHint": "Try brew."})),
            Fails("put it on PATH. Try brew."),
        ),
        ("YAML", printing("yaml", &yaml), Works),
        ("certificate", giving("pair", with(&pair, json!({"token": ""}))), Works),
        (
            "half a pair",
            giving("half", with(&pair, json!({"clientKeyData": ""}))),
            Fails("must come together"),
        ),
        (
            "expired by our clock",
            giving("late", json!({"token": token, "expirationTimestamp": "2001-01-01T00:00:00Z"})),
            Works,
        ),
        ("stale", giving("stale", json!({"token": "stale"})), Fails("401 Unauthorized")),
        (
            "newline",
            giving("newline", json!({"token": format!("{token}\n")})),
            Fails("token holds a newline"),
        ),
        ("nothing", giving("nothing", json!({})), Fails("neither a token nor a certificate")),
        ("bare token", printing("bare", token), Fails("printed no credentials")),
        (
            "noisy failure",
            plugin(&project, "noisy", &format!("{print}; {print} >&2; exit 3")),
            Fails("exit status: 3"),
        ),
    ] {
        let extension =
            json!({"name": "client.authentication.k8s.io/exec", "extension": {"audience": ""}});
        let kubeconfig =
            project.kubeconfig(json!({"extensions": [extension]}), json!({"exec": exec}));
        compare(&project, case, kubeconfig, expect);
    }
}

#[test]
fn wait_check_and_repair_log_in_through_a_plugin() {
    let mut project = pending_adoption("");
    project.create("configmaps/settings", json!({}));
    project.write("settings.tf", hcl![resource("config_map_v1.settings", "settings")]);
    // Terraform's provider runs it too.
    let script = format!("cat /proc/$PPID/comm >> ../callers\n{}", print_token(&project));
    let kubeconfig =
        project.kubeconfig(json!({}), json!({"exec": plugin(&project, "cloud-login", &script)}));
    project.env.insert("KUBECONFIG", kubeconfig.clone().into());
    project.env.insert("KUBE_CONFIG_PATH", kubeconfig.into());
    let our_logins =
        || project.read("../callers").lines().filter(|name| *name == "preapply").count();

    project.report(&["wait", &project.namespace]).finds_nothing();
    assert_eq!(our_logins(), 1);
    project.report(&["check", "--adopt=*"]).exits(2).matching("already-exists", "repairable");
    assert_eq!(our_logins(), 2);
    let adopted = [DEFAULT_ACCOUNT, "kubernetes_config_map_v1.settings"];
    let repair = project.report(&["repair", "--adopt=*", "-vv"]).exits(0);
    repair.never_says(&project.cluster.token).reports("already-exists", "repaired", &adopted);
    project.converges(&[]);
}

#[test]
fn a_plugin_may_ask_for_a_code_on_the_terminal() {
    let project = project();
    let (right, wrong) =
        (project.sandbox.write("right", "123456\n"), project.sandbox.write("wrong", "0\n"));
    for (mode, ask) in [
        ("Always", "printf 'MFA code:' >&2; read code"),
        ("Never", "printf 'MFA code:' >/dev/tty; read code </dev/tty"),
    ] {
        let script = format!("{ask}; [ \"$code\" = 123456 ] && {}", print_token(&project));
        let exec = with(&plugin(&project, "mfa", &script), json!({"interactiveMode": mode}));
        let kubeconfig = project.kubeconfig(json!({}), json!({"exec": exec}));
        let typing = |keys| {
            let line = format!(
                "{} wait default --kubeconfig {kubeconfig}",
                preapply_tests::binary("preapply").display()
            );
            let mut script = project.command("script");
            script.args(["--quiet", "--return", "--command", &line, "/dev/null"]);
            Run::of(script.stdin(std::fs::File::open(keys).unwrap())).says("MFA code:")
        };
        typing(&right).exits(0);
        typing(&wrong).exits(1).says("`mfa` failed (exit status: 1)");
    }
}

/// Today's kubectl has dropped it, but providers that preapply supports have it.
#[test]
fn the_gcp_helper_has_a_deadline_and_keeps_its_token_to_itself() {
    let project = project();
    let token = &project.cluster.token;
    let print = format!("echo '{}'", json!({"credential": {"access_token": token}}));
    let run = |script: &str, more: Value| {
        project.sandbox.script("bin/gcloud", script);
        let config = json!({
            "cmd-path": "gcloud", "cmd-args": "config config-helper",
            "token-key": "{.credential.access_token}", "expiry-key": "{.credential.token_expiry}",
        });
        let user = json!({"auth-provider": {"name": "gcp", "config": with(&config, more)}});
        let kubeconfig = project.kubeconfig(json!({}), user);
        let args = ["wait", "default", "-vv", "--timeout=3s", "--kubeconfig", &kubeconfig];
        project.preapply(&args).never_says(token)
    };
    let saved = |token: &str, year| json!({"access-token": token, "expiry": format!("{year}-01-01T00:00:00Z")});

    run(&format!("[ \"$2\" = config-helper ] && {print}"), json!({})).exits(0);
    run("exit 1", saved(token, 2999)).exits(0);
    run(&print, saved("expired", 2001)).exits(0);
    run(&print, saved("revoked", 2999)).exits(0);
    run("exec sleep 600", json!({})).exits(1).says("`gcloud` timed out after 3s");
    run(&format!("{print}; {print} >&2; exit 2"), json!({})).exits(1).says("exit status: 2");
    run(&print, json!({"token-key": "{.other}"})).exits(1).says("nothing at its token-key");
}
