//! Joins the lines into which YAML has folded one string, as in `kubectl get -o yaml`.

use std::sync::LazyLock;

use regex::Regex;

/// A key, and the start of a quoted string or of a message's block.
static START: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?<indent>[\s-]*)(?:[\w./-]+:\s(?<quote>['"])|[Mm]essage:\s[>|][-+]?$)"#)
        .expect("the pattern is fixed")
});

pub fn unfold(text: &str) -> String {
    let mut unfolded = String::with_capacity(text.len());
    let mut lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim_end).peekable();
    while let Some(line) = lines.next() {
        let Some(start) = START.captures(line) else {
            unfolded.extend([line, "\n"]);
            continue;
        };
        let (key, first) = line.split_at(start[0].len());
        let quote = start.name("quote").map(|quote| quote.as_str());
        let indent = start["indent"].chars().count();
        let is_deeper = |next: &&str| next.chars().take(indent + 1).all(char::is_whitespace);
        let mut value = first.to_owned();
        while !is_closed(&value, quote)
            && let Some(next) = lines.next_if(is_deeper)
        {
            // In double quotes, a backslash takes the line break away.
            if quote == Some("\"") && value.ends_with('\\') {
                value.pop();
            } else {
                value.push(' ');
            }
            value += next.trim_start();
        }
        match quote {
            Some("'") if is_closed(&value, quote) => {
                let inner = value[..value.len() - 1].replace("''", "'");
                unfolded.extend([&key[..key.len() - 1], &inner, "\n"]);
            }
            Some(_) => unfolded.extend([key, &value, "\n"]),
            None => unfolded.extend(["message:", &value, "\n"]),
        }
    }
    unfolded
}

fn is_closed(value: &str, quote: Option<&str>) -> bool {
    match quote {
        Some("'") => (value.len() - value.trim_end_matches('\'').len()) % 2 == 1,
        Some(_) => value.ends_with('"') && !value.ends_with("\\\""),
        None => false,
    }
}
