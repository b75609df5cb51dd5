//! Cuts an expression into tokens, and reads its strings.

use std::sync::LazyLock;

use regex::Regex;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"//[^\n]*",
        r#"[bB]?[rR](?:'''.*?'''|""".*?"""|'[^'\n\r]*'|"[^"\n\r]*")"#,
        r#"[bB]?(?:'''(?:\\.|[^\\])*?'''|"""(?:\\.|[^\\])*?""")"#,
        r#"[bB]?(?:'(?:\\.|[^'\\\n\r])*'|"(?:\\.|[^"\\\n\r])*")"#,
        r"(?:0x[0-9a-fA-F]+[uU]?|[0-9]+[uU])",
        r"(?:[0-9]*\.)?[0-9]+(?:[eE][+-]?[0-9]+)?",
        r"[A-Za-z_][A-Za-z0-9_]*",
        r"`[A-Za-z0-9_./ -]+`",
        r"[=!<>]=|&&|\|\||.",
    ];
    Regex::new(&format!("(?s){}", forms.join("|"))).expect("the pattern is fixed")
});

#[derive(Clone, Copy, Debug)]
pub struct Token<'s> {
    pub text: &'s str,
    pub offset: usize,
}

/// Without spaces and comments.
pub fn tokens(source: &str) -> impl Iterator<Item = Token<'_>> {
    let all = TOKEN.find_iter(source).map(|it| Token { text: it.as_str(), offset: it.start() });
    all.filter(|token| !token.text.trim_ascii().is_empty() && !token.text.starts_with("//"))
}

impl Token<'_> {
    pub fn is_string(self) -> bool {
        self.text.len() > 1 && self.text.ends_with(['\'', '"'])
    }

    pub fn is_number(self) -> bool {
        self.text.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit())
    }

    pub fn is_name(self) -> bool {
        let is_word = self.text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        is_word && !self.is_string() && !["true", "false", "null", "in"].contains(&self.text)
    }

    pub fn is_quoted_name(self) -> bool {
        self.text.len() > 1 && self.text.starts_with('`')
    }

    pub fn is_bytes(self) -> bool {
        self.text.starts_with(['b', 'B'])
    }

    /// The content of a string, in UTF-8 unless it is one of bytes. None for a bad escape.
    pub fn unquoted(self) -> Option<Vec<u8>> {
        let quoted = self.text.trim_start_matches(['b', 'B', 'r', 'R']);
        let is_raw = self.text[..self.text.len() - quoted.len()].contains(['r', 'R']);
        let quotes = if quoted.starts_with("'''") || quoted.starts_with(r#"""""#) { 3 } else { 1 };
        let inside =
            quoted[quotes..quoted.len() - quotes].replace("\r\n", "\n").replace('\r', "\n");
        if is_raw {
            return Some(inside.into());
        }
        let mut content = Vec::new();
        let mut rest = inside.as_str();
        while let Some((plain, escape)) = rest.split_once('\\') {
            let (character, length) = escaped(escape, self.is_bytes())?;
            content.extend(plain.bytes());
            if self.is_bytes() {
                content.push(character.try_into().ok()?);
            } else {
                content.extend(character.to_string().bytes());
            }
            rest = &escape[length..];
        }
        content.extend(rest.bytes());
        Some(content)
    }
}

/// What the text after a backslash stands for, and how much of it that takes.
fn escaped(text: &str, in_bytes: bool) -> Option<(char, usize)> {
    let (start, end, radix) = match text.chars().next()? {
        itself @ ('\\' | '\'' | '"' | '`' | '?') => return Some((itself, 1)),
        'x' | 'X' => (1, 3, 16),
        'u' if !in_bytes => (1, 5, 16),
        'U' if !in_bytes => (1, 9, 16),
        '0'..='3' => (0, 3, 8),
        letter => return Some(("\x07\x08\x0c\n\r\t\x0b".chars().nth("abfnrtv".find(letter)?)?, 1)),
    };
    let digits = text.get(start..end).filter(|digits| !digits.starts_with('+'))?;
    let code = u32::from_str_radix(digits, radix).ok()?;
    Some((char::from_u32(code)?, end))
}
