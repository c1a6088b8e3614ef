//! No two files of a crate import each other, directly or through others.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, ensure};
use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use regex::Regex;
use walkdir::WalkDir;

use crate::shell;

pub(super) fn check() -> Result<()> {
    for package in fs::read_dir(shell::root().join("crates"))? {
        let (source, mut modules) = (package?.path().join("src"), BTreeMap::new());
        for file in WalkDir::new(&source) {
            let path = file?.into_path();
            let name = path.strip_prefix(&source)?.to_string_lossy().replace('\\', "/");
            if let Some(name) = name.strip_suffix(".rs").filter(|it| !it.contains("tests")) {
                let module = format!("crate::{}", name.trim_end_matches("/mod").replace('/', "::"));
                modules.insert(module, fs::read_to_string(&path)?);
            }
        }
        let found = cycles(&modules)?;
        ensure!(found.is_empty(), "in {}, these import each other: {found:?}", source.display());
    }
    Ok(())
}

/// `modules` has the text of each, by its path. A module may use what the one around it declares.
fn cycles(modules: &BTreeMap<String, String>) -> Result<Vec<Vec<&str>>> {
    let import = Regex::new(r"(?m)^(?:pub\S* )?use (crate|super)::([\w:]*)(\{[^;]*)?")?;
    let (names, mut edges) = (Vec::from_iter(modules.keys()), Vec::new());
    for (from, (module, text)) in modules.iter().enumerate() {
        let parent = module.rsplit_once("::").map_or("", |(parent, _)| parent);
        for found in import.captures_iter(text) {
            let root = if &found[1] == "super" { parent } else { "crate" };
            for item in found.get(3).map_or("", |it| it.as_str()).split(',') {
                let path =
                    format!("{root}::{}{}", &found[2], item.trim_matches(['{', '}', ' ', '\n']));
                let target = names.iter().rposition(|it| is_within(&path, it));
                edges.extend(
                    target.filter(|&to| !is_within(module, names[to])).map(|to| (from, to)),
                );
            }
        }
    }
    let groups = tarjan_scc(&DiGraph::<(), (), usize>::from_edges(edges)).into_iter();
    let named = groups.map(|group| Vec::from_iter(group.iter().map(|it| &**names[it.index()])));
    Ok(named.filter(|group| group.len() > 1).collect())
}

fn is_within(path: &str, module: &str) -> bool {
    format!("{path}::").starts_with(&format!("{module}::"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_found_through_any_form_of_import() {
        let sizes = |last: &str| {
            let files = [
                ("crate::a", "use crate::{Error, b};"),
                ("crate::b", "use crate::c::d::{self, Thing};"),
                ("crate::c::d", "use super::e::Other;"),
                ("crate::c::e", last),
            ];
            let modules = files.map(|(name, text)| (name.to_owned(), text.to_owned())).into();
            Vec::from_iter(cycles(&modules).unwrap().iter().map(Vec::len))
        };
        assert_eq!(sizes("use crate::a::First;"), [4]);
        assert_eq!(sizes("use crate::abc::First;"), [0; 0]);
    }

    #[test]
    fn the_workspace_has_none() {
        check().unwrap();
    }
}
