//! Amounts as Kubernetes writes them, such as `500m` and `2Gi`.

use std::{fmt, iter, ops};

use rust_decimal::Decimal;
use serde_json::Value;

const BINARY: [(&str, u32); 6] =
    [("Ei", 60), ("Pi", 50), ("Ti", 40), ("Gi", 30), ("Mi", 20), ("Ki", 10)];
const DECIMAL: [(&str, i8); 9] = [
    ("n", -9),
    ("u", -6),
    ("m", -3),
    ("k", 3),
    ("M", 6),
    ("G", 9),
    ("T", 12),
    ("P", 15),
    ("E", 18),
];

/// An exact amount. Its arithmetic stops at the largest one, where it would overflow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(Decimal);

impl Quantity {
    /// Nothing.
    pub const ZERO: Self = Self(Decimal::ZERO);

    /// From a string or a number, if that is a quantity.
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Self::parse(text),
            Value::Number(number) => Self::parse(&number.to_string()),
            _ => None,
        }
    }

    /// One of so many equal `parts`.
    #[must_use]
    pub fn share(self, parts: u64) -> Self {
        Self(self.0.checked_div(parts.into()).unwrap_or_default())
    }

    fn parse(text: &str) -> Option<Self> {
        let plain =
            |number: &str| Decimal::from_str_exact(number).ok().filter(|_| !number.contains('_'));
        let split = |suffix: &str| plain(text.strip_suffix(suffix)?);
        let binary =
            BINARY.iter().find_map(|(suffix, bits)| Some((split(suffix)?, (1_u64 << bits).into())));
        let power = |exponent: i8| match u32::from(exponent.unsigned_abs()) {
            digits if exponent < 0 => Decimal::try_new(1, digits).ok(),
            digits => Decimal::try_from_i128_with_scale(10_i128.checked_pow(digits)?, 0).ok(),
        };
        let decimal =
            || DECIMAL.iter().find_map(|(suffix, exponent)| split(suffix).zip(power(*exponent)));
        let scientific = || {
            let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
            plain(number).zip(power(exponent.parse().ok()?))
        };
        let (number, factor) = binary.or_else(decimal).or_else(scientific)?;
        number.checked_mul(factor).map(Self)
    }
}

impl From<u64> for Quantity {
    fn from(count: u64) -> Self {
        Self(count.into())
    }
}

impl ops::Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl ops::Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl ops::Mul for Quantity {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0.saturating_mul(other.0))
    }
}

impl iter::Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::ZERO, ops::Add::add)
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A count of 1024 is no `1Ki` to a reader, and no memory is that small.
        let units =
            BINARY.iter().filter(|(_, bits)| *bits > 10 && self.0 >= Decimal::from(1_u64 << bits));
        let scaled = units.map(|(suffix, bits)| (self.0 / Decimal::from(1_u64 << bits), suffix));
        let is_round = self.0.is_integer() && (self.0 % Decimal::from(1000)).is_zero();
        let (whole, largest) =
            (scaled.clone().find(|(it, _)| it.is_integer()), scaled.clone().next());
        match whole.or(largest.filter(|_| !is_round)) {
            // `2.7Gi` is no whole number of bytes.
            Some((number, suffix)) => write!(f, "{}{suffix}", number.round_dp(3).normalize()),
            None if is_round && self.0 >= Decimal::from(1_000_000) => {
                write!(f, "{}M", (self.0 / Decimal::from(1_000_000)).normalize())
            }
            None if self.0.is_integer() => write!(f, "{}", self.0.normalize()),
            None => write!(f, "{}m", self.0.saturating_mul(1000.into()).round_dp(3).normalize()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_spelling_has_its_exact_value() {
        let shown = |value: Value| Quantity::of(&value).map(|it| it.to_string());
        for (written, expected) in [
            ("0.1", "100m"),
            ("1000m", "1"),
            ("1.5Gi", "1536Mi"),
            ("2899102924800m", "2.7Gi"),
            ("1.2G", "1200M"),
            ("1024", "1024"),
            ("1k", "1000"),
            ("1E", "1000000000000M"),
            ("12e3", "12000"),
            ("5E-1", "500m"),
            ("+.5", "500m"),
            ("500u", "0.5m"),
        ] {
            assert_eq!(shown(json!(written)).as_deref(), Some(expected), "{written}");
        }
        assert_eq!(shown(json!(0.25)).as_deref(), Some("250m"));
        for wrong in ["", "Gi", "1 Gi", "1GB", "1_000", "1e99", "1e-128", "99999999999999999999Ei"]
        {
            assert_eq!(shown(json!(wrong)), None, "{wrong}");
        }
    }

    #[test]
    fn tenths_add_up_exactly() {
        let tenth = Quantity::of(&json!("100m")).unwrap();
        assert_eq!([tenth; 10].into_iter().sum::<Quantity>(), 1.into());
    }
}
