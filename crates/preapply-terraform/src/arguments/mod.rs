//! The user's arguments to `plan`.

mod once;
mod saved;
pub(crate) mod words;

use std::collections::BTreeSet;
use std::env;
use std::fmt::Display;

use preapply_core::Address;
use preapply_core::unstable::{is_true, shell_word};
use tokio::process::Command;

use crate::error::Error;

/// Flags whose value may follow as a word of its own.
const TAKES_VALUE: &[&str] = &[
    "var",
    "var-file",
    "target",
    "target-file",
    "exclude",
    "exclude-file",
    "replace",
    "parallelism",
    "lock-timeout",
];
const TARGETING: &[&str] = &["target", "target-file", "exclude", "exclude-file"];
/// The flags that say what is planned.
const SCOPE: &[&str] = &["target", "target-file", "exclude", "exclude-file", "replace", "destroy"];
/// The flags that an apply takes beside a saved plan, but for variables.
const OF_AN_APPLY: &[&str] = &["parallelism", "no-color", "compact-warnings"];
const REFUSED: &[(&[&str], &str)] = &[
    (&["refresh-only", "invoke"], "such a plan changes no object, and needs no repair"),
    (&["out"], "pass `--out FILE` to preapply itself, before the `--`"),
    (&["state", "state-out", "backup"], "set the path in a `backend \"local\"` block"),
    (&["generate-config-out", "h", "help", "v", "version"], "run that plan yourself"),
];

/// Arguments that are fit to go to every plan.
#[derive(Clone, Debug, Default)]
pub struct PlanArgs(Vec<Flag>);

#[derive(Clone, Debug)]
struct Flag {
    name: String,
    words: Vec<String>,
    /// It came from the environment, and so may hold what no argument list should.
    is_private: bool,
}

impl Flag {
    fn new(name: &str, value: impl Display) -> Self {
        Self { name: name.into(), words: vec![format!("-{name}={value}")], is_private: false }
    }

    fn value(&self) -> &str {
        match &self.words[..] {
            [word] => word.split_once('=').map_or("", |(_, value)| value),
            words => words.last().map_or("", String::as_str),
        }
    }
}

impl PlanArgs {
    /// `given`, after those that Terraform would take from the environment.
    pub fn new(given: &[String]) -> Result<Self, Error> {
        let mut flags = Vec::new();
        for variable in ["TF_CLI_ARGS_plan", "TF_CLI_ARGS"] {
            let line = env::var_os(variable).unwrap_or_default();
            let words = words::split(&line.to_string_lossy()).ok_or_else(|| {
                Error::Setup(format!(
                    "Terraform cannot split {variable}; close each quote, and put values that \
                     hold parentheses, backticks or backslashes in single quotes"
                ))
            })?;
            let parsed = parse(&words, variable)?.into_iter();
            flags.extend(parsed.map(|flag| Flag { is_private: true, ..flag }));
        }
        flags.extend(parse(given, "the plan arguments")?);
        Ok(Self(flags))
    }

    /// Whether any of them can make a plan differ from one that was made without them.
    pub fn shapes_the_plan(&self) -> bool {
        self.has_any(SCOPE) || self.has_any(&["var", "var-file"])
    }

    /// The flags about variables, and those that say what is planned, for a shell. A `-var` takes
    /// its value from the environment, and stops the shell if that has none.
    pub fn for_pasting(&self) -> [Vec<String>; 2] {
        let word = |flag: &Flag| match (&*flag.name, flag.value()) {
            ("var", pair) => {
                let is_name = |name: &&str| {
                    name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
                };
                let name = pair.split_once('=').map(|(name, _)| name.trim()).filter(is_name)?;
                Some(format!("-var \"{name}=${{TF_VAR_{}:?}}\"", name.replace('-', "_")))
            }
            (name, "") => Some(format!("-{name}")),
            (name, value) => Some(format!("-{name}={}", shell_word(value))),
        };
        [&["var", "var-file"], SCOPE].map(|names| {
            self.0
                .iter()
                .filter(|it| !it.is_private && names.contains(&&*it.name))
                .filter_map(word)
                .collect()
        })
    }

    /// Adds a `-target`.
    pub fn target(&mut self, address: &Address) {
        self.0.push(Flag::new("target", address));
    }

    /// The same with `targets`, if there are any, in place of the user's own targeting.
    pub(crate) fn narrowed_to(&self, targets: &[Address]) -> Self {
        let mut args = self.clone();
        args.0.retain(|flag| targets.is_empty() || !TARGETING.contains(&flag.name.as_str()));
        targets.iter().for_each(|address| args.target(address));
        args
    }

    /// Takes out each `-replace` of something that is `done`.
    pub(crate) fn drop_replacements(&mut self, done: &BTreeSet<Address>) {
        self.0.retain(|it| {
            it.name != "replace" || !it.value().parse().is_ok_and(|at| done.contains(&at))
        });
    }

    /// Whether they ask for a destroy. The last such flag counts.
    pub fn is_destroy(&self) -> bool {
        self.0
            .iter()
            .rfind(|flag| flag.name == "destroy")
            .is_some_and(|it| it.value().is_empty() || is_true(it.value()))
    }

    pub(crate) fn is_targeted(&self) -> bool {
        self.has_any(TARGETING)
    }

    /// Whether only what is named is planned. OpenTofu refuses a `-target` beside an `-exclude`.
    pub(crate) fn names_targets(&self) -> bool {
        self.has_any(&TARGETING[..2])
    }

