//! Follows a log file, like `tail -F`: through rotation, truncation and absence.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// A longer line is delivered in pieces of about this size.
const LONGEST_LINE: usize = 256 << 10;
/// Pieces overlap, so that a credential across the cut is whole in one of them.
const OVERLAP: usize = 8 << 10;
const READ_SIZE: usize = 64 << 10;
/// How many of the last bytes read must still be in place for the file to count as the same.
const LANDMARK: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Beginning,
    End,
}

pub struct Follower {
    path: PathBuf,
    current: Option<Reader>,
    /// A writer keeps using a renamed file until it is told to reopen.
    rotated: Option<Reader>,
}

impl Follower {
    /// A file that does not exist yet is read from its beginning once it does.
    pub fn open(path: &Path, start: Start) -> io::Result<Self> {
        Ok(Self { path: path.to_owned(), current: Reader::open(path, start)?, rotated: None })
    }

    /// Hands over the lines completed since the last call, without their line ends. Never waits.
    pub fn read(&mut self, mut on_line: impl FnMut(&str)) -> io::Result<()> {
        for reader in self.rotated.iter_mut().chain(&mut self.current) {
            reader.read(&mut on_line)?;
        }
        let is_current = match (&self.current, std::fs::metadata(&self.path)) {
            (Some(reader), Ok(named)) => reader.identity == (named.dev(), named.ino()),
            _ => false,
        };
        if !is_current && let Some(mut reader) = Reader::open(&self.path, Start::Beginning)? {
            if let Some(old) = &mut self.current {
                old.read(&mut on_line)?;
                old.end_line(&mut on_line);
            }
            reader.read(&mut on_line)?;
            self.rotated = self.current.replace(reader);
        }
        Ok(())
    }

    /// A last `read`, which also hands over a line that has no end yet.
    pub fn finish(mut self, mut on_line: impl FnMut(&str)) -> io::Result<()> {
        self.read(&mut on_line)?;
        self.rotated.iter_mut().chain(&mut self.current).for_each(|reader| reader.end_line(&mut on_line));
        Ok(())
    }
}

struct Reader {
    file: File,
    identity: (u64, u64),
    position: u64,
    landmark: Vec<u8>,
    line: Vec<u8>,
}

impl Reader {
    fn open(path: &Path, start: Start) -> io::Result<Option<Self>> {
        // Without the flag, opening a named pipe waits for its writer.
        let file = match File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let position = if start == Start::End { metadata.len() } else { 0 };
        let identity = (metadata.dev(), metadata.ino());
        let mut reader = Self { file, identity, position, landmark: Vec::new(), line: Vec::new() };
        reader.landmark = reader.bytes_before_position()?;
        Ok(Some(reader))
    }

    fn read(&mut self, on_line: &mut impl FnMut(&str)) -> io::Result<()> {
        // The length alone would miss a file that was truncated and has grown back.
        if self.bytes_before_position()? != self.landmark {
            self.end_line(on_line);
            self.position = 0;
        }
        // Stopping at the present end keeps a fast writer from holding the caller for ever.
        let end = self.file.metadata()?.len();
        let mut block = vec![0; end.saturating_sub(self.position).min(READ_SIZE as u64) as usize];
        while self.position < end {
            let count = self.file.read_at(&mut block, self.position)?;
            if count == 0 {
                break;
            }
            self.position += count as u64;
            self.split(&block[..count], on_line);
        }
        self.landmark = self.bytes_before_position()?;
        Ok(())
    }

    fn split(&mut self, block: &[u8], on_line: &mut impl FnMut(&str)) {
        for part in block.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend_from_slice(part);
            if part.ends_with(b"\n") {
                self.end_line(on_line);
            } else if self.line.len() >= LONGEST_LINE {
                on_line(&String::from_utf8_lossy(&self.line));
                self.line.drain(..self.line.len() - OVERLAP);
            }
        }
    }

    fn end_line(&mut self, on_line: &mut impl FnMut(&str)) {
        if !self.line.is_empty() {
            on_line(String::from_utf8_lossy(&self.line).trim_end_matches(['\r', '\n']));
            self.line.clear();
        }
    }

    fn bytes_before_position(&self) -> io::Result<Vec<u8>> {
        let length = self.position.min(LANDMARK as u64);
        let mut bytes = vec![0; length as usize];
        let count = self.file.read_at(&mut bytes, self.position - length)?;
        bytes.truncate(count);
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn append(path: &Path, text: &str) {
        let mut file = File::options().create(true).append(true).open(path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }

    fn lines(follower: &mut Follower) -> Vec<String> {
        let mut lines = Vec::new();
        follower.read(|line| lines.push(line.to_owned())).unwrap();
        lines
    }

    fn log_with(text: &str) -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("server.log");
        append(&path, text);
        (folder, path)
    }

    #[test]
    fn starts_at_either_end_and_waits_for_whole_lines() {
        let (_folder, path) = log_with("old\r\n");
        let mut from_start = Follower::open(&path, Start::Beginning).unwrap();
        let mut from_end = Follower::open(&path, Start::End).unwrap();
        append(&path, "new\nhal");
        assert_eq!(lines(&mut from_start), ["old", "new"]);
        assert_eq!(lines(&mut from_end), ["new"]);
        append(&path, "f\n");
        assert_eq!(lines(&mut from_end), ["half"]);
    }

    #[test]
    fn loses_nothing_across_a_rename() {
        let (folder, path) = log_with("");
        let mut follower = Follower::open(&path, Start::End).unwrap();
        let renamed = folder.path().join("server.log.1");
        std::fs::rename(&path, &renamed).unwrap();
        append(&renamed, "while absent\n");
        assert_eq!(lines(&mut follower), ["while absent"]);
        append(&path, "fresh\n");
        assert_eq!(lines(&mut follower), ["fresh"]);
        append(&renamed, "before reopening\n");
        assert_eq!(lines(&mut follower), ["before reopening"]);
    }

    #[test]
    fn notices_truncation_even_after_regrowth() {
        let (_folder, path) = log_with("first\n");
        let mut follower = Follower::open(&path, Start::End).unwrap();
        std::fs::write(&path, "longer than before\n").unwrap();
        assert_eq!(lines(&mut follower), ["longer than before"]);
        std::fs::write(&path, "short\n").unwrap();
        assert_eq!(lines(&mut follower), ["short"]);
    }

    #[test]
    fn reads_a_late_file_from_its_beginning() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("late.log");
        let mut follower = Follower::open(&path, Start::End).unwrap();
        assert!(lines(&mut follower).is_empty());
        append(&path, "first\n");
        assert_eq!(lines(&mut follower), ["first"]);
    }

    #[test]
    fn splits_an_endless_line_without_hiding_a_word() {
        let (_folder, path) = log_with(&format!("{}needle{}\n", "x".repeat(LONGEST_LINE - 3), "y".repeat(1 << 20)));
        let pieces = lines(&mut Follower::open(&path, Start::Beginning).unwrap());
        assert!(pieces.iter().all(|piece| piece.len() <= LONGEST_LINE + READ_SIZE));
        assert!(pieces.iter().any(|piece| piece.contains("needle")));
    }
}
