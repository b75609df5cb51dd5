//! Splits Rust source into as much as it takes to find its strings.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A string literal's value.
    Text(String),
    /// A name, a keyword or one mark of punctuation.
    Word(String),
    /// Its opening bracket, and what it holds.
    Group(char, Vec<Token>),
}

impl Token {
    pub fn is(&self, word: &str) -> bool {
        matches!(self, Self::Word(own) if own == word)
    }
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r##"(?sx)
        (?<skipped> //[^\n]* | /\*.*?\*/ | '(?:\\.|[^\\'])' )
        | r\#" (?<raw> .*? ) "\#
        | " (?<text> (?:\\.|[^\\"])* ) "
        | \w+ | \S"##;
    Regex::new(pattern).unwrap()
});

pub fn read(source: &str) -> Vec<Token> {
    let mut open = Vec::new();
    let mut tokens = Vec::new();
    for found in TOKEN.captures_iter(source).filter(|found| found.name("skipped").is_none()) {
        if let Some(raw) = found.name("raw") {
            tokens.push(Token::Text(raw.as_str().into()));
        } else if let Some(text) = found.name("text") {
            tokens.push(Token::Text(unescape(text.as_str())));
        } else if let Ok(bracket @ ('(' | '[' | '{')) = found[0].parse() {
            open.push((bracket, std::mem::take(&mut tokens)));
        } else if let Ok(')' | ']' | '}') = found[0].parse() {
            let (bracket, outer) = open.pop().expect("brackets are balanced");
            let inner = std::mem::replace(&mut tokens, outer);
            tokens.push(Token::Group(bracket, inner));
        } else {
            tokens.push(Token::Word(found[0].into()));
        }
    }
    tokens
}

fn unescape(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\(?:\n\s*|(.))").unwrap());
    let value = |escape: &regex::Captures| match escape.get(1).map(|it| it.as_str()) {
        None => String::new(),
        Some("n") => "\n".into(),
        Some(other) => other.into(),
    };
    ESCAPE.replace_all(text, value).into()
}

/// The tokens of all groups, however deep, without the groups themselves.
pub fn flatten(tokens: &[Token]) -> Vec<&Token> {
    let mut all = Vec::new();
    for token in tokens {
        match token {
            Token::Group(_, inner) => all.extend(flatten(inner)),
            Token::Text(_) | Token::Word(_) => all.push(token),
        }
    }
    all
}
