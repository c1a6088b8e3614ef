//! Pipelines that plan for themselves, keep their policy in a file, or read another format.

mod outputs;
mod recipes;
mod reports;
mod saved_plans;

use preapply_tests::{Package, Project, Run};
use serde_json::{Value, json};

use crate::support::*;

const SERVICE: &str = "kubernetes_service_v1.s";

/// The provider plans it, and the server wants a name for each port.
fn refused_service(namespace: &str) -> String {
    resource("service_v1.s", "s")
        .namespace(namespace)
        .with("spec {\n port { port = 80 }\n port { port = 81 }\n }")
        .to_string()
}
