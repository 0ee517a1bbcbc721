//! The texts in a tool result's `content`. Undoing the escapes of a long one is costly, so it is done once.

use std::{borrow::Cow, cell::OnceCell};

use super::json::Json;

pub struct ContentTexts<'a> {
    content: Json<'a>,
    decoded: OnceCell<Vec<BlockText<'a>>>,
    length: OnceCell<usize>,
    is_all_text: OnceCell<bool>,
}

struct BlockText<'a> {
    text: Cow<'a, str>,
    address: usize,
    /// It is an embedded resource's.
    is_embedded: bool,
}

impl<'a> ContentTexts<'a> {
    pub fn of(content: Json<'a>) -> Self {
        Self { content, decoded: OnceCell::new(), length: OnceCell::new(), is_all_text: OnceCell::new() }
    }

    /// Those of text blocks and of embedded resources, in their order.
    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.decoded().iter().map(|block| &*block.text)
    }

    /// Those of text blocks alone: what the tool itself says.
    pub fn said(&self) -> impl Iterator<Item = &str> {
        self.decoded().iter().filter(|block| !block.is_embedded).map(|block| &*block.text)
    }

    /// The characters in `all`. Nothing is decoded for it.
    pub fn length(&self) -> usize {
        *self.length.get_or_init(|| self.content.items().map(|block| text_of(block).string_length()).sum())
    }

    /// Whether the content has no other blocks than text blocks.
    pub fn is_all_text(&self) -> bool {
        *self.is_all_text.get_or_init(|| self.content.items().all(|block| block.get("type").is("text")))
    }

    /// Whether this very value is one of them.
    pub fn has(&self, value: Json) -> bool {
        self.decoded().binary_search_by_key(&value.address(), |block| block.address).is_ok()
    }

    fn decoded(&self) -> &[BlockText<'a>] {
        self.decoded.get_or_init(|| self.content.items().filter_map(BlockText::read).collect())
    }
}

impl<'a> BlockText<'a> {
    fn read(block: Json<'a>) -> Option<Self> {
        let value = text_of(block);
        Some(Self { text: value.text()?, address: value.address(), is_embedded: !block.get("text").is_string() })
    }
}

fn text_of(block: Json) -> Json {
    let own = block.get("text");
    if own.is_string() { own } else { block.get("resource").get("text") }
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
        assert_eq!(texts.length(), 11);
        assert_eq!(Vec::from_iter(texts.said()), [r#"{"c": 1}"#]);
        assert!(document.root().items().nth(2).is_some_and(|block| texts.has(block.get("text")) && !texts.has(block)));

        let mut later_reads = 0;
        let allocations = allocation_counter::measure(|| later_reads = texts.all().chain(texts.said()).count());
        assert_eq!((later_reads, allocations.count_total), (3, 0));
    }
}
