//! An adopted release under `--expect`.

use super::*;

#[test]
fn an_adopted_release_gets_the_approved_values_and_no_others() {
    for (version, set) in [
        (HELM_3, r#"set = [{ name = "colour", value = file("colour") }]"#),
        (HELM_2, "set {\n name = \"colour\"\n value = file(\"colour\")\n }"),
    ] {
        let project = helm_project(version, &release("app", "app", set));
        helm(&project, &["install", "app", "./app", "--set", "colour=red"]);
        project.write("colour", "blue");
        project.terraform(&["plan", "-out=approved"]).exits(0);
        let gated = ["repair", "--adopt", APP, "--expect", "approved", "--out", "final"];

        project.write("colour", "green");
        project.report(&gated).exits(3).finding("plan-changed", "blocked").mentions("set[0].value");
        assert_eq!(project.state_file(), "");

        project.write("colour", "blue");
        project.report(&gated).exits(0).finding("already-exists", "repaired");
        project.terraform(&["apply", "final"]).exits(0);
        assert_eq!(project.live("configmaps/app")["data"]["colour"], "blue");
    }
}
