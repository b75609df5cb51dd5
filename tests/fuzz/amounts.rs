//! Quantities and durations.

use chrono::Utc;
use leasehold::domain::{quantity::Quantity, span::Span};

use crate::{
    dice::Dice,
    harness::{fuzz, replay},
};

pub fn quantity(dice: &mut Dice) -> String {
    let sign = dice.pick(&["", "", "", "+", "-"]);
    let number = decimal(dice);
    let suffix = match dice.below(4) {
        0 => format!("{}{}", dice.word("e E e- e+"), dice.digits()),
        1 => String::new(),
        _ => dice.word("n u m k M G T P E Ki Mi Gi Ti Pi Ei GB gi cores").into(),
    };
    dice.now_and_then_damaged(format!("{sign}{number}{suffix}"))
}

pub fn duration(dice: &mut Dice) -> String {
    let part = |dice: &mut Dice| {
        let unit = dice.word("ns us µs ms s s m m h h d w M y sec hours years");
        format!("{}{unit}", decimal(dice))
    };
    let mut parts = dice.several(2, part);
    parts.push(part(dice));
    let text = parts.join(dice.pick(&["", " "]));
    dice.now_and_then_damaged(text)
}

fn decimal(dice: &mut Dice) -> String {
    match dice.below(6) {
        0 => format!("{}.{}", dice.digits(), dice.digits()),
        1 => format!(".{}{}", "0".repeat(dice.below(30)), dice.digits()),
        _ => dice.digits(),
    }
}

fn read_quantity(text: &impl AsRef<str>) {
    let Ok(amount) = text.as_ref().parse::<Quantity>() else { return };
    assert_eq!(amount.to_string().parse(), Ok(amount), "as it is stored");
    assert_eq!(amount.canonical().parse(), Ok(amount), "as a cluster spells it");
    assert!(amount.plus(amount).times(u64::MAX).minus(amount) >= Quantity::ZERO);
}

fn read_duration(text: &impl AsRef<str>) {
    let Ok(span) = text.as_ref().parse::<Span>() else { return };
    assert_eq!(span.to_string().parse(), Ok(span));
    let now = Utc::now();
    assert!(span.after(now) > now);
}

#[test]
fn a_quantity_is_refused_or_reads_back_the_same() {
    fuzz(5000, quantity, read_quantity);
}

#[test]
fn a_duration_is_refused_or_reads_back_the_same() {
    fuzz(5000, duration, read_duration);
}

#[test]
fn a_duration_whose_nanoseconds_carry_past_the_largest_is_refused() {
    replay(["18446744073709551615s 999999999ns 1ns"], |text| {
        assert!(text.parse::<Span>().unwrap_err().contains("from 1s to 3650d"));
    });
}
