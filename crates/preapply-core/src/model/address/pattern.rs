//! The patterns that `--adopt` takes.

use std::str::FromStr;

use super::{Address, AddressError};

/// An address in which `*` stands for any text.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    exact: Option<Address>,
}

impl Pattern {
    /// Whether the pattern spells out `address`, with no wildcard at work.
    pub fn names(&self, address: &Address) -> bool {
        self.exact.as_ref() == Some(address)
    }

    /// Whether the pattern covers `address`.
    pub fn matches(&self, address: &Address) -> bool {
        self.names(address) || wildcard_match(&self.text, &address.to_string())
    }
}

impl From<Address> for Pattern {
    fn from(address: Address) -> Self {
        Self { text: String::new(), exact: Some(address) }
    }
}

impl FromStr for Pattern {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        match text.parse::<Address>() {
            Err(error) if !text.contains('*') => Err(error),
            exact => Ok(Self { text: text.into(), exact: exact.ok() }),
        }
    }
}

fn wildcard_match(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let (Some(first), Some(last)) = (pieces.next(), pieces.next_back()) else {
        return false;
    };
    text.strip_prefix(first)
        .and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some_and(|rest| rest.ends_with(last))
}
