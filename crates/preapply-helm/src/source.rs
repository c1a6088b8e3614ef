//! The chart that a revision was rendered from. Its record holds that, but for the subcharts.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use base64::prelude::{BASE64_STANDARD, Engine};
use preapply_core::unstable::{FieldPath, Segment, differences, items, text, words};
use serde::Deserialize;
use serde_json::Value;

use crate::document::documents;
use crate::manifest::LARGEST_PARSED;

/// The files of a chart, by their paths within it.
pub type ChartFiles = BTreeMap<String, Vec<u8>>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Source {
    metadata: Value,
    templates: Option<Vec<File>>,
    files: Option<Vec<File>>,
    values: Value,
    schema: Option<String>,
}

#[derive(Deserialize)]
struct File {
    name: String,
    data: Option<String>,
}

impl File {
    fn bytes(&self) -> Vec<u8> {
        BASE64_STANDARD.decode(self.data.as_deref().unwrap_or_default()).unwrap_or_default()
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into()
    }
}

/// The words of the chart that a record holds as `source`, whoever installs it.
pub fn chart_words(source: &str) -> HashSet<String> {
    let files = Source::parse(source).unwrap_or_default().to_files();
    let texts = files.values().map(|bytes| String::from_utf8_lossy(bytes));
    texts.flat_map(|text| Vec::from_iter(words(&text).map(str::to_owned))).collect()
}

