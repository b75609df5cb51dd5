//! Whether two patterns of the guardrail `allowed-hostnames` let in a common host.

use super::GuardrailParams;
use crate::domain::manifest::items;

pub const GUARDRAIL: &str = "allowed-hostnames";
const PLACEHOLDER: &str = "{namespace}";

pub fn of(params: &GuardrailParams) -> Vec<&str> {
    let own = params.iter().find(|(name, _)| name.as_str() == GUARDRAIL);
    let patterns = own.and_then(|(_, overrides)| overrides.get("hostnames"));
    patterns.map(items).unwrap_or_default().iter().filter_map(|name| name.as_str()).collect()
}

/// For the patterns of two tenants, who never have a namespace of the same name on one cluster.
pub fn overlap(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|pattern| pattern.to_ascii_lowercase());
    let mut ones = one.rsplit('.');
    let mut others = other.rsplit('.');
    loop {
        match (ones.next(), others.next()) {
            (None, None) | (Some("*"), Some(_)) | (Some(_), Some("*")) => return true,
            (Some(first), Some(second)) if labels_overlap(first, second) => {}
            (Some(_) | None, Some(_) | None) => return false,
        }
    }
}

fn labels_overlap(one: &str, other: &str) -> bool {
    let fits = |(start, end): (&str, &str), label: &str| {
        label.len() > start.len() + end.len() && label.starts_with(start) && label.ends_with(end)
    };
    match (one.split_once(PLACEHOLDER), other.split_once(PLACEHOLDER)) {
        (None, None) => one == other,
        (Some(around), None) => fits(around, other),
        (None, Some(around)) => fits(around, one),
        (Some(_), Some(_)) if one == other => false,
        (Some((start, end)), Some((other_start, other_end))) => {
            (start.starts_with(other_start) || other_start.starts_with(start))
                && (end.ends_with(other_end) || other_end.ends_with(end))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::overlap;

    #[test]
    fn patterns_overlap_where_one_host_fits_both() {
        for (one, other, expected) in [
            ("a.example.com", "A.example.com", true),
            ("*.example.com", "a.b.example.com", true),
            ("*.example.com", "*.b.example.com", true),
            ("*.example.com", "example.com", false),
            ("*.a.example.com", "*.b.example.com", false),
            ("*.shop.com", "*.workshop.com", false),
            ("*.{namespace}.apps.com", "*.{namespace}.apps.com", false),
            ("*.{namespace}.apps.com", "*.search.apps.com", true),
            ("{namespace}-a.apps.com", "{namespace}.apps.com", true),
            ("{namespace}-a.apps.com", "{namespace}-b.apps.com", false),
        ] {
            assert_eq!(overlap(one, other), expected, "{one} and {other}");
            assert_eq!(overlap(other, one), expected, "{other} and {one}");
        }
    }
}
