//! The files that a run writes take the place of nothing else.

use super::*;

#[test]
fn configuration_and_state_are_spared_and_earlier_outputs_replaced() {
    let project = project_with_namespace();
    project.configure(hcl![resource("config_map_v1.c", "c")]);
    project.apply(&[]).exits(0);
    std::os::unix::fs::symlink("terraform.tfstate", project.dir.join("link")).unwrap();
    let files = || (project.read("main.tf"), project.state_file());
    let before = files();
    for name in ["main.tf", "terraform.tfstate", "link"] {
        for flag in ["--out=", "--report=json=", "--import-blocks="] {
            let run = project.preapply(&["check", &format!("{flag}{name}")]).exits(1);
            run.says(&format!("{name} is not a")).says("so it is left as it is");
            assert_eq!(files(), before, "{flag}{name}");
        }
    }
    for _ in 0..2 {
        let outputs = ["--out=saved", "--report=json=r.json", "--import-blocks=imports.tf"];
        project.report(&[&["check"], &outputs[..]].concat()).finds_nothing();
    }
    project.apply(&["saved"]).exits(0);
}
