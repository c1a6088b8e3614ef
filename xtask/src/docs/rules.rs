//! A page for each rule, with the text of `preapply explain`, and their index.

use preapply::Rule;

use crate::table::table;

/// File names and contents.
pub(super) fn pages() -> impl Iterator<Item = (String, String)> {
    let page = |rule: Rule| {
        let text = format!("# `{rule}`\n\n{}\n\n{}", rule.summary(), rule.explanation());
        (format!("{rule}.md"), text)
    };
    Rule::all().map(page).chain([("README.md".into(), index())])
}

fn index() -> String {
    let rows = Rule::all().map(|rule| [format!("[`{rule}`]({rule}.md)"), rule.summary().into()]);
    format!(
        "# Rules\n\nEvery finding names its rule. `preapply explain RULE` prints the rule's \
         page.\n\n{}",
        table(["Rule", "What it finds"], rows)
    )
}
