//! Small bar charts, which the templates draw as SVG.

pub const HEIGHT: i64 = 100;

/// The height of each bar. Even a single count shows.
pub fn heights(counts: &[i64]) -> Vec<i64> {
    let most = peak(counts).max(1) as f64;
    counts
        .iter()
        .map(
            |count| {
                if *count == 0 { 0 } else { ((*count as f64 / most * HEIGHT as f64) as i64).max(8) }
            },
        )
        .collect()
}

pub fn peak(counts: &[i64]) -> i64 {
    counts.iter().copied().max().unwrap_or_default()
}

pub fn total(counts: &[i64]) -> i64 {
    counts.iter().sum()
}
