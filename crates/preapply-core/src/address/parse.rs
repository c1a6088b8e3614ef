//! Reads addresses: names joined by dots, each with an optional key.

use std::str::FromStr;

use super::{Address, Key, ModulePath, Target};

/// Text that is not a Terraform address.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{text}` is not a resource address: {reason}. An address looks like \
     'module.app.kubernetes_secret.x[\"key\"]', in single quotes so that the shell keeps the \
     double ones"
)]
pub struct AddressError {
    text: String,
    reason: &'static str,
}

pub(super) type Step = (String, Option<Key>);
type Parsed<T> = Result<T, &'static str>;

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse(text, resource)
    }
}

impl FromStr for ModulePath {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        parse(text, |module, rest| match rest {
            [] => Ok(module),
            _ => Err("expected only module calls"),
        })
    }
}

impl FromStr for Target {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse(text, |module, rest| match rest {
            [] => Ok(Self::Module(module)),
            _ => resource(module, rest).map(Self::Resource),
        })
    }
}

/// Splits `text` into its module path and the steps after it, for `finish` to make sense of.
pub(super) fn parse<T>(
    text: &str,
    finish: impl FnOnce(ModulePath, &[Step]) -> Parsed<T>,
) -> Result<T, AddressError> {
    let parsed = steps(text).and_then(|steps| {
        let (mut module, mut rest) = (Vec::new(), steps.as_slice());
        while let [(keyword, None), call, after @ ..] = rest
            && keyword == "module"
        {
            module.push(call.clone());
            rest = after;
        }
        finish(ModulePath(module), rest)
    });
    parsed.map_err(|reason| AddressError { text: text.into(), reason })
}

fn resource(module: ModulePath, steps: &[Step]) -> Parsed<Address> {
    let (is_data, steps) = match steps {
        [(mode, None), rest @ ..] if mode == "data" => (true, rest),
        [(mode, None), rest @ ..] if mode == "resource" && rest.len() == 2 => (false, rest),
        _ => (false, steps),
    };
    match steps {
        [(resource_type, None), (name, key)] => {
            Ok(Address::new(module, is_data, resource_type, name).with_key(key.clone()))
        }
        _ => Err("expected a type and a name"),
    }
}

fn steps(mut rest: &str) -> Parsed<Vec<Step>> {
    let mut steps = Vec::new();
    loop {
        rest = rest.trim_start();
        // Terraform has already vouched for the non-ASCII names in its own output.
        let in_name = |c: char| {
            c.is_alphanumeric() || c == '_' || c == '-' || !(c.is_ascii() || c.is_whitespace())
        };
        let (name, after) = rest.split_at(rest.find(|c| !in_name(c)).unwrap_or(rest.len()));
        if !name.starts_with(|c: char| !c.is_ascii_digit() && c != '-') {
            return Err("expected a name");
        }
        rest = after.trim_start();
        let key = match rest.strip_prefix('[') {
            Some(inside) => {
                let (key, after) = key(inside.trim_start())?;
                rest = after.trim_start().strip_prefix(']').ok_or("a `]` is missing")?.trim_start();
                Some(key)
            }
            None => None,
        };
        steps.push((name.to_owned(), key));
        if rest.is_empty() {
            return Ok(steps);
        }
        rest = rest.strip_prefix('.').ok_or("expected a dot")?;
    }
}

fn key(text: &str) -> Parsed<(Key, &str)> {
    if let Some(quoted) = text.strip_prefix('"') {
        return string(quoted).map(|(name, rest)| (Key::Name(name), rest));
    }
    let (digits, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let index = digits.parse().map_err(|_| "a key is a number or a string in double quotes")?;
    Ok((Key::Index(index), rest))
}

/// Reads up to the closing quote.
fn string(text: &str) -> Parsed<(String, &str)> {
    let (mut value, mut chars) = (String::new(), text.chars());
    loop {
        match chars.next().ok_or("a closing quote is missing")? {
            '"' => return Ok((value, chars.as_str())),
            '\\' => value.push(escape(&mut chars).ok_or("a key has an unknown escape")?),
            marker @ ('$' | '%') => {
                if chars.as_str().strip_prefix(marker).is_some_and(|rest| rest.starts_with('{')) {
                    chars.next();
                }
                value.push(marker);
            }
            other => value.push(other),
        }
    }
}

fn escape(chars: &mut std::str::Chars<'_>) -> Option<char> {
    let width = match chars.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        literal @ ('"' | '\\') => return Some(literal),
        'u' => 4,
        'U' => 8,
        _ => return None,
    };
    (0..width)
        .try_fold(0, |code, _| Some(code * 16 + chars.next()?.to_digit(16)?))
        .and_then(char::from_u32)
}
