//! What the resources of all other providers may do.

use preapply_core::Address;
use preapply_core::unstable::Config;

use crate::registry::subject_of_type;

/// The providers that reach no cluster.
const HARMLESS: [&str; 6] = ["local", "null", "random", "terraform", "time", "tls"];

/// Whether applying `block` can change a cluster in ways that no plan shows. A release can, through
/// its hooks and the controllers that it starts.
pub fn may_do_anything(block: &Address, config: &Config) -> bool {
    let is_opaque = match subject_of_type(block.resource_type()) {
        Some(subject) => subject.is_release(),
        None => !HARMLESS.contains(&prefix(block)),
    };
    !block.is_data() && (is_opaque || config.has_provisioner(block))
}

/// Whether applying `block` can write a file, such as a chart or a kubeconfig.
pub fn writes_files(block: &Address, config: &Config) -> bool {
    !block.is_data() && (prefix(block) == "local" || config.has_provisioner(block))
}

fn prefix(block: &Address) -> &str {
    block.resource_type().split('_').next().unwrap_or_default()
}
