use preapply_core::{ObjectId, Rule};

use super::*;

fn finding(rule: Rule, status: Status, address: &str, message: &str, help: &str) -> Finding {
    let mut finding = Finding::new(rule, status, message, help);
    finding.address = Some(address.parse().unwrap());
    finding.location = Some(Location::new("main.tf", 2));
    finding
}

fn sample() -> Report {
    let dir = tempfile::tempdir().unwrap();
    fs::write(
        dir.path().join("main.tf"),
        "\nresource \"kubernetes_secret\" \"new\" { data = \"hunter2\" }",
    )
    .unwrap();
    let mut findings = vec![
        finding(
            Rule::Renamed,
            Status::Blocked,
            "kubernetes_secret.new",
            "It would be destroyed.",
            "Add:\nmoved {\n  from = a.b\n}",
        ),
        finding(
            Rule::AlreadyExists,
            Status::Repaired,
            r#"module.m["k"].kubernetes_secret.a[0]"#,
            "It exists.",
            "Adopted it.",
        ),
        Finding::new(
            Rule::ClusterUnknown,
            Status::Warning,
            "It was not checked.",
            "Run `preapply repair` later.",
        ),
    ];
    findings[1].object = Some(ObjectId::new("v1", "Secret", Some("team"), "a"));
    findings[1].location = None;
    Report { notes: vec!["A note.".into()], ..Report::new(findings) }.with_source_lines(dir.path())
}

#[test]
fn each_form_reads_as_reviewed() {
    insta::assert_snapshot!("text", sample().to_text());
    insta::assert_snapshot!("markdown", sample().to_markdown());
    insta::assert_snapshot!("json", sample().to_json());
    assert_eq!(Report::default().to_text(), "Ready: Nothing to repair.\n");
}

#[test]
fn the_most_urgent_finding_sets_the_exit_code() {
    let code = |statuses: &[Status]| {
        Report::new(
            statuses.iter().map(|&status| Finding::new(Rule::Renamed, status, "", "")).collect(),
        )
        .exit_code()
    };
    assert_eq!(code(&[Status::Warning, Status::Repaired]), 0);
    assert_eq!(code(&[Status::Repaired, Status::Repairable]), 2);
    assert_eq!(code(&[Status::Repairable, Status::Blocked]), 3);
}

#[test]
fn users_text_is_no_command_to_a_runner_or_a_terminal() {
    let hostile = "a ##[error]b\n  ::set-output name=x::y\r::z \x1b[2J";
    let report = Report::new(vec![finding(
        Rule::Renamed,
        Status::Blocked,
        r###"a.b["\n::x ##[y]"]"###,
        hostile,
        hostile,
    )]);
    for output in [
        report.to_text(),
        report.render_text(false, Some(1)),
        report.to_markdown(),
        report.to_json(),
    ] {
        assert!(!output.contains("##[") && !output.contains(['\x1b', '\r']), "{output}");
        assert!(output.lines().all(|line| !line.trim_start().starts_with("::")), "{output}");
    }
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&report.to_json()).unwrap()["findings"][0]["message"],
        hostile
    );
}

#[test]
fn users_text_is_no_markup() {
    assert_eq!(
        markdown_text("# <b>@team</b> [x](https://www.y) #1 *\n`"),
        r"\# &lt;b&gt;@&#8203;team&lt;/b&gt; \[x\](https:&#8203;//www&#8203;.y) #&#8203;1 \* \`"
    );
    let page = Report::new(vec![finding(
        Rule::Renamed,
        Status::Blocked,
        r#"a.b["``@x"]"#,
        "m",
        "h\n```\n@y",
    )])
    .to_markdown();
    assert!(
        page.contains(r#"``` a.b["``@x"] ```"#) && page.contains("  ````\n  ```\n  @y\n  ````"),
        "{page}"
    );
}

#[test]
fn a_long_page_loses_its_least_urgent_findings_and_says_so() {
    let mut report = sample();
    report.findings.extend(vec![report.findings[2].clone(); 1000]);
    let page = report.to_markdown_within(2000);
    assert!(
        page.len() <= 2000
            && page.contains("kubernetes_secret.new")
            && page.contains("more left out"),
        "{page}"
    );
}
