use preapply_core::unstable::shell_word;
use preapply_core::{Finding, Location, ObjectId, Rule, Status};

use crate::unstable::*;

fn finding(rule: Rule, status: Status, address: &str, message: &str, help: &str) -> Finding {
    let mut finding = Finding::new(rule, status, message, help);
    finding.address = Some(address.parse().unwrap());
    finding.location = Some(Location::new("main.tf", 2));
    finding
}

/// An object that exists, and that nobody has allowed to be adopted.
fn unwanted(address: &str) -> Finding {
    let object = ObjectId::new("v1", "Secret", Some("team"), &address.replace(['.', '[', ']'], ""));
    let help = format!("Pass --adopt {}.", shell_word(address));
    let mut finding =
        finding(Rule::AlreadyExists, Status::Blocked, address, &format!("{object} exists."), &help);
    finding.object = Some(object);
    finding
}

fn sample() -> Report {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(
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
    findings.extend(["a.b[0]", "a.b[1]", "a.c"].map(unwanted));
    findings[5].message += " The apply would overwrite its data.k.";
    findings[5].location = Some(Location::new("other.tf", 9));
    let plan = Some(PlanTotals { add: 2, change: 0, destroy: 1 });
    Report { notes: vec!["A note.".into()], plan, ..Report::new(findings) }
        .with_source_lines(dir.path())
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
    let page = Report::new(vec![finding(
        Rule::Renamed,
        Status::Blocked,
        r#"a.b["``@x"]"#,
        "m",
        "h\n```\n@y",
    )])
    .to_markdown();
    assert!(
        page.contains(r#"``` a.b["``@x"] ```"#) && page.contains("  ````\n  | ```\n  @y\n  ````"),
        "{page}"
    );
}

#[test]
fn a_long_page_loses_its_least_urgent_findings_and_says_so() {
    let mut report = sample();
    let warning = |n| Finding::new(Rule::WouldHang, Status::Warning, "m", format!("Way {n}."));
    report.findings.extend((0..1000).map(warning));
    let page = report.to_markdown_within(2000);
    assert!(
        page.len() <= 2000
            && page.contains("kubernetes_secret.new")
            && page.contains("more left out"),
        "{page}"
    );
}

#[test]
fn the_adopt_line_covers_its_group_and_no_other_finding() {
    let line = |findings: &[Finding]| {
        let text = Report::new(findings.into()).render_text(false, Some(40));
        text.lines().map(str::trim).find(|line| line.starts_with("--adopt")).unwrap().to_owned()
    };
    let addresses = ["a.b[0]", "a.b[1]", "module.m[0].a.b", "module.m[1].a.b", "a.bc[0]"];
    let mut findings = Vec::from(addresses.map(unwanted));
    assert_eq!(line(&findings), "--adopt 'a.b[*]' --adopt 'module.m[*].a.b' --adopt 'a.bc[0]'");

    findings.truncate(2);
    findings.push(unwanted("a.b[2]"));
    findings[2].help = "Wait until it is gone.".into();
    assert_eq!(line(&findings), "--adopt 'a.b[0]' --adopt 'a.b[1]'");
}

#[test]
fn a_large_group_stays_short_and_hides_nothing_new() {
    let mut findings: Vec<_> = (0..500).map(|n| unwanted(&format!("a.b[{n}]"))).collect();
    findings[400].message += " The apply would remove its label.";
    let report = Report::new(findings);
    for page in [report.to_text(), report.to_markdown()] {
        assert!(page.lines().count() < 50 && page.contains("469 more like these"), "{page}");
        assert!(page.contains("a.b[400]") && page.contains("remove its label"), "{page}");
    }
}

#[test]
fn blocks_to_paste_are_joined_and_no_command_is_wrapped() {
    let renamed = |help: &str| finding(Rule::Renamed, Status::Blocked, "a.b", "m", help);
    let report = Report::new(vec![renamed("Run `terraform state mv a.first a.second`.")]);
    let text = report.render_text(false, Some(1));
    assert!(text.contains("`terraform state mv a.first a.second`"), "{text}");

    let block = |to| renamed(&format!("Add:\nmoved {{ to = {to} }}"));
    let text = Report::new(vec![block("a.b"), block("a.c")]).to_text();
    assert!(
        text.contains("Add:\n        moved { to = a.b }\n        moved { to = a.c }\n"),
        "{text}"
    );
}

#[test]
fn the_finished_steps_of_a_failed_apply_take_one_line() {
    let mut writes = Vec::from_iter((1..=30).map(|at| format!("Applied a.n{at}.")));
    writes.insert(25, "May have applied a.failed.".into());
    let report = Report { writes, attempts: Some(1), ..Report::default() };
    let lines = ["May have applied a.failed.", "Applied a.n1, a.n2, a.n3, a.n4, a.n5 and 25 more."];
    assert_eq!(report.closing_lines(), lines);
}

#[test]
fn the_verdict_warns_of_an_older_configuration_only_after_an_adoption_or_a_rename() {
    let verdict = |rule| {
        let findings = [(rule, Status::Repaired), (Rule::Drifted, Status::Warning)];
        let report = Report::new(findings.map(|(rule, it)| Finding::new(rule, it, "", "")).into());
        report.to_text().lines().last().unwrap().to_owned()
    };
    let start = "Ready, with 1 warning: 1 repaired. Apply this configuration next";
    assert_eq!(verdict(Rule::FailedCreate), format!("{start}."));
    assert_eq!(
        verdict(Rule::Renamed),
        format!("{start}: an older one may destroy what was renamed.")
    );
}

/// As the serde-sarif crate ships it.
fn published_sarif_schema() -> serde_json::Value {
    let metadata = std::process::Command::new(env!("CARGO"))
        .args(["metadata", "--format-version=1", "--locked"])
        .output()
        .unwrap();
    let metadata: serde_json::Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let package = metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "serde-sarif")
        .unwrap();
    let file = std::path::Path::new(package["manifest_path"].as_str().unwrap())
        .with_file_name("src/schema.json");
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

#[test]
fn sarif_follows_its_published_schema() {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:sarif", published_sarif_schema()).unwrap();
    let schema = compiler.compile("urn:sarif", &mut schemas).unwrap();
    let mut spaced = sample();
    spaced.findings[0].location = Some(Location::new("my modules/a.tf", 1));
    for report in
        [spaced, Report::default(), Report { error: Some("no".into()), ..Report::default() }]
    {
        let mut sarif: serde_json::Value = report.render(Format::Sarif).parse().unwrap();
        schemas.validate(&sarif, schema).unwrap();
        assert!(!sarif.to_string().contains("primaryLocationLineHash"));
        sarif["runs"][0]["results"] = serde_json::json!([{"level": "fatal"}]);
        assert!(schemas.validate(&sarif, schema).is_err());
    }
}

#[test]
fn an_error_is_no_clean_run_to_gitlab() {
    let report =
        Report { error: Some("hunter2".into()), ..Report::default() }.render(Format::Gitlab);
    assert!(report.contains("blocker") && !report.contains("hunter2"), "{report}");
}

#[test]
fn no_format_lets_a_cluster_command_its_host() {
    let text = "a\u{202e}b\u{9b}31m ##vso[task.setvariable] ##teamcity[x]\n```\n/merge";
    let report = Report::new(vec![finding(Rule::Refused, Status::Blocked, "a.b", text, text)]);
    for format in [Format::Text, Format::Json, Format::Markdown, Format::Sarif, Format::Gitlab] {
        let shown = report.render(format);
        assert!(
            !["\u{202e}", "\u{9b}", "##vso[", "##teamcity[", "\n/merge"]
                .iter()
                .any(|it| shown.contains(it)),
            "{shown}"
        );
    }
    assert_eq!(
        report.to_json().parse::<serde_json::Value>().unwrap()["findings"][0]["message"],
        text
    );
}
