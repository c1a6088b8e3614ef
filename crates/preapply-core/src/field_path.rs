//! A place within an object.

use std::fmt;

use serde_json::{Map, Value};

use crate::sensitive::HIDDEN;

/// The way to one field. An item of a list is found by what names it, since positions shift.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldPath(Vec<Segment>);

/// One part of a [`FieldPath`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    /// A key of a map.
    Key(String),
    /// The item that has these values, such as a container's name.
    Item(Map<String, Value>),
    /// This value in a set, such as a finalizer.
    Member(Value),
}

impl FieldPath {
    /// The path that goes one `segment` further.
    #[must_use]
    pub fn then(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    /// The path through these keys.
    pub fn of(keys: &[&str]) -> Self {
        Self(keys.iter().map(|&key| Segment::Key(key.into())).collect())
    }

    /// The part of it from the segment `start` on, of at most `length` segments.
    #[must_use]
    pub fn part(&self, start: usize, length: usize) -> Self {
        Self(self.0.iter().skip(start).take(length).cloned().collect())
    }

    /// Its parts.
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// Its keys, and the names of its items.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|segment| match segment {
            Segment::Key(key) => vec![key.clone()],
            Segment::Item(keys) => keys.values().map(plain).collect(),
            Segment::Member(member) => vec![plain(member)],
        })
    }

    /// The same path, without any of those that `is_secret`.
    #[must_use]
    pub fn hiding(&self, is_secret: impl Fn(&str) -> bool) -> Self {
        let hide = |value: &mut Value| {
            if is_secret(&plain(value)) {
                *value = HIDDEN.into();
            }
        };
        let mut path = self.clone();
        for segment in &mut path.0 {
            match segment {
                Segment::Key(key) if is_secret(key) => *key = HIDDEN.into(),
                Segment::Key(_) => {}
                Segment::Item(keys) => keys.values_mut().for_each(hide),
                Segment::Member(member) => hide(member),
            }
        }
        path
    }

    /// Whether it is at or below these keys.
    pub fn is_under(&self, keys: &[&str]) -> bool {
        self.0.starts_with(&Self::of(keys).0)
    }

    /// Whether one of the two leads through the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|pair| match pair {
            (Segment::Item(a), Segment::Item(b)) => {
                a.iter().all(|(key, it)| b.get(key).is_none_or(|other| other == it))
            }
            (a, b) => a == b,
        })
    }

    /// What `object` has there; null if nothing.
    pub fn get<'v>(&self, object: &'v Value) -> &'v Value {
        self.0.iter().fold(object, |value, segment| match segment {
            Segment::Key(key) => &value[key],
            _ => value
                .as_array()
                .into_iter()
                .flatten()
                .find(|it| segment.selects(it))
                .unwrap_or(&Value::Null),
        })
    }

    /// Takes the key at its end out of `object`.
    pub fn remove(&self, object: &mut Value) {
        if let [parent @ .., Segment::Key(key)] = &self.0[..]
            && let Value::Object(fields) = Self(parent.to_vec()).entry(object)
        {
            fields.remove(key);
        }
    }

    /// The place in `excerpt`, which is made if it is not there.
    pub fn entry<'v>(&self, excerpt: &'v mut Value) -> &'v mut Value {
        self.0.iter().fold(excerpt, |value, segment| {
            let item = match segment {
                Segment::Key(key) => {
                    if !value.is_object() {
                        *value = Map::new().into();
                    }
                    return &mut value[key];
                }
                Segment::Item(keys) => keys.clone().into(),
                Segment::Member(member) => member.clone(),
            };
            let mut items = if let Value::Array(items) = value.take() { items } else { Vec::new() };
            let position = items.iter().position(|it| segment.selects(it)).unwrap_or_else(|| {
                items.push(item);
                items.len() - 1
            });
            *value = items.into();
            &mut value[position]
        })
    }
}

impl Segment {
    /// A manifest may leave out a key that has a default, such as a port's protocol.
    fn selects(&self, item: &Value) -> bool {
        match self {
            Self::Key(_) => false,
            Self::Item(keys) => {
                keys.iter().any(|(key, value)| item[key] == *value)
                    && keys.iter().all(|(key, value)| item[key] == *value || item[key].is_null())
            }
            Self::Member(member) => item == member,
        }
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = |key: &str| key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Key(key) if is_word(key) && position == 0 => f.write_str(key)?,
                Segment::Key(key) if is_word(key) => write!(f, ".{key}")?,
                Segment::Key(key) => write!(f, "[{key:?}]")?,
                Segment::Item(keys) => {
                    write!(f, "[{}]", keys.values().map(plain).collect::<Vec<_>>().join("/"))?
                }
                Segment::Member(member) => write!(f, "[{}]", plain(member))?,
            }
        }
        Ok(())
    }
}
