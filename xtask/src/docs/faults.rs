//! The table of the providers' known faults.

use preapply_providers::unstable::{FAULTS, Fault, Sign};

use crate::table::table;

pub(super) fn page() -> String {
    let row = |fault: &Fault| {
        let verdict = match (fault.sign, fault.is_certain) {
            (Sign::None, _) => "Only by `explain`".into(),
            (_, true) => format!("Blocked, as [`{0}`](rules/{0}.md)", fault.rule),
            (_, false) => format!("A warning, as [`{0}`](rules/{0}.md)", fault.rule),
        };
        let what = format!("I{}.", &fault.what[1..]);
        [format!("`{}`", fault.affected()), what, fault.remedy.into(), verdict]
    };
    format!(
        "# Known faults of providers\n\nSome applies fail for the provider's own sake. preapply then \
         names the provider and its version, and `preapply explain` knows the error. Faults that \
         preapply can repair have [rules](rules/README.md) of their own.\n\n{}\n\
         A provider of a newer major version than preapply knows is checked as far as its schema \
         allows, and the report says so. A repair that would edit an attribute which that schema \
         lacks is not made.\n",
        table(["Provider", "What it does", "Way out", "Reported"], FAULTS.iter().map(row))
    )
}
