//! Terraform configuration, without the `metadata` boilerplate.

use std::fmt;

/// Joins blocks and raw text into a file.
macro_rules! hcl {
    ($($part:expr),+ $(,)?) => { [$($part.to_string()),+].join("\n") + "\n" };
}
pub(crate) use hcl;

/// The name of [`namespace`], in a way that makes a resource depend on it.
pub(crate) const MANAGED_NAMESPACE: &str = "${kubernetes_namespace_v1.team.metadata[0].name}";

/// A `resource` or `data` block.
pub(crate) struct Block {
    mode: &'static str,
    address: String,
    name: String,
    namespace: Option<String>,
    metadata: Vec<String>,
    body: Vec<String>,
}

/// An object in the project's namespace. `address` lacks the `kubernetes_` prefix.
pub(crate) fn resource(address: &str, name: &str) -> Block {
    cluster_wide(address, name).namespace("@NS@")
}

pub(crate) fn data(address: &str, name: &str) -> Block {
    Block { mode: "data", ..resource(address, name) }
}

pub(crate) fn cluster_wide(address: &str, name: &str) -> Block {
    Block {
        mode: "resource",
        address: address.to_owned(),
        name: name.to_owned(),
        namespace: None,
        metadata: Vec::new(),
        body: Vec::new(),
    }
}

/// The project's namespace.
pub(crate) fn namespace() -> Block {
    cluster_wide("namespace_v1.team", "@NS@")
}

/// The `default` account, given an image pull secret.
pub(crate) fn default_account() -> Block {
    resource("service_account_v1.default", "default")
        .with(r#"image_pull_secret { name = "registry" }"#)
}

/// A Secret that asks Kubernetes for a token of `account`.
pub(crate) fn token_secret(address: &str, name: &str, account: &str) -> Block {
    resource(address, name)
        .metadata(&format!(
            r#"annotations = {{ "kubernetes.io/service-account.name" = "{account}" }}"#
        ))
        .with(r#"type = "kubernetes.io/service-account-token""#)
}

/// Has OpenTofu encrypt plans with the `passphrase`, which is an expression.
pub(crate) fn encrypted_plans(passphrase: &str) -> String {
    format!(
        r#"terraform {{
  encryption {{
    key_provider "pbkdf2" "main" {{
      passphrase = {passphrase}
      iterations = 200000
    }}
    method "aes_gcm" "main" {{ keys = key_provider.pbkdf2.main }}
    plan {{ method = method.aes_gcm.main }}
  }}
}}"#
    )
}

/// The `spec` of a deployment or daemon set, with `pod` added to the pod's spec.
pub(crate) fn workload_spec(pod: &str) -> String {
    format!(
        r#"spec {{
    selector {{ match_labels = {{ app = "shop" }} }}
    template {{
      metadata {{ labels = {{ app = "shop" }} }}
      spec {{
        {pod}
        container {{
          name  = "shop"
          image = "shop:1"
        }}
      }}
    }}
  }}"#
    )
}

impl Block {
    pub(crate) fn namespace(mut self, template: &str) -> Self {
        self.namespace = Some(template.to_owned());
        self
    }

    pub(crate) fn metadata(mut self, line: &str) -> Self {
        self.metadata.push(line.to_owned());
        self
    }

    pub(crate) fn with(mut self, text: &str) -> Self {
        self.body.push(text.to_owned());
        self
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, label) = self.address.split_once('.').ok_or(fmt::Error)?;
        writeln!(f, "{} \"kubernetes_{kind}\" \"{label}\" {{", self.mode)?;
        writeln!(f, "  metadata {{\n    name = \"{}\"", self.name)?;
        if let Some(namespace) = &self.namespace {
            writeln!(f, "    namespace = \"{namespace}\"")?;
        }
        self.metadata.iter().try_for_each(|line| writeln!(f, "    {line}"))?;
        writeln!(f, "  }}")?;
        self.body.iter().try_for_each(|text| writeln!(f, "  {text}"))?;
        writeln!(f, "}}")
    }
}
