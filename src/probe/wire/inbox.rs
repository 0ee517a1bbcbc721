//! Turns a body into messages. It goes by the bytes and not by their label, so that the probe can go on
//! past a fault that the engine has already seen.

use std::collections::VecDeque;

use serde_json::Value;

use crate::probe::answer::NoAnswer;
use crate::protocol::encoding::{Decoder, Encoding};
use crate::protocol::sse::{self, Framer, Item};

const DECODING_STEP: usize = 16 << 10;

pub enum Received {
    Message(Value),
    /// The HTTP+SSE transport's address for POSTs.
    Endpoint(String),
}

/// A message, or those of a batch. Anything else gives none.
pub fn messages(text: &[u8]) -> impl Iterator<Item = Received> + use<> {
    let values = match serde_json::from_slice(text) {
        Ok(Value::Array(batch)) => batch,
        parsed => parsed.into_iter().collect(),
    };
    values.into_iter().map(Received::Message)
}

pub struct Inbox {
    limit: usize,
    decoder: Option<Decoder>,
    /// The body so far, until it turns out to be a stream.
    whole: Vec<u8>,
    framer: Option<Framer>,
    pub received: VecDeque<Received>,
}

impl Inbox {
    pub fn new(encoding: Encoding, limit: usize) -> Self {
        let decoder = (encoding != Encoding::Identity).then(|| Decoder::new(encoding));
        Self { limit, decoder, whole: Vec::new(), framer: None, received: VecDeque::new() }
    }

    pub fn push(&mut self, mut chunk: &[u8]) -> Result<(), NoAnswer> {
        let Some(mut decoder) = self.decoder.take() else { return self.push_plain(chunk) };
        let (mut plain, mut produced) = (vec![0; DECODING_STEP], 0);
        loop {
            let filled = decoder.step(&mut chunk, &mut plain);
            let filled = filled.map_err(|_| NoAnswer::Broken("the body does not have its Content-Encoding".into()))?;
            produced += filled;
            if produced > self.limit {
                return Err(NoAnswer::TooLarge);
            }
            self.push_plain(&plain[..filled])?;
            if chunk.is_empty() && filled < plain.len() {
                self.decoder = Some(decoder);
                return Ok(());
            }
        }
    }

    pub fn finish(&mut self) {
        self.received.extend(messages(&std::mem::take(&mut self.whole)));
        // Closes an event that the server left open; nothing can be too large any more.
        let _ = self.push_plain(b"\n\n");
    }

    fn push_plain(&mut self, bytes: &[u8]) -> Result<(), NoAnswer> {
        let Some(framer) = &mut self.framer else {
            self.whole.extend_from_slice(bytes);
            if sse::looks_like_stream(self.whole.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.whole)) {
                self.framer = Some(Framer::new(self.limit));
                let start = std::mem::take(&mut self.whole);
                return self.push_plain(&start);
            }
            return if self.whole.len() > self.limit { Err(NoAnswer::TooLarge) } else { Ok(()) };
        };
        let mut outcome = Ok(());
        framer.push(bytes, &mut |item| match item {
            Item::Event { name: b"endpoint", data, .. } => {
                self.received.push_back(Received::Endpoint(String::from_utf8_lossy(data).into_owned()));
            }
            Item::Event { data, .. } => self.received.extend(messages(data)),
            Item::Oversized => outcome = Err(NoAnswer::TooLarge),
            Item::Comment | Item::Retry(_) => {}
        });
        outcome
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, write::GzEncoder};
    use serde_json::json;

    use super::*;

    fn read(encoding: Encoding, body: &[u8], chunk_size: usize) -> Result<Vec<Value>, NoAnswer> {
        let mut inbox = Inbox::new(encoding, 100_000);
        body.chunks(chunk_size).try_for_each(|chunk| inbox.push(chunk))?;
        inbox.finish();
        let value = |received| match received {
            Received::Message(message) => message,
            Received::Endpoint(address) => address.into(),
        };
        Ok(inbox.received.into_iter().map(value).collect())
    }

    fn gzip(text: &str) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn reads_json_and_streams_in_any_chunks_and_compressed() {
        let message = json!({"id": "x".repeat(40_000)});
        let bodies = [
            format!("{message}"),
            format!("[{message}]"),
            format!("\u{feff}: hello\r\nid: 1\r\ndata:\r\n\r\ndata: {message}\r\n\r\n"),
            format!("data: {message}"),
        ];
        for (body, size) in bodies.iter().flat_map(|body| [(body, 1), (body, 1 << 20)]) {
            assert_eq!(read(Encoding::Identity, body.as_bytes(), size), Ok(vec![message.clone()]));
            assert_eq!(read(Encoding::Gzip, &gzip(body), size), Ok(vec![message.clone()]));
        }
    }

    #[test]
    fn stops_at_the_limit() {
        for start in ["\"", "data: "] {
            let body = format!("{start}{}", "x".repeat(200_000));
            assert_eq!(read(Encoding::Identity, body.as_bytes(), 1000), Err(NoAnswer::TooLarge));
            assert_eq!(read(Encoding::Gzip, &gzip(&body), 1000), Err(NoAnswer::TooLarge));
        }
    }
}
