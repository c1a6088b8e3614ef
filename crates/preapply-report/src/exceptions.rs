//! What the user has allowed or forbidden, and whether that made a difference.

use preapply_core::Location;
use preapply_core::unstable::listing;

const LISTED: usize = 10;

/// One `adopt`, `reconcile`, `skip`, `deny` or `strict`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exception {
    /// Which of those it is.
    pub option: &'static str,
    /// Its pattern or its rule; empty for `strict`.
    pub value: String,
    /// The line of `preapply.toml` that has it. With none, it is a flag.
    pub location: Option<Location>,
    /// Whether it changed the outcome of a finding, or turned a whole rule off.
    pub is_used: bool,
    /// Whether its pattern matches no address of the plan.
    pub matches_nothing: bool,
}

impl Exception {
    /// One of which it is not known yet what it does.
    #[doc(hidden)]
    pub fn new(option: &'static str, value: String, location: Option<Location>) -> Self {
        Self { option, value, location, is_used: false, matches_nothing: false }
    }
}

/// Those that were used, and those that match nothing.
pub(crate) fn lines(exceptions: &[Exception]) -> impl Iterator<Item = String> {
    let line = |lead: &str, is_meant: fn(&&Exception) -> bool| {
        let all = Vec::from_iter(exceptions.iter().filter(is_meant));
        let named = all.iter().take(LISTED).map(|it| {
            let source = it.location.as_ref().map_or("a flag".into(), ToString::to_string);
            format!("{} ({source})", format!("{} {}", it.option, it.value).trim_end())
        });
        let more = (all.len() > LISTED).then(|| format!("{} more", all.len() - LISTED));
        (!all.is_empty()).then(|| format!("{lead}: {}.", listing(named.chain(more))))
    };
    [
        line("Exceptions used", |it| it.is_used),
        line("Patterns that match no address", |it| it.matches_nothing),
    ]
    .into_iter()
    .flatten()
}
