//! The one way to standard output and standard error. No hidden character gets past it raw.
//!
//! JSON and YAML arrive with those characters already written as escapes, and so lose nothing.

use std::io::{self, Write};

use anyhow::Result;
use clap::Parser;

use crate::domain::values::visible;

/// Unlike `print!`, a closed pipe is an error and no panic.
pub fn print(text: &str) -> Result<()> {
    Ok(write(io::stdout().lock(), text)?)
}

/// To standard error.
pub fn print_aside(text: &str) -> Result<()> {
    Ok(write(io::stderr().lock(), text)?)
}

/// Says why a command could not run.
pub fn print_error(error: &anyhow::Error) {
    let _nowhere_left_to_report = print_aside(&format!("error: {error:#}\n"));
}

/// Reads the command line, or exits as clap does. Its errors quote the arguments.
pub fn arguments<Arguments: Parser>() -> Arguments {
    Arguments::try_parse().unwrap_or_else(|error| {
        let typed: Vec<_> = std::env::args_os().collect();
        let has_hidden = typed.iter().any(|it| it.to_string_lossy().contains(visible::is_hidden));
        if !has_hidden || !error.use_stderr() {
            error.exit();
        }
        let _nowhere_left_to_report = print_aside(&error.render().to_string());
        std::process::exit(error.exit_code())
    })
}

/// Standard error for the log, which writes each of its entries whole.
pub struct Log;

impl Write for Log {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        write(io::stderr().lock(), &String::from_utf8_lossy(entry))?;
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

fn write(mut stream: impl Write, text: &str) -> io::Result<()> {
    stream.write_all(visible::text(text).as_bytes())
}
