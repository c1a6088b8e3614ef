//! The patterns that `--adopt`, `--skip` and `--deny` take.

use std::fmt;
use std::str::FromStr;

use super::{Address, AddressError, Key};

/// An address in which `*` stands for any text.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    exact: Option<Address>,
}

impl Pattern {
    /// The text of the pattern for `address` with any keys in place of its own.
    pub fn for_instances_like(address: &Address) -> String {
        let any = Key::Index(0);
        let mut like = address.with_key(address.key.as_ref().map(|_| any.clone()));
        like.module.0.iter_mut().flat_map(|(_, key)| key).for_each(|key| *key = any.clone());
        like.to_string().replace("[0]", "[*]")
    }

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

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.exact {
            Some(address) if self.text.is_empty() => write!(f, "{address}"),
            _ => f.pad(&self.text),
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
