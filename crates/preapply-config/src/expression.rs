//! What can be told from an expression without Terraform.

use hcl_edit::expr::{Expression, ObjectKey, Traversal, TraversalOperator};
use hcl_edit::template::Element;
use hcl_edit::visit::{self, Visit};
use serde_json::Value;

use crate::syntax::Path;
use crate::{recover, tokens};

/// Every reference within `expression`.
pub(crate) fn paths(expression: &Expression) -> Vec<Path> {
    struct Collector(Vec<Path>);
    impl Visit for Collector {
        fn visit_traversal(&mut self, traversal: &Traversal) {
            self.0.push(traversal_path(traversal));
            visit::visit_traversal(self, traversal);
        }
    }
    let mut collector = Collector(Vec::new());
    collector.visit_expr(expression);
    collector.0
}

/// Every key that an object within `expression` spells out.
pub(crate) fn literal_keys(expression: &Expression) -> Vec<String> {
    struct Collector(Vec<String>);
    impl Visit for Collector {
        fn visit_object_key(&mut self, key: &ObjectKey) {
            self.0.extend(spelt_out(key).map(Into::into));
        }
    }
    let mut collector = Collector(Vec::new());
    collector.visit_expr(expression);
    collector.0
}

fn spelt_out(key: &ObjectKey) -> Option<&str> {
    match key {
        ObjectKey::Ident(name) => Some(name.as_str()),
        ObjectKey::Expression(key) => key.as_str(),
    }
}

/// The reference that `expression` is, bare or in the quotes of Terraform 0.11.
pub(crate) fn path(expression: &Expression) -> Option<Path> {
    match expression {
        Expression::Variable(name) => Some(vec![name.as_str().into()]),
        Expression::Traversal(traversal) => Some(traversal_path(traversal)),
        Expression::Parenthesis(inner) => path(inner.inner()),
        Expression::String(text) if text.as_str() == "*" => Some(vec!["all".into()]),
        Expression::String(text) => {
            recover::references(&tokens::of_code(text).list).into_iter().next()
        }
        _ => None,
    }
}

/// The references in a list such as `depends_on`.
pub(crate) fn listed_paths(expression: &Expression) -> Vec<Path> {
    match expression {
        Expression::Array(items) => items.iter().filter_map(path).collect(),
        other if recover::is_opaque(other) => paths(other),
        other => path(other).into_iter().collect(),
    }
}

/// The value, if it needs nothing but literals and what `lookup` knows of `scope.name`.
pub(crate) fn constant(
    expression: &Expression,
    lookup: &dyn Fn(&str, &str) -> Option<Value>,
) -> Option<Value> {
    Some(match expression {
        Expression::Null(_) => Value::Null,
        Expression::Bool(flag) => (*flag.value()).into(),
        Expression::Number(number) => number.as_i64()?.into(),
        Expression::String(text) => text.as_str().into(),
        Expression::Parenthesis(inner) => constant(inner.inner(), lookup)?,
        Expression::Array(items) => {
            items.iter().map(|item| constant(item, lookup)).collect::<Option<_>>()?
        }
        Expression::Object(fields) => {
            let key = |key: &ObjectKey| match key {
                ObjectKey::Ident(name) => Some(name.as_str().to_owned()),
                ObjectKey::Expression(key) => Some(constant(key, lookup)?.as_str()?.to_owned()),
            };
            Value::Object(
                fields
                    .iter()
                    .map(|(name, value)| Some((key(name)?, constant(value.expr(), lookup)?)))
                    .collect::<Option<_>>()?,
            )
        }
        Expression::StringTemplate(template) => {
            let piece = |element: &Element| match element {
                Element::Literal(text) => Some(text.to_string()),
                Element::Interpolation(inner)
                    if !inner.strip.strip_start() && !inner.strip.strip_end() =>
                {
                    Some(constant(&inner.expr, lookup)?.as_str()?.to_owned())
                }
                _ => None,
            };
            template.iter().map(piece).collect::<Option<String>>()?.into()
        }
        Expression::Traversal(traversal) => {
            match (&traversal_path(traversal)[..], traversal.operators.len()) {
                ([scope, name], 1) => lookup(scope, name)?,
                _ => return None,
            }
        }
        _ => return None,
    })
}

/// The `name` of each item, if `expression` is a list of objects that spell theirs out.
pub(crate) fn item_names(expression: &Expression) -> Option<Vec<String>> {
    let is_name = |key: &ObjectKey| spelt_out(key) == Some("name");
    let name = |item: &Expression| {
        Some(item.as_object()?.iter().find(|(key, _)| is_name(key))?.1.expr().as_str()?.to_owned())
    };
    expression.as_array()?.iter().map(name).collect()
}

fn traversal_path(traversal: &Traversal) -> Path {
    let root = traversal.expr.as_variable().map_or("", |name| name.as_str());
    let steps = traversal.operators.iter().filter_map(|operator| match operator.value() {
        TraversalOperator::GetAttr(name) => Some(name.as_str()),
        TraversalOperator::Index(key) => key.as_str(),
        _ => None,
    });
    [root].into_iter().chain(steps).map(Into::into).collect()
}
