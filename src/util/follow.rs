//! Follows a log file, like `tail -F`: through rotation, truncation and absence.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::util::input::lines::{Lines, SAMPLE};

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
    /// A file that does not exist yet is read from its beginning once it does. One that is not text is an error.
    pub fn open(path: &Path, start: Start) -> io::Result<Self> {
        Ok(Self { path: path.to_owned(), current: Reader::open(path, start)?, rotated: None })
    }

    /// Hands over the lines completed since the last call, without their line ends. Never waits.
    pub fn read(&mut self, mut on_line: impl FnMut(&str)) -> io::Result<()> {
        // A file that cannot be read must not keep its successor from being opened.
        let mut outcome = Ok(());
        for reader in self.rotated.iter_mut().chain(&mut self.current) {
            outcome = outcome.and(reader.read(&mut on_line));
        }
        let is_current = match (&self.current, std::fs::metadata(&self.path)) {
            (Some(reader), Ok(named)) => reader.identity == (named.dev(), named.ino()),
            _ => false,
        };
        if !is_current && let Some(mut reader) = Reader::open(&self.path, Start::Beginning)? {
            self.rotated = None;
            if let Some(mut old) = self.current.take()
                && old.read(&mut on_line).is_ok()
            {
                old.lines.end_line(&mut on_line);
                self.rotated = Some(old);
            }
            outcome = outcome.and(reader.read(&mut on_line));
            self.current = Some(reader);
        }
        outcome
    }

    /// A last `read`, which also hands over a line that has no end yet.
    pub fn finish(mut self, mut on_line: impl FnMut(&str)) -> io::Result<()> {
        self.read(&mut on_line)?;
        for reader in self.rotated.iter_mut().chain(&mut self.current) {
            reader.lines.end_line(&mut on_line);
        }
        Ok(())
    }
}

struct Reader {
    file: File,
    identity: (u64, u64),
    position: u64,
    landmark: Vec<u8>,
    lines: Lines,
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
        let mut sample = vec![0; SAMPLE];
        let count = file.read_at(&mut sample, 0)?;
        // Either way, this refuses a file that is not text.
        let resumed = Lines::resuming(&sample[..count])?;
        let identity = (metadata.dev(), metadata.ino());
        let mut reader = Self { file, identity, position: 0, landmark: Vec::new(), lines: Lines::new() };
        if start == Start::End && count > 0 {
            reader.position = metadata.len();
            reader.lines = resumed;
        }
        reader.landmark = reader.bytes_before_position()?;
        Ok(Some(reader))
    }

    fn read(&mut self, on_line: &mut impl FnMut(&str)) -> io::Result<()> {
        // The length alone would miss a file that was truncated and has grown back.
        if self.bytes_before_position()? != self.landmark {
            self.lines.end_line(on_line);
            self.rewind();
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
            if let Err(not_text) = self.lines.push(&block[..count], on_line) {
                // Every read fails alike, until the file is written anew.
                self.rewind();
                return Err(not_text);
            }
        }
        self.landmark = self.bytes_before_position()?;
        Ok(())
    }

    fn rewind(&mut self) {
        self.position = 0;
        self.landmark.clear();
        self.lines = Lines::new();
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
    use crate::util::input::lines::LONGEST_LINE;

    fn append(path: &Path, text: impl AsRef<[u8]>) {
        let mut file = File::options().create(true).append(true).open(path).unwrap();
        file.write_all(text.as_ref()).unwrap();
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
    fn follows_utf16_from_its_end_and_notices_another_encoding() {
        let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        let (_folder, path) = log_with("");
        let mut from_empty = Follower::open(&path, Start::End).unwrap();
        append(&path, utf16("\u{feff}old\r\n"));
        let mut from_end = Follower::open(&path, Start::End).unwrap();
        append(&path, utf16("für 上\r\n"));
        assert_eq!(lines(&mut from_empty), ["old", "für 上"]);
        assert_eq!(lines(&mut from_end), ["für 上"]);
        std::fs::write(&path, "für\n").unwrap();
        assert_eq!(lines(&mut from_end), ["für"]);
    }

    #[test]
    fn fails_for_as_long_as_the_file_is_not_text() {
        let (folder, path) = log_with("");
        let mut follower = Follower::open(&path, Start::End).unwrap();
        append(&path, b"PK\x03\x04\x14\0\0\0");
        assert!(Follower::open(&path, Start::End).is_err());
        assert!(follower.read(|_| {}).is_err() && follower.read(|_| {}).is_err());
        std::fs::rename(&path, folder.path().join("server.log.1")).unwrap();
        append(&path, "text\n");
        let mut read = Vec::new();
        let _ = follower.read(|line| read.push(line.to_owned()));
        assert_eq!(read, ["text"]);
        assert!(lines(&mut follower).is_empty());
    }

    #[test]
    fn splits_an_endless_line_without_hiding_a_word() {
        let (_folder, path) = log_with(&format!("{}needle{}\n", "x".repeat(LONGEST_LINE - 3), "y".repeat(1 << 20)));
        let pieces = lines(&mut Follower::open(&path, Start::Beginning).unwrap());
        assert!(pieces.iter().all(|piece| piece.len() <= LONGEST_LINE + READ_SIZE));
        assert!(pieces.iter().any(|piece| piece.contains("needle")));
    }
}
