//! Splits HCL into tokens, and pairs its brackets. It knows strings, heredocs and comments, and
//! no grammar. It does not recurse, so it is safe on any input.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Name,
    Number,
    Newline,
    /// An operator or a punctuation mark.
    Symbol,
    /// Literal text in a template.
    Text,
    /// A line of a heredoc that starts with its marker, and does not end it.
    FalseEnd,
    /// A bracket, a quote, a heredoc, `${` or `%{`, and how many tokens later it is closed.
    Open(usize),
    Close,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub(crate) kind: Kind,
    pub(crate) text: &'a str,
    pub(crate) offset: usize,
}

#[derive(Default)]
pub(crate) struct Tokens<'a> {
    /// They end before the first bracket that is not closed.
    pub(crate) list: Vec<Token<'a>>,
    /// The offset of what could not be split or paired.
    pub(crate) stopped_at: Option<usize>,
}

#[derive(Clone, Copy)]
enum Mode<'a> {
    /// With the bracket that ends it.
    Code(&'static str),
    Quoted,
    /// With its marker.
    Heredoc(&'a str),
    /// A string of a JSON file, which nothing ends.
    Bare,
}

impl Token<'_> {
    /// Whether it is this word, mark or bracket of the language.
    pub(crate) fn is(&self, text: &str) -> bool {
        self.text == text && !matches!(self.kind, Kind::Text | Kind::FalseEnd)
    }

    pub(crate) fn end(&self) -> usize {
        self.offset + self.text.len()
    }
}

/// The tokens of a file or an expression.
pub(crate) fn of_code(text: &str) -> Tokens<'_> {
    scan(text, Mode::Code(""))
}

pub(crate) fn of_template(text: &str) -> Tokens<'_> {
    scan(text, Mode::Bare)
}

/// Each token of the outermost level, together with all that it opens and its end.
pub(crate) fn groups<'t, 'a>(mut rest: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    std::iter::from_fn(move || {
        let inner = if let Kind::Open(distance) = rest.first()?.kind { distance } else { 0 };
        rest.split_off(..=inner)
    })
}

pub(crate) fn span(tokens: &[Token<'_>]) -> Range<usize> {
    tokens.first().zip(tokens.last()).map_or(0..0, |(first, last)| first.offset..last.end())
}

fn scan<'a>(text: &'a str, outermost: Mode<'a>) -> Tokens<'a> {
    let (mut list, mut open, mut offset) = (Vec::<Token<'a>>::new(), Vec::new(), 0);
    while offset < text.len() {
        let (rest, mode) = (&text[offset..], open.last().map_or(outermost, |(_, mode)| *mode));
        let step = match mode {
            Mode::Code(end) => in_code(rest, end),
            _ => in_template(rest, mode, text[..offset].ends_with('\n')),
        };
        let Some((length, step)) = step else { break };
        let kind = match step {
            Step::Skip => None,
            Step::Plain(kind) => Some(kind),
            Step::Open(inner) => {
                open.push((list.len(), inner));
                Some(Kind::Open(0))
            }
            Step::Close => open.pop().map(|(start, _)| {
                list[start].kind = Kind::Open(list.len() - start);
                Kind::Close
            }),
        };
        list.extend(kind.map(|kind| Token { kind, text: &rest[..length], offset }));
        offset += length;
    }
    let unclosed = open.first().map(|(start, _)| *start);
    let stopped_at = unclosed.map(|at| list[at].offset).or((offset < text.len()).then_some(offset));
    list.truncate(unclosed.unwrap_or(list.len()));
    Tokens { list, stopped_at }
}

enum Step<'a> {
    Skip,
    Plain(Kind),
    Open(Mode<'a>),
    Close,
}

/// The length and meaning of what `rest` starts with.
fn in_code<'a>(rest: &'a str, end: &str) -> Option<(usize, Step<'a>)> {
    Some(match rest.as_bytes() {
        [b' ' | b'\t' | b'\r', ..] => (1, Step::Skip),
        [b'\n', ..] => (1, Step::Plain(Kind::Newline)),
        [b'#', ..] | [b'/', b'/', ..] => (rest.find('\n').unwrap_or(rest.len()), Step::Skip),
        [b'/', b'*', ..] => (rest[2..].find("*/")? + 4, Step::Skip),
        [b'"', ..] => (1, Step::Open(Mode::Quoted)),
        [b'(', ..] => (1, Step::Open(Mode::Code(")"))),
        [b'[', ..] => (1, Step::Open(Mode::Code("]"))),
        [b'{', ..] => (1, Step::Open(Mode::Code("}"))),
        [b')' | b']' | b'}', ..] => (&rest[..1] == end).then_some((1, Step::Close))?,
        [b'<', b'<', ..] => {
            let line = &rest[..=rest.find('\n')?];
            let marker = line[2..].trim_start_matches('-').trim_end();
            let is_name = !marker.is_empty() && marker.chars().all(is_in_name);
            is_name.then_some((line.len(), Step::Open(Mode::Heredoc(marker))))?
        }
        [b'=' | b'!' | b'<' | b'>', b'=', ..]
        | [b'&', b'&', ..]
        | [b'|', b'|', ..]
        | [b'=', b'>', ..] => (2, Step::Plain(Kind::Symbol)),
        [b'0'..=b'9', ..] => (run(rest, |c| c.is_ascii_alphanumeric()), Step::Plain(Kind::Number)),
        _ if rest.starts_with(|c| c != '-' && is_in_name(c)) => {
            (run(rest, is_in_name), Step::Plain(Kind::Name))
        }
        _ => (1, Step::Plain(Kind::Symbol)),
    })
}

fn in_template<'a>(rest: &'a str, mode: Mode<'a>, starts_line: bool) -> Option<(usize, Step<'a>)> {
    if let (Mode::Heredoc(marker), true) = (mode, starts_line) {
        let line = rest.lines().next().unwrap_or_default();
        if line.trim() == marker {
            return Some((line.len(), Step::Close));
        }
        let after = line.trim_start().strip_prefix(marker);
        if let Some(after) =
            after.filter(|after| !after.starts_with(|c: char| c.is_ascii_alphanumeric()))
        {
            return Some((line.len() - after.len(), Step::Plain(Kind::FalseEnd)));
        }
    }
    let length = match (rest.as_bytes(), mode) {
        ([b'$' | b'%', b'{', ..], _) => return Some((2, Step::Open(Mode::Code("}")))),
        ([b'"', ..], Mode::Quoted) => return Some((1, Step::Close)),
        ([b'\n', ..], Mode::Quoted) => return None,
        ([b'\\', b'\\' | b'"', ..], Mode::Quoted) => 2,
        ([b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..], _) => 3,
        _ => run(rest, |c| !matches!(c, '$' | '%' | '"' | '\\' | '\n')).max(1),
    };
    Some((length, Step::Plain(Kind::Text)))
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-') || !character.is_ascii()
}

/// The length of the start of `text` in which every character `belongs`.
fn run(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|character| !belongs(character)).unwrap_or(text.len())
}
