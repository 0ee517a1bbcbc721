//! Splits a log into lines of text as its bytes come.

use std::io;

use encoding_rs::{Decoder, UTF_8};

/// A longer line is delivered in pieces of about this size.
pub const LONGEST_LINE: usize = 256 << 10;
/// Pieces overlap, so that a credential across the cut is whole in one of them.
const OVERLAP: usize = 8 << 10;
/// How much of a log's start decides whether it is text.
pub const SAMPLE: usize = 4 << 10;

pub struct Lines {
    decoder: Decoder,
    sample: Sample,
    unfinished: String,
}

impl Lines {
    pub fn new() -> Self {
        Self { decoder: UTF_8.new_decoder(), sample: Sample::default(), unfinished: String::new() }
    }

    /// For reading on from the middle of a file that begins with `start`.
    pub fn resuming(start: &[u8]) -> io::Result<Self> {
        let mut lines = Self::new();
        lines.push(start, &mut |_| {})?;
        let decoder = lines.decoder.encoding().new_decoder_without_bom_handling();
        Ok(Self { decoder, sample: lines.sample, unfinished: String::new() })
    }

    /// Hands over each line that these bytes complete, without its line end. Fails if the log is not text.
    pub fn push(&mut self, bytes: &[u8], on_line: &mut impl FnMut(&str)) -> io::Result<()> {
        let room = self.decoder.max_utf8_buffer_length(bytes.len()).ok_or(io::ErrorKind::OutOfMemory)?;
        let mut text = String::with_capacity(room);
        let _ = self.decoder.decode_to_string(bytes, &mut text, false);
        self.sample.add(&text);
        if self.sample.is_binary() {
            return Err(super::not_text());
        }
        // A log that was truncated under its writer has a hole of NULs, and PowerShell's `>>` puts one after each letter.
        text.retain(|character| character != '\0');

        for part in text.split_inclusive('\n') {
            self.unfinished.push_str(part);
            if part.ends_with('\n') {
                self.end_line(on_line);
            } else if self.unfinished.len() >= LONGEST_LINE {
                on_line(&self.unfinished);
                self.unfinished.drain(..self.unfinished.floor_char_boundary(self.unfinished.len() - OVERLAP));
            }
        }
        Ok(())
    }

    /// Hands over a line that has no end yet.
    pub fn end_line(&mut self, on_line: &mut impl FnMut(&str)) {
        if !self.unfinished.is_empty() {
            on_line(self.unfinished.trim_end_matches(['\r', '\n']));
            self.unfinished.clear();
        }
    }
}

/// A tenth of compressed bytes are control codes, and text has next to none.
#[derive(Default)]
struct Sample {
    bytes: usize,
    control_codes: usize,
}

impl Sample {
    fn add(&mut self, text: &str) {
        let text = if self.bytes == 0 { text.trim_start_matches('\0') } else { text };
        for byte in text.bytes().take(SAMPLE - self.bytes) {
            self.bytes += 1;
            let is_for_terminals = matches!(byte, b'\x07'..=b'\r' | b'\x1b');
            if byte < b' ' && !is_for_terminals {
                self.control_codes += 1;
            }
        }
    }

    fn is_binary(&self) -> bool {
        self.control_codes > 1 && self.control_codes * 32 > self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(bytes: &[u8], chunk_size: usize) -> io::Result<Vec<String>> {
        let (mut splitter, mut lines) = (Lines::new(), Vec::new());
        for chunk in bytes.chunks(chunk_size) {
            splitter.push(chunk, &mut |line| lines.push(line.to_owned()))?;
        }
        Ok(lines)
    }

    fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(to_bytes).collect()
    }

    #[test]
    fn every_encoding_gives_the_same_lines_in_any_chunks() {
        let text = "\u{feff}für 上 🙂\r\n\x1b[31mred\x07\n";
        for bytes in [text.into(), text[3..].into(), utf16(text, u16::to_le_bytes), utf16(text, u16::to_be_bytes)] {
            for chunk_size in [1, 3, 100] {
                assert_eq!(lines(&bytes, chunk_size).unwrap(), ["für 上 🙂", "\x1b[31mred\x07"]);
            }
        }
    }

    #[test]
    fn holes_stray_bytes_and_appended_utf16_hide_nothing() {
        let ordinary = "an ordinary line\n".repeat(200);
        let log = [&[0; 9000], ordinary.as_bytes(), b"\x16\x03\x01\xe9\n", &utf16("needle\r\n", u16::to_le_bytes)];
        assert_eq!(lines(&log.concat(), 1000).unwrap().last().unwrap(), "needle");
    }

    #[test]
    fn what_is_not_text_is_refused() {
        let text = "GET /mcp with a token\n".repeat(50);
        for bytes in [zstd::encode_all(text.as_bytes(), 3).unwrap(), utf16(&text, u16::to_le_bytes)] {
            assert!(lines(&bytes, 1000).unwrap_err().to_string().contains("not text"));
        }
    }
}
