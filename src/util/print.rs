//! A command's result, on a stdout whose reader may stop early, as `head` does.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};

pub fn print(mut stdout: impl Write, text: impl AsRef<[u8]>) -> Result<()> {
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

/// The same for a command that writes as it goes.
pub fn unless_reader_left(outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.downcast_ref().map(std::io::Error::kind) == Some(ErrorKind::BrokenPipe) => Ok(()),
        other => other,
    }
}

/// Says where the day changes, among lines that have only the time of day.
#[derive(Default)]
pub struct DayMarks(Option<String>);

impl DayMarks {
    /// The first line gets a mark too, unless it is of this RFC 3339 time's day.
    pub fn after(time: &str) -> Self {
        Self(time.get(..10).map(str::to_owned))
    }

    /// A line, or nothing.
    pub fn before(&mut self, time: &str, colour: bool) -> String {
        let day = time.get(..10).unwrap_or_default();
        if self.0.replace(day.to_owned()).is_none_or(|last| last == day) {
            return String::new();
        }
        let style = if colour { anstyle::Style::new().dimmed() } else { anstyle::Style::new() };
        format!("{style}-- {day} --{style:#}\n")
    }
}
