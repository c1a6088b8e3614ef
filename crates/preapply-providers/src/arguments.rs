//! Which arguments of a provider block are wanted.

use crate::provider::Provider;

/// A choice of arguments. The fewer, the likelier they are literals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arguments {
    /// Those that are not about the connection, such as which labels to ignore.
    Ignored,
    /// Those, and the ones that name kubeconfig files.
    Files,
    /// Every one.
    All,
}

impl Arguments {
    /// Whether the argument `name` of a block of `provider` is one of them.
    pub fn include(self, provider: &dyn Provider, name: &str) -> bool {
        let known = provider.block_arguments();
        match name {
            "alias" | "version" | "for_each" => false,
            _ if known.settings.contains(&name) => true,
            _ if known.files.contains(&name) || known.connection == Some(name) => {
                self != Self::Ignored
            }
            _ => self == Self::All,
        }
    }
}
