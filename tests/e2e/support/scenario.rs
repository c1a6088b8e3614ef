//! The steps that scenarios are written in.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use preapply_tests::{Package, Project, Run, User};
use serde_json::{Value, json};
use uuid::Uuid;

pub(crate) trait Scenario: Sized {
    /// Creates the project's namespace outside Terraform.
    fn with_namespace(self) -> Self;

    /// Writes `main.tf` and runs `init`.
    fn configure(&self, text: impl AsRef<str>);

    /// The API path of a core object in the project's namespace, such as `secrets/a`.
    fn path(&self, object: &str) -> String;

    /// That object, which must exist.
    fn live(&self, object: &str) -> Value;

    fn namespace_exists(&self) -> bool;

    /// Creates a core object outside Terraform, with these fields besides its name.
    fn create(&self, object: &str, fields: Value) -> Value;

    /// Runs kubectl in the project's namespace, and asserts that it succeeds.
    fn kubectl(&self, args: &[&str]) -> Run;

    /// Writes a kubeconfig for the cluster with this `user` section, and these fields changed in
    /// its `cluster` section. Returns the path.
    fn kubeconfig(&self, cluster: Value, user: Value) -> String;

    /// Binds a cluster role to a user everywhere.
    fn grant(&self, user: &User, role: &str);

    /// The local state file; empty if there is none.
    fn state_file(&self) -> String;

    /// The managed instances of the state, by address.
    fn entries(&self) -> BTreeMap<String, Value>;

    /// Writes a stand-in for `--terraform`, which logs its arguments to `../calls`, runs `hook`
    /// (where `$real` is the engine and `$lab` the sandbox), and then runs the engine.
    fn spy(&self, hook: &str) -> String;

    /// How many logged calls held these words.
    fn calls(&self, words: &str) -> usize;

    fn assert_no_temporary_files(&self);
}

impl Scenario for Project<'_> {
    fn with_namespace(self) -> Self {
        self.cluster.create_namespace(&self.namespace);
        self
    }

    #[track_caller]
    fn configure(&self, text: impl AsRef<str>) {
        self.write("main.tf", text);
        self.init();
    }

    fn path(&self, object: &str) -> String {
        let path = format!("/api/v1/namespaces/{}/{object}", self.namespace);
        path.trim_end_matches('/').to_owned()
    }

    #[track_caller]
    fn live(&self, object: &str) -> Value {
        self.cluster.get(&self.path(object)).expect("the object exists")
    }

    fn namespace_exists(&self) -> bool {
        self.cluster.get(&self.path("")).is_some()
    }

    #[track_caller]
    fn create(&self, object: &str, mut fields: Value) -> Value {
        let (plural, name) = object.split_once('/').unwrap();
        fields["metadata"]["name"] = json!(name);
        self.cluster.create(&self.path(plural), fields)
    }

    #[track_caller]
    fn kubectl(&self, args: &[&str]) -> Run {
        let mut kubectl = self.command(Package::KUBECTL.program().unwrap());
        kubectl.env("KUBECONFIG", &self.cluster.kubeconfig);
        Run::of(kubectl.args(["--namespace", &self.namespace]).args(args)).exits(0)
    }

    fn kubeconfig(&self, cluster: Value, user: Value) -> String {
        let mut config = self.cluster.kubeconfig_with(user);
        for (field, value) in cluster.as_object().unwrap() {
            config["clusters"][0]["cluster"][field] = value.clone();
        }
        let name = format!("kubeconfigs/{}", Uuid::new_v4());
        self.sandbox.write(name, config.to_string()).display().to_string()
    }

    fn grant(&self, user: &User, role: &str) {
        let (name, role, user) = (
            format!("{}-{role}", user.name),
            format!("--clusterrole={role}"),
            format!("--user={}", user.name),
        );
        self.kubectl(&["create", "clusterrolebinding", &name, &role, &user]);
    }

    fn state_file(&self) -> String {
        fs::read_to_string(self.dir.join("terraform.tfstate")).unwrap_or_default()
    }

    fn entries(&self) -> BTreeMap<String, Value> {
        // Reading the file saves a process, where it is there and not encrypted.
        let file = serde_json::from_str::<Value>(&self.state_file()).ok();
        let state = file.filter(|state| state["version"] == 4).unwrap_or_else(|| self.state());
        let mut entries = BTreeMap::new();
        let resources = state["resources"].as_array().into_iter().flatten();
        for resource in resources.filter(|resource| resource["mode"] == "managed") {
            let parts =
                ["module", "type", "name"].iter().filter_map(|part| resource[part].as_str());
            let address = parts.collect::<Vec<_>>().join(".");
            for instance in resource["instances"].as_array().unwrap() {
                let key = instance.get("index_key").map(|key| format!("[{key}]"));
                entries.insert(address.clone() + &key.unwrap_or_default(), instance.clone());
            }
        }
        entries
    }

    fn spy(&self, hook: &str) -> String {
        let (real, lab) = (self.engine.display(), self.sandbox.dir().display());
        let script = format!(
            "real='{real}' lab='{lab}'\necho \"$*\" >> \"$lab/calls\"\n{hook}\nexec \"$real\" \"$@\""
        );
        self.sandbox.write("calls", "");
        self.sandbox.script("spy", &script).display().to_string()
    }

    fn calls(&self, words: &str) -> usize {
        let holds_words = |call: &&str| format!(" {call} ").contains(&format!(" {words} "));
        self.read("../calls").lines().filter(holds_words).count()
    }

    #[track_caller]
    fn assert_no_temporary_files(&self) {
        let ours =
            |path: &PathBuf| path.file_name().unwrap().to_string_lossy().starts_with("preapply");
        let folders =
            [self.sandbox.dir().join("tmp"), self.sandbox.dir().to_owned(), self.dir.clone()];
        let left: Vec<_> =
            folders.iter().flat_map(|folder| children(folder)).filter(ours).collect();
        assert!(left.is_empty(), "left behind: {left:?}");
    }
}

/// Every regular file below a folder, not following links.
pub(crate) fn files_under(folder: &Path) -> Vec<PathBuf> {
    let expand = |path: PathBuf| if path.is_dir() { files_under(&path) } else { vec![path] };
    let present = children(folder).filter(|path| !path.is_symlink());
    present.flat_map(expand).filter(|path| path.is_file()).collect()
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}
