//! Commands and flags as a workflow file spells them.

/// The inputs that stand for a flag, and whether each is a switch.
const FLAGS: &[(&str, bool)] = &[
    ("adopt", false),
    ("all", true),
    ("apply-first", true),
    ("auto-approve", true),
    ("context", false),
    ("create-tokens", true),
    ("deny", false),
    ("diff", true),
    ("expect", false),
    ("fix-config", true),
    ("import-blocks", false),
    ("kubeconfig", false),
    ("lock-timeout", false),
    ("logs", true),
    ("no-dry-run", true),
    ("out", false),
    ("plan", false),
    ("reconcile", false),
    ("report", false),
    ("retries", false),
    ("selector", false),
    ("service-account", false),
    ("skip", false),
    ("strict", true),
    ("terraform", false),
    ("timeout", false),
    ("unstick-after", false),
    ("with-token", true),
];

/// `--adopt a.b` as `adopt: a.b`. `None` for what the Action has no input for.
pub(crate) fn as_inputs(code: &str) -> Option<String> {
    let words = shlex::split(code)?;
    let mut inputs = Vec::<(&str, Vec<&str>)>::new();
    // The step has its workspace, its folder and its plan's arguments already.
    let words = words.iter().map(String::as_str).skip_while(|it| it.starts_with("TF_WORKSPACE="));
    let mut words = words.take_while(|it| *it != "--").peekable();
    if words.next_if_eq(&"preapply").is_some() {
        let command = words.next_if(|word| ["check", "repair", "apply", "wait"].contains(word))?;
        inputs.push(("command", vec![command]));
        words.next_if_eq(&"-C").and_then(|_| words.next());
    }
    while let Some(flag) = words.next() {
        let &(name, is_switch) =
            FLAGS.iter().find(|(it, _)| flag.strip_prefix("--") == Some(it))?;
        let value =
            if is_switch { Some("true") } else { words.next_if(|it| !it.starts_with("--")) };
        match inputs.last_mut() {
            Some((last, values)) if *last == name => values.extend(value),
            _ => inputs.push((name, Vec::from_iter(value))),
        }
    }
    let inputs: Vec<_> = inputs.iter().map(|(name, values)| input(name, values)).collect();
    (!inputs.is_empty()).then(|| inputs.join(", "))
}

fn input(name: &str, values: &[&str]) -> String {
    match values {
        [] => name.into(),
        [value] if value.starts_with(char::is_alphanumeric) && !value.contains([':', '#']) => {
            format!("{name}: {value}")
        }
        [value] => format!("{name}: '{}'", value.replace('\'', "''")),
        _ => format!("{name}: |\n  {}", values.join("\n  ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_needs_no_word_of_where_it_runs() {
        assert_eq!(
            as_inputs("TF_WORKSPACE=a preapply repair -C infra --apply-first -- -destroy").unwrap(),
            "command: repair, apply-first: true"
        );
    }

    #[test]
    fn flags_become_yaml_and_other_code_stays() {
        for (code, yaml) in [
            ("preapply repair", "command: repair"),
            ("--create-tokens", "create-tokens: true"),
            ("--timeout", "timeout"),
            ("--skip 'refused=a.b[0]'", "skip: refused=a.b[0]"),
            ("--skip refused=a.b --skip refused=a.c", "skip: |\n  refused=a.b\n  refused=a.c"),
            ("--adopt 'a.b[*]'", "adopt: a.b[*]"),
            (r#"--adopt 'a.b["it'\''s: #1"]'"#, r#"adopt: 'a.b["it''s: #1"]'"#),
            ("--adopt a.b --adopt 'a.c[0]'", "adopt: |\n  a.b\n  a.c[0]"),
        ] {
            assert_eq!(as_inputs(code).as_deref(), Some(yaml));
        }
        for code in
            ["", "preapply undo --run 2", "terraform show x", "-target=a.b", "--format json"]
        {
            assert_eq!(as_inputs(code), None);
        }
    }

    #[test]
    fn every_input_that_is_also_a_flag_is_listed() {
        let manifest = include_str!("../../../action.yml");
        let inputs = manifest.split("\ninputs:\n").nth(1).and_then(|it| it.split("\n\n").next());
        let names =
            inputs.unwrap().lines().filter_map(|it| it.strip_prefix("  ")?.strip_suffix(':'));
        let own = "command working-directory plan-args namespaces comment github-token \
                   allow-on-pull-request binary";
        let mut flags: Vec<_> = names.filter(|it| !own.split(' ').any(|own| own == *it)).collect();
        flags.retain(|name| FLAGS.iter().all(|(listed, _)| listed != name));
        assert_eq!(flags, [""; 0]);
    }
}
