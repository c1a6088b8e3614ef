//! Edits and commands that several findings suggest.

use preapply_core::unstable::shell_word;
use preapply_core::{Address, ObjectId};

/// The `depends_on` that makes `later` wait for `earlier`, with the block that it goes into.
pub(crate) fn depends_on(later: &Address, earlier: &Address) -> String {
    let (later, earlier) = (later.block(), earlier.block());
    let mut shared = later.module().clone();
    while !earlier.module().starts_with(&shared) {
        shared = shared.parent().map(|(parent, _)| parent).unwrap_or_default();
    }
    // A block can name only what is in its own module, so a deeper one is named by its module call.
    let seen_from_there = |block: &Address| {
        let (mut module, mut name) =
            (block.module().clone(), format!("{}.{}", block.resource_type(), block.name()));
        while let Some((parent, call)) = module.parent().filter(|_| module != shared) {
            (name, module) = (format!("module.{call}"), parent);
        }
        name
    };
    let within = if shared.is_root() { String::new() } else { format!("{shared}.") };
    format!("depends_on = [{}] # in {within}{}", seen_from_there(&earlier), seen_from_there(&later))
}

/// `object` as kubectl's arguments.
pub(crate) fn kubectl_name(object: &ObjectId) -> String {
    let name = format!("{}.{}/{}", object.kind.to_lowercase(), object.group(), object.name)
        .replace("./", "/");
    let namespace = object.namespace.iter().map(|it| format!(" --namespace {}", shell_word(it)));
    shell_word(name) + &namespace.collect::<String>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dependency_is_written_where_both_ends_can_be_named() {
        for (later, earlier, expected) in [
            ("a.b[0]", "c.d", "depends_on = [c.d] # in a.b"),
            ("a.b", "module.m.module.n.c.d", "depends_on = [module.m] # in a.b"),
            ("module.m.module.x.a.b", "module.m.c.d", "depends_on = [c.d] # in module.m.module.x"),
        ] {
            assert_eq!(depends_on(&later.parse().unwrap(), &earlier.parse().unwrap()), expected);
        }
    }
}
