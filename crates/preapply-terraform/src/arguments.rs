//! The user's arguments to `plan`.

use std::env;

use preapply_core::Address;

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
const REFUSED: &[(&[&str], &str)] = &[
    (
        &["destroy", "refresh-only", "invoke"],
        "preapply prepares a normal apply, and such a plan needs no repair",
    ),
    (&["out"], "use `preapply repair --out FILE`"),
    (&["state", "state-out", "backup"], "set the path in a `backend \"local\"` block"),
    (&["generate-config-out", "h", "help"], "run that plan yourself"),
];

/// Arguments that are fit to go to every plan.
#[derive(Clone, Debug, Default)]
pub struct PlanArgs(Vec<Flag>);

#[derive(Clone, Debug)]
struct Flag {
    name: String,
    words: Vec<String>,
}

impl PlanArgs {
    /// `given`, after those that Terraform would take from the environment.
    pub fn new(given: &[String]) -> Result<Self, Error> {
        let mut flags = Vec::new();
        for variable in ["TF_CLI_ARGS_plan", "TF_CLI_ARGS"] {
            let words = shlex::split(&env::var(variable).unwrap_or_default()).ok_or_else(|| {
                Error::Setup(format!("{variable} has an unclosed quote; correct it"))
            })?;
            flags.extend(parse(&words, variable)?);
        }
        flags.extend(parse(given, "the plan arguments")?);
        Ok(Self(flags))
    }

    /// Adds a `-target`.
    pub fn target(&mut self, address: &Address) {
        self.0.push(Flag { name: "target".into(), words: vec![format!("-target={address}")] });
    }

    pub(crate) fn is_targeted(&self) -> bool {
        self.has_any(TARGETING)
    }

    /// Whether only what is named is planned. OpenTofu refuses a `-target` beside an `-exclude`.
    pub(crate) fn names_targets(&self) -> bool {
        self.has_any(&TARGETING[..2])
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &String> {
        // With `-json`, errors would go to the output that nobody reads.
        self.0.iter().filter(|flag| flag.name != "json").flat_map(|flag| &flag.words)
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &String> {
        self.0
            .iter()
            .filter(|flag| matches!(&*flag.name, "var" | "var-file"))
            .flat_map(|flag| &flag.words)
    }

    fn has_any(&self, names: &[&str]) -> bool {
        self.0.iter().any(|flag| names.contains(&flag.name.as_str()))
    }
}

fn parse(words: &[String], origin: &str) -> Result<Vec<Flag>, Error> {
    let (mut flags, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        // A stray word may be half of a secret, so it is not quoted.
        let Some(flag) = word.strip_prefix("--").or_else(|| word.strip_prefix('-')) else {
            return Err(Error::Setup(format!(
                "a word in {origin} is not a flag; quote values that hold spaces, and name the root module with -C"
            )));
        };
        let name = flag.split('=').next().unwrap_or(flag);
        if let Some((_, way_out)) = REFUSED.iter().find(|(names, _)| names.contains(&name)) {
            return Err(Error::Setup(format!("-{name} is refused in {origin}; {way_out}")));
        }
        let value = TAKES_VALUE.contains(&flag).then(|| words.next()).flatten();
        flags.push(Flag {
            name: name.into(),
            words: [word].into_iter().chain(value).cloned().collect(),
        });
    }
    Ok(flags)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn args(line: &str) -> Result<PlanArgs, Error> {
        parse(&shlex::split(line).unwrap(), "the test").map(PlanArgs)
    }

    #[test]
    fn a_value_is_never_read_as_a_flag() {
        let args = args("-var -destroy=1 --var-file=a -target x.y -json").unwrap();
        assert!(args.variables().eq(["-var", "-destroy=1", "--var-file=a"]));
        assert!(args.all().eq(["-var", "-destroy=1", "--var-file=a", "-target", "x.y"]));
        assert!(args.is_targeted());
    }

    #[test]
    fn every_spelling_of_a_refused_flag_is_refused() {
        for line in
            ["-destroy", "--destroy", "-destroy=true", "-out x", "-state=x", "-refresh-only"]
        {
            assert!(args(line).unwrap_err().to_string().contains("is refused"), "{line}");
        }
    }

    #[test]
    fn a_stray_word_is_not_repeated() {
        assert!(!args("-var password=a hunter2").unwrap_err().to_string().contains("hunter2"));
    }
}
