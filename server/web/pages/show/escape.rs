//! Makes the hidden characters of every page visible, but for those that a form must post back.

use std::{
    fmt::{self, Write},
    ops::RangeInclusive,
};

use askama::filters::{Escaper, Html};

use crate::domain::{clipped, values::visible};

const LONGEST_EXCERPT: usize = 200;
const STAND_IN: &str = "<raw-";
/// HTML reads a reference to one of these as a character of Windows-1252, so they must go raw.
const RAW_ONLY: RangeInclusive<char> = '\u{80}'..='\u{9f}';

/// The last step of each page, so that no template can forget it.
pub fn revealed(page: &str) -> String {
    let mut page = visible::html(page).into_owned();
    if page.contains(STAND_IN) {
        for character in RAW_ONLY {
            page = page.replace(&stand_in(character), character.encode_utf8(&mut [0; 4]));
        }
    }
    page
}

/// Carries a raw character past `revealed`. Nobody can type one, because their `<` is escaped.
fn stand_in(character: char) -> String {
    format!("{STAND_IN}{}>", u32::from(character))
}

/// HTML that the browser reads back as exactly this text. `askama.toml` names it.
#[derive(Clone, Copy)]
pub struct Posted;

impl Escaper for Posted {
    fn write_escaped_str<W: Write>(&self, mut page: W, text: &str) -> fmt::Result {
        for character in text.chars() {
            if RAW_ONLY.contains(&character) {
                page.write_str(&stand_in(character))?;
            } else if visible::is_hidden(character) && !matches!(character, '\t' | '\n' | '\r') {
                write!(page, "&#{};", u32::from(character))?;
            } else {
                Html.write_escaped_char(&mut page, character)?;
            }
        }
        Ok(())
    }
}

/// An input shows no hidden character, so its field quotes the first line that has one.
pub fn line_with_hidden(value: &str) -> Option<String> {
    let line = value.lines().find(|line| visible::text(line) != *line)?;
    Some(clipped(line, LONGEST_EXCERPT))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_posted_value_keeps_its_hidden_characters() {
        let typed = "a\u{85}\u{202e}<raw-133>";
        let mut shown = String::new();
        Html.write_escaped_str(&mut shown, typed).unwrap();
        assert_eq!(revealed(&shown), "a&lt;U+0085&gt;&lt;U+202E&gt;&#60;raw-133&#62;");
        let mut posted = String::new();
        Posted.write_escaped_str(&mut posted, typed).unwrap();
        assert_eq!(revealed(&posted), "a\u{85}&#8238;&#60;raw-133&#62;");
    }
}
