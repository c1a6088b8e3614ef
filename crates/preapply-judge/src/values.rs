//! Compares the values that two plans give one resource.

use preapply_core::unstable::{ResourceChange, is_marked};

use serde_json::Value;

/// The differences that are no change of mind.
#[derive(Clone, Copy, Default)]
pub(super) struct Leeway<'a> {
    /// What `plantimestamp()` gave in the approved plan, and gives today.
    pub(super) timestamps: Option<(&'a str, &'a str)>,
    /// The paths whose values are computed from it.
    pub(super) timestamped: &'a [Vec<String>],
    /// Whether a repair has turned the approved create into an update.
    pub(super) is_adopted: bool,
    /// The attributes that may stay as they are, unless all may. An entry's value counts only if it
    /// was read from the object: an adopted release's entry holds today's configuration.
    pub(super) kept: Option<&'a [&'a str]>,
}

/// The path of the first value that `today` sets otherwise than `approved` does.
pub(super) fn first_difference(
    approved: &ResourceChange,
    today: &ResourceChange,
    leeway: Leeway<'_>,
) -> Option<String> {
    let values = Values {
        approved: &approved.after,
        open: &approved.unknown,
        before: &today.before,
        after: &today.after,
        unknown: &today.unknown,
        is_on_both_sides: true,
        leeway,
    };
    values.first_difference(&[]).map(|path| path.trim_start_matches('.').into())
}

/// One attribute in both plans.
#[derive(Clone, Copy)]
struct Values<'a> {
    approved: &'a Value,
    /// What the approved plan left unknown, and so allowed to be anything.
    open: &'a Value,
    before: &'a Value,
    after: &'a Value,
    unknown: &'a Value,
    /// An unset attribute is there, as null. A key or item that one plan lacks is not.
    is_on_both_sides: bool,
    leeway: Leeway<'a>,
}

impl Values<'_> {
    fn first_difference(self, path: &[&str]) -> Option<String> {
        let may_stay = |kept: &[&str]| path.first().is_some_and(|name| kept.contains(name));
        let is_unchanged = self.leeway.kept.is_none_or(may_stay)
            && !self.before.is_null()
            && self.before == self.after
            && !is_marked(self.unknown);
        let is_timestamped = self.leeway.timestamped.iter().any(|stamped| stamped == path);
        if *self.open == true || is_unchanged || is_timestamped {
            return None;
        }
        if *self.unknown == true {
            return Some(String::new());
        }
        let sides = [self.after, self.approved, self.unknown];
        let keys =
            sides.iter().filter_map(|side| side.as_object()).flat_map(|fields| fields.keys());
        let length = sides.iter().filter_map(|side| side.as_array()).map(Vec::len).max();
        if sides.iter().any(|side| side.is_object()) {
            keys.into_iter().find_map(|key| {
                Some(format!(
                    ".{key}{}",
                    self.at(key, key).first_difference(&[path, &[key]].concat())?
                ))
            })
        } else if let Some(length) = length {
            self.first_difference_in_list(path, length)
        } else {
            // The provider plans null for a create where it plans the zero value for an update.
            let is_unset = (self.approved.is_null() && is_zero(self.after))
                || (self.after.is_null() && is_zero(self.approved));
            let is_same = self.after == self.approved
                || (is_unset && self.is_on_both_sides && self.leeway.is_adopted)
                || self.differs_by_timestamp();
            (!is_same).then(String::new)
        }
    }

    fn first_difference_in_list(self, path: &[&str], length: usize) -> Option<String> {
        let count = |side: &Value| side.as_array().map_or(0, Vec::len);
        // An empty block counts: in a network policy, `egress {}` allows everything.
        if count(self.after) != count(self.approved) {
            return Some(String::new());
        }
        let in_place = (0..length).find_map(|index| {
            Some(format!("[{index}]{}", self.at(index, index).first_difference(path)?))
        })?;
        // A set's elements change places once their unknown values are known.
        let fits = |approved, today| self.at(approved, today).first_difference(path).is_none();
        let has_partners = |one| {
            (0..length).any(|other| fits(one, other)) && (0..length).any(|other| fits(other, one))
        };
        let is_reordered = is_marked(self.open) && (0..length).all(has_partners);
        (!is_reordered).then_some(in_place)
    }

    fn differs_by_timestamp(self) -> bool {
        let texts = self.approved.as_str().zip(self.after.as_str());
        texts
            .zip(self.leeway.timestamps)
            .is_some_and(|((approved, today), (then, now))| approved.replace(then, now) == today)
    }

    fn at<I: serde_json::value::Index>(self, approved: I, today: I) -> Self {
        Self {
            is_on_both_sides: self.approved.get(&approved).is_some()
                && self.after.get(&today).is_some(),
            approved: &self.approved[&approved],
            open: &self.open[&approved],
            before: &self.before[&today],
            after: &self.after[&today],
            unknown: &self.unknown[&today],
            leeway: self.leeway,
        }
    }
}

fn is_zero(value: &Value) -> bool {
    *value == false || *value == "" || *value == 0
}
