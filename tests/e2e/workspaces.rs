//! Two jobs in one folder, each with its own workspace.

use crate::support::*;

#[test]
fn a_run_stays_in_the_workspace_that_it_began_in() {
    for began_in in ["default", "production"] {
        let mut project = pending_adoption("");
        for name in ["staging", "production"] {
            project.terraform(&["workspace", "new", name]).exits(0);
        }
        project.terraform(&["workspace", "select", began_in]).exits(0);
        let other_job =
            r#"case "$*" in "state push"*) printf staging > .terraform/environment; esac"#;
        let spy = project.spy(other_job);
        project
            .report(&["repair", "--terraform", &spy])
            .exits(0)
            .finding("already-exists", "repaired");

        assert_eq!(project.read(".terraform/environment"), "staging");
        assert!(project.state()["resources"][0].is_null());
        project.env.insert("TF_WORKSPACE", began_in.into());
        assert_eq!(project.state()["resources"][0]["name"], "default");
    }
}
