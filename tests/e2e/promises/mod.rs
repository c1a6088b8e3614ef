//! The guarantees of docs/safety.md, each against the case that would break it.

mod adoption;
mod approval;
mod connections;
mod creating_ahead;
mod rehearsal;
mod reporting;
mod undo;

use preapply_tests::Project;

use crate::support::*;

/// A stand-in for `--terraform` that runs `command` once, right after the first push.
fn after_first_push(project: &Project, command: &str) -> String {
    project.spy(&format!(
        r#"[ -e "$lab/broken" ] && echo "Error: the backend is away" >&2 && exit 1
        case "$*" in "state push"*)
          "$real" "$@"; code=$?
          mkdir "$lab/hooked" 2> /dev/null && {{ {command}; }}
          exit $code
        esac"#
    ))
}
