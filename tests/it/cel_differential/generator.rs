//! Makes expressions from `grammar.txt`. Most are well typed, and some have one operand wrong.

use std::{collections::BTreeMap, sync::LazyLock};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use regex::{Captures, Regex};

/// The types that `format()` can print, and so that can be compared with the API server's.
const PRINTABLE: &str = "bool bool bool bool int int int uint double string string string bytes \
                         duration timestamp ints doubles strings map type";
const OTHERS: &str = "mixed optional quantity url ip cidr semver";
const DEEPEST: usize = 3;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$([A-Za-z]+)").unwrap());

struct Section {
    is_text: bool,
    forms: Vec<&'static str>,
}

pub struct Generator {
    sections: BTreeMap<&'static str, Section>,
    random: StdRng,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut sections = BTreeMap::new();
        for paragraph in include_str!("grammar.txt").split("\n\n[").skip(1) {
            let (name, rest) = paragraph.split_once(']').unwrap();
            let (mark, lines) = rest.split_once('\n').unwrap();
            let forms = lines.lines().flat_map(|line| line.split("  ")).collect();
            sections.insert(name, Section { is_text: mark == " text", forms });
        }
        Self { sections, random: StdRng::seed_from_u64(seed) }
    }

    pub fn expression(&mut self) -> String {
        let wanted = self.word(PRINTABLE);
        let depth = self.random.random_range(1..=DEEPEST);
        self.of(wanted, depth)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.random_ratio(1, count)
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        Vec::from_iter(words.split(' ')).choose(&mut self.random).unwrap()
    }

    fn any_type(&mut self) -> &'static str {
        let types = if self.one_in(4) { OTHERS } else { PRINTABLE };
        self.word(types)
    }

    fn of(&mut self, wanted: &str, depth: usize) -> String {
        if self.sections[wanted].is_text {
            return self.text(wanted);
        }
        let section = if depth > 0 && self.one_in(12) { "every" } else { wanted };
        let all = &self.sections[section].forms;
        // At the bottom a form takes only texts, so that the expression ends.
        let suits = |form: &&str| match depth {
            0 => PLACEHOLDER.captures_iter(form).all(|it| it[1].ends_with("Text")),
            _ => form.contains('$'),
        };
        let suited: Vec<_> = all.iter().copied().filter(suits).collect();
        let form = *suited.choose(&mut self.random).or(all.choose(&mut self.random)).unwrap();
        let any = self.any_type();
        let fill = |found: &Captures<'_>| {
            let depth = self.random.random_range(0..depth.max(1));
            let operand = match &found[1] {
                _ if self.one_in(40) => self.any_type(),
                "T" => wanted,
                "A" => any,
                named => named,
            };
            let operand = self.of(operand, depth);
            if self.one_in(15) { format!("dyn({operand})") } else { operand }
        };
        PLACEHOLDER.replace_all(form, fill).into()
    }

    fn text(&mut self, section: &str) -> String {
        let form = self.sections[section].forms.choose(&mut self.random).unwrap();
        let mut characters: Vec<char> = form.chars().collect();
        if self.one_in(4) {
            let place = self.random.random_range(0..characters.len());
            let stray = *Vec::from_iter("01.:-+/ a%?".chars()).choose(&mut self.random).unwrap();
            match self.random.random_range(0..3) {
                0 => characters[place] = stray,
                1 => characters.insert(place, stray),
                _ => drop(characters.remove(place)),
            }
        }
        serde_json::json!(String::from_iter(characters)).to_string()
    }
}
