//! Where in an object the values stand that only the apply will know.

use preapply_core::unstable::{FieldPath, Segment, UNKNOWN, fields, items};
use serde_json::Value;

/// The keys under which any text will do: no controller or admission plugin acts on it.
const FREE_TEXT: [&str; 9] = [
    "annotations",
    "args",
    "binaryData",
    "caBundle",
    "command",
    "data",
    "image",
    "stringData",
    "value",
];

/// The first place in `object` that is not known yet, and on which its fate may depend.
pub(crate) fn open_place(object: &Value) -> Option<FieldPath> {
    unknown_places(object).into_iter().find(|place| !is_free_text(place))
}

pub(crate) fn is_free_text(place: &FieldPath) -> bool {
    let keys = Vec::from_iter(place.texts());
    keys.iter().any(|key| FREE_TEXT.contains(&&**key)) && !keys.contains(&"tolerations".into())
}

/// Their paths leave out the positions in lists.
pub(crate) fn unknown_places(value: &Value) -> Vec<FieldPath> {
    fn descend(path: &FieldPath, value: &Value, found: &mut Vec<FieldPath>) {
        found.extend((value == UNKNOWN).then(|| path.clone()));
        items(value).for_each(|item| descend(path, item, found));
        for (key, field) in fields(value) {
            descend(&path.then(Segment::Key(key.clone())), field, found);
        }
    }
    let mut found = Vec::new();
    descend(&FieldPath::default(), value, &mut found);
    found
}
