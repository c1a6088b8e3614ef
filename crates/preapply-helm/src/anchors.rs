//! The keys of a values file that are there only to be repeated elsewhere in it.

use std::collections::HashMap;

use preapply_core::unstable::{FieldPath, Segment};
use serde_saphyr::granit_parser::{Event, Parser};

/// A map or a list that is being read.
struct Open {
    path: FieldPath,
    is_map: bool,
    /// The key whose value comes next.
    key: Option<String>,
}

/// Where `yaml` defines the anchors that it uses. A list adds nothing to a path.
pub fn anchored_paths(yaml: &str) -> Vec<FieldPath> {
    let (mut open, mut anchors, mut used) = (Vec::<Open>::new(), HashMap::new(), Vec::new());
    for (event, _) in Parser::new_from_str(yaml).map_while(Result::ok) {
        let (anchor, text) = match &event {
            Event::Scalar(text, _, anchor, _) => (*anchor, &**text),
            Event::MappingStart(_, anchor, _) | Event::SequenceStart(_, anchor, _) => (*anchor, ""),
            Event::Alias(anchor) => {
                used.extend(anchors.remove(anchor));
                (0, "")
            }
            Event::MappingEnd | Event::SequenceEnd => {
                open.pop();
                continue;
            }
            _ => continue,
        };
        let path = match open.last_mut() {
            Some(Open { path, is_map: true, key }) => match key.take() {
                Some(key) => path.then(Segment::Key(key)),
                None => path.then(Segment::Key(key.insert(text.into()).clone())),
            },
            Some(list) => list.path.clone(),
            None => FieldPath::default(),
        };
        if anchor > 0 {
            anchors.insert(anchor, path.clone());
        }
        if let Event::MappingStart(..) | Event::SequenceStart(..) = event {
            open.push(Open { path, is_map: matches!(event, Event::MappingStart(..)), key: None });
        }
    }
    used
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_anchor_that_is_used_counts() {
        let yaml = "a: &a 1\nidle: &idle 2\nb: {c: &c {d: 1}, e: [x, &e y]}\ntext: '&f *f'\n\
                    web: {<<: *c, size: *a, more: [*e, *a]}";
        let paths = Vec::from_iter(anchored_paths(yaml).iter().map(ToString::to_string));
        assert_eq!(paths, ["b.c", "a", "b.e"]);
        assert!(anchored_paths("a: [*b").is_empty());
    }
}
