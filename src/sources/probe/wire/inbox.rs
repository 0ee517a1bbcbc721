//! Turns a body into messages. It goes by the bytes and not by their label, so that the probe can go on
//! past a fault that the engine has already seen.

use std::collections::VecDeque;

use bytes::Bytes;
use serde_json::Value;

use crate::audit::body::{Body, Piece};
use crate::audit::{Budget, Skip};
use crate::protocol::encoding::Encoding;
use crate::protocol::sse::Item;
use crate::sources::probe::answer::NoAnswer;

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
    body: Body,
    /// It sets no limit: the probe reads few bodies at a time, and each has its own.
    budget: Budget,
    pub received: VecDeque<Received>,
}

impl Inbox {
    pub fn new(encoding: Encoding, limit: usize) -> Self {
        let body = Body::document(encoding, limit).doubting_label();
        Self { body, budget: Budget::new(usize::MAX), received: VecDeque::new() }
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<(), NoAnswer> {
        let mut outcome = Ok(());
        let mut take = |piece: Piece| {
            if let Err(reason) = sort(piece, &mut self.received) {
                outcome = Err(reason);
            }
        };
        self.body.push(Bytes::copy_from_slice(chunk), &self.budget, &mut take);
        while self.body.decoding().is_some() {
            self.body.decode_step(&self.budget, &mut take);
        }
        outcome
    }

    pub fn finish(&mut self) {
        let mut body = std::mem::take(&mut self.body);
        self.received.extend(messages(body.rest().unwrap_or_default()));
        // Nothing more is read, so nothing can fail any more.
        body.close_event(&mut |piece| drop(sort(piece, &mut self.received)));
    }
}

fn sort(piece: Piece, received: &mut VecDeque<Received>) -> Result<(), NoAnswer> {
    match piece {
        Piece::Item(Item::Event { name: b"endpoint", data, .. }) => {
            received.push_back(Received::Endpoint(String::from_utf8_lossy(data).into_owned()));
        }
        Piece::Item(Item::Event { data, .. }) => received.extend(messages(data)),
        Piece::Undecodable | Piece::Skipped(Skip::Encoding) => {
            return Err(NoAnswer::Broken("the body does not have its Content-Encoding".into()));
        }
        Piece::Item(Item::Oversized) | Piece::Skipped(_) => return Err(NoAnswer::TooLarge),
        Piece::Item(Item::Comment | Item::Retry(_)) | Piece::Form(_) | Piece::Line(_) => {}
    }
    Ok(())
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
