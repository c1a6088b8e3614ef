//! Prompts and signals, with a terminal and without one.

use std::fs;
use std::process::Stdio;

use preapply_tests::{Project, Running, Signal, binary, eventually};
use rustix::process::{Pid, kill_process, kill_process_group};
use serde_json::json;

use crate::support::hcl::default_account;
use crate::support::*;

const PROMPT: &str = "MFA code:";
const READ: &str = r#"data "kubernetes_namespace_v1" "n" {
  metadata { name = "default" }
}"#;

#[derive(Clone, Copy, Debug)]
enum Stop {
    CtrlC,
    Alone(Signal),
    Group(Signal),
    /// The terminal goes away, and the shell tells its jobs.
    Close,
}

#[test]
fn a_credential_plugin_may_prompt() {
    let mut project = project_with_namespace();
    project.configure(hcl![default_account(), READ]);
    log_in_after(
        &mut project,
        &format!(
            r#"printf '{PROMPT}' > /dev/tty; read -r code < /dev/tty; [ "$code" = 123456 ] || exit 1"#
        ),
    );
    let preapply = binary("preapply").display().to_string();
    for line in [format!("{} plan", project.engine.display()), format!("{preapply} repair")] {
        let (mut run, mut answered) = (start(&project, true, &line), 0);
        eventually("the end of the run", || {
            if run.printed().matches(PROMPT).count() > answered {
                answered += 1;
                run.type_in("123456\n");
            }
            (!run.is_running()).then_some(())
        });
        let run = run.finish().exits(0);
        assert!(answered > 0 && !run.stdout.contains("\x1b[2K"), "a line was wiped in {run}");
    }
    assert!(project.entries().contains_key(DEFAULT_ACCOUNT));
}

#[test]
fn every_way_to_stop_reaches_terraform_once() {
    let (project, server) = (project(), StateServer::start());
    project.configure(server.backend());
    let spy = project.spy(r#"[ "$1" = plan ] && exec > "$lab/told" 2>&1"#);
    let line = format!("{} repair --terraform {spy} 2> ../errors", binary("preapply").display());

    let signals = [Signal::INT, Signal::TERM, Signal::HUP];
    let sent = signals.into_iter().flat_map(|signal| [Stop::Alone(signal), Stop::Group(signal)]);
    let cases = sent.flat_map(|stop| [(false, stop), (true, stop)]);
    for (has_terminal, stop) in cases.chain([(true, Stop::CtrlC), (true, Stop::Close)]) {
        let case = format!("{stop:?}, terminal: {has_terminal}");
        server.store().stall = Some("UNLOCK");
        let mut run = start(&project, has_terminal, &line);
        run.until("the unlock", || server.store().has_stalled);
        let id = Pid::from_raw(project.read("../pid").trim().parse().unwrap()).unwrap();
        match stop {
            Stop::CtrlC => run.type_in("\x03"),
            Stop::Alone(signal) => kill_process(id, signal).unwrap(),
            Stop::Group(signal) => kill_process_group(id, signal).unwrap(),
            Stop::Close => {
                run.signal(Signal::KILL);
                kill_process_group(id, Signal::HUP).unwrap();
            }
        }
        let holds = |file, text| project.read(file).contains(text).then_some(());
        eventually(&case, || {
            holds("../errors", "force-unlock").and(holds("../told", "Interrupt received"))
        });
        if !has_terminal {
            // As GitHub follows up.
            kill_process(id, Signal::TERM).unwrap();
        }
        server.store().stall = None;
        eventually(&case, || holds("../errors", "error: interrupted"));
        server.store().has_stalled = false;

        assert_eq!(run.finish().code, (!matches!(stop, Stop::Close)).then_some(1), "{case}");
        assert_eq!(holds("../told", "Two interrupts"), None, "{case}");
        assert!(server.store().lock.is_none(), "{case}");
        project.assert_no_temporary_files();
    }

    server.store().stall = Some("UNLOCK");
    let mut run = start(&project, false, &format!("nohup {line}"));
    run.until("the unlock", || server.store().has_stalled);
    run.signal(Signal::HUP);
    server.store().stall = None;
    run.finish().exits(0);
}

#[test]
fn a_provider_that_does_not_stop_does_not_keep_the_lock() {
    let (mut project, server) = (project(), StateServer::start());
    project.configure(hcl![server.backend(), READ]);
    let held = project.dir.join("held");
    let hang = format!("trap '' INT; touch {held:?}; while [ -e {held:?} ]; do sleep 0.05; done");
    log_in_after(&mut project, &format!("exec 2> /dev/null; {hang}"));

    let mut repair = project.start(&["repair"]);
    repair.until("the login", || held.exists());
    assert!(server.store().lock.is_some());
    repair.signal(Signal::INT);
    repair.finish().exits(1).says("interrupted").never_says("is killed;");
    assert!(server.store().lock.is_none());
    fs::remove_file(held).unwrap();
}

/// Runs `line` as the leader of a session, and leaves its id in `../pid`.
fn start(project: &Project, has_terminal: bool, line: &str) -> Running {
    // The tests may themselves run under `nohup`, and preapply would then rightly ignore SIGHUP.
    let line = format!("echo $$ > ../pid; exec env --default-signal=HUP {line}");
    let mut command = project.command(if has_terminal { "script" } else { "setsid" });
    if has_terminal {
        command.env("TERM", "xterm").args(["-qefc", &line, "/dev/null"]).stdin(Stdio::piped());
    } else {
        command.args(["sh", "-c", &line]);
    }
    Running::start(&mut command)
}

/// Has every login go through a plugin that first runs `commands`.
fn log_in_after(project: &mut Project, commands: &str) {
    const VERSION: &str = "client.authentication.k8s.io/v1beta1";
    let status = json!({"token": project.cluster.token});
    let credential = json!({"apiVersion": VERSION, "kind": "ExecCredential", "status": status});
    let plugin = project.sandbox.script("plugin", &format!("{commands}\necho '{credential}'"));
    let user = json!({"exec": {"apiVersion": VERSION, "command": plugin}});
    let kubeconfig = project.kubeconfig(json!({}), user);
    project.env.extend(["KUBECONFIG", "KUBE_CONFIG_PATH"].map(|name| (name, (&kubeconfig).into())));
}
