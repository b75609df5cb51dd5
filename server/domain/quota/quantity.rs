//! Kubernetes quantities, held exactly, because budgets are sums of them.

use std::{cmp::Ordering, fmt, str::FromStr, sync::LazyLock};

use regex::Regex;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;
use utoipa::ToSchema;

const ONE: i128 = 1_000_000_000;
const GIBI: i128 = ONE << 30;
const TEBI: i128 = ONE << 40;
const LARGEST: i128 = i64::MAX as i128 * ONE;
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const HOW: &str = "Write a number with an optional unit, such as 2, 500m or 1.5Gi.";

static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\+?([0-9]*)(?:\.([0-9]*))?( *)([a-zA-Z]*|[eE][+-]?[0-9]{1,2})$").unwrap()
});

/// A Kubernetes quantity that is not negative, such as `500m` or `1.5Gi`.
#[derive(Clone, Copy, Debug, Default, ToSchema)]
#[schema(value_type = String, example = "2")]
pub struct Quantity(Exact);

#[derive(Clone, Copy, Debug, Default)]
struct Exact {
    nanos: i128,
    /// Written with Ki, Mi and so on. Comparisons ignore it.
    binary: bool,
}

impl Quantity {
    pub const ZERO: Self = Self::units(0);

    pub const fn units(count: i64) -> Self {
        Self(Exact { nanos: count as i128 * ONE, binary: false })
    }

    pub const fn millis(count: i64) -> Self {
        Self(Exact { nanos: count as i128 * 1_000_000, binary: false })
    }

    pub const fn mebibytes(count: i64) -> Self {
        Self(Exact { nanos: (count as i128 * ONE) << 20, binary: true })
    }

    /// Stops at zero, and at the largest quantity.
    pub(crate) fn of_nanos(nanos: i128) -> Self {
        Self::ZERO.combined(Self::ZERO, nanos)
    }

    pub(crate) fn nanos(self) -> i128 {
        self.0.nanos
    }

    pub fn is_zero(self) -> bool {
        self.0.nanos == 0
    }

    pub fn is_multiple_of(self, unit: Self) -> bool {
        self.0.nanos % unit.0.nanos == 0
    }

    pub fn as_f64(self) -> f64 {
        self.0.nanos as f64 / ONE as f64
    }

    pub fn plus(self, other: Self) -> Self {
        self.combined(other, self.0.nanos + other.0.nanos)
    }

    /// Stops at zero.
    pub fn minus(self, other: Self) -> Self {
        self.combined(other, self.0.nanos - other.0.nanos)
    }

    pub fn times(self, factor: u64) -> Self {
        self.combined(self, self.0.nanos.saturating_mul(factor.into()))
    }

    /// How many times `part` fits, as a whole number; none for a zero part.
    pub fn holds(self, part: Self) -> Option<u64> {
        self.0.nanos.checked_div(part.0.nanos).and_then(|count| count.try_into().ok())
    }

    /// As the API server spells it: a whole number of the largest unit that allows one.
    pub fn canonical(self) -> String {
        let mut units = self.units_downward();
        let found = units.find(|(size, _)| self.0.nanos >= *size && self.0.nanos % size == 0);
        found.map_or("0".into(), |(size, unit)| format!("{}{unit}", self.0.nanos / size))
    }

    /// For a sentence that compares it with `other`: in that one's unit, cut to two decimals.
    pub(crate) fn beside(self, other: Self) -> String {
        let (size, unit) = match other.shown_unit() {
            None => return self.to_string(),
            // A hundredth of a Ti is a whole volume, so it is too coarse for a small amount.
            Some((TEBI.., _)) if self.0.nanos < TEBI => (GIBI, "Gi"),
            Some(shown) => shown,
        };
        let hundredths = self.0.nanos * 100 / size;
        // People know millicores beside cores, and a small amount must not read as none.
        if size <= ONE || hundredths == 0 || self.shown_unit() == Some((size, unit)) {
            return self.to_string();
        }
        let fraction = format!(".{:02}", hundredths % 100);
        format!("{}{}{unit}", hundredths / 100, fraction.trim_end_matches(['0', '.']))
    }

    /// The largest unit that gives the exact value with at most three decimals. None for zero.
    fn shown_unit(self) -> Option<(i128, &'static str)> {
        let nanos = self.0.nanos;
        let mut units = self.units_downward().filter(|(_, unit)| *unit != "k");
        units.find(|(size, _)| nanos >= *size && nanos * 1000 % size == 0)
    }

    fn units_downward(self) -> impl Iterator<Item = (i128, &'static str)> {
        let binaries = BINARY.iter().zip(1..7).map(|(unit, power)| (ONE << (10 * power), *unit));
        let decimals = DECIMAL.iter().zip(0..10).map(|(unit, power)| (1000_i128.pow(power), *unit));
        binaries.rev().filter(move |_| self.0.binary).chain(decimals.rev())
    }

    fn combined(self, other: Self, nanos: i128) -> Self {
        Self(Exact { nanos: nanos.clamp(0, LARGEST), binary: self.0.binary || other.0.binary })
    }

    /// The text of a quantity that came as a JSON string or number.
    pub fn text_of(value: Value) -> Result<String, String> {
        match value {
            Value::String(text) => Ok(text),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(HOW.into()),
        }
    }
}

/// The factor of a suffix, as a power of 1024 and a power of ten.
fn factor(suffix: &str) -> Option<(u32, i32)> {
    let binary = BINARY.iter().position(|unit| *unit == suffix).map(|index| (index as u32 + 1, 0));
    let decimal =
        || DECIMAL.iter().position(|unit| *unit == suffix).map(|index| (0, index as i32 * 3 - 9));
    binary.or_else(decimal).or_else(|| Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)))
}

