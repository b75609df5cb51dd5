//! The seeded choices that every generator is made of.

use rand::{RngExt, SeedableRng, rngs::StdRng};

/// Those at the edges of what 8, 16, 32, 64 and 128 bits hold.
const EDGES: &str = "0 1 2 9 10 63 64 255 999 1000 65535 65536 70000 999999999 2147483647 \
    2147483648 4294967296 9223372036 253402300800 9223372036854775807 9223372036854775808 \
    18446744073709551615 18446744073709551616 170141183460469231731687303715884105727";
const AWKWARD: &[&str] = &[
    "\"",
    "'",
    "\\",
    "\\\"",
    "\\\\",
    "\\n",
    "\\u00",
    "\\ud800",
    "\n",
    "\r\n",
    "\t",
    " ",
    "\0",
    "é",
    "İ",
    "ß",
    "字",
    "🙂",
    "\u{85}",
    "\u{202e}",
    "\u{feff}",
    "\u{1b}[",
    "\u{1b}[31m",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ", ",
    ":",
    ": ",
    ";",
    "=",
    "/",
    ".",
    "-",
    "+",
    "%",
    "*",
    "&quot;",
];

pub struct Dice(StdRng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.random_range(0..bound)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// One of the words of `choices`.
    pub fn word(&mut self, choices: &'static str) -> &'static str {
        self.pick(&Vec::from_iter(choices.split_whitespace()))
    }

    pub fn digits(&mut self) -> String {
        if self.one_in(2) { self.word(EDGES).into() } else { self.below(100).to_string() }
    }

    /// Up to `most` of what `make` gives.
    pub fn several<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(most + 1)).map(|_| make(self)).collect()
    }

    /// `text` after a few cuts, repeats and insertions.
    pub fn damaged(&mut self, text: &str) -> String {
        let mut text = text.to_owned();
        for _ in 0..=self.below(3) {
            let start = text.floor_char_boundary(self.below(text.len() + 1));
            let end = text.floor_char_boundary(start + self.below(24));
            match self.below(6) {
                0 => text.truncate(start),
                1 => text.replace_range(start..end, ""),
                2 => text.insert_str(end, &text[start..end].repeat(self.pick(&[1, 3, 400]))),
                3 => self.swap_a_number(&mut text, start),
                _ => text.insert_str(start, self.pick(AWKWARD)),
            }
        }
        text
    }

    pub fn now_and_then_damaged(&mut self, text: String) -> String {
        if self.one_in(5) { self.damaged(&text) } else { text }
    }

    fn swap_a_number(&mut self, text: &mut String, from: usize) {
        if let Some(offset) = text[from..].find(|character: char| character.is_ascii_digit()) {
            text.replace_range(from + offset..=from + offset, self.word(EDGES));
        }
    }
}
