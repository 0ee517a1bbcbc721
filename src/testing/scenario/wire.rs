//! The ways in which the same messages can look on the wire.

use std::{cell::RefCell, io::Write, rc::Rc, sync::LazyLock};

use flate2::{Compression, write};
use proptest::{prelude::*, sample::select};
use regex::Regex;

#[derive(Clone, Debug, Default)]
pub struct Wire {
    /// The sizes of chunks, in turn. Without any, each write is one chunk.
    pub chunks: Vec<usize>,
    /// Of event streams, instead of a line feed.
    pub line_end: Option<&'static str>,
    /// The `Content-Encoding` of responses.
    pub coding: Option<&'static str>,
    /// Every letter in a string is written as an escape.
    pub escapes: bool,
    /// A request that would be answered with JSON is answered with SSE.
    pub streams: bool,
}

impl Wire {
    pub const CODINGS: [Option<&str>; 5] = [None, Some("gzip"), Some("deflate"), Some("br"), Some("zstd")];

    pub fn any(coding: Option<&'static str>) -> impl Strategy<Value = Self> {
        let chunks = prop::collection::vec(prop_oneof![1..4_usize, 1..300_usize], 0..5);
        (chunks, select(&[None, Some("\r\n"), Some("\r")][..]), any::<(bool, bool)>())
            .prop_map(move |(chunks, line_end, (escapes, streams))| Self { chunks, line_end, coding, escapes, streams })
    }

    pub fn spell(&self, message: &serde_json::Value) -> String {
        let text = message.to_string();
        if !self.escapes {
            return text;
        }
        static TOKENS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\\u....|\\.|"|[a-zA-Z/]"#).unwrap());
        let mut is_in_string = false;
        let spell = |token: &regex::Captures| {
            is_in_string ^= &token[0] == "\"";
            match token[0].as_bytes() {
                [letter] if is_in_string && *letter != b'"' => format!("\\u{letter:04x}"),
                _ => token[0].to_owned(),
            }
        };
        TOKENS.replace_all(&text, spell).into_owned()
    }

    /// Text that has chosen its own line ends keeps them.
    pub fn end_lines(&self, bytes: Vec<u8>) -> Vec<u8> {
        let Some(end) = self.line_end.filter(|_| !bytes.contains(&b'\r')) else { return bytes };
        bytes.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(end.as_bytes())
    }

    pub fn split<'a>(&self, mut bytes: &'a [u8]) -> Vec<&'a [u8]> {
        let mut sizes = self.chunks.iter().cycle();
        let next = || bytes.split_off(..sizes.next().map_or(bytes.len(), |size| bytes.len().min(*size)));
        std::iter::from_fn(next).take_while(|chunk| !chunk.is_empty()).collect()
    }
}

#[derive(Clone, Default)]
struct Shared(Rc<RefCell<Vec<u8>>>);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Flushes after each write, as a server that streams must.
pub struct Compressor {
    encoder: Box<dyn Write>,
    output: Shared,
}

impl Compressor {
    pub fn new(coding: &str) -> Self {
        let output = Shared::default();
        let encoder: Box<dyn Write> = match coding {
            "gzip" => Box::new(write::GzEncoder::new(output.clone(), Compression::fast())),
            "deflate" => Box::new(write::ZlibEncoder::new(output.clone(), Compression::fast())),
            "br" => Box::new(brotli::CompressorWriter::new(output.clone(), 4096, 1, 16)),
            _ => Box::new(zstd::Encoder::new(output.clone(), 1).unwrap().auto_finish()),
        };
        Self { encoder, output }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.encoder.write_all(bytes).and_then(|()| self.encoder.flush()).unwrap();
        self.output.0.take()
    }

    pub fn finish(self) -> Vec<u8> {
        drop(self.encoder);
        self.output.0.take()
    }
}
