//! Server-sent events, framed from chunks of any size. Only the current event is held.

use std::time::Duration;

/// A byte order mark and the longest field name, `event` or `retry`, with room to tell a longer one.
const MAX_FIELD_NAME: usize = 9;
const MAX_SHORT_VALUE: usize = 32;
/// A buffer that grew past this for one event is given back.
const KEPT_CAPACITY: usize = 2048;

#[derive(Debug, PartialEq)]
pub enum Item<'a> {
    /// `name` is empty for the default type. `data` may be empty, as in a priming event.
    Event {
        name: &'a [u8],
        data: &'a [u8],
        id: Option<EventId>,
    },
    Comment,
    Retry(Duration),
    /// The current event passed the limit and is dropped.
    Oversized,
}

/// The FNV-1a hash of an event's id, which may be of any length and come in pieces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EventId(u64);

impl EventId {
    const EMPTY: Self = Self(0xcbf2_9ce4_8422_2325);

    pub fn of(id: &[u8]) -> Self {
        Self::EMPTY.followed_by(id)
    }

    fn followed_by(self, more: &[u8]) -> Self {
        Self(more.iter().fold(self.0, |hash, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Data,
    Event,
    Id,
    Retry,
    Comment,
    Unknown,
}

#[derive(Default)]
pub struct Framer {
    limit: usize,
    /// The field whose value is being read; `None` while its name is.
    field: Option<Field>,
    /// The field's name, then the value of a `retry`.
    scratch: Vec<u8>,
    value_started: bool,
    after_cr: bool,
    past_first_line: bool,
    name: Vec<u8>,
    data: Vec<u8>,
    has_data: bool,
    id: Option<EventId>,
    dropping: bool,
}

impl Framer {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn push(&mut self, mut chunk: &[u8], emit: &mut impl FnMut(Item)) {
        while let Some(&first) = chunk.first() {
            if std::mem::take(&mut self.after_cr) && first == b'\n' {
                chunk = &chunk[1..];
                continue;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', chunk) else { return self.extend_line(chunk, emit) };
            self.extend_line(&chunk[..end], emit);
            self.end_line(emit);
            self.after_cr = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
        }
    }

    /// Whether an event has data and still lacks its closing blank line.
    pub fn is_mid_event(&self) -> bool {
        self.has_data
    }

    /// The current event's data so far.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// Forgets the current event and ignores the rest of it.
    pub fn drop_event(&mut self) {
        self.data = Vec::new();
        self.dropping = true;
    }

    fn extend_line(&mut self, mut text: &[u8], emit: &mut impl FnMut(Item)) {
        if self.field.is_none() {
            let colon = text.iter().position(|byte| *byte == b':');
            append_capped(&mut self.scratch, &text[..colon.unwrap_or(text.len())], MAX_FIELD_NAME);
            let Some(colon) = colon else { return };
            self.start_value();
            text = &text[colon + 1..];
        }
        if !text.is_empty() && !std::mem::replace(&mut self.value_started, true) {
            text = text.strip_prefix(b" ").unwrap_or(text);
        }
        match self.field {
            Some(Field::Data) if self.dropping => {}
            Some(Field::Data) if self.data.len() + text.len() > self.limit => {
                self.drop_event();
                emit(Item::Oversized);
            }
            Some(Field::Data) => self.data.extend_from_slice(text),
            Some(Field::Event) => append_capped(&mut self.name, text, MAX_SHORT_VALUE),
            Some(Field::Id) if !text.is_empty() => self.id = Some(self.id.unwrap_or(EventId::EMPTY).followed_by(text)),
            Some(Field::Retry) => append_capped(&mut self.scratch, text, MAX_SHORT_VALUE),
            _ => {}
        }
    }

    fn field_name(&self) -> &[u8] {
        if self.past_first_line {
            return &self.scratch;
        }
        self.scratch.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.scratch)
    }

    fn start_value(&mut self) {
        let field = match self.field_name() {
            b"data" => Field::Data,
            b"event" => Field::Event,
            b"id" => Field::Id,
            b"retry" => Field::Retry,
            b"" => Field::Comment,
            _ => Field::Unknown,
        };
        match field {
            Field::Data if self.has_data && !self.dropping => self.data.push(b'\n'),
            Field::Data => self.has_data = true,
            Field::Event => self.name.clear(),
            Field::Id => self.id = None,
            _ => {}
        }
        self.scratch.clear();
        self.field = Some(field);
    }

    fn end_line(&mut self, emit: &mut impl FnMut(Item)) {
        if self.field.is_none() && !self.field_name().is_empty() {
            self.extend_line(b":", emit);
        }
        match self.field.take() {
            None => self.end_event(emit),
            Some(Field::Comment) => emit(Item::Comment),
            Some(Field::Retry) => {
                if let Ok(millis) = String::from_utf8_lossy(&self.scratch).parse::<u32>() {
                    emit(Item::Retry(Duration::from_millis(millis.into())));
                }
            }
            Some(_) => {}
        }
        self.scratch.clear();
        (self.value_started, self.past_first_line) = (false, true);
    }

    fn end_event(&mut self, emit: &mut impl FnMut(Item)) {
        if (self.has_data || self.id.is_some()) && !self.dropping {
            emit(Item::Event { name: &self.name, data: &self.data, id: self.id });
        }
        self.name.clear();
        self.data.clear();
        self.data.shrink_to(KEPT_CAPACITY);
        (self.has_data, self.id, self.dropping) = (false, None, false);
    }
}

fn append_capped(buffer: &mut Vec<u8>, text: &[u8], cap: usize) {
    buffer.extend_from_slice(&text[..text.len().min(cap - buffer.len())]);
}

/// Whether a body starts as an event stream does. Six bytes are enough to tell.
pub fn looks_like_stream(start: &[u8]) -> bool {
    ["data:", "event:", "id:", "retry:", ":"].iter().any(|field| start.trim_ascii_start().starts_with(field.as_bytes()))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn frame<'a>(limit: usize, chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<String> {
        let (mut framer, mut items) = (Framer::new(limit), Vec::new());
        for chunk in chunks {
            framer.push(chunk, &mut |item| {
                items.push(match item {
                    Item::Event { name, data, id } => {
                        let has_id = id.is_some();
                        format!("{}|{}|{has_id}", name.escape_ascii(), data.escape_ascii())
                    }
                    other => format!("{other:?}"),
                });
            });
        }
        items
    }

    #[test]
    fn reads_every_legal_spelling() {
        let stream = "\u{feff}data:a\r\ndata\rdata:  b\n\n: hi\r\rid: 1\nretry: 5\nevent: x\nevent: y\nother\n\r\n";
        assert_eq!(frame(99, [stream.as_bytes()]), ["|a\\n\\n b|false", "Comment", "Retry(5ms)", "y||true"]);
    }

    #[test]
    fn an_id_is_the_same_in_any_pieces() {
        let (id, mut ids) = ("stream-0123456789-0123456789-0123456789_7", Vec::new());
        let mut framer = Framer::new(9);
        for chunk in format!("id: earlier\nid: {id}\n\n").as_bytes().chunks(3) {
            framer.push(chunk, &mut |item| ids.push(format!("{item:?}")));
        }
        assert_eq!(ids, [format!("{:?}", Item::Event { name: b"", data: b"", id: Some(EventId::of(id.as_bytes())) })]);
    }

    #[test]
    fn an_oversized_event_does_not_take_the_next_with_it() {
        assert_eq!(frame(4, [&b"data: 12345\ndata: 6\n\ndata: 1234\n\n"[..]]), ["Oversized", "|1234|false"]);
    }

    #[test]
    fn an_endless_line_of_any_field_holds_nothing() {
        for start in ["data: ", "event: ", "id: ", ":", "x"] {
            let mut framer = Framer::new(100);
            framer.push(start.as_bytes(), &mut |_| {});
            (0..100).for_each(|_| framer.push(&[b'x'; 1000], &mut |_| {}));
            assert!(framer.data.capacity() + framer.name.capacity() + framer.scratch.capacity() < 200);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn any_chunking_gives_the_same_items(
            stream in "(\u{feff})?(data|event|id|retry|:|: | |\r|\n|\r\n|\n\n|7|é|message){0,40}",
            size in 1..9_usize,
        ) {
            prop_assert_eq!(frame(12, stream.as_bytes().chunks(size)), frame(12, [stream.as_bytes()]));
        }
    }
}
