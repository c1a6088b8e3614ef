//! The lab: real Kubernetes control planes and real Terraform, on loopback.
//!
//! Programs come from conda-forge on first use (see [`Package`]). Whatever the lab starts or
//! writes lives in a [`Sandbox`], and goes when its owner is dropped or this process ends.
//!
//! Installing and starting return errors, because a machine may lack something. Everything else
//! is an assertion, and panics with what the command printed.
//!
//! ```no_run
//! use preapply_tests::{Cluster, Package, Project};
//!
//! let cluster = Cluster::start("1.34.3")?;
//! let project = Project::new(&cluster, Package::TERRAFORM, "3.1.0")?;
//! cluster.create_namespace(&project.namespace);
//! project.write("main.tf", r#"
//!     resource "kubernetes_service_account_v1" "default" {
//!       metadata {
//!         name      = "default"
//!         namespace = "@NS@"
//!       }
//!     }"#);
//! project.init();
//! project.apply(&[]).exits(1).says("already exists");
//! project.report(&["repair"]).exits(0).finding("already-exists", "repaired");
//! project.converges(&[]);
//! # anyhow::Ok(())
//! ```
#![cfg(unix)]

mod api;
mod audit;
mod cluster;
mod credentials;
mod daemon;
mod json;
mod mirror;
mod nodes;
mod package;
mod postgres;
mod project;
mod report;
mod run;
mod sandbox;
mod workspace;

pub use api::Api;
pub use audit::Request;
pub use cluster::Cluster;
pub use credentials::User;
pub use json::{items, text};
pub use mirror::Mirror;
pub use package::{KUBERNETES, PROVIDER, Package};
pub use postgres::Postgres;
pub use project::Project;
pub use report::Finding;
pub use run::{Run, Running, eventually};
pub use rustix::process::Signal;
pub use sandbox::Sandbox;
pub use workspace::{binary, repository};
