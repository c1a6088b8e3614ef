//! Reads `.tf` files.

use std::sync::Arc;

use hcl_edit::{Span, structure};

use crate::limits::{self, Excess};
use crate::syntax::{Attribute, Block, File, Parsed};
use crate::{recover, tokens};

pub(crate) fn parse(file: &Arc<File>) -> Result<Parsed, Excess> {
    let tokens = tokens::of_code(&file.text);
    limits::check(&tokens.list)?;
    // Text that was not split has not been checked either.
    let is_fit = tokens.stopped_at.is_none() && recover::suits_parser(&tokens.list);
    Ok(match is_fit.then(|| hcl_edit::parser::parse_body(&file.text)) {
        Some(Ok(body)) => Parsed {
            blocks: body.into_blocks().map(|block| convert(block, file)).collect(),
            unread: None,
        },
        _ => recover::file(file, &tokens),
    })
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