    pub(crate) fn pass_all(&self, command: &mut Command) {
        // With `-json`, errors would go to the output that nobody reads.
        self.pass(command, |name| name != "json");
    }

    /// Passes on those that bear on how an apply runs, and the same of `TF_CLI_ARGS_apply`.
    pub(crate) fn pass_to_apply(&self, command: &mut Command) {
        const VARIABLE: &str = "TF_CLI_ARGS_apply";
        let words = words::split(&env::var(VARIABLE).unwrap_or_default()).unwrap_or_default();
        let own = parse(&words, VARIABLE).unwrap_or_default();
        let wanted = self.0.iter().chain(&own).filter(|it| OF_AN_APPLY.contains(&&*it.name));
        command.args(wanted.flat_map(|flag| &flag.words));
    }

    pub(crate) fn pass_variables(&self, command: &mut Command) {
        self.pass(command, |name| matches!(name, "var" | "var-file"));
    }

    fn pass(&self, command: &mut Command, is_wanted: impl Fn(&str) -> bool) {
        let wanted = self.0.iter().filter(|flag| is_wanted(&flag.name));
        let (private, given): (Vec<&Flag>, Vec<&Flag>) = wanted.partition(|flag| flag.is_private);
        command.env("TF_CLI_ARGS", words::join(private.iter().flat_map(|flag| &flag.words)));
        command.args(given.iter().flat_map(|flag| &flag.words));
    }

    fn has_any(&self, names: &[&str]) -> bool {
        self.0.iter().any(|flag| names.contains(&flag.name.as_str()))
    }
}

fn parse(words: &[String], origin: &str) -> Result<Vec<Flag>, Error> {
    let (mut flags, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        // A stray word may be half of a secret, so it is not quoted.
        let flag = word.strip_prefix("--").or_else(|| word.strip_prefix('-'));
        let Some(flag) = flag.filter(|flag| !flag.is_empty()) else {
            return Err(Error::Setup(format!(
                "a word in {origin} is not a flag; quote values that hold spaces, and name the \
                 root module with -C"
            )));
        };
        let name = flag.split('=').next().unwrap_or(flag);
        if let Some((_, way_out)) = REFUSED.iter().find(|(names, _)| names.contains(&name)) {
            return Err(Error::Setup(format!("-{name} is refused in {origin}; {way_out}")));
        }
        // Terraform would take the next of preapply's own flags for the value.
        let missing = || Error::Setup(format!("-{name} has no value in {origin}; add one"));
        let value =
            TAKES_VALUE.contains(&flag).then(|| words.next().ok_or_else(missing)).transpose()?;
        flags.push(Flag {
            name: name.into(),
            words: [word].into_iter().chain(value).cloned().collect(),
            is_private: false,
        });
    }
    Ok(flags)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn args(line: &str) -> Result<PlanArgs, Error> {
        parse(&words::split(line).unwrap(), "the test").map(PlanArgs)
    }

    /// The arguments and `TF_CLI_ARGS`.
    fn passed(pass: impl Fn(&mut Command)) -> (Vec<String>, String) {
        let mut command = Command::new("terraform");
        pass(&mut command);
        let (command, text) =
            (command.as_std(), |word: &std::ffi::OsStr| word.display().to_string());
        let variable = command.get_envs().find_map(|(_, value)| value).unwrap();
        (command.get_args().map(text).collect(), text(variable))
    }

    #[test]
    fn what_came_from_the_environment_stays_there() {
        let mut args = args("-var 'password=a b' -target=x.y").unwrap();
        args.0[0].is_private = true;
        assert_eq!(
            passed(|plan| args.pass_all(plan)),
            (vec!["-target=x.y".into()], "'-var' 'password=a b'".into())
        );
    }

    #[test]
    fn a_value_is_never_read_as_a_flag() {
        let args = args("-var -destroy=1 --var-file=a -target x.y -json").unwrap();
        assert_eq!(
            passed(|plan| args.pass_variables(plan)).0,
            ["-var", "-destroy=1", "--var-file=a"]
        );
        assert_eq!(
            passed(|plan| args.pass_all(plan)).0,
            ["-var", "-destroy=1", "--var-file=a", "-target", "x.y"]
        );
        assert!(args.is_targeted());
    }

    #[test]
    fn every_spelling_of_a_refused_flag_is_refused() {
        for line in ["--refresh-only", "-refresh-only=true", "-out x", "-state=x", "-refresh-only"]
        {
            assert!(args(line).unwrap_err().to_string().contains("is refused"), "{line}");
        }
    }

    #[test]
    fn the_last_destroy_flag_counts() {
        let lines = ["-destroy", "--destroy=true", "-destroy -destroy=false", "-var -destroy"];
        assert_eq!(lines.map(|line| args(line).unwrap().is_destroy()), [true, true, false, false]);
    }

    #[test]
    fn what_is_for_pasting_names_variables_and_holds_no_value() {
        let [variables, scope] =
            args("-var db-key=hunter2 -var-file 'a b' -destroy -parallelism=2")
                .unwrap()
                .for_pasting();
        assert_eq!(variables, [r#"-var "db-key=${TF_VAR_db_key:?}""#, "-var-file='a b'"]);
        assert_eq!(scope, ["-destroy"]);
    }

    #[test]
    fn a_stray_word_is_not_repeated() {
        assert!(!args("-var password=a hunter2").unwrap_err().to_string().contains("hunter2"));
    }
}
