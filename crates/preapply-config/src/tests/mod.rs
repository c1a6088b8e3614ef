mod unusual;

use std::fs;

use preapply_core::Location;
use preapply_core::unstable::{Automount, ResourceConfig};
use preapply_providers::unstable::Arguments;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::unstable::*;

/// A root module, initialised as if each folder beside its files were a call of the same name.
struct Project(TempDir, Vec<InstalledModule>);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let calls = files.iter().filter_map(|(name, _)| name.rsplit_once('/')).map(|(dir, _)| {
            InstalledModule { key: dir.replace('/', "."), dir: dir.into(), ..Default::default() }
        });
        Self(dir, calls.collect())
    }

    fn try_load(&self, reads_tofu_files: bool) -> Result<Configuration, Error> {
        Configuration::load(self.0.path(), &self.1, reads_tofu_files)
    }

    fn load(&self) -> Configuration {
        self.try_load(false).unwrap()
    }

    fn block(&self, address: &str) -> ResourceConfig {
        self.load().config.resource(&address.parse().unwrap()).unwrap().clone()
    }

    fn evaluate(&self, wanted: Arguments, variables: Value) -> Evaluation {
        self.load().evaluate(
            &preapply_core::unstable::ProviderRef::default_of(
                preapply_core::unstable::ProviderName("kubernetes"),
            ),
            wanted,
            variables.as_object().unwrap(),
        )
    }
}

fn names<T: ToString>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

#[test]
fn references_are_followed_through_locals_variables_and_outputs() {
    let project = Project::new(&[
        (
            "main.tf",
            r#"
            module "base" { source = "./base" }
            locals { name = "${module.base.name}-x" }
            resource "null_resource" "gate" {}
            module "app" {
              source     = "./app"
              namespace  = local.name
              depends_on = [null_resource.gate]
            }"#,
        ),
        (
            "base/main.tf",
            r#"
            resource "kubernetes_namespace" "n" {}
            resource "null_resource" "policy" {}
            resource "null_resource" "unrelated" {}
            output "other" { value = null_resource.unrelated.id }
            output "name" {
              value      = kubernetes_namespace.n.metadata[0].name
              depends_on = [null_resource.policy]
            }"#,
        ),
        (
            "app/main.tf",
            "resource \"kubernetes_secret\" \"s\" {\n metadata { namespace = var.namespace }\n}",
        ),
    ]);
    let secret = project.block("module.app.kubernetes_secret.s");
    assert_eq!(names(secret.references), ["module.base.kubernetes_namespace.n"]);
    assert_eq!(
        names(secret.depends_on),
        ["null_resource.gate", "module.base.null_resource.policy"]
    );
    assert_eq!(secret.location, Some(Location::new("app/main.tf", 1)));
}

