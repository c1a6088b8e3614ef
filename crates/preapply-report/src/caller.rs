//! Makes a suggested command work where the user stands.

use std::sync::LazyLock;

use preapply_core::unstable::{pattern, shell_word};
use regex::{Captures, Regex};

/// A command in backticks, or on a line of its own.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)`(terraform|tofu|preapply) ([^`\n]+)`|\n(terraform|preapply) ([^\n]+)")
});
/// In an error, any other command is one that has failed.
static ADVICE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:[Rr]un|with) `[^`\n]+`"));

/// How the user has called preapply.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    /// Whether the engine is OpenTofu.
    pub is_opentofu: bool,
    /// The root module, unless it is the current folder.
    pub dir: Option<String>,
    /// The workspace, unless it is the default one.
    pub workspace: Option<String>,
    /// The `-var-file` and `-var` flags as words of a shell, with no value in them.
    pub variables: Vec<String>,
    /// The flags that say what is planned, such as `-target`, likewise.
    pub scope: Vec<String>,
    /// The flags of preapply's own that another run needs too, such as `--adopt`, likewise.
    pub flags: Vec<String>,
    /// The saved plan that was checked, which is then the one to repair for.
    pub saved_plan: Option<String>,
    /// The flag that has approved this apply, if one has.
    pub approval: String,
}

impl Caller {
    /// `text` with each command in it completed.
    pub(crate) fn complete(&self, text: &str) -> String {
        let completed = COMMAND.replace_all(text, |found: &Captures<'_>| match found.get(1) {
            Some(program) => format!("`{}`", self.command(program.as_str(), &found[2])),
            None => format!("\n{}", self.command(&found[3], &found[4])),
        });
        completed.into()
    }

    /// The same for the commands that an error advises.
    pub(crate) fn complete_advice(&self, error: &str) -> String {
        ADVICE.replace_all(error, |found: &Captures<'_>| self.complete(&found[0])).into()
    }

    fn command(&self, program: &str, arguments: &str) -> String {
        let (subcommand, rest) = arguments.split_once(' ').unwrap_or((arguments, ""));
        let dir = |flag: &str| {
            self.dir.as_ref().map(|it| format!("{flag}{}", shell_word(it))).unwrap_or_default()
        };
        let (variables, scope) = (self.variables.join(" "), self.scope.join(" "));
        let workspace =
            self.workspace.as_ref().filter(|_| !["init", "workspace"].contains(&subcommand));
        let workspace =
            workspace.map(|it| format!("TF_WORKSPACE={}", shell_word(it))).unwrap_or_default();
        let words = match (program, subcommand) {
            ("preapply", "check" | "repair" | "apply" | "adopt" | "undo") => {
                let plans = ["check", "repair", "apply"].contains(&subcommand);
                let scope = if plans { &*scope } else { "" };
                let flags = if plans { self.flags.join(" ") } else { String::new() };
                // A repair that needs more consent goes beyond that plan.
                let saved = self.saved_plan.as_ref().filter(|_| arguments == "repair");
                let saved =
                    saved.map(|it| format!("--expect {}", shell_word(it))).unwrap_or_default();
                let approval = if subcommand == "apply" { &*self.approval } else { "" };
                let separator = if variables.is_empty() && scope.is_empty() { "" } else { "--" };
                [
                    &*workspace,
                    program,
                    subcommand,
                    &dir("-C "),
                    &flags,
                    &saved,
                    approval,
                    rest,
                    separator,
                    &variables,
                    scope,
                ]
                .map(str::to_owned)
                .to_vec()
            }
            ("preapply", _) => vec![program.into(), arguments.into()],
            _ => {
                let variables = if ["apply", "import", "plan"].contains(&subcommand) {
                    &*variables
                } else {
                    ""
                };
                let program = if self.is_opentofu { "tofu" } else { program };
                [&*workspace, program, &dir("-chdir="), subcommand, variables, rest]
                    .map(str::to_owned)
                    .to_vec()
            }
        };
        Vec::from_iter(words.into_iter().filter(|word| !word.is_empty())).join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_gets_the_flags_that_it_takes() {
        let caller = Caller {
            is_opentofu: true,
            dir: Some("my infra".into()),
            workspace: Some("prod".into()),
            variables: vec!["-var-file=a".into()],
            scope: vec!["-destroy".into()],
            flags: vec!["--adopt a.b".into()],
            saved_plan: Some("tfplan".into()),
            approval: "--auto-approve".into(),
        };
        for (text, expected) in [
            (
                "Run `terraform state rm a.b`.",
                "Run `TF_WORKSPACE=prod tofu -chdir='my infra' state rm a.b`.",
            ),
            (
                "First:\nterraform apply -target=a.b",
                "First:\nTF_WORKSPACE=prod tofu -chdir='my infra' apply -var-file=a -target=a.b",
            ),
            (
                "`preapply repair --apply-first`",
                "`TF_WORKSPACE=prod preapply repair -C 'my infra' --adopt a.b --apply-first -- -var-file=a -destroy`",
            ),
            (
                "`preapply repair`",
                "`TF_WORKSPACE=prod preapply repair -C 'my infra' --adopt a.b --expect tfplan -- -var-file=a -destroy`",
            ),
            (
                "Then:\npreapply apply --adopt c.d",
                "Then:\nTF_WORKSPACE=prod preapply apply -C 'my infra' --adopt a.b --auto-approve --adopt c.d -- -var-file=a -destroy",
            ),
            (
                "`preapply explain` and `terraform init`",
                "`preapply explain` and `tofu -chdir='my infra' init`",
            ),
        ] {
            assert_eq!(caller.complete(text), expected);
            assert_eq!(Caller::default().complete(text), text);
        }
        assert_eq!(
            caller.complete_advice("`tofu plan` failed; run `tofu init`"),
            "`tofu plan` failed; run `tofu -chdir='my infra' init`"
        );
    }
}
