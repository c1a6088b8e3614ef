//! Reads what the parser refuses, although Terraform may accept it: a repeated key, for one.
//!
//! Blocks and attributes are found from the tokens, and each expression is parsed by itself. One
//! that is refused again becomes opaque: it has no value, and keeps its references.

use std::collections::HashSet;
use std::sync::Arc;

use hcl_edit::expr::{Expression, FuncArgs, FuncCall, Traversal, TraversalOperator};
use hcl_edit::{Decorated, Ident};

use crate::syntax::{Attribute, Block, File, Parsed, Path};
use crate::tokens::{self, Kind, Token, Tokens};

const OPAQUE: &str = "preapply_opaque";

/// The tokens must be within the limits.
pub(crate) fn file(file: &Arc<File>, tokens: &Tokens<'_>) -> Parsed {
    let mut unread = Vec::from_iter(tokens.stopped_at);
    let (_, blocks) = body(file, &tokens.list, &mut unread);
    Parsed { blocks, unread: unread.into_iter().min().map(|offset| file.location(offset)) }
}

/// The expression in `text`, whose tokens must be within the limits.
pub(crate) fn expression(text: &str, tokens: &[Token<'_>]) -> Expression {
    // Within parentheses, a line break ends a heredoc and nothing else.
    let parsed = suits_parser(tokens).then(|| format!("({text}\n)").parse().ok());
    match parsed.flatten() {
        Some(Expression::Parenthesis(inner)) => inner.into_inner(),
        _ => opaque(tokens),
    }
}

/// The parser would end a heredoc too early, and take its text for code.
pub(crate) fn suits_parser(tokens: &[Token<'_>]) -> bool {
    tokens.iter().all(|token| token.kind != Kind::FalseEnd)
}

pub(crate) fn is_opaque(expression: &Expression) -> bool {
    expression.as_func_call().is_some_and(|call| call.name.name.as_str() == OPAQUE)
}

/// A call of a function that nobody knows, with every reference in `tokens`.
pub(crate) fn opaque(tokens: &[Token<'_>]) -> Expression {
    let traversal = |path: Path| {
        let mut names = path.into_iter();
        let root = names.next().and_then(|name| Ident::try_new(name).ok());
        let steps = names.map(|name| Decorated::new(TraversalOperator::Index(name.into())));
        Traversal::new(root.map_or_else(Expression::null, Expression::from), steps.collect())
    };
    let paths = references(tokens).into_iter().filter(|path| path.len() > 1);
    FuncCall::new(Ident::new(OPAQUE), paths.map(traversal).collect::<FuncArgs>()).into()
}

/// Every name, with the attributes and literal keys that follow it.
pub(crate) fn references(tokens: &[Token<'_>]) -> Vec<Path> {
    let (mut paths, mut followed) = (Vec::new(), HashSet::new());
    for (at, token) in tokens.iter().enumerate() {
        let (root, rest) = match token.kind {
            _ if followed.contains(&token.offset) => continue,
            Kind::Name => (token.text, &tokens[at + 1..]),
            // An attribute of something that has no name, such as a function's result.
            Kind::Close => ("", &tokens[at + 1..]),
            _ => continue,
        };
        let mut path = vec![root.to_owned()];
        let mut steps = tokens::groups(rest).filter(|step| step[0].kind != Kind::Newline);
        while let Some(step) = steps.next() {
            match step {
                [dot] if dot.is(".") => {
                    let Some([name]) = steps.next() else { break };
                    followed.insert(name.offset);
                    path.extend((name.kind == Kind::Name).then(|| name.text.into()));
                }
                [open, key @ .., close] if open.is("[") => {
                    followed.insert(close.offset);
                    path.extend(literal(key));
                }
                _ => break,
            }
        }
        paths.push(path);
    }
    paths
}

/// The value of a quoted string with no interpolation.
fn literal(tokens: &[Token<'_>]) -> Option<String> {
    let [open, inner @ .., _] = tokens else { return None };
    if !open.is("\"") || inner.iter().any(|token| token.kind != Kind::Text) {
        return None;
    }
    let source: String = tokens.iter().map(|token| token.text).collect();
    Some(source.parse::<Expression>().ok()?.as_str()?.into())
}

/// Adds to `unread` the offset of each line that is neither an attribute nor a block.
fn body(
    file: &Arc<File>,
    mut rest: &[Token<'_>],
    unread: &mut Vec<usize>,
) -> (Vec<Attribute>, Vec<Block>) {
    let (mut attributes, mut blocks) = (Vec::new(), Vec::new());
    while !rest.is_empty() {
        let parts: Vec<_> =
            tokens::groups(rest).take_while(|part| part[0].kind != Kind::Newline).collect();
        let (line, after) = rest.split_at(parts.iter().map(|part| part.len()).sum());
        rest = after.get(1..).unwrap_or_default();
        match line {
            [] => {}
            [name, equals, value @ ..] if name.kind == Kind::Name && equals.is("=") => {
                let text = &file.text[tokens::span(value)];
                attributes.push(Attribute {
                    name: name.text.into(),
                    expression: expression(text, value),
                    text: text.into(),
                    location: file.location(name.offset),
                });
            }
            [first, ..] => match block(file, &parts, unread) {
                Some(block) => blocks.push(block),
                None => unread.push(first.offset),
            },
        }
    }
    (attributes, blocks)
}

fn block(file: &Arc<File>, parts: &[&[Token<'_>]], unread: &mut Vec<usize>) -> Option<Block> {
    let [[kind], labels @ .., [open, inner @ .., close]] = parts else { return None };
    if kind.kind != Kind::Name || !open.is("{") {
        return None;
    }
    let label = |label: &&[Token<'_>]| match label {
        [name] if name.kind == Kind::Name => Some(name.text.into()),
        quoted => literal(quoted),
    };
    let labels = labels.iter().map(label).collect::<Option<_>>()?;
    let (attributes, blocks) = body(file, inner, unread);
    let span = kind.offset..close.end();
    Some(Block { kind: kind.text.into(), labels, attributes, blocks, file: file.clone(), span })
}
