//! A Terraform root module in a sandbox, pointed at a cluster.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use regex::Regex;
use serde_json::Value;
use uuid::Uuid;

use crate::package::plugin_dir;
use crate::{Cluster, Package, Run, Running, Sandbox, binary};

/// A root module with its own home folder, temporary folder and environment.
pub struct Project<'a> {
    /// The cluster that its environment points at.
    pub cluster: &'a Cluster,
    /// A namespace name that no other project uses. The namespace is not created.
    pub namespace: String,
    /// The root module, and the working folder of every command.
    pub dir: PathBuf,
    /// The `terraform` or `tofu` binary.
    pub engine: PathBuf,
    /// The folder for `init -plugin-dir`.
    pub plugins: PathBuf,
    /// The whole environment of every command. Nothing is inherited.
    pub env: BTreeMap<&'static str, OsString>,
    /// Holds `infra` (the root module), `home`, `tmp` and `bin` (first on `PATH`).
    pub sandbox: Sandbox,
    is_tuned: bool,
}

impl<'a> Project<'a> {
    /// An empty project for this engine and this version of the Kubernetes provider.
    pub fn new(cluster: &'a Cluster, engine: Package, provider: &'static str) -> Result<Self> {
        let (program, plugins) = (engine.program()?, plugin_dir("hashicorp/kubernetes", provider)?);
        let sandbox = Sandbox::new()?;
        let [dir, home, tmp, bin] =
            ["infra", "home", "tmp", "bin"].map(|name| sandbox.dir().join(name));
        [&dir, &home, &tmp, &bin].into_iter().try_for_each(fs::create_dir)?;
        let engines = program.parent().context("the engine is in a folder")?;
        let path = std::env::join_paths([&bin, engines, "/usr/bin".as_ref(), "/bin".as_ref()])?;
        // With an empty mirror as its only source, `init` can never ask a registry.
        if !engine.version.starts_with("0.12.") {
            let mirror = sandbox.dir().join("no-providers");
            fs::create_dir(&mirror)?;
            let offline = format!(
                "provider_installation {{\n  filesystem_mirror {{ path = {mirror:?} }}\n}}\n"
            );
            sandbox.write("home/.terraformrc", offline);
        }
        let env = BTreeMap::from([
            ("PATH", path),
            ("HOME", home.into()),
            ("TMPDIR", tmp.into()),
            ("CHECKPOINT_DISABLE", "1".into()),
            // Most of a test's time is Terraform and its providers starting. These make that cheaper.
            ("GOGC", "400".into()),
            ("TF_DISABLE_PLUGIN_TLS", "1".into()),
            // Provider 1.x reads the first, later ones the second.
            ("KUBECONFIG", cluster.kubeconfig.clone().into()),
            ("KUBE_CONFIG_PATH", cluster.kubeconfig.clone().into()),
        ]);
        let namespace = format!("team-{:08x}", Uuid::new_v4().as_fields().0);
        Ok(Self { cluster, namespace, dir, engine: program, plugins, env, sandbox, is_tuned: true })
    }

    /// The same project, without the settings that make Terraform start faster than it does for users.
    pub fn untuned(mut self) -> Self {
        self.env.retain(|name, _| !["GOGC", "TF_DISABLE_PLUGIN_TLS"].contains(name));
        Self { is_tuned: false, ..self }
    }

    /// Writes a file of the root module, with the project's namespace in place of `@NS@`.
    pub fn write(&self, name: &str, text: impl AsRef<str>) -> PathBuf {
        self.sandbox.write(self.dir.join(name), text.as_ref().replace("@NS@", &self.namespace))
    }

    /// Reads a file of the root module.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.dir.join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// A command in the project's folder and environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.sandbox.command(program);
        command.current_dir(&self.dir).envs(&self.env);
        command
    }

    /// Runs the engine.
    #[track_caller]
    pub fn terraform(&self, args: &[&str]) -> Run {
        Run::of(self.command(&self.engine).args(args))
    }

    /// Runs `init`, offline, and asserts that it succeeds.
    #[track_caller]
    pub fn init(&self) {
        self.init_with(&[]);
    }

    /// Likewise, with more providers, each as its source and version.
    #[track_caller]
    pub fn init_with(&self, others: &[(&str, &'static str)]) {
        let others = others
            .iter()
            .map(|(source, version)| plugin_dir(source, version).expect("the provider installs"));
        let folders = [self.plugins.clone()].into_iter().chain(others);
        let flags = folders.map(|folder| format!("-plugin-dir={}", folder.display()));
        Run::of(self.command(&self.engine).args(["init", "-no-color", "-input=false"]).args(flags))
            .exits(0);
        // With checksums in the lock file, every command first reads the whole of each provider.
        let lock = self.dir.join(".terraform.lock.hcl");
        if let Some(text) = fs::read_to_string(&lock).ok().filter(|_| self.is_tuned) {
            let checksums = Regex::new(r"  hashes = \[[^\]]*\]\n").expect("the pattern is valid");
            self.sandbox.write(lock, &*checksums.replace_all(&text, ""));
        }
    }

    /// Runs `apply` without a prompt.
    #[track_caller]
    pub fn apply(&self, args: &[&str]) -> Run {
        self.terraform(&[&["apply", "-no-color", "-auto-approve"], args].concat())
    }

    /// What a plan would do, sorted, as lines such as `delete,create kubernetes_secret.a`.
    #[track_caller]
    pub fn changes(&self, args: &[&str]) -> Vec<String> {
        let plan = ["plan", "-no-color", "-detailed-exitcode", "-out=../lab.tfplan"];
        let run = self.terraform(&[&plan, args].concat());
        if run.code == Some(0) {
            return Vec::new();
        }
        run.exits(2);
        let plan = self.terraform(&["show", "-json", "../lab.tfplan"]).exits(0).json();
        let describe = |resource: &Value| {
            let actions = resource["change"]["actions"].as_array()?;
            let actions = actions.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",");
            let address = resource["address"].as_str()?;
            (actions != "no-op" && actions != "read").then(|| format!("{actions} {address}"))
        };
        let resources = plan["resource_changes"].as_array().into_iter().flatten();
        let mut changes: Vec<_> = resources.filter_map(describe).collect();
        changes.sort();
        changes
    }

    /// Asserts that one apply succeeds, destroys nothing, and leaves nothing to do.
    #[track_caller]
    pub fn converges(&self, args: &[&str]) {
        self.apply(args).exits(0).says(", 0 destroyed");
        assert_eq!(self.changes(args), [""; 0], "changes are left after the apply");
    }

    /// The state, from whichever backend holds it; null if there is none.
    #[track_caller]
    pub fn state(&self) -> Value {
        let pulled = self.terraform(&["state", "pull"]).exits(0);
        if pulled.stdout.trim().is_empty() { Value::Null } else { pulled.json() }
    }

    /// Runs `preapply`.
    #[track_caller]
    pub fn preapply(&self, args: &[&str]) -> Run {
        Run::of(self.command(binary("preapply")).args(args))
    }

    /// Runs a `preapply` command with a JSON report, for [`Run::findings`].
    #[track_caller]
    pub fn report(&self, args: &[&str]) -> Run {
        self.start(args).finish()
    }

    /// Like [`Project::report`], in the background.
    #[track_caller]
    pub fn start(&self, args: &[&str]) -> Running {
        let (command, rest) = args.split_at(1);
        let args = [command, &["--format", "json"], rest].concat();
        Running::start(self.command(binary("preapply")).args(args))
    }
}
