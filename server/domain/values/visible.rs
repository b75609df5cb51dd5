//! Makes visible the characters that a reader cannot see, or that a terminal would act on.
//!
//! Each is written as its code point, such as `<U+202E>`. Those that belong to ordinary writing
//! stay as they are: the joiners of Persian and of emoji, or a direction mark beside Hebrew.

use std::{borrow::Cow, fmt::Write};

const ZERO_WIDTH_NON_JOINER: char = '\u{200c}';
const ZERO_WIDTH_JOINER: char = '\u{200d}';
const EMOJI_STYLE: char = '\u{fe0f}';
const KEYCAP: char = '\u{20e3}';
/// How far from a right-to-left letter a direction mark may be, past digits and punctuation.
const MARK_REACH: usize = 12;
/// England, Scotland and Wales. Any other run of tag characters could spell a hidden text.
const TAGGED_FLAGS: [&str; 3] = [
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];

/// For text that may have line breaks and tabs.
pub(crate) fn text(text: &str) -> Cow<'_, str> {
    revealed(text, ["<", ">"], is_layout)
}

/// The same for a text that is HTML already.
pub(crate) fn html(html: &str) -> Cow<'_, str> {
    revealed(html, ["&lt;", "&gt;"], is_layout)
}

/// For a name, or any text that must stay on one line.
pub(crate) fn line(text: &str) -> Cow<'_, str> {
    revealed(text, ["<", ">"], |_| false)
}

/// For prose that must fit on one line. Its line breaks and tabs become spaces.
pub(crate) fn joined(text: &str) -> String {
    line(&text.replace(['\r', '\n', '\t'], " ")).into_owned()
}

/// Whether a character has no shape of its own. These are Unicode's controls, line separators,
/// default ignorable code points and noncharacters, and the blank Braille pattern.
pub(crate) fn is_hidden(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_control();
    }
    let ends_a_plane = u32::from(character) & 0xfffe == 0xfffe;
    ends_a_plane
        || matches!(
            character,
            '\u{80}'..='\u{9f}'
                | '\u{ad}'
                | '\u{34f}'
                | '\u{61c}'
                | '\u{115f}'..='\u{1160}'
                | '\u{17b4}'..='\u{17b5}'
                | '\u{180b}'..='\u{180f}'
                | '\u{200b}'..='\u{200f}'
                | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}'
                | '\u{2800}'
                | '\u{3164}'
                | '\u{fdd0}'..='\u{fdef}'
                | '\u{fe00}'..='\u{fe0f}'
                | '\u{feff}'
                | '\u{ffa0}'
                | '\u{fff0}'..='\u{fffb}'
                | '\u{1bca0}'..='\u{1bca3}'
                | '\u{1d173}'..='\u{1d17a}'
                | '\u{e0000}'..='\u{e0fff}'
        )
}

fn is_layout(rest: &str) -> bool {
    rest.starts_with(['\n', '\t']) || rest.starts_with("\r\n")
}

/// `stays` gets the text from a hidden character on, and says whether that one is left alone.
fn revealed<'a>(text: &'a str, [open, close]: [&str; 2], stays: fn(&str) -> bool) -> Cow<'a, str> {
    let mut shown = String::new();
    let mut copied = 0;
    for (at, character) in text.char_indices() {
        if !is_hidden(character) || stays(&text[at..]) {
            continue;
        }
        let end = at + character.len_utf8();
        if is_writing(&text[..at], character, &text[end..]) || is_in_flag(text, at) {
            continue;
        }
        shown.push_str(&text[copied..at]);
        let code = u32::from(character);
        write!(shown, "{open}U+{code:04X}{close}").expect("memory takes every write");
        copied = end;
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    shown.push_str(&text[copied..]);
    Cow::Owned(shown)
}

