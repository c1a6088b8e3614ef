//! `adopt --state`, which edits a file that someone saved by hand.

use std::fs;

use preapply_tests::{Run, binary};
use serde_json::json;

use crate::support::*;

#[test]
fn any_way_of_saving_gives_the_same_entry_and_a_wrong_file_is_left_alone() {
    let project = pending_adoption(r#"resource "terraform_data" "kept" { input = "naïve" }"#);
    let id = format!("{}/default", project.namespace);
    let file = project.dir.join("terraform.tfstate");
    let adopt_into = |contents: &[u8]| {
        fs::write(&file, contents).unwrap();
        let mut command = project.command(binary("preapply"));
        command.env("PATH", "").args([
            "adopt",
            "--state",
            "terraform.tfstate",
            DEFAULT_ACCOUNT,
            &id,
        ]);
        Run::of(&mut command)
    };
    let (text, minified) = (project.state_file(), project.state().to_string());

    let wrong_files = [
        (text[..text.len() / 2].to_owned(), "truncated"),
        (String::new(), "empty"),
        (json!({"version": 3, "serial": 1, "modules": []}).to_string(), "0.12"),
        (
            json!({"serial": 1, "encrypted_data": "AAAA", "encryption_version": "v0"}).to_string(),
            "encrypted",
        ),
        (
            json!({"format_version": "1.2", "planned_values": {}, "resource_changes": []})
                .to_string(),
            "plan",
        ),
        (format!(r#"{{"version": 4, "outputs": {}{}}}"#, "[".repeat(200), "]".repeat(200)), "128"),
    ];
    for (contents, cause) in wrong_files {
        adopt_into(contents.as_bytes()).exits(1).says("terraform.tfstate").says(cause);
        assert_eq!(project.state_file(), contents);
    }

    adopt_into(text.as_bytes()).exits(0);
    let expected = project.entries();
    assert_eq!(project.changes(&["-refresh=false"]), [format!("update {DEFAULT_ACCOUNT}")]);
    let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let from_powershell = from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [minified.into_bytes(), from_windows.into_bytes(), from_powershell] {
        adopt_into(&saved).exits(0);
        assert_eq!(project.entries(), expected);
    }
}
