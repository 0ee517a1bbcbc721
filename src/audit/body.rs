//! Turns the chunks of a body into messages, within the audit's limits.

use bytes::Bytes;

use super::{Budget, Lease, Skip};
use crate::protocol::{
    encoding::{Decoder, Encoding},
    headers::Media,
    sse::{self, Framer},
};

/// More than this is too much work for a thread that carries traffic.
pub const LIGHT: usize = 256 << 10;
const DECODE_STEP: usize = 16 << 10;
/// Beyond the audit limit, a stream may expand to this many times its size.
const MAX_EXPANSION: usize = 200;
/// The length of `event:`, the longest start that tells a stream from a document.
const TELLING_BYTES: usize = 6;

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

struct Decoding {
    decoder: Decoder,
    produced: usize,
    received: usize,
    /// What is left of a chunk whose output is too much for one step.
    backlog: Option<Bytes>,
}

/// The default ignores all that it is given.
#[derive(Default)]
pub struct Body {
    framing: Framing,
    decoding: Option<Box<Decoding>>,
    limit: usize,
    lease: Lease,
    doubts_label: bool,
}

impl Body {
    fn new(framing: Framing, encoding: Encoding, limit: usize) -> Self {
        let decoding = (encoding != Encoding::Identity)
            .then(|| Box::new(Decoding { decoder: Decoder::new(encoding), produced: 0, received: 0, backlog: None }));
        Self { framing, decoding, limit, lease: Lease::default(), doubts_label: false }
    }

    pub fn document(encoding: Encoding, limit: usize) -> Self {
        Self::new(Framing::Chunk(Bytes::new()), encoding, limit)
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

    /// Whether this chunk, as it is, ends a line of a stream.
    pub fn may_end_message(&self, chunk: &[u8]) -> bool {
        let is_stream = matches!(self.framing, Framing::Events(_) | Framing::Lines { .. });
        is_stream && self.decoding.is_none() && matches!(chunk.last(), Some(b'\n' | b'\r'))
    }

    pub fn is_ignored(&self) -> bool {
        matches!(self.framing, Framing::Ignored)
    }

    pub fn is_mid_event(&self) -> bool {
        matches!(&self.framing, Framing::Events(framer) if framer.is_mid_event())
    }

    pub fn is_behind(&self) -> bool {
        self.decoding.as_ref().is_some_and(|decoding| decoding.backlog.is_some())
    }

    /// All of a document, or the last line where it has no line feed. `None` for events and for what was dropped.
    pub fn rest(&self) -> Option<&[u8]> {
        match &self.framing {
            Framing::Chunk(bytes) => Some(bytes),
            Framing::Joined(bytes) | Framing::Lines { partial: bytes, is_dropping: false } => Some(bytes),
            _ => None,
        }
    }

    /// Whether encoded bytes came and gave nothing: they were not that encoding.
    pub fn is_undecoded(&self) -> bool {
        self.decoding.as_ref().is_some_and(|decoding| decoding.produced == 0 && !decoding.decoder.is_finished())
    }

    pub fn push(&mut self, chunk: Bytes, budget: &Budget, emit: &mut impl FnMut(Piece)) {
        match (&mut self.decoding, &mut self.framing) {
            (_, Framing::Ignored) => {}
            (Some(decoding), _) => {
                decoding.received += chunk.len();
                decoding.backlog = Some(chunk);
                self.decode(LIGHT, budget, emit);
            }
            (None, Framing::Chunk(first)) if first.is_empty() && chunk.len() <= self.limit.min(LIGHT) => {
                *first = chunk;
                self.check_document_form(budget, emit);
                self.account(budget, emit);
            }
            (None, _) => self.take_in(&chunk, budget, emit),
        }
    }

    /// Decodes the backlog until it is done or has given `allowance` more bytes.
    pub fn decode(&mut self, allowance: usize, budget: &Budget, emit: &mut impl FnMut(Piece)) {
        let Some(chunk) = self.decoding.as_mut().and_then(|decoding| decoding.backlog.take()) else { return };
        let (mut input, mut output, mut expanded) = (&chunk[..], vec![0; DECODE_STEP], 0);
        while let Some(decoding) = &mut self.decoding {
            if decoding.decoder.encoding == Encoding::Unsupported {
                return self.give_up(Piece::Skipped(Skip::Encoding), emit);
            }
            if expanded >= allowance {
                decoding.backlog = Some(chunk.slice(chunk.len() - input.len()..));
                return;
            }
            match decoding.decoder.step(&mut input, &mut output) {
                Ok(0) if input.is_empty() => return,
                // A bomb of many small events passes no other limit.
                Ok(_) if decoding.produced / MAX_EXPANSION > self.limit / MAX_EXPANSION + decoding.received => {
                    return self.give_up(Piece::Skipped(Skip::TooLarge), emit);
                }
                Ok(written) => {
                    (decoding.produced, expanded) = (decoding.produced + written, expanded + written);
                    self.take_in(&output[..written], budget, emit);
                }
                Err(_) if decoding.produced == 0 => return self.give_up(Piece::Undecodable, emit),
                Err(_) => return self.give_up(Piece::Skipped(Skip::Encoding), emit),
            }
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
        let Some(start) = self.rest().filter(|start| self.doubts_label && start.len() >= TELLING_BYTES) else { return };
        let misread = sse::looks_like_stream(start).then(|| start.to_vec());
        self.doubts_label = false;
        emit(Piece::Form(if misread.is_some() { Media::Sse } else { Media::Json }));
        if let Some(start) = misread {
            self.framing = Framing::Events(Framer::new(self.limit));
            self.take_in(&start, budget, emit);
        }
    }

    fn account(&mut self, budget: &Budget, emit: &mut impl FnMut(Piece)) {
        let decoder = self.decoding.as_ref().map_or(0, |state| state.decoder.footprint(state.produced));
        if self.lease.resize(budget, self.held() + decoder) {
            return;
        }
        match &mut self.framing {
            Framing::Events(framer) if decoder == 0 => framer.drop_event(),
            Framing::Lines { partial, is_dropping } => (*partial, *is_dropping) = (Vec::new(), true),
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
            (*partial, *is_dropping) = (Vec::new(), true);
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
