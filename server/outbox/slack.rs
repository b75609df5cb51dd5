//! A notice as a Slack-style message, in which what users typed can neither mention anyone nor hide
//! a link.

use serde_json::json;

use super::{one_line, post::Post};
use crate::domain::{notices::notice::Message, values::visible};

/// Slack refuses a section of more than 3,000 characters.
const LONGEST: usize = 2900;

pub fn post(message: &Message, link: &str) -> Post {
    let (title, link) = (escaped(&one_line(&message.title)), escaped(link));
    let texts = [title.clone(), escaped(&visible::text(&message.text))];
    let mut blocks: Vec<_> = texts
        .iter()
        .filter(|text| !text.trim().is_empty())
        .map(|text| json!({"type": "section", "text": {"type": "plain_text", "text": text, "emoji": false}}))
        .collect();
    blocks.push(json!({"type": "section", "text": {"type": "mrkdwn", "text": format!("<{link}|Open in Leasehold>")}}));
    // Receivers that know no blocks show `text` as Markdown, whatever `mrkdwn` says. A zero-width
    // space defuses it.
    let text = format!("{}\n{link}", title.replace('@', "@\u{200b}").replace(']', "]\u{200b}"));
    let body = json!({"text": text, "blocks": blocks, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false});
    Post { headers: Vec::new(), body: body.to_string() }
}

/// Escapes Slack's three control characters, and cuts the result to length between two of them.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if escaped.len() >= LONGEST {
            return escaped + "…";
        }
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            other => escaped.push(other),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::domain::{DateTime, notices::notice::Topic};

    fn posted(title: &str, text: &str) -> Value {
        let (title, text, path) = (title.into(), text.into(), String::new());
        let message = Message {
            at: DateTime::UNIX_EPOCH,
            topic: Topic::Test,
            tenant: None,
            title,
            text,
            path,
            data: json!({}),
        };
        serde_json::from_str(&post(&message, "https://example.com/a").body).unwrap()
    }

    #[test]
    fn a_title_mentions_no_one_and_links_nowhere() {
        let body = posted("<!here> @all [a](b)\nc", "");
        assert_eq!(
            body["text"],
            "&lt;!here&gt; @\u{200b}all [a]\u{200b}(b) c\nhttps://example.com/a"
        );
        assert_eq!(body["blocks"].as_array().unwrap().len(), 2, "an empty section is left out");
    }

    #[test]
    fn a_long_text_fits_a_section_once_it_is_escaped() {
        let body = posted("a", &"&".repeat(4000));
        let text = body["blocks"][1]["text"]["text"].as_str().unwrap();
        assert!(text.chars().count() <= 3000 && text.ends_with("&amp;…"), "{text}");
    }
}
