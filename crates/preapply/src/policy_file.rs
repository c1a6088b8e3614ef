//! `preapply.toml`: the exceptions that are reviewed with the configuration.
//!
//! A pull request can change it, so it names no program, cluster or path, and no error quotes a line.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use preapply_core::unstable::{Pattern, RuleScope};
use preapply_core::{Location, Rule};
use preapply_engine::unstable::Error;
use preapply_report::unstable::Exception;
use serde::Deserialize;
use toml::Spanned;

pub(crate) const NAME: &str = "preapply.toml";
const LARGEST_MIB: u64 = 1;

type List = Vec<Spanned<String>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PolicyFile {
    adopt: List,
    reconcile: List,
    skip: List,
    deny: List,
    strict: Option<Spanned<bool>>,
}

/// The exceptions in the file of the root module `dir`, if it has one.
pub(crate) fn read(dir: &Path) -> Result<Vec<Exception>, Error> {
    let (path, mut bytes) = (dir.join(NAME), Vec::new());
    if !path.exists() && !path.is_symlink() {
        return Ok(Vec::new());
    } else if !path.is_file() {
        // To pass over it would drop its `deny` and `strict`.
        return Err(Error::Input(format!(
            "{NAME} is a broken link, or no regular file; check out what it leads to, or remove it"
        )));
    }
    let limit = LARGEST_MIB << 20;
    let read = File::open(&path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(Error::io("read", &path))? as u64 > limit {
        return Err(Error::Input(format!(
            "{NAME} is larger than the limit of {LARGEST_MIB} MiB; use patterns with *"
        )));
    }
    parse(&encoding_rs::UTF_8.decode(&bytes).0)
}

/// The exceptions in the `text` of such a file.
pub fn parse(text: &str) -> Result<Vec<Exception>, Error> {
    let breaks = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
    let place = |offset: usize| Location::new(NAME, breaks.partition_point(|&at| at < offset) + 1);
    let PolicyFile { adopt, reconcile, skip, deny, strict } =
        toml::from_str(text).map_err(|error| {
            let place = place(error.span().map_or(0, |span| span.start));
            Error::Input(format!(
                "{place}: {}. It holds lists such as skip = [\"RULE=PATTERN\"], and strict = true",
                error.message().trim_end()
            ))
        })?;
    let mut found = Vec::new();
    for (option, list) in
        [("adopt", adopt), ("reconcile", reconcile), ("skip", skip), ("deny", deny)]
    {
        for item in list {
            let (place, value) = (place(item.span().start), item.get_ref().trim());
            validate(option, value)
                .map_err(|why| Error::Input(format!("{place}: {option}: {why}")))?;
            found.push(Exception::new(option, value.into(), Some(place)));
        }
    }
    let strict = strict.filter(|it| *it.get_ref());
    found.extend(
        strict.map(|it| Exception::new("strict", String::new(), Some(place(it.span().start)))),
    );
    Ok(found)
}

fn validate(option: &str, value: &str) -> Result<(), String> {
    match option {
        "adopt" | "reconcile" => value.parse::<Pattern>().map(drop).map_err(|error| error.to_string()),
        _ => match value.parse::<RuleScope>().map_err(|error| error.to_string())?.rule {
            Rule::PlanChanged if option == "skip" => Err("a file that can change after an approval may not turn plan-changed off; pass the flag".into()),
            _ => Ok(()),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_exception_has_its_line() {
        let found =
            parse("# why\nskip = [\n 'refused=a.b[\"k\"]',\n \"drifted\",\n]\nstrict = true\n")
                .unwrap();
        let shown = found
            .iter()
            .map(|it| format!("{} {} {}", it.option, it.value, it.location.as_ref().unwrap().line));
        assert_eq!(
            Vec::from_iter(shown),
            ["skip refused=a.b[\"k\"] 3", "skip drifted 4", "strict  6"]
        );
    }

    #[test]
    #[cfg(unix)]
    fn a_link_is_followed_or_is_an_error() {
        let dir = tempfile::tempdir().unwrap();
        assert_eq!(read(dir.path()).unwrap(), []);
        std::os::unix::fs::symlink("shared.toml", dir.path().join(NAME)).unwrap();
        assert!(
            read(dir.path()).unwrap_err().to_string().contains("preapply.toml is a broken link")
        );
        std::fs::write(dir.path().join("shared.toml"), "strict = true").unwrap();
        assert_eq!(read(dir.path()).unwrap()[0].option, "strict");
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, words) in [
            ("\nkubeconfig = 'x'", "preapply.toml:2: unknown field `kubeconfig`"),
            (
                "deny = [\n'refused',\n'refuse']",
                "preapply.toml:3: deny: no rule is called `refuse`",
            ),
            ("adopt = 'a.b'", "preapply.toml:1: invalid type"),
            ("adopt = ['a']", "preapply.toml:1: adopt: "),
            ("skip = ['plan-changed']", "may not turn plan-changed off"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
}
