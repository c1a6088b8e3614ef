use super::prelude::*;

const WARNING: &str = "injected-secret warning";
const INJECTED: &str = "app-dockercfg-x7k2p";

fn pull_secrets(before: &[&str], after: &[&str]) -> Scene {
    let values = named("app").with(json!({"image_pull_secret": names(before)}));
    let scene = Scene::new().live(account("app"), json!({})).plan(ACCOUNT, Action::Update, values);
    scene.change(ACCOUNT, |it| it.after["image_pull_secret"] = names(after))
}

#[test]
fn removing_an_injected_pull_secret_is_a_warning() {
    pull_secrets(&[INJECTED], &[]).finds(WARNING, "ignore_changes = [image_pull_secret]");
    pull_secrets(&[INJECTED, "own"], &["own"]).finds(WARNING, "your own entries");
}

#[test]
fn a_pull_secret_that_stays_may_stay_or_is_the_users_own_is_left_alone() {
    let unknown = json!({"image_pull_secret": true});
    for scene in [
        pull_secrets(&[INJECTED], &[INJECTED, "own"]),
        pull_secrets(&[INJECTED], &[]).change(ACCOUNT, |it| it.unknown = unknown),
        pull_secrets(&["own", "other-dockercfg-x7k2p", "app-dockercfg-production"], &[]),
    ] {
        assert_eq!(scene.outcome(), SILENT);
    }
}

#[test]
fn only_an_injected_annotation_of_a_namespace_comes_back() {
    let removing = |key: &str| {
        let scene = Scene::new().plan(NAMESPACE, Action::Update, team_namespace());
        scene.change(NAMESPACE, |it| it.before["metadata"][0]["annotations"] = json!({key: "s0"}))
    };
    removing("openshift.io/sa.scc.mcs").finds(WARNING, r#"annotations["openshift.io/sa.scc.mcs"]"#);
    assert_eq!(removing("openshift.io/description").outcome(), SILENT);
}
