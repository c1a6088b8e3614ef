//! What a configuration file may hold. The parser, and all that walks its tree, recurse once for
//! each level of nesting and for each operator of a chain.

use std::fmt;

use crate::tokens::{Kind, Token};

pub(crate) const MAX_MIB: u64 = 64;
const MAX_DEPTH: usize = 128;
const MAX_OPERATORS: usize = 1024;

/// A limit that a file is past.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Excess {
    Size,
    Depth,
    Operators,
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size => write!(f, "is larger than the limit of {MAX_MIB} MiB; split it"),
            Self::Depth => write!(
                f,
                "is nested deeper than the limit of {MAX_DEPTH} levels; move parts into locals"
            ),
            Self::Operators => write!(
                f,
                "has an expression with more than the limit of {MAX_OPERATORS} operators; move \
                 parts into locals"
            ),
        }
    }
}

/// The state of one pair of brackets.
#[derive(Default)]
struct Level {
    depth: usize,
    /// In the expression that is being read, and the most in any that is part of it.
    own: usize,
    inner: usize,
    /// The most in any expression so far.
    longest: usize,
}

pub(crate) fn check(tokens: &[Token<'_>]) -> Result<(), Excess> {
    let (mut outer, mut level) = (Vec::new(), Level::default());
    let mut after_symbol = false;
    let mut starts_line = false;
    for (at, token) in tokens.iter().enumerate() {
        if token.kind == Kind::Newline {
            starts_line = true;
            continue;
        }
        let is_symbol = token.kind == Kind::Symbol;
        if token.is(",") || (starts_line && !after_symbol && !is_symbol) {
            (level.own, level.inner) = (0, 0);
        }
        match token.kind {
            Kind::Open(_) => {
                // What stands between two directives is nested too.
                let directive = tokens[at + 1..]
                    .iter()
                    .find(|next| next.kind != Kind::Newline && !next.is("~"));
                match directive.filter(|_| token.is("%{")).map(|name| name.text) {
                    Some("if" | "for") => level.depth += 1,
                    Some("endif" | "endfor") => level.depth = level.depth.saturating_sub(1),
                    _ => {}
                }
                let inner = Level { depth: level.depth + 1, ..Level::default() };
                outer.push(std::mem::replace(&mut level, inner));
            }
            Kind::Close => {
                let inner = std::mem::replace(&mut level, outer.pop().unwrap_or_default());
                level.inner = level.inner.max(inner.longest);
            }
            Kind::Symbol if !matches!(token.text, "," | "." | ":" | "=") => level.own += 1,
            _ => {}
        }
        level.longest = level.longest.max(level.own + level.inner);
        if level.depth > MAX_DEPTH {
            return Err(Excess::Depth);
        }
        if level.longest > MAX_OPERATORS {
            return Err(Excess::Operators);
        }
        (after_symbol, starts_line) = (is_symbol, false);
    }
    Ok(())
}
