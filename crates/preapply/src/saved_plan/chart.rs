//! Digests of the files of a local chart that can shape what it renders.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;
use std::{fs, iter};

use flate2::read::GzDecoder;
use preapply_terraform::unstable::SavedPlan;
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

/// By the path of each file within the chart.
pub(super) type Digests = BTreeMap<String, String>;

/// What Helm reads by itself. Any other file counts only if a template reads files.
const RENDERED: [&str; 8] = [
    ".helmignore",
    "Chart.yaml",
    "charts",
    "crds",
    "requirements.yaml",
    "templates",
    "values.schema.json",
    "values.yaml",
];

/// Those of the folder or archive at `path`; none if there is no chart. With `fetches_dependencies`,
/// the folders that its dependencies are packed from count too.
pub(super) fn digests(path: &Path, fetches_dependencies: bool) -> io::Result<Digests> {
    if path.is_file() {
        return Ok([("its archive".into(), of_file(path)?)].into());
    }
    let manifest = fs::read_to_string(path.join("Chart.yaml")).unwrap_or_default();
    let sources = manifest.split("file://").skip(1).filter(|_| fetches_dependencies);
    let sources = sources
        .filter_map(|rest| rest.split(|c: char| c.is_whitespace() || "\"',}".contains(c)).next());
    let mut all = Digests::new();
    for source in iter::once("").chain(sources) {
        let named =
            |(name, digest)| (format!("{source}/{name}").trim_start_matches('/').into(), digest);
        all.extend(of_folder(&path.join(source))?.into_iter().map(named));
    }
    Ok(all)
}

pub(super) fn digest(mut contents: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut contents, &mut hasher)?;
    Ok(format!("{:x}", hasher.finalize()))
}

fn of_folder(folder: &Path) -> io::Result<Digests> {
    if !folder.join("Chart.yaml").is_file() {
        return Ok(Digests::new());
    }
    // The folder may be the root module too, and each `helm dependency update` dates the lock anew.
    let may_count = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || !([".git", ".preapply", ".terraform", "terraform.tfstate"]
                .iter()
                .any(|it| name.starts_with(it))
                || ["Chart.lock", "requirements.lock"].contains(&&*name))
    };
    let (mut rendered, mut others) = (Vec::new(), Vec::new());
    let entries = WalkDir::new(folder).follow_links(true).into_iter().filter_entry(may_count);
    for entry in entries.flatten().filter(|entry| entry.file_type().is_file()) {
        let name = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        let is_rendered = RENDERED.iter().any(|it| name.starts_with(it));
        let name = name.to_string_lossy().replace('\\', "/");
        if is_rendered { &mut rendered } else { &mut others }.push((name, entry.into_path()));
    }
    let reads_files =
        rendered.iter().filter(|(name, _)| name.starts_with("templates/")).any(|(_, path)| {
            fs::read(path).is_ok_and(|text| String::from_utf8_lossy(&text).contains(".Files"))
        });
    others.retain(|(_, path)| reads_files && !SavedPlan::is_one(path));
    rendered.into_iter().chain(others).map(|(name, path)| Ok((name, of_file(&path)?))).collect()
}

/// An archive counts by what is in it: each `helm package` gives its files another time.
fn of_file(path: &Path) -> io::Result<String> {
    let unpacked = || {
        let (mut archive, mut all) =
            (tar::Archive::new(GzDecoder::new(fs::File::open(path)?)), Digests::new());
        for entry in archive.entries()? {
            let entry = entry?;
            all.insert(entry.path()?.display().to_string(), digest(entry)?);
        }
        all.retain(|name, _| !name.ends_with("/Chart.lock"));
        digest(&*serde_json::to_vec(&all)?)
    };
    let is_archive = path.extension().is_some_and(|it| it == "tgz" || it == "gz");
    is_archive.then(unpacked).and_then(Result::ok).map_or_else(|| digest(fs::File::open(path)?), Ok)
}

#[cfg(test)]
mod tests {
    use flate2::write::GzEncoder;

    use super::*;

    /// Whether writing `name` changes the digests of a chart with this `template`.
    fn counts(template: &str, name: &str, fetches_dependencies: bool) -> bool {
        let dir = tempfile::tempdir().unwrap();
        let write = |name: &str, text| {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        write("app/Chart.yaml", "dependencies: [{repository: 'file://../base'}]");
        write("app/templates/all.yaml", template);
        write("base/Chart.yaml", "");
        let now = || digests(&dir.path().join("app"), fetches_dependencies).unwrap();
        let before = now();
        write(name, "edited");
        before != now()
    }

    #[test]
    fn only_what_can_shape_the_rendering_counts() {
        for name in ["templates/new.yaml", "values.yaml", "crds/a.yaml", "charts/sub/values.yaml"] {
            assert!(counts("", &format!("app/{name}"), false), "{name}");
        }
        let reader = r#"{{ .Files.Get "files/a" }}"#;
        assert!(counts(reader, "app/files/a", false) && !counts("", "app/files/a", false));
        assert!(counts("", "base/values.yaml", true) && !counts("", "base/values.yaml", false));
        for name in ["app/Chart.lock", "app/.terraform/environment", "app/terraform.tfstate"] {
            assert!(!counts(reader, name, false), "{name}");
        }
    }

    #[test]
    fn an_archive_that_is_packed_again_is_the_same() {
        let dir = tempfile::tempdir().unwrap();
        let packed = |time, text: &str| {
            let path = dir.path().join("app.tgz");
            let file = GzEncoder::new(fs::File::create(&path).unwrap(), Default::default());
            let (mut archive, mut header) = (tar::Builder::new(file), tar::Header::new_gnu());
            header.set_mtime(time);
            header.set_size(text.len() as u64);
            archive.append_data(&mut header, "app/values.yaml", text.as_bytes()).unwrap();
            archive.into_inner().unwrap().finish().unwrap();
            digests(&path, false).unwrap()
        };
        assert_eq!(packed(1, "a"), packed(2, "a"));
        assert_ne!(packed(1, "a"), packed(1, "b"));
    }
}
