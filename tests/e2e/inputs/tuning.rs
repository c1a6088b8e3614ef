//! The settings that make a plan faster, and the user's own, which come first.

use crate::support::*;

#[test]
fn a_plan_is_tuned_only_where_the_user_has_not_chosen() {
    let mut project = project().untuned();
    project.configure(hcl![r#"output "any" { value = 1 }"#]);
    let spy = project.spy(r#"[ "$1" != plan ] || echo "$GOGC,$TF_LOG_SDK" > "$lab/settings""#);
    let cases: [(&[(&str, &str)], &str); 4] = [
        (&[], "200,off"),
        (&[("GOGC", "50")], "50,off"),
        (&[("GOMEMLIMIT", "1GiB")], ",off"),
        (&[("TF_LOG", "trace"), ("TF_LOG_PATH", "log")], "200,"),
    ];
    for (chosen, settings) in cases {
        project.env.extend(chosen.iter().map(|(name, value)| (*name, value.into())));
        project.preapply(&["check", "--terraform", &spy]).exits(0);
        assert_eq!(project.read("../settings").trim(), settings, "with {chosen:?}");
        project.env.retain(|name, _| chosen.iter().all(|(own, _)| own != name));
    }
}
