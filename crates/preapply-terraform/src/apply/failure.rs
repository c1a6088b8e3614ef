//! The errors of an apply that has failed. Their text may hold secrets.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use preapply_core::Address;
use preapply_core::unstable::{errors_in, mentions, pattern};
use regex::Regex;

const ERRORED_STATE: &str = "errored.tfstate";

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^ {2,3}with (\S.*),$"));
static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?m)^ {2,3}on .* line \d+, in (?:resource|data) "([^"]+)" "([^"]+)""#)
});

/// Why an apply has failed, in Terraform's words.
pub struct ApplyFailure {
    /// All that it printed as errors and warnings.
    pub output: String,
    /// Where it has left a state that the backend did not take.
    pub errored_state: Option<PathBuf>,
}

/// One error of an apply.
pub struct ApplyError {
    /// All of it.
    pub text: String,
}

impl ApplyFailure {
    pub(super) fn new(output: String, dir: &Path) -> Self {
        let file = Some(dir.join(ERRORED_STATE));
        Self {
            errored_state: file.filter(|it| mentions(&output, &[ERRORED_STATE]) && it.exists()),
            output,
        }
    }

    /// Each error.
    pub fn errors(&self) -> Vec<ApplyError> {
        errors_in(&self.output).into_iter().map(|text| ApplyError { text }).collect()
    }

    /// Whether Terraform has refused the plan, since someone has written the state meanwhile.
    pub fn is_stale(&self) -> bool {
        mentions(&self.output, &["Error: Saved plan is stale"])
    }
}

impl ApplyError {
    /// Whether it is about `address`, if it says what it is about. Before Terraform 0.15 it names only
    /// the block, and that of a destroy names nothing.
    pub fn is_about(&self, address: &Address) -> Option<bool> {
        let named = ADDRESS.captures(&self.text).and_then(|it| it[1].parse::<Address>().ok());
        named.map(|it| it == *address).or_else(|| {
            let block = BLOCK.captures(&self.text)?;
            Some((&block[1], &block[2]) == (address.resource_type(), address.name()))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostics::tidy;

    #[test]
    fn an_error_is_tied_to_its_address_or_else_to_its_block() {
        let output = "╷\n│ Error: a\n│ \n│   with module.m.t.n[\"k\"],\n│   on m/main.tf line 1, in resource \"t\" \"n\":\n╵\n\
                      Warning: w\n\n  with t.other,\n\
                      Error: b\n\n  on main.tf line 9, in resource \"t\" \"n\":\n\nError: c\n";
        let errors = ApplyFailure::new(tidy(output), ".".as_ref()).errors();
        let about = |address: &str| {
            Vec::from_iter(errors.iter().map(|it| it.is_about(&address.parse().unwrap())))
        };
        assert_eq!(about("module.m.t.n[\"k\"]"), [Some(true), Some(true), None]);
        assert_eq!(about("t.n"), [Some(false), Some(true), None]);
        assert_eq!(about("t.other"), [Some(false), Some(false), None]);
    }
}
