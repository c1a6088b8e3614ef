//! Which names of objects must not be printed.

use preapply_core::unstable::{Plan, SensitiveNames, StoredState};

use crate::attributes::child;
use crate::registry::provider_of;

/// The names and namespaces that `plan` or `state` marks as sensitive.
pub fn sensitive_names(plan: &Plan, state: &StoredState) -> SensitiveNames {
    let mut names = Vec::new();
    for (address, change) in plan.changes() {
        for (values, marks) in
            [(&change.before, &change.before_sensitive), (&change.after, &change.after_sensitive)]
        {
            for path in provider_of(address.resource_type()).map_or(&[][..], |it| it.name_paths()) {
                // A mark on a block or a map covers all within it.
                let mark = path.iter().try_fold(marks, |marks, key| {
                    if *marks == true { None } else { Some(child(marks, key)) }
                });
                let value = path.iter().fold(values, |value, key| child(value, key));
                names.extend(value.as_str().filter(|_| mark.is_none_or(|mark| *mark == true)));
            }
        }
    }
    // A plan that fails may have no change for an entry.
    let marked = state.all().filter(|entry| entry.has_sensitive_name && !plan.has(&entry.address));
    for object in marked.filter_map(|entry| entry.object.as_ref()) {
        names.extend(object.namespace.as_deref().into_iter().chain([object.name.as_str()]));
    }
    // Every cluster has it, and half of what the rules say is about it.
    names.into_iter().filter(|name| *name != "default").map(str::to_owned).collect()
}