/// The suffix that someone who typed `suffix` most likely meant.
fn meant(suffix: &str) -> Option<&'static str> {
    let lower = suffix.to_ascii_lowercase();
    match lower.as_str() {
        "cpu" | "cpus" | "vcpu" | "core" | "cores" | "b" => Some(""),
        _ => BINARY.into_iter().find(|unit| {
            lower
                .strip_prefix(&unit[..1].to_ascii_lowercase())
                .is_some_and(|rest| ["", "b", "i", "ib"].contains(&rest))
        }),
    }
}

impl FromStr for Quantity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.starts_with('-') {
            return Err("A quantity cannot be negative.".into());
        }
        let unreadable = || format!("This cannot be read as a quantity. {HOW}");
        let parts = SHAPE.captures(text).filter(|_| text.len() <= 40).ok_or_else(unreadable)?;
        let (fraction, suffix) = (parts.get(2).map_or("", |part| part.as_str()), &parts[4]);
        let digits: i128 = format!("{}{fraction}", &parts[1]).parse().map_err(|_| unreadable())?;
        let known = factor(suffix);
        let Some((kibis, tens)) = known.filter(|_| parts[3].is_empty()) else {
            let number = text[..text.len() - suffix.len()].trim_end();
            let suffix = known.map(|_| suffix).or_else(|| meant(suffix)).ok_or_else(unreadable)?;
            return Err(format!(
                "Kubernetes cannot read {text} as a quantity. Did you mean {number}{suffix}?"
            ));
        };
        let shift = tens + 9 - fraction.len() as i32;
        let scaled = digits.checked_mul(1024_i128.pow(kibis));
        let nanos = match 10_i128.checked_pow(shift.unsigned_abs()) {
            Some(power) if shift >= 0 => scaled.and_then(|value| value.checked_mul(power)),
            // Kubernetes rounds up what is finer than it can hold.
            Some(power) => scaled.map(|value| value / power + i128::from(value % power != 0)),
            None => None,
        };
        let nanos =
            nanos.filter(|nanos| *nanos <= LARGEST).ok_or("This quantity is out of range.")?;
        Ok(Self(Exact { nanos, binary: kibis > 0 }))
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((size, unit)) = self.shown_unit() else { return f.write_str("0") };
        let nanos = self.0.nanos;
        let fraction = format!(".{:03}", nanos % size * 1000 / size);
        write!(f, "{}{}{unit}", nanos / size, fraction.trim_end_matches(['0', '.']))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.0.nanos == other.0.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.nanos.cmp(&other.0.nanos)
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::text_of(Value::deserialize(deserializer)?)
            .and_then(|text| text.parse())
            .map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn quantities_are_read_as_meant() {
        let cases = [
            ("1.5Gi", "1.5Gi"),
            ("1536Mi", "1.5Gi"),
            ("500m", "500m"),
            (" 2 ", "2"),
            (".5", "500m"),
        ];
        let more = [
            ("1e3", "1000"),
            ("2500m", "2.5"),
            ("1E", "1E"),
            ("0Gi", "0"),
            ("1234Mi", "1234Mi"),
            ("5G", "5G"),
        ];
        for (typed, shown) in cases.into_iter().chain(more) {
            assert_eq!(typed.parse::<Quantity>().unwrap().to_string(), shown, "{typed}");
        }
        assert_eq!("1Gi".parse::<Quantity>(), "1073741824".parse());
    }

    #[test]
    fn an_amount_is_shown_in_the_unit_of_its_limit() {
        for (amount, limit, shown) in [
            ("7440Mi", "9Gi", "7.26Gi"),
            ("9215Mi", "9Gi", "8.99Gi"),
            ("1Gi", "1234Mi", "1024Mi"),
            ("500M", "10Gi", "0.46Gi"),
            ("145Gi", "1Ti", "145Gi"),
            ("7440Mi", "2Ti", "7.26Gi"),
            ("1300Gi", "2Ti", "1.26Ti"),
            ("1Mi", "9Gi", "1Mi"),
            ("0", "9Gi", "0"),
            ("600m", "1", "600m"),
        ] {
            let amount: Quantity = amount.parse().unwrap();
            assert_eq!(amount.beside(limit.parse().unwrap()), shown);
        }
    }

    #[test]
    fn near_misses_get_a_suggestion() {
        for (typed, hint) in [
            ("4GB", "4Gi"),
            ("4 GiB", "4Gi"),
            ("512mi", "512Mi"),
            ("2 Gi", "2Gi"),
            ("2 cores", "2"),
        ] {
            assert!(
                typed.parse::<Quantity>().unwrap_err().ends_with(&format!("Did you mean {hint}?")),
                "{typed}"
            );
        }
        for (typed, reason) in [
            ("Gi", "cannot be read"),
            ("1,5", "cannot be read"),
            ("-1", "negative"),
            ("9e99", "range"),
        ] {
            assert!(typed.parse::<Quantity>().unwrap_err().contains(reason), "{typed}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_is_shown_reads_back_the_same(text in "[0-9]{1,3}(\\.[0-9]{1,6})?(n|u|m||k|M|G|P|Ki|Mi|Gi|Pi|e-3)") {
            let quantity: Quantity = text.parse().unwrap();
            prop_assert_eq!(quantity.to_string().parse::<Quantity>().unwrap(), quantity);
        }
    }
}
