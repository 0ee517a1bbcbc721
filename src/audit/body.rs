//! Turns the chunks of a body into messages, within the audit's limits.

use bytes::Bytes;
use http::header;

use super::{Budget, Lease, Skip};
use crate::protocol::{
    HeaderList,
    encoding::{Decoder, Encoding},
    headers::Media,
    sse::{self, Framer},
};

/// A larger first chunk is copied, since it would pin the whole of its connection's buffer.
const LARGEST_BORROWED_CHUNK: usize = 256 << 10;
const DECODE_STEP: usize = 16 << 10;
/// Beyond the audit limit, a stream may expand to this many times its size.
const MAX_EXPANSION: usize = 200;
/// The length of `event:`, the longest start that tells a stream from a document.
const TELLING_BYTES: usize = 6;
/// A body that starts with more white space than this is taken for a document.
const LONGEST_BLANK_START: usize = 1024;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub enum Piece<'a> {
    /// The content is JSON or an event stream, whatever its label.
    Form(Media),
    Item(sse::Item<'a>),
    Line(&'a [u8]),
    /// A message was dropped.
    Skipped(Skip),
    /// The body lacks the encoding that its label claims.
    Undecodable,
}

#[derive(Default)]
enum Framing {
    #[default]
    Ignored,
    /// The only chunk so far, not copied.
    Chunk(Bytes),
    Joined(Vec<u8>),
    Events(Framer),
    Lines {
        partial: Vec<u8>,
        is_dropping: bool,
    },
}

struct Compressed {
    decoder: Decoder,
    produced: usize,
    received: usize,
    /// What is left of the last chunk, until the decoder has given all that it can.
    input: Option<Bytes>,
    /// What the last step gave, until it is taken in.
    output: Vec<u8>,
}

/// What `decode_step` will do next.
pub enum Decoding<'a> {
    Due,
    /// It will take in these decoded bytes.
    Gave(&'a [u8]),
}

/// The default ignores all that it is given.
#[derive(Default)]
pub struct Body {
    framing: Framing,
    compressed: Option<Box<Compressed>>,
    limit: usize,
    lease: Lease,
    doubts_label: bool,
}

impl Body {
    fn new(framing: Framing, encoding: Encoding, limit: usize) -> Self {
        let compressed = (encoding != Encoding::Identity).then(|| {
            let decoder = Decoder::new(encoding);
            Box::new(Compressed { decoder, produced: 0, received: 0, input: None, output: Vec::new() })
        });
        Self { framing, compressed, limit, lease: Lease::default(), doubts_label: false }
    }

    pub fn document(encoding: Encoding, limit: usize) -> Self {
        Self::new(Framing::Chunk(Bytes::new()), encoding, limit)
    }

    /// A document with these headers. `None` when they announce a size above the limit.
    pub fn announced(headers: &HeaderList, limit: usize) -> Option<Self> {
        if let Some(length) = headers.get(header::CONTENT_LENGTH)
            // Fewer digits than the limit has cannot exceed it.
            && length.len() > limit.checked_ilog10().unwrap_or(0) as usize
            && let Ok(length) = str::from_utf8(length)
            && length.parse().is_ok_and(|length: u64| length > limit as u64)
        {
            return None;
        }
        Some(Self::document(Encoding::of(headers), limit))
    }

    pub fn events(encoding: Encoding, limit: usize) -> Self {
        Self::new(Framing::Events(Framer::new(limit)), encoding, limit)
    }

    pub fn lines(limit: usize) -> Self {
        Self::new(Framing::Lines { partial: Vec::new(), is_dropping: false }, Encoding::Identity, limit)
    }

    /// Lets the first bytes decide between a document and events.
    pub fn doubting_label(self) -> Self {
        Self { doubts_label: true, ..self }
    }

    /// What has come of the current message.
    pub fn pending(&self) -> &[u8] {
        match &self.framing {
            Framing::Ignored => &[],
            Framing::Chunk(bytes) => bytes,
            Framing::Joined(bytes) | Framing::Lines { partial: bytes, .. } => bytes,
            Framing::Events(framer) => framer.data(),
        }
    }

    pub fn held(&self) -> usize {
        self.pending().len()
    }

    /// Whether it is read line by line, and not at its end.
    pub fn is_line_based(&self) -> bool {
        matches!(self.framing, Framing::Events(_) | Framing::Lines { .. })
    }

    pub fn is_compressed(&self) -> bool {
        self.compressed.is_some()
    }

    pub fn is_ignored(&self) -> bool {
        matches!(self.framing, Framing::Ignored)
    }

    pub fn is_mid_event(&self) -> bool {
        matches!(&self.framing, Framing::Events(framer) if framer.is_mid_event())
    }

    /// `None` once all that was pushed has been decoded and taken in.
    pub fn decoding(&self) -> Option<Decoding<'_>> {
        let compressed = self.compressed.as_ref()?;
        if !compressed.output.is_empty() {
            return Some(Decoding::Gave(&compressed.output));
        }
        compressed.input.as_ref().map(|_| Decoding::Due)
    }

    /// All of a document, or the last line where it has no line feed. `None` for events and for what was dropped.
    pub fn rest(&self) -> Option<&[u8]> {
        match &self.framing {
            Framing::Chunk(bytes) => Some(bytes),
            Framing::Joined(bytes) | Framing::Lines { partial: bytes, is_dropping: false } => Some(bytes),
            _ => None,
        }
    }

    /// All of a document, without a copy.
    pub fn share_document(&mut self) -> Option<&Bytes> {
        if let Framing::Joined(bytes) = &mut self.framing {
            self.framing = Framing::Chunk(std::mem::take(bytes).into());
        }
        match &self.framing {
            Framing::Chunk(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Whether encoded bytes came and gave nothing: they were not that encoding.
    pub fn is_undecoded(&self) -> bool {
        self.compressed.as_ref().is_some_and(|compressed| compressed.produced == 0 && !compressed.decoder.is_finished())
    }

    /// A compressed chunk is only set aside: `decode_step` must then be called for as long as `decoding` says so.
    pub fn push(&mut self, chunk: Bytes, budget: &Budget, emit: &mut impl FnMut(Piece)) {
        match (&mut self.compressed, &mut self.framing) {
            (_, Framing::Ignored) => {}
            (Some(compressed), _) => {
                compressed.received += chunk.len();
                compressed.input = Some(chunk);
            }
            (None, Framing::Chunk(first))
                if first.is_empty() && chunk.len() <= self.limit.min(LARGEST_BORROWED_CHUNK) =>
            {
                *first = chunk;
                self.check_document_form(budget, emit);
                self.account(budget, emit);
            }
            (None, _) => self.take_in(&chunk, budget, emit),
        }
    }

    /// Decodes a little more, or takes in what the step before gave.
    pub fn decode_step(&mut self, budget: &Budget, emit: &mut impl FnMut(Piece)) {
        let Some(compressed) = &mut self.compressed else { return };
        if !compressed.output.is_empty() {
            let plain = std::mem::take(&mut compressed.output);
            return self.take_in(&plain, budget, emit);
        }
        let Some(chunk) = compressed.input.take() else { return };
        if compressed.decoder.encoding == Encoding::Unsupported {
            return self.give_up(Piece::Skipped(Skip::Encoding), emit);
        }
        let mut input = &chunk[..];
        let mut output = vec![0; DECODE_STEP];
        match compressed.decoder.step(&mut input, &mut output) {
            Ok(0) if input.is_empty() => {}
            // A bomb of many small events passes no other limit.
            Ok(_) if compressed.produced / MAX_EXPANSION > self.limit / MAX_EXPANSION + compressed.received => {
                self.give_up(Piece::Skipped(Skip::TooLarge), emit);
            }
            Ok(written) => {
                output.truncate(written);
                compressed.produced += written;
                compressed.output = output;
                compressed.input = Some(chunk.slice(chunk.len() - input.len()..));
            }
            Err(_) if compressed.produced == 0 => self.give_up(Piece::Undecodable, emit),
            Err(_) => self.give_up(Piece::Skipped(Skip::Encoding), emit),
        }
    }

    /// Ends an event that the stream left open, for a reader that wants it nonetheless.
    pub fn close_event(&mut self, emit: &mut impl FnMut(Piece)) {
        if let Framing::Events(framer) = &mut self.framing {
            framer.push(b"\n\n", &mut |item| emit(Piece::Item(item)));
        }
    }

    fn take_in(&mut self, data: &[u8], budget: &Budget, emit: &mut impl FnMut(Piece)) {
        if self.doubts_label
            && matches!(self.framing, Framing::Events(_))
            && let Some(first) = data.trim_ascii_start().first()
        {
            self.doubts_label = false;
            let is_json = matches!(first, b'{' | b'[');
            if is_json {
                self.framing = Framing::Joined(Vec::new());
            }
            emit(Piece::Form(if is_json { Media::Json } else { Media::Sse }));
        }
        let exceeds_limit = self.held() + data.len() > self.limit;
        match &mut self.framing {
            Framing::Ignored => {}
            Framing::Chunk(_) | Framing::Joined(_) if exceeds_limit => {
                self.give_up(Piece::Skipped(Skip::TooLarge), emit)
            }
            Framing::Chunk(first) => self.framing = Framing::Joined([first, data].concat()),
            Framing::Joined(bytes) => bytes.extend_from_slice(data),
            Framing::Events(framer) => framer.push(data, &mut |item| emit(Piece::Item(item))),
            Framing::Lines { partial, is_dropping } => split_lines(partial, is_dropping, data, self.limit, emit),
        }
        self.check_document_form(budget, emit);
        self.account(budget, emit);
    }

    fn check_document_form(&mut self, budget: &Budget, emit: &mut impl FnMut(Piece)) {
        if !self.doubts_label {
            return;
        }
        let Some(start) = self.rest() else { return };
        let telling = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start).trim_ascii_start();
        if telling.len() < TELLING_BYTES && start.len() < LONGEST_BLANK_START {
            return;
        }
        if !sse::looks_like_stream(telling) {
            self.doubts_label = false;
            return emit(Piece::Form(Media::Json));
        }
        let misread = start.to_vec();
        self.doubts_label = false;
        emit(Piece::Form(Media::Sse));
        self.framing = Framing::Events(Framer::new(self.limit));
        self.take_in(&misread, budget, emit);
    }

    fn account(&mut self, budget: &Budget, emit: &mut impl FnMut(Piece)) {
        let decoder = self.compressed.as_ref().map_or(0, |state| state.decoder.footprint(state.produced));
        if self.lease.resize(budget, self.held() + decoder) {
            return;
        }
        match &mut self.framing {
            Framing::Events(framer) if decoder == 0 => framer.drop_event(),
            Framing::Lines { partial, is_dropping } => {
                *partial = Vec::new();
                *is_dropping = true;
            }
            _ => *self = Self::default(),
        }
        self.lease = Lease::default();
        emit(Piece::Skipped(Skip::Budget));
    }

    fn give_up(&mut self, why: Piece, emit: &mut impl FnMut(Piece)) {
        *self = Self::default();
        emit(why);
    }
}

fn split_lines(partial: &mut Vec<u8>, is_dropping: &mut bool, data: &[u8], limit: usize, emit: &mut impl FnMut(Piece)) {
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', data).chain([data.len()]) {
        let (text, is_whole) = (&data[start..end], end < data.len());
        start = end + 1;
        if !*is_dropping && partial.len() + text.len() > limit {
            *partial = Vec::new();
            *is_dropping = true;
            emit(Piece::Skipped(Skip::TooLarge));
        }
        match (*is_dropping, is_whole) {
            (true, _) => *is_dropping = !is_whole,
            (false, true) if partial.is_empty() => emit(Piece::Line(text)),
            (false, true) => {
                partial.extend_from_slice(text);
                emit(Piece::Line(&std::mem::take(partial)));
            }
            (false, false) => partial.extend_from_slice(text),
        }
    }
}