impl Source {
    pub(crate) fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(Some(json).filter(|it| it.len() <= LARGEST_PARSED)?).ok()
    }

    pub(crate) fn to_files(&self) -> ChartFiles {
        let schema = File { name: "values.schema.json".into(), data: self.schema.clone() };
        let schema = Some(&schema).filter(|it| it.data.is_some());
        let stored = self.templates.iter().chain(&self.files).flatten().chain(schema);
        let parsed = [("Chart.yaml", &self.metadata), ("values.yaml", &self.values)];
        let parsed = parsed.map(|(name, content)| (name.into(), content.to_string().into()));
        stored.map(|file| (file.name.clone(), file.bytes())).chain(parsed).collect()
    }

    pub(crate) fn has_dependencies(&self) -> bool {
        self.metadata["dependencies"][0].is_object()
    }

    pub(crate) fn subcharts(&self) -> Vec<String> {
        items(&self.metadata["dependencies"])
            .filter_map(|it| text(&it["name"]))
            .map(Into::into)
            .collect()
    }

    /// A digest of each file, and of the defaults.
    pub(crate) fn digests(&self) -> BTreeMap<String, u64> {
        let digest = |text: &str| BuildHasherDefault::<DefaultHasher>::default().hash_one(text);
        let files = self.templates.iter().chain(&self.files).flatten();
        let files =
            files.map(|it| (it.name.clone(), digest(it.data.as_deref().unwrap_or_default())));
        files.chain([("values.yaml".into(), digest(&self.values.to_string()))]).collect()
    }

    pub(crate) fn definitions(&self) -> Vec<Value> {
        let files = self.files.iter().flatten().filter(|file| file.name.starts_with("crds/"));
        let all = files.filter_map(|file| documents::<Value>(&file.text())).flatten();
        all.filter(|it| it["kind"] == "CustomResourceDefinition").collect()
    }

    /// The files that are not as in `local`. `.helmignore` is followed only roughly, so a
    /// rendering must confirm them.
    pub(crate) fn edited_in(&self, local: &ChartFiles, given: &Value) -> Vec<String> {
        let stored: BTreeMap<&String, &File> =
            self.templates.iter().chain(&self.files).flatten().map(|it| (&it.name, it)).collect();
        // Helm takes a byte order mark off each file.
        let bytes =
            |name: &str| local.get(name).map(|it| it.strip_prefix(b"\xef\xbb\xbf").unwrap_or(it));
        let changed = stored
            .iter()
            .filter(|(name, file)| bytes(name) != Some(&file.bytes()))
            .map(|(name, _)| *name);
        let ignored = String::from_utf8_lossy(bytes(".helmignore").unwrap_or_default());
        let ignored = Vec::from_iter(
            ignored
                .lines()
                .map(|it| it.trim().trim_matches(['*', '/']))
                .filter(|it| !it.is_empty()),
        );
        let is_template = |name: &str| {
            name.starts_with("templates/") && !ignored.iter().any(|it| name.contains(it))
        };
        let added = local.keys().filter(|name| is_template(name) && !stored.contains_key(name));
        let mut edited: Vec<String> = changed.chain(added).cloned().collect();

        let defaults =
            bytes("values.yaml").and_then(|it| documents::<Value>(str::from_utf8(it).ok()?)?.pop());
        let defaults = defaults.unwrap_or_default();
        // Helm merges the defaults of subcharts into those that it stores, and under
        // `--reuse-values` also the values that it was given.
        let is_own = |path: &FieldPath| {
            path.get(given).is_null()
                && !(path.get(&defaults).is_null() && self.is_for_a_subchart(path))
        };
        edited.extend(
            differences(&self.values, &defaults).iter().any(is_own).then(|| "values.yaml".into()),
        );
        edited
    }

    /// The keys in `given` that are not among the defaults, and that no template names. Only a
    /// rendering can prove that nothing reads them.
    pub(crate) fn unmentioned(&self, given: &Value) -> Vec<FieldPath> {
        let templates: String = self.templates.iter().flatten().map(File::text).collect();
        let (mut found, mut queue) = (Vec::new(), vec![(FieldPath::default(), "Values")]);
        while let Some((path, parent)) = queue.pop() {
            for (key, value) in path.get(given).as_object().into_iter().flatten() {
                let (is_listed, path) = (
                    path.get(&self.values).get(key).is_some(),
                    path.then(Segment::Key(key.clone())),
                );
                if self.is_for_a_subchart(&path) || value.is_null() {
                    continue;
                } else if !is_listed {
                    found.extend((!names(&templates, parent, key)).then_some(path));
                } else if path.get(&self.values).as_object().is_some_and(|it| !it.is_empty())
                    && !is_taken_whole(&templates, key)
                {
                    // An empty default is a map of the user's own keys.
                    queue.push((path, key));
                }
            }
        }
        found
    }

    fn is_for_a_subchart(&self, path: &FieldPath) -> bool {
        let names = items(&self.metadata["dependencies"])
            .flat_map(|it| [&it["name"], &it["alias"]])
            .filter_map(text);
        names.chain(["global", "tags"]).any(|name| path.is_under(&[name]))
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether `templates` name `key`: below `parent`, below a variable or `with`, or in quotes.
fn names(templates: &str, parent: &str, key: &str) -> bool {
    let field = format!(".{key}");
    let is_meant = |(at, _): (usize, &str)| {
        let (before, after) = (&templates[..at], &templates[at + field.len()..]);
        let rest = before.trim_end_matches(is_word);
        let owner = &before[rest.len()..];
        !after.starts_with(is_word) && (owner.is_empty() || owner == parent || rest.ends_with('$'))
    };
    let quoted = format!("\"{key}\"");
    let is_argument = |(at, _): (usize, &str)| !templates[at + quoted.len()..].starts_with(':');
    templates.match_indices(&quoted).any(is_argument)
        || templates.match_indices(&field).any(is_meant)
}

/// Whether `templates` pass the map `key` on, as to `toYaml`, and so may read any key of it.
fn is_taken_whole(templates: &str, key: &str) -> bool {
    let field = format!(".{key}");
    templates
        .match_indices(&field)
        .any(|(at, _)| !templates[at + field.len()..].starts_with(|c| is_word(c) || c == '.'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn source(template: &str, values: &Value) -> Source {
        let templates =
            [json!({"name": "templates/a.yaml", "data": BASE64_STANDARD.encode(template)})];
        let metadata = json!({"dependencies": [{"name": "redis"}]});
        Source::parse(
            &json!({"metadata": metadata, "templates": templates, "values": values}).to_string(),
        )
        .unwrap()
    }

    #[test]
    fn only_a_key_that_nothing_names_may_be_unread() {
        let template = r#"{{ .Values.web.selector }} {{ .Values.hidden }} {{ toYaml .Values.config }}
            {{ with .Values.db }}{{ .port }}{{ end }} {{ index .Values "odd-name" }} {"selector": 1}"#;
        let defaults =
            json!({"web": {"selector": {}, "size": 1}, "config": {"a": 1}, "db": {"host": ""}});
        let given = json!({
            "selector": {"a": 1}, "web": {"selector": {"a": 1}, "sise": 2}, "hidden": 1, "odd-name": 1,
            "config": {"b": 1}, "db": {"port": 1}, "redis": {"x": 1}, "global": {"x": 1},
        });
        let paths: Vec<_> = source(template, &defaults)
            .unmentioned(&given)
            .iter()
            .map(ToString::to_string)
            .collect();
        assert_eq!(paths, ["selector", "web.sise"]);
    }

    #[test]
    fn an_edit_is_told_from_a_comment_in_the_defaults_and_from_a_subcharts_own() {
        let stored = source("a", &json!({"size": 1, "redis": {"port": 1}}));
        let edited = |files: &[(&str, &str)]| {
            stored.edited_in(
                &files.iter().map(|&(name, text)| (name.into(), text.into())).collect(),
                &Value::Null,
            )
        };
        assert_eq!(
            edited(&[("templates/a.yaml", "\u{feff}a"), ("values.yaml", "size: 1 # few")]),
            [""; 0]
        );
        let ignoring = [
            ("templates/a.yaml", "a"),
            ("values.yaml", "size: 1"),
            (".helmignore", "tests/"),
            ("templates/tests/t.yaml", ""),
        ];
        assert_eq!(edited(&ignoring), [""; 0]);
        assert_eq!(
            edited(&[
                ("templates/a.yaml", "b"),
                ("templates/b.yaml", ""),
                ("values.yaml", "size: 2")
            ]),
            ["templates/a.yaml", "templates/b.yaml", "values.yaml"]
        );
    }

    #[test]
    fn values_that_reuse_values_has_merged_into_the_defaults_are_no_edit() {
        let stored = source("a", &json!({"size": 1, "colour": "blue"}));
        let local = [("templates/a.yaml", "a"), ("values.yaml", "size: 1")];
        let local = local.iter().map(|&(name, text)| (name.into(), text.into())).collect();
        assert_eq!(stored.edited_in(&local, &json!({"colour": "blue"})), [""; 0]);
        assert_eq!(stored.edited_in(&local, &json!({})), ["values.yaml"]);
    }
}
