//! Says on stderr what the probe is doing: one changing line on a terminal, a line per step in a log.

use std::io::{IsTerminal, Write, stderr};

use tracing::level_filters::LevelFilter;

use crate::output::Redacted;

const CLEAR_LINE: &str = "\r\x1b[K";

pub struct StatusLine {
    level: LevelFilter,
    redraws: bool,
}

impl StatusLine {
    pub fn new(level: LevelFilter) -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|terminal| terminal == "dumb");
        Self { level, redraws: stderr().is_terminal() && !is_dumb }
    }

    pub fn step(&self, text: &str) {
        self.write(LevelFilter::INFO, &format!("probing {text}{}", if self.redraws { "" } else { "\n" }));
    }

    pub fn note(&self, text: &Redacted) {
        self.write(LevelFilter::WARN, &format!("note: {text}\n"));
    }

    fn write(&self, level: LevelFilter, text: &str) {
        if self.level >= level {
            // The probe goes on when nobody watches.
            let _ = write!(stderr(), "{}{text}", if self.redraws { CLEAR_LINE } else { "" });
        }
    }
}

/// Clears the line for the report or an error.
impl Drop for StatusLine {
    fn drop(&mut self) {
        self.write(LevelFilter::INFO, "");
    }
}