/// Whether a hidden character shapes its neighbours, as it does in some scripts and in emoji.
fn is_writing(before: &str, character: char, after: &str) -> bool {
    let follows = |test: fn(char) -> bool| before.ends_with(test);
    match character {
        ZERO_WIDTH_NON_JOINER => follows(is_joining),
        ZERO_WIDTH_JOINER => {
            let unstyled = before.strip_suffix(EMOJI_STYLE).unwrap_or(before);
            follows(is_joining) || (unstyled.ends_with(is_emoji) && after.starts_with(is_emoji))
        }
        '\u{fe0e}' | EMOJI_STYLE => {
            let is_key = |key: char| key.is_ascii_digit() || key == '#' || key == '*';
            follows(is_emoji) || (follows(is_key) && after.starts_with(KEYCAP))
        }
        '\u{fe00}'..='\u{fe02}' | '\u{e0100}'..='\u{e01ef}' => follows(is_ideograph),
        '\u{180b}'..='\u{180f}' => follows(|letter| matches!(letter, '\u{1820}'..='\u{18aa}')),
        '\u{61c}' | '\u{200e}' | '\u{200f}' => {
            leads_right_to_left(before.chars().rev()) || leads_right_to_left(after.chars())
        }
        _ => false,
    }
}

fn is_in_flag(text: &str, at: usize) -> bool {
    let starts_flag = |start: usize| {
        let rest = text.get(start..).unwrap_or_default();
        TAGGED_FLAGS.iter().any(|flag| rest.starts_with(flag))
    };
    let earliest = at.saturating_sub(TAGGED_FLAGS[0].len() - 1);
    (earliest..at).any(starts_flag)
}

/// Whether the nearest letter is written from right to left.
fn leads_right_to_left(characters: impl Iterator<Item = char>) -> bool {
    let nearest = characters.take(MARK_REACH).find(|character| character.is_alphabetic());
    matches!(
        nearest,
        Some('\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
    )
}

/// Arabic and its neighbours, and the scripts of South and South-East Asia that have conjuncts.
fn is_joining(character: char) -> bool {
    let in_script = matches!(
        character,
        '\u{600}'..='\u{dff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{18af}'
    );
    in_script && !is_hidden(character)
}

fn is_emoji(character: char) -> bool {
    let is_symbol = matches!(
        character,
        '©' | '®' | '‼' | '⁉' | '™' | 'ℹ' | '〰' | '〽' | '㊗' | '㊙'
            | '\u{2190}'..='\u{2bff}'
            | '\u{1f000}'..='\u{1faff}'
    );
    is_symbol && !is_hidden(character)
}

fn is_ideograph(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{323af}')
        && !is_hidden(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_seen_is_written_as_its_code_point() {
        for (typed, shown) in [
            ("a\u{1b}[2Jb", "a<U+001B>[2Jb"),
            ("a\u{9b}2J\u{7f}", "a<U+009B>2J<U+007F>"),
            ("\u{202e}nimda", "<U+202E>nimda"),
            ("שלום\u{202e}", "שלום<U+202E>"),
            ("ad\u{200b}min\u{200d}\u{200f}", "ad<U+200B>min<U+200D><U+200F>"),
            ("a\u{fe0f}1\u{fe0f}", "a<U+FE0F>1<U+FE0F>"),
            ("❤\u{fe0f}\u{fe0f}", "❤\u{fe0f}<U+FE0F>"),
            ("\u{1f3f4}\u{e0068}\u{e007f}", "\u{1f3f4}<U+E0068><U+E007F>"),
            ("over\rwrite\u{ffff}", "over<U+000D>write<U+FFFF>"),
        ] {
            assert_eq!(text(typed), shown);
            assert_eq!(text(shown), shown, "a second pass changes nothing");
        }
    }

    #[test]
    fn ordinary_writing_stays() {
        for ordinary in [
            "שלום (v2)\u{200f} עולם",
            "می\u{200c}خواهم",
            "ශ්\u{200d}රී",
            "👩🏽\u{200d}💻 🏳\u{fe0f}\u{200d}🌈 1\u{fe0f}\u{20e3} ⚠\u{fe0f}",
            "葛\u{e0100}城",
            TAGGED_FLAGS[1],
            "two\r\nlines\n\tand a tab",
        ] {
            assert_eq!(text(ordinary), ordinary);
        }
    }

    #[test]
    fn a_line_has_no_breaks() {
        assert_eq!(line("a\nb\tc"), "a<U+000A>b<U+0009>c");
        assert_eq!(joined("a\nb\u{2028}c"), "a b<U+2028>c");
    }
}
