//! The texts in a tool result's `content`. Undoing the escapes of a long one is costly, so it is done once.

use std::{borrow::Cow, cell::OnceCell};

use super::json::Json;

pub struct ContentTexts<'a> {
    content: Json<'a>,
    decoded: OnceCell<Vec<BlockText<'a>>>,
}

struct BlockText<'a> {
    text: Cow<'a, str>,
    /// It is an embedded resource's.
    is_embedded: bool,
}

impl<'a> ContentTexts<'a> {
    pub fn of(content: Json<'a>) -> Self {
        Self { content, decoded: OnceCell::new() }
    }

    /// Those of text blocks and of embedded resources, in their order.
    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.decoded().iter().map(|block| &*block.text)
    }

    /// Those of text blocks alone: what the tool itself says.
    pub fn said(&self) -> impl Iterator<Item = &str> {
        self.decoded().iter().filter(|block| !block.is_embedded).map(|block| &*block.text)
    }

    fn decoded(&self) -> &[BlockText<'a>] {
        self.decoded.get_or_init(|| self.content.items().filter_map(BlockText::read).collect())
    }
}

impl<'a> BlockText<'a> {
    fn read(block: Json<'a>) -> Option<Self> {
        if let Some(text) = block.get("text").text() {
            return Some(Self { text, is_embedded: false });
        }
        Some(Self { text: block.get("resource").get("text").text()?, is_embedded: true })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::json::Document;

    #[test]
    fn each_text_is_decoded_once() {
        let json = br#"[{"resource": {"text": "a\nb"}}, {"data": "AA=="}, {"text": "{\"c\": 1}"}]"#;
        let document = Document::parse(json).ok().unwrap();
        let texts = ContentTexts::of(document.root());
        assert_eq!(Vec::from_iter(texts.all()), ["a\nb", r#"{"c": 1}"#]);
        assert_eq!(Vec::from_iter(texts.said()), [r#"{"c": 1}"#]);

        let mut later_reads = 0;
        let allocations = allocation_counter::measure(|| later_reads = texts.all().chain(texts.said()).count());
        assert_eq!((later_reads, allocations.count_total), (3, 0));
    }
}
