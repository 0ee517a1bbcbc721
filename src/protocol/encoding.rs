//! Decodes a copy of a compressed body in steps of bounded size, so that a bomb costs no memory.

use brotli_decompressor::{BrotliDecompressStream, BrotliResult, BrotliState, StandardAlloc};
use flate2::{Decompress, FlushDecompress, Status};
use http::header;
use zstd::stream::raw::{self, DParameter, Operation};

use super::{HeaderList, headers};

/// 8 MiB, the most that RFC 9659 lets HTTP senders use.
const ZSTD_WINDOW_LOG: u32 = 23;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Identity,
    Gzip,
    Deflate,
    Brotli,
    Zstd,
    /// Another coding, or several at once.
    Unsupported,
}

impl Encoding {
    pub fn of(headers: &HeaderList) -> Self {
        if !headers.has(header::CONTENT_ENCODING) {
            return Self::Identity;
        }
        let mut codings =
            headers::list(headers, header::CONTENT_ENCODING).filter(|name| !name.eq_ignore_ascii_case("identity"));
        match (codings.next().map(str::to_ascii_lowercase).as_deref(), codings.next()) {
            (None, _) => Self::Identity,
            (Some("gzip" | "x-gzip"), None) => Self::Gzip,
            (Some("deflate"), None) => Self::Deflate,
            (Some("br"), None) => Self::Brotli,
            (Some("zstd"), None) => Self::Zstd,
            _ => Self::Unsupported,
        }
    }
}

enum Codec {
    Flate(Decompress),
    Brotli(Box<BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>>),
    Zstd(raw::Decoder<'static>),
}

/// The bytes do not have the encoding that their label claims.
#[derive(Debug)]
pub struct Undecodable;

pub struct Decoder {
    pub encoding: Encoding,
    codec: Option<Codec>,
    finished: bool,
    window: usize,
    /// Brotli fills its whole window before it gives any output.
    may_be_ahead: bool,
}

impl Decoder {
    pub fn new(encoding: Encoding) -> Self {
        Self { encoding, codec: None, finished: true, window: 0, may_be_ahead: false }
    }

    /// The memory that it may hold after producing this many bytes: its state and its window.
    pub fn footprint(&self, produced: usize) -> usize {
        (64 << 10) + if self.may_be_ahead { self.window } else { produced.min(self.window) }
    }

    /// Whether the input so far ends where the encoding allows it to.
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    /// Consumes the start of `input`, and returns how much of `output` it filled.
    pub fn step(&mut self, input: &mut &[u8], output: &mut [u8]) -> Result<usize, Undecodable> {
        match input.first() {
            None if self.finished => return Ok(0),
            // Gzip members and zstd frames may follow one another.
            Some(&first) if self.finished => (self.codec, self.window) = (Some(self.start(first)?), self.window(first)),
            _ => {}
        }
        let (read, written, finished) = match self.codec.as_mut().ok_or(Undecodable)? {
            Codec::Flate(flate) => {
                let before = (flate.total_in(), flate.total_out());
                let status = flate.decompress(input, output, FlushDecompress::None).map_err(|_| Undecodable)?;
                let (read, written) = (flate.total_in() - before.0, flate.total_out() - before.1);
                (read as usize, written as usize, status == Status::StreamEnd)
            }
            Codec::Brotli(state) => {
                let (mut unread, mut room, mut read, mut written) = (input.len(), output.len(), 0, 0);
                match BrotliDecompressStream(
                    &mut unread,
                    &mut read,
                    input,
                    &mut room,
                    &mut written,
                    output,
                    &mut 0,
                    state,
                ) {
                    BrotliResult::ResultFailure => return Err(Undecodable),
                    result => (read, written, matches!(result, BrotliResult::ResultSuccess)),
                }
            }
            Codec::Zstd(zstd) => {
                let status = zstd.run_on_buffers(input, output).map_err(|_| Undecodable)?;
                (status.bytes_read, status.bytes_written, status.remaining == 0)
            }
        };
        if read == 0 && written == 0 && !input.is_empty() {
            return Err(Undecodable);
        }
        *input = input.get(read..).unwrap_or_default();
        self.finished = finished;
        self.may_be_ahead = self.encoding == Encoding::Brotli && written == output.len() && !finished;
        Ok(written)
    }

    fn window(&self, first: u8) -> usize {
        match self.encoding {
            // WBITS of RFC 7932, with every size below 2^17 taken for that.
            Encoding::Brotli => 1 << (17 + (first & 1) * (first >> 1 & 7)),
            Encoding::Zstd => 1 << ZSTD_WINDOW_LOG,
            _ => 0,
        }
    }

    fn start(&self, first: u8) -> Result<Codec, Undecodable> {
        Ok(match self.encoding {
            Encoding::Gzip => Codec::Flate(Decompress::new_gzip(15)),
            // Clients take "deflate" with or without its zlib wrapper, whose first byte names method 8.
            Encoding::Deflate => Codec::Flate(Decompress::new(first & 0x8f == 8)),
            Encoding::Brotli => {
                let allocator = StandardAlloc::default();
                Codec::Brotli(Box::new(BrotliState::new_strict(allocator, allocator, allocator)))
            }
            Encoding::Zstd => {
                let mut zstd = raw::Decoder::new().map_err(|_| Undecodable)?;
                zstd.set_parameter(DParameter::WindowLogMax(ZSTD_WINDOW_LOG)).map_err(|_| Undecodable)?;
                Codec::Zstd(zstd)
            }
            Encoding::Identity | Encoding::Unsupported => return Err(Undecodable),
        })
    }
}
