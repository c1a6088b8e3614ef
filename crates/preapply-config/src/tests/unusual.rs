//! Files that the parser refuses, and files at the limits.

use preapply_core::Location;
use preapply_core::unstable::Automount;
use preapply_providers::unstable::Arguments;

use super::*;

/// Each refers to `a.b`, and Terraform accepts it.
const REFUSED: &[&str] = &[
    r#"{ k = a.b.id, k = "again" }"#,
    "<<END\nBEGIN \"{\nEND IF; $${x.y} ${a.b[0].id}\n  END",
    "<<-END\r\n  END # ${a.b.id}\r\n  END",
    "{\n for k, v in a.b : k => v\n ? 1 # } x.y\n : 2\n}",
    r#"f({ k = 1, k = "x.y \" ${g("}")}" }, /* x.y */ a["b"].*.id)"#,
];

#[test]
fn what_the_parser_refuses_costs_one_value_at_most() {
    for expression in REFUSED {
        let text = format!(
            "terraform {{\n  backend s3 {{}}\n}}\nresource \"a\" \"b\" {{}}\nresource \"x\" \"y\" \
             {{}}\nresource \"kubernetes_pod\" \"p\" {{\n  provider = kubernetes.east\n  spec \
             {{\n    value = {expression}\n  }}\n}}\nprovider \"kubernetes\" {{\n  host = \
             {expression}\n}}"
        );
        let project = Project::new(&[("main.tf", &text)]);
        let (loaded, pod) = (project.load(), project.block("kubernetes_pod.p"));
        assert_eq!(loaded.config.unread, [], "{expression}");
        assert_eq!(pod.location, Some(Location::new("main.tf", 6)));
        assert_eq!(pod.provider.to_string(), "kubernetes.east");
        assert_eq!(names(pod.references), ["a.b"], "{expression}");
        let Evaluation::Needs(probe) = project.evaluate(Arguments::All, json!({})) else {
            panic!("{expression} has a value")
        };
        assert!(probe.expression.contains(expression), "{}", probe.expression);

        let Automount::Omitted(_, Some(edit)) = pod.automount else { panic!("no edit") };
        insert(project.0.path(), [&edit]).unwrap();
        assert_eq!(project.block("kubernetes_pod.p").automount, Automount::Literal(true));
    }
}

#[test]
fn json_keeps_repeated_names_and_refused_templates() {
    let text = r#"{"resource": {"a": {"b": {}}},
        "resource": {"c": {"d": {"input": "$${x} \\ ${f({k = 1, k = a.b.id})}"}}}}"#;
    assert_eq!(names(Project::new(&[("main.tf.json", text)]).block("c.d").references), ["a.b"]);
}

#[test]
fn what_cannot_be_read_is_located_and_is_no_error() {
    for (name, text) in [
        ("x.tf", "resource a b {}\nresource c d {\n  e = \"f\n}"),
        ("x.tf", "resource a b {\n  what is this\n}"),
        ("x.tf", "resource a b {}\n}"),
        ("x.tf", "resource a b {}\nmodule m { providers = { k = k.a, k = k.b } }"),
        ("x.tf.json", "{\n]"),
    ] {
        let config = Project::new(&[(name, text)]).load().config;
        assert_eq!(config.unread, [Location::new(name, 2)], "{text}");
        assert_eq!(config.resources.len(), usize::from(name == "x.tf"), "{text}");
    }
}

#[test]
fn nesting_and_chains_are_read_up_to_the_limit_and_refused_past_it() {
    let (depth, operators) = (("128 levels", 60), ("1024 operators", 1000));
    for (open, close, (limit, fits)) in [
        ("(", ")", depth),
        ("[", "]", depth),
        ("{ a = ", "}", depth),
        ("f(", ")", depth),
        ("\"${", "}\"", depth),
        ("a.b + ", "", operators),
        ("a.b ||\n", "", operators),
        ("a.b ? 1 : ", "", operators),
        ("!", "", operators),
    ] {
        for (count, refusal) in [(fits, None), (20_000, Some(limit))] {
            let value = format!("({}1{})", open.repeat(count), close.repeat(count));
            let native = format!("resource a b {{\n  v = {value}\n}}");
            let json = json!({"resource": {"a": {"b": {"v": format!("${{{value}}}")}}}});
            assert_limit("main.tf", &native, refusal);
            assert_limit("main.tf.json", &json.to_string(), refusal);
        }
    }
    for (count, refusal) in [(60, None), (20_000, Some(depth.0))] {
        let nest = |open: &str, close: &str| open.repeat(count) + &close.repeat(count);
        assert_limit("main.tf", &nest("a {\n", "}\n"), refusal);
        let directives = nest("%{ if a }", "%{ endif }");
        assert_limit("main.tf", &format!("locals {{ a = \"{directives}\" }}"), refusal);
        assert_limit("main.tf.json", &nest("[", "]"), refusal);
    }
    assert_limit("main.tf", &format!("locals {{\n{}}}", "a = -1\n".repeat(2000)), None);
    assert_limit("main.tf", &"#".repeat((64 << 20) + 1), Some("64 MiB"));
}

#[track_caller]
fn assert_limit(name: &str, text: &str, limit: Option<&str>) {
    match (Project::new(&[(name, text)]).try_load(false), limit) {
        (Ok(loaded), None) => assert_eq!(loaded.config.unread, []),
        (Err(Error(message)), Some(limit)) => {
            assert!(message.starts_with(name) && message.contains(limit), "{message}");
        }
        (loaded, _) => panic!("{:?} for {:.60}", loaded.err(), text),
    }
}
