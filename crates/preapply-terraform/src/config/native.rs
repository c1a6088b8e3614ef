//! Reads `.tf` files.

use std::sync::Arc;

use hcl_edit::{Span, structure};

use super::syntax::{Attribute, Block, File};

/// The file's blocks, or where and why it does not parse.
pub(super) fn parse(file: &Arc<File>) -> Result<Vec<Block>, String> {
    // The parser's own message quotes the line, which may hold a secret.
    let body = hcl_edit::parser::parse_body(&file.text)
        .map_err(|error| format!("line {}: {}", error.location().line(), error.message()))?;
    Ok(body.into_blocks().map(|block| convert(block, file)).collect())
}

fn convert(block: structure::Block, file: &Arc<File>) -> Block {
    let mut converted = Block {
        kind: block.ident.as_str().into(),
        labels: block.labels.iter().map(|label| label.as_str().into()).collect(),
        attributes: Vec::new(),
        blocks: Vec::new(),
        file: file.clone(),
        span: block.span().unwrap_or_default(),
    };
    for structure in block.body {
        match structure {
            structure::Structure::Block(block) => converted.blocks.push(convert(block, file)),
            structure::Structure::Attribute(attribute) => {
                let span = attribute.span().unwrap_or_default();
                let source = file.text.get(span.clone()).unwrap_or_default();
                converted.attributes.push(Attribute {
                    name: attribute.key.as_str().into(),
                    text: source.split_once('=').map_or("", |(_, text)| text.trim()).into(),
                    expression: attribute.value,
                    location: file.location(span.start),
                });
            }
        }
    }
    converted
}
