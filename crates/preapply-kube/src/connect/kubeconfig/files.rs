//! Kubeconfig files. The first that defines a name wins, and only what is used is decoded.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;
use crate::connect::document;
use crate::limits::read_file;

pub(super) struct Files(Vec<(PathBuf, File)>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct File {
    current_context: Option<String>,
    contexts: Vec<Value>,
    clusters: Vec<Value>,
    users: Vec<Value>,
}

impl Files {
    /// Among several files a missing one is skipped, as kubectl does.
    pub(super) fn load(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut present: Vec<&PathBuf> = paths.iter().filter(|path| path.exists()).collect();
        if present.is_empty() {
            present.extend(paths.first());
        }
        let load = |path: &Path| {
            let bytes = read_file(path).map_err(|error| error.to_string())?;
            let absolute = std::path::absolute(path).map_err(|error| error.to_string())?;
            Ok((absolute, document::decode(&document::parse(&bytes)?)?))
        };
        let files = present.into_iter().map(|path| load(path).map_err(|why| unusable(path, why)));
        files.collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn current_context(&self) -> Option<&str> {
        self.0.iter().find_map(|(_, file)| file.current_context.as_deref())
    }

    /// The `context`, `cluster` or `user` of this name, and the folder that its paths start from.
    pub(super) fn find<T: DeserializeOwned + Default>(
        &self,
        section: &str,
        name: &str,
    ) -> Result<Option<(T, &Path)>, Error> {
        for (path, file) in &self.0 {
            let entries = match section {
                "context" => &file.contexts,
                "cluster" => &file.clusters,
                _ => &file.users,
            };
            let mut named =
                entries.iter().filter(|entry| entry["name"].as_str().unwrap_or_default() == name);
            let Some(entry) = named.next() else { continue };
            let invalid = |why: String| unusable(path, format!("in {section} \"{name}\", {why}"));
            if named.next().is_some() {
                return Err(invalid("the name is defined twice".into()));
            }
            let decoded = document::decode(&entry[section]).map_err(invalid)?;
            return Ok(Some((decoded, path.parent().unwrap_or(path))));
        }
        Ok(None)
    }
}

fn unusable(path: &Path, why: String) -> Error {
    Error::Settings(format!(
        "cannot load the kubeconfig {}: {why}. Correct it, or pass --kubeconfig",
        path.display()
    ))
}
