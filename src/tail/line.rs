//! Finds our records among the lines of a log, whatever a log collector has put around them.

use serde::Deserialize;

use crate::output::Record;

/// Far more than any record takes.
const LONGEST_LINE: usize = 256 << 10;
/// A prefix may have braces of its own, but a line of nothing else must not cost quadratic time.
const TRIED_BRACES: usize = 8;

/// Docker's log files and `journalctl -o json` hold each line in a string.
#[derive(Deserialize)]
struct Envelope {
    #[serde(alias = "MESSAGE")]
    log: String,
}

pub fn record(line: &str) -> Option<Record> {
    let starts = line.match_indices('{').take(TRIED_BRACES);
    starts.map(|(start, _)| &line[start..]).find_map(|json| {
        leading(json).or_else(|| leading::<Envelope>(json).and_then(|envelope| leading(&envelope.log)))
    })
}

/// The value at the start, whatever follows it.
fn leading<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    T::deserialize(&mut serde_json::Deserializer::from_str(json)).ok()
}

/// Joins chunks into lines. Of an endless line it keeps only the start.
#[derive(Default)]
pub struct Lines(Vec<u8>);

impl Lines {
    pub fn push(&mut self, chunk: &[u8]) -> Vec<String> {
        let mut lines = Vec::new();
        for part in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.0.extend_from_slice(&part[..part.len().min(LONGEST_LINE - self.0.len())]);
            if part.ends_with(b"\n") {
                lines.push(self.rest());
            }
        }
        lines
    }

    pub fn rest(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.0)).into_owned()
    }
}
