//! Finds the events in a part of a log: in lines, in lists, and in what clouds wrap around them.

use serde_json::value::RawValue;

use super::{
    LONGEST_LINE, Receipt,
    envelope::{Contents, Envelope},
    event::Event,
    is_document, unmarked,
};

/// Firehose's request, its record, the subscription in that, its entry, and a shipper's line.
const DEEPEST: usize = 8;
/// In bytes, for all the compressed records of one part.
const MOST_UNPACKED: usize = 4 * LONGEST_LINE;

/// Calls `take` with each event. An event that it refuses is rejected like a bad line.
pub fn each_event(
    part: &[u8],
    receipt: &mut Receipt,
    take: impl FnMut(&Event) -> Result<(), String>,
) {
    let mut reader = Reader { receipt, take, item: None, allowance: MOST_UNPACKED };
    let part = unmarked(part);
    if is_document(part)
        && let Ok(document) = serde_json::from_slice::<&RawValue>(part)
    {
        return reader.line(document.get().as_bytes());
    }
    let rest = &part[reader.leading_events(part)..];
    let end_without_newline = (!part.ends_with(b"\n")).then_some(rest.len());
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', rest).chain(end_without_newline) {
        reader.line(&rest[start..end]);
        start = end + 1;
    }
}

struct Reader<'a, F> {
    receipt: &'a mut Receipt,
    take: F,
    /// The place in the line's outermost list, counted from 1.
    item: Option<usize>,
    allowance: usize,
}

impl<F: FnMut(&Event) -> Result<(), String>> Reader<'_, F> {
    /// Reads lines for as long as each is one bare event, as an API server writes them, and returns
    /// their length. They share a parser, since a new one grows a new buffer for each message.
    fn leading_events(&mut self, part: &[u8]) -> usize {
        let Ok(text) = std::str::from_utf8(part) else { return 0 };
        let mut events = serde_json::Deserializer::from_str(text).into_iter::<Event>();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', part) {
            let Some(Ok(event)) = events.next() else { break };
            let fills_the_line = part[start] == b'{' && events.byte_offset() == end;
            if !fills_the_line || !event.is_whole() {
                break;
            }
            self.receipt.lines += 1;
            if let Err(why) = self.event(&event) {
                self.receipt.reject(None, why);
            }
            start = end + 1;
        }
        start
    }

    fn event(&mut self, event: &Event) -> Result<(), String> {
        (self.take)(event)?;
        self.receipt.events += 1;
        Ok(())
    }

    fn line(&mut self, line: &[u8]) {
        self.receipt.lines += 1;
        match std::str::from_utf8(unmarked(line).trim_ascii()) {
            Ok("") => {}
            Ok(line) => self.value(line, 0),
            Err(_) => self.receipt.reject(None, "This is not UTF-8.".into()),
        }
    }

    fn value(&mut self, text: &str, depth: usize) {
        if let Err(why) = self.try_value(text, depth) {
            self.receipt.reject(self.item, why);
        }
    }

    fn try_value(&mut self, text: &str, depth: usize) -> Result<(), String> {
        if depth > DEEPEST {
            return Err(format!("An event is wrapped at most {DEEPEST} times."));
        }
        if text.starts_with('[') && depth == 0 {
            self.list(&parse::<Vec<&RawValue>>(text)?, depth);
            return Ok(());
        }
        let event: Event = parse(text)?;
        if !text.starts_with('{') {
            return Err("An event is a JSON object.".into());
        }
        if event.is_whole() {
            return self.event(&event);
        }
        match parse::<Envelope>(text)?.open(text, &mut self.allowance)? {
            Contents::Unrelated => {}
            Contents::List(items) => self.list(&items, depth),
            Contents::One(carried) => {
                let line = serde_json::from_str::<String>(carried.get());
                self.within(1, line.as_deref().unwrap_or(carried.get()).trim(), depth);
            }
            Contents::Decoded(values) => {
                for value in serde_json::Deserializer::from_str(&values).into_iter::<&RawValue>() {
                    self.value(value.map_err(|error| unreadable(&error))?.get(), depth + 1);
                }
            }
        }
        Ok(())
    }

    fn list(&mut self, items: &[&RawValue], depth: usize) {
        for (index, item) in items.iter().enumerate() {
            self.within(index + 1, item.get(), depth);
        }
    }

    fn within(&mut self, place: usize, text: &str, depth: usize) {
        let outer = self.item;
        self.item = outer.or(Some(place));
        self.value(text, depth + 1);
        self.item = outer;
    }
}

fn parse<'a, T: serde::Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| unreadable(&error))
}

/// The parser's own message would quote the value.
fn unreadable(error: &serde_json::Error) -> String {
    let what = if error.is_data() { "an audit event" } else { "JSON" };
    format!("This is not {what}: see column {}.", error.column())
}
