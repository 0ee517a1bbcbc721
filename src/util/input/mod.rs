//! Files that people hand us, and how to say what is wrong with one.
//!
//! Every one is read through here: as UTF-8, or as UTF-16 after its byte order mark, and gzipped or not.

pub mod lines;

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use lines::Lines;

const GZIP: [u8; 2] = [0x1f, 0x8b];
const LARGEST_DOCUMENT: u64 = 256 << 20;
const READ_SIZE: usize = 64 << 10;

/// Reads a file, or stdin for `-`, without its byte order mark.
pub fn open(path: &Path) -> Result<impl Read + Send + use<>> {
    let file = if is_stdin(path) { stdin() } else { File::open(path) };
    file.and_then(decode).with_context(|| cannot_read(path))
}

/// A whole document, such as a configuration or a certificate. Its lines end in line feeds alone.
pub fn read(path: &Path) -> io::Result<String> {
    whole_text(decode(File::open(path)?)?)
}

/// The same for what `open` gave.
pub fn whole_text(opened: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    if opened.take(LARGEST_DOCUMENT + 1).read_to_end(&mut bytes)? as u64 > LARGEST_DOCUMENT {
        return Err(io::Error::other("it is over 256 MiB"));
    }
    if bytes.contains(&0) {
        return Err(not_text());
    }
    match str::from_utf8(&bytes) {
        Ok(text) => Ok(text.replace("\r\n", "\n")),
        Err(error) => {
            let line = line_at(&bytes, error.valid_up_to());
            Err(io::Error::other(format!("{line} is not UTF-8; save the file as UTF-8")))
        }
    }
}

/// Hands over each line of the log that `open` gave, to its end.
pub fn each_line(opened: impl Read, mut on_line: impl FnMut(&str)) -> io::Result<()> {
    let mut opened = BufReader::with_capacity(READ_SIZE, opened);
    let mut lines = Lines::new();
    while let block @ [_, ..] = opened.fill_buf()? {
        lines.push(block, &mut on_line)?;
        let count = block.len();
        opened.consume(count);
    }
    lines.end_line(&mut on_line);
    Ok(())
}

/// Such a log is finished, so it is read once and not followed.
pub fn is_gzipped(path: &Path) -> bool {
    let mut start = [0; GZIP.len()];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == GZIP
}

fn decode(file: File) -> io::Result<impl Read + Send + use<>> {
    let mut file = BufReader::new(file);
    let bytes: Box<dyn Read + Send> =
        if file.fill_buf()?.starts_with(&GZIP) { Box::new(Gunzip(MultiGzDecoder::new(file))) } else { Box::new(file) };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

/// The library's errors do not say that they are about compression.
struct Gunzip(MultiGzDecoder<BufReader<File>>);

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| io::Error::other(format!("cannot gunzip it: {error}")))
    }
}

fn not_text() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "it is not text; unpack it, or save it as UTF-8")
}

pub fn is_stdin(path: &Path) -> bool {
    path == "-"
}

pub fn name(path: &Path) -> String {
    if is_stdin(path) { "stdin".into() } else { path.display().to_string() }
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", name(path))
}

pub fn stdin_is_redirected() -> bool {
    stdin().and_then(|file| file.metadata()).is_ok_and(|about| about.is_file() || about.file_type().is_fifo())
}

fn stdin() -> io::Result<File> {
    io::stdin().as_fd().try_clone_to_owned().map(File::from)
}

/// What is wrong with a JSON file and where, without the value that serde quotes, which may be a secret.
pub fn json_mistake(error: &serde_json::Error) -> String {
    if error.is_eof() {
        let is_empty = error.line() == 1 && error.column() == 0;
        return if is_empty { "it is empty".into() } else { format!("it is cut short at line {}", error.line()) };
    }
    let text = in_plain_words(&error.to_string());
    match text.rsplit_once(", expected ") {
        Some((_, expected)) => format!("expected {expected}"),
        None if text.starts_with("unknown") => format!("an unknown value at line {}", error.line()),
        None => text,
    }
}

/// The same for TOML, whose own rendering quotes the line.
pub fn toml_mistake(text: &str, error: &toml::de::Error) -> String {
    format!("{}: {}", line_at(text, error.span().map_or(0, |span| span.start)), in_plain_words(error.message()))
}

/// serde names Rust's types.
fn in_plain_words(message: &str) -> String {
    let mut message = message.replace("expected f64", "expected a number");
    for integer in ["u16", "u32", "u64", "i64"] {
        message = message.replace(&format!("expected {integer}"), "expected a whole number");
    }
    message
}

pub fn line_at(text: impl AsRef<[u8]>, offset: usize) -> String {
    format!("line {}", 1 + text.as_ref().iter().take(offset).filter(|byte| **byte == b'\n').count())
}