#[test]
fn only_a_default_secret_name_that_is_put_to_use_counts_as_read() {
    let is_read = |reader: &str| {
        let child = r#"
            resource "kubernetes_service_account" "a" {}
            output "name" { value = kubernetes_service_account.a.default_secret_name }
            output "all" { value = kubernetes_service_account.a }"#;
        let root = format!("module \"m\" {{ source = \"./m\" }}\n{reader}");
        let project = Project::new(&[("main.tf", &root), ("m/main.tf", child)]);
        project.block("module.m.kubernetes_service_account.a").secret_name_read_at.is_some()
    };
    assert!(!is_read(""));
    assert!(!is_read("locals { unused = module.m.name }"));
    assert!(!is_read(r#"output "o" { value = [module.m.all.id, var.default_secret_name] }"#));
    assert!(is_read(r#"output "o" { value = module.m.name }"#));
    assert!(is_read(r#"output "o" { value = [for a in module.m.all : a.default_secret_name] }"#));
    assert!(is_read(
        "data \"x\" \"y\" {\n for_each = module.m.all\n name = \
         each.value[\"default_secret_name\"]\n}"
    ));
}

#[test]
fn a_resource_uses_the_block_that_is_passed_or_inherited() {
    let secret = r#"resource "kubernetes_secret" "s" {}"#;
    let project = Project::new(&[
        (
            "main.tf",
            r#"
            provider "kubernetes" { alias = "east" }
            module "plain" { source = "./plain" }
            module "own" { source = "./own" }
            module "passed" {
              source    = "./passed"
              providers = { kubernetes = kubernetes.east, kubernetes.other = kubernetes }
            }"#,
        ),
        ("plain/main.tf", secret),
        ("own/main.tf", &format!("provider \"kubernetes\" {{ host = \"h\" }}\n{secret}")),
        (
            "passed/main.tf",
            "module \"inner\" { source = \"./inner\" }\nresource \"kubernetes_secret\" \"s\" { \
             provider = kubernetes.other }",
        ),
        ("passed/inner/main.tf", secret),
    ]);
    let provider =
        |module: &str| project.block(&format!("{module}.kubernetes_secret.s")).provider.to_string();
    assert_eq!(provider("module.plain"), "kubernetes");
    assert_eq!(provider("module.own"), "module.own.kubernetes");
    assert_eq!(provider("module.passed"), "kubernetes");
    assert_eq!(provider("module.passed.module.inner"), "kubernetes.east");
}

#[test]
fn terraform_is_asked_only_for_what_is_not_plain() {
    let project = Project::new(&[(
        "main.tf",
        r#"
        locals { host = "https://${var.name}" }
        provider "kubernetes" {
          host          = local.host
          ignore_labels = ["a"]
          exec { args = ["--cluster", var.name] }
        }"#,
    )]);
    let Evaluation::Done(values) = project.evaluate(Arguments::All, json!({"name": "k"})) else {
        panic!("it is plain")
    };
    assert_eq!(
        json!(values),
        json!({"host": "https://k", "ignore_labels": ["a"], "exec": [{"args": ["--cluster", "k"]}]})
    );
    assert!(matches!(project.evaluate(Arguments::Files, json!({})), Evaluation::Done(_)));
    let Evaluation::Needs(probe) = project.evaluate(Arguments::All, json!({})) else {
        panic!("an ephemeral variable is in no plan")
    };
    assert!(probe.expression.parse::<hcl_edit::expr::Expression>().is_ok(), "{}", probe.expression);
}

#[test]
fn the_default_of_an_ephemeral_variable_is_not_taken_for_its_value() {
    let text = "variable \"path\" { ephemeral = true }\nprovider \"kubernetes\" { config_path = \
                var.path }";
    let evaluation =
        Project::new(&[("main.tf", text)]).evaluate(Arguments::All, json!({"path": "default"}));
    assert!(matches!(evaluation, Evaluation::Needs(_)));
}

#[test]
fn json_syntax_says_the_same_as_native() {
    let project = Project::new(&[(
        "main.tf.json",
        r#"{
      "resource": {
        "kubernetes_namespace": {"n": {}},
        "null_resource": [{"first": {}}],
        "kubernetes_pod": {"p": {
          "//": "a comment",
          "provider": "kubernetes.east",
          "depends_on": ["null_resource.first"],
          "metadata": {"namespace": "x-${lookup(kubernetes_namespace.n, \"id\")}\n\"y\""},
          "spec": [{"automount_service_account_token": false}],
          "lifecycle": {"ignore_changes": ["metadata[0].labels[\"a\"]"]},
          "provisioner": [{"local-exec": {"command": "true"}}]
        }}
      }
    }"#,
    )]);
    let pod = project.block("kubernetes_pod.p");
    assert_eq!(pod.location, Some(Location::new("main.tf.json", 5)));
    assert_eq!(pod.provider.to_string(), "kubernetes.east");
    assert_eq!(names(pod.references), ["kubernetes_namespace.n"]);
    assert_eq!(names(pod.depends_on), ["null_resource.first"]);
    assert_eq!(pod.ignore_changes, [["metadata", "labels", "a"]]);
    assert_eq!(pod.automount, Automount::Literal(false));
    assert!(pod.has_provisioner);
}

#[test]
fn override_and_tofu_files_count_as_they_do_for_the_engine() {
    let account =
        |body: &str| format!("resource \"kubernetes_service_account\" \"a\" {{\n{body}\n}}");
    let (on, off) = (
        account("automount_service_account_token = true"),
        account("automount_service_account_token = false"),
    );
    let overridden =
        Project::new(&[("a_override.tf", &off), ("main.tf", &on), (".hidden.tf", "module {")]);
    assert_eq!(
        overridden.block("kubernetes_service_account.a").automount,
        Automount::Literal(false)
    );

    let twins = Project::new(&[("main.tf", &on), ("main.tofu", &off)]);
    let automount = |reads_tofu_files| {
        twins
            .try_load(reads_tofu_files)
            .unwrap()
            .config
            .resources
            .into_values()
            .next()
            .unwrap()
            .automount
    };
    assert_eq!(automount(false), Automount::Literal(true));
    assert_eq!(automount(true), Automount::Literal(false));
}

#[test]
fn an_edit_adds_one_line_in_the_files_own_style() {
    let before = "\u{feff}# naïve\r\nresource \"kubernetes_pod\" \"p\" {\r\n\tspec \
                  {\r\n\t\thostname = \"}\"\r\n\t} # end\r\n}\r\n";
    let project = Project::new(&[("main.tf", before)]);
    let Automount::Omitted(location, Some(edit)) = project.block("kubernetes_pod.p").automount
    else {
        panic!("no edit")
    };
    assert_eq!(location.line, 3);
    insert(project.0.path(), [&edit, &edit]).unwrap();
    let after = before.replace("\t} #", "\t\tautomount_service_account_token = true\r\n\t} #");
    assert_eq!(fs::read_to_string(project.0.path().join("main.tf")).unwrap(), after);
    assert!(insert(project.0.path(), [&edit]).unwrap_err().to_string().contains("has changed"));
}

#[test]
fn no_edit_is_offered_where_it_would_not_last_or_not_fit() {
    let account = "resource \"kubernetes_service_account\" \"a\" {\n}\n";
    let project = Project::new(&[
        (
            "main.tf",
            "module \"far\" { source = \"org/far/kubernetes\" }\nresource \
             \"kubernetes_service_account\" \"short\" {}",
        ),
        ("made.tf", &format!("# Generated by Terragrunt.\n{account}")),
        ("far/main.tf", &format!("module \"near\" {{ source = \"./near\" }}\n{account}")),
        ("far/near/main.tf", account),
    ]);
    for block in project.load().config.resources.values() {
        assert!(matches!(block.automount, Automount::Omitted(_, None)), "{:?}", block.location);
    }
    assert_eq!(project.load().config.resources.len(), 4);
}
