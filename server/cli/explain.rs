//! `leasehold explain`: the denials in any text, and what mends each.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};

use super::offline::{self, Format, Text};
use crate::domain::denials::read::{self, Explained, Found, MOST_BYTES, MOST_CAUSES};

#[derive(clap::Args)]
pub struct Options {
    /// A log in any format, or - for standard input
    file: PathBuf,
    /// The format of the output
    #[arg(long, short, value_enum, ignore_case = true, default_value = "text")]
    output: Format,
}

pub fn run(Options { file, output }: Options) -> Result<ExitCode> {
    let (bytes, name) = (offline::read(&file, MOST_BYTES)?, offline::name(&file));
    ensure!(
        bytes.len() <= MOST_BYTES,
        "{name} is larger than {} MiB: pass a part, as with tail or grep",
        MOST_BYTES >> 20
    );
    // A log may hold a few bytes that are not text, and they hide no denial.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let explained = read::explain(&text);
    let unreadable =
        text.chars().filter(|c| matches!(*c, '\0' | char::REPLACEMENT_CHARACTER)).count();
    ensure!(
        !explained.denials.is_empty() || unreadable * 10 <= bytes.len(),
        "{name} is not text: unpack it, or save it as UTF-8"
    );
    super::print(&match output {
        Format::Json => offline::json(&explained)?,
        Format::Text => in_words(&explained),
    })?;
    Ok(offline::status(explained.denials.is_empty()))
}

fn in_words(Explained { denials, warnings, left_out }: &Explained) -> String {
    let mut text = Text::default();
    let list = |text: &mut Text, all: &[Found]| {
        for Found { cause, count, explanation, advice, .. } in all {
            let times = if *count > 1 { format!(" ({count} times)") } else { String::new() };
            text.line(1, format!("[{}] {explanation}{times}", cause.kind()));
            text.line(2, advice);
        }
    };
    text.heading(if denials.is_empty() {
        "No denials.".into()
    } else {
        format!("Denials ({})", denials.len())
    });
    list(&mut text, denials);
    if !warnings.is_empty() {
        text.heading(format!("Admitted with a warning ({})", warnings.len()));
        list(&mut text, warnings);
    }
    if *left_out > 0 {
        text.heading(format!(
            "{left_out} more are left out, of causes past the first {MOST_CAUSES}."
        ));
    }
    text.0
}
