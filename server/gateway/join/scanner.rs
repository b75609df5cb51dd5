//! Finds the items in a list's JSON as it streams by, without parsing or keeping them.

use bytes::Bytes;
use serde_json::{Map, Value};

use crate::gateway::reply::Refusal;

/// Of all but the items. A table's columns are the most of it.
const LONGEST_HEAD: usize = 1 << 20;
const KEYS: [&str; 2] = ["items", "rows"];

#[derive(Default)]
pub struct Scanner {
    depth: usize,
    in_string: bool,
    after_backslash: bool,
    in_items: bool,
    /// The list with no items, and without the spaces between its words.
    head: Vec<u8>,
    /// Which of the keys the items are under.
    pub key: Option<&'static str>,
    pub count: usize,
}

impl Scanner {
    /// Returns the part of `chunk` that is items, with the commas between them.
    pub fn push(&mut self, chunk: &Bytes) -> Result<Bytes, Refusal> {
        let mut start = (self.in_items && self.count > 0).then_some(0);
        let mut end = chunk.len();
        let mut at = 0;
        while at < chunk.len() {
            if self.in_items && self.in_string && !self.after_backslash {
                let Some(skipped) = memchr::memchr2(b'"', b'\\', &chunk[at..]) else { break };
                at += skipped;
            }
            let was_in_items = self.in_items;
            self.step(chunk[at]);
            if self.in_items && self.count > 0 {
                start.get_or_insert(at);
            } else if was_in_items && !self.in_items {
                end = at;
            }
            at += 1;
        }
        if self.head.len() > LONGEST_HEAD {
            return Err(Refusal::cut_short("it is no list"));
        }
        Ok(start.map(|start| chunk.slice(start..end)).unwrap_or_default())
    }

    fn step(&mut self, byte: u8) {
        let was_in_items = self.in_items;
        if self.in_string {
            self.in_string = byte != b'"' || self.after_backslash;
            self.after_backslash = byte == b'\\' && !self.after_backslash;
        } else {
            match byte {
                b'"' => self.in_string = true,
                b'{' | b'[' => self.enter(byte),
                b'}' | b']' => {
                    self.depth = self.depth.saturating_sub(1);
                    self.in_items &= self.depth > 1;
                }
                b' ' | b'\n' | b'\r' | b'\t' => return,
                _ => {}
            }
        }
        if !(was_in_items && self.in_items) {
            self.head.push(byte);
        }
    }

    fn enter(&mut self, bracket: u8) {
        self.depth += 1;
        if self.in_items {
            self.count += usize::from(self.depth == 3);
        } else if self.depth == 2 && bracket == b'[' && self.key.is_none() {
            self.key =
                KEYS.into_iter().find(|key| self.head.ends_with(format!("\"{key}\":").as_bytes()));
            self.in_items = self.key.is_some();
        }
    }

    /// Every field of the list but its items. It fails for a list that was cut short.
    pub fn finish(self) -> Result<Map<String, Value>, Refusal> {
        let mut head: Map<_, _> = serde_json::from_slice(&self.head).map_err(Refusal::cut_short)?;
        head.retain(|key, _| !KEYS.contains(&key.as_str()));
        Ok(head)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_items_are_found_wherever_the_text_is_cut() {
        let items = json!([{"a": "]}\\\"[", "items": [{}]}, {"b": "\\"}, {}]);
        let head =
            json!({"kind": "\"items\":[", "columns": [{"items": [1]}], "metadata": {"a": "b c"}});
        let mut list = head.clone();
        list["items"] = items.clone();
        list["last"] = json!([]);
        for text in [list.to_string(), format!("{list:#}")] {
            for size in 1..=text.len() {
                let mut scanner = Scanner::default();
                let mut found = b"[".to_vec();
                for chunk in text.as_bytes().chunks(size) {
                    found.extend(scanner.push(&Bytes::copy_from_slice(chunk)).unwrap());
                }
                found.push(b']');
                assert_eq!(serde_json::from_slice::<Value>(&found).unwrap(), items);
                assert_eq!(scanner.count, 3);
                let mut rest = scanner.finish().unwrap();
                assert_eq!(rest.remove("last"), Some(json!([])));
                assert_eq!(Value::from(rest), head);
            }
        }
    }

    #[test]
    fn a_list_that_is_cut_short_is_no_list() {
        let mut scanner = Scanner::default();
        scanner.push(&Bytes::from(r#"{"items":[{}"#)).unwrap();
        assert!(scanner.finish().unwrap_err().message().contains("EOF"));
    }
}
