use preapply_core::{Highlight, ObjectId};

use super::*;
use ChangeAction::{Create, Delete, Replace, Update};

fn change(action: ChangeAction, kind: &str, name: &str, highlights: &[(Topic, &str)]) -> Change {
    let object = ObjectId::new("v1", kind, (!kind.starts_with("Cluster")).then_some("shop"), name);
    let mut change = Change::new("helm_release.app".parse().unwrap(), action, object);
    change.highlights =
        highlights.iter().map(|(topic, text)| Highlight::new(*topic, *text)).collect();
    change.fields.extend((action == Update).then(|| "metadata.labels.chart".into()));
    change.is_in_release = true;
    change
}

fn many(action: ChangeAction, kind: &str, count: usize) -> Vec<Change> {
    (0..count).map(|at| change(action, kind, &format!("n{at}"), &[])).collect()
}

fn report(mut changes: Vec<Change>) -> Report {
    changes.sort_by_key(|it| it.action);
    Report { changes, ..Report::default() }
}

fn upgrade() -> Report {
    let mut changes = vec![
        change(Update, "ConfigMap", "web", &[]),
        change(Update, "Service", "web", &[(Topic::Traffic, "opens load balancer port 80")]),
        change(
            Update,
            "ClusterRole",
            "web",
            &[(Topic::Rights, "grants list on secrets"), (Topic::Privilege, "read Secrets")],
        ),
        change(Update, "Deployment", "web", &[(Topic::Image, "image web:1 -> web:2")]),
        change(Replace, "Job", "migrate", &[(Topic::Image, "image web:2")]),
        change(Replace, "ServiceAccount", "migrate", &[]),
        change(Delete, "Secret", "old", &[]),
        change(Create, "Secret", "new", &[]),
    ];
    changes[0].other_fields.push("data.colour".into());
    (changes[3].restarts_pods, changes[4].is_hook, changes[5].is_hook) = (true, true, true);
    report([changes, many(Update, "Role", 200)].concat())
}

#[test]
fn an_upgrade_leads_with_what_a_reviewer_would_ask_about() {
    let expected = "\
helm_release.app: 1 to delete, 204 to update, 1 to create, restarts 1 workload, runs 1 hook
  - delete Secret shop/old
  ! update Deployment shop/web (restarts pods): image web:1 -> web:2
  ! update ClusterRole web: grants list on secrets
  ! update Service shop/web: opens load balancer port 80
  + hook Job shop/migrate: image web:2
  ! update ConfigMap shop/web: data.colour
  + create Secret shop/new
  ! update 200 objects: version labels only

Ready: Nothing to repair.
";
    assert_eq!(upgrade().to_text(), expected);
}

#[test]
fn an_install_names_what_runs_and_how_far_its_rights_reach() {
    let role = |kind, name, words| {
        change(Create, kind, name, &[(Topic::Rights, "grants"), (Topic::Privilege, words)])
    };
    let told = vec![
        role("ClusterRole", "a", "read Secrets"),
        role("Role", "b", "run pods"),
        change(Create, "Deployment", "web", &[(Topic::Image, "image web:1")]),
    ];
    let text =
        report([told, many(Create, "NetworkPolicy", 2), many(Create, "Ingress", 60)].concat())
            .to_text();
    let expected = "\
helm_release.app: 65 to create
  + create Deployment shop/web: image web:1
  + create 1 ClusterRole and 1 Role: may read Secrets in any namespace; run pods in a namespace
  + create 60 Ingresses and 2 NetworkPolicies
";
    assert!(text.starts_with(expected), "{text}");
}

#[test]
fn every_delete_is_named_and_stays_open_in_markdown() {
    let uninstall = report(many(Delete, "Secret", 70));
    assert!(uninstall.to_text().lines().count() < 5);
    assert!((0..70).all(|at| uninstall.to_markdown().contains(&format!("shop/n{at}"))));
    assert!(!uninstall.to_markdown().contains("<details>"));
    let page = upgrade().to_markdown();
    let (open, folded) = page.split_once("<details>").unwrap();
    assert!(open.contains("delete Secret shop/old") && folded.contains("web:1 -> web:2"), "{page}");
}

#[test]
fn values_and_addresses_stay_text_and_within_the_limit() {
    let mut report = upgrade();
    report.changes.iter_mut().for_each(|it| it.diff = Some("+ ::error::```\n".repeat(50)));
    assert!(report.to_text().lines().all(|line| !line.trim_start().starts_with("::")));
    assert!(report.to_markdown().contains("````diff\n"));
    for limit in [400, 700, 65_000] {
        let page = report.to_markdown_within(limit);
        assert!(page.len() <= limit && page.contains("delete Secret shop/old"), "{page}");
    }
    report
        .changes
        .iter_mut()
        .for_each(|it| it.address = r#"a.b["</summary><b>"]"#.parse().unwrap());
    assert!(report.to_markdown().contains(r#"<code>a.b["&lt;/summary&gt;&lt;b&gt;"]</code>"#));
}
