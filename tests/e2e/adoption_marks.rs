//! The mark on an adopted entry says whether an apply was due.

use serde_json::json;

use crate::support::*;

#[test]
fn an_adoption_that_needs_no_update_has_a_mark_of_its_own() {
    let project = project_with_namespace();
    let labels = r#"labels = { team = "shop" }"#;
    // A config map is rehearsed, and an account is not.
    for (plural, kind) in
        [("configmaps", "config_map_v1"), ("serviceaccounts", "service_account_v1")]
    {
        let live = |team| json!({"metadata": {"labels": {"team": team}}, "automountServiceAccountToken": true});
        project.create(&format!("{plural}/same"), live("shop"));
        project.create(&format!("{plural}/other"), live("bank"));
        let block = |name| resource(&format!("{kind}.{name}"), name).metadata(labels);
        project.configure(hcl![block("same"), block("other")]);
        project.report(&["repair", "--adopt", "*"]).exits(0);

        let marks =
            |name| project.entries()[&format!("kubernetes_{kind}.{name}")]["dependencies"].clone();
        assert_eq!(marks("same"), json!(["preapply_adoption_v1.needed_no_update"]), "{kind}");
        assert_eq!(marks("other"), json!(["preapply_adoption_v1.unapplied"]), "{kind}");
        project.apply(&[]).exits(0).says("1 changed");
        assert_eq!([marks("same"), marks("other")], [json!(null), json!(null)], "{kind}");
    }
}
