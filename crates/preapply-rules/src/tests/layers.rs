//! The direction of imports between the folders of this crate.

use std::fs;
use std::path::{Path, PathBuf};

use preapply_core::Rule;

use regex::Regex;

/// Each may use those before it.
const LAYERS: [&str; 3] = ["facts", "remedies", "rules"];

/// The code of each file in `layer`, without comments and unit tests.
fn sources(layer: &str) -> Vec<(PathBuf, String)> {
    let mut folders = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer)];
    let mut files = Vec::new();
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if !path.ends_with("tests.rs") {
                let text = fs::read_to_string(&path).unwrap();
                let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
                let code: Vec<_> =
                    code.filter(|line| !line.trim_start().starts_with("//")).collect();
                files.push((path, code.join("\n")));
            }
        }
    }
    assert!(!files.is_empty(), "{layer} has no files");
    files
}

#[test]
fn each_folder_uses_only_those_before_it() {
    let import = Regex::new(r"crate::(\{|\w+)|super::super").unwrap();
    for (position, layer) in LAYERS.iter().enumerate() {
        for (path, code) in sources(layer) {
            for found in import.captures_iter(&code) {
                let is_allowed =
                    found.get(1).is_some_and(|used| LAYERS[..=position].contains(&used.as_str()));
                assert!(is_allowed, "{} uses {}", path.display(), &found[0]);
            }
        }
    }
}

#[test]
fn rules_holds_one_file_for_each_rule_and_none_uses_another() {
    let sibling = Regex::new(r"(super|crate::rules)::(\w+|\{)").unwrap();
    for (path, code) in sources("rules").iter().filter(|(path, _)| !path.ends_with("mod.rs")) {
        let id = path.file_stem().unwrap().to_str().unwrap().replace('_', "-");
        assert!(id.parse::<Rule>().is_ok(), "{} is no rule", path.display());
        for found in sibling.captures_iter(code) {
            assert_eq!(&found[2], "Logic", "in {}", path.display());
        }
    }
}
