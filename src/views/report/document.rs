//! Headings, paragraphs, lists and tables, which Markdown and HTML each write in their own way.

use crate::output::State;

pub enum Block {
    /// From level 1.
    Heading(usize, Text),
    Paragraph(Text),
    List(Vec<Text>),
    Table {
        titles: Vec<&'static str>,
        rows: Vec<Vec<Text>>,
    },
}

pub type Text = Vec<Span>;

#[derive(Clone)]
pub enum Span {
    Plain(String),
    /// It quotes the traffic, or is meant to be copied.
    Code(String),
    /// The state gives it a colour, where there are any.
    Strong(String, Option<State>),
    /// An https URL.
    Link(String),
}

pub fn plain(text: impl ToString) -> Span {
    Span::Plain(text.to_string())
}

pub fn code(text: impl ToString) -> Span {
    Span::Code(text.to_string())
}

/// Strong where the state is bad.
pub fn toned(text: impl ToString, tone: Option<State>) -> Span {
    if tone > Some(State::Passed) { Span::Strong(text.to_string(), tone) } else { plain(text) }
}

/// A saved report may hold anything where a link should be.
pub fn link(url: &str) -> Span {
    if url.starts_with("https://") && !url.contains([' ', '<', '>']) { Span::Link(url.into()) } else { code(url) }
}

/// Our own sentences, in which a pair of backticks marks code and nothing else is markup.
pub fn prose(text: &str) -> Text {
    if text.contains("``") || text.matches('`').count() % 2 == 1 {
        return vec![plain(text)];
    }
    text.split('`').enumerate().map(|(index, part)| if index % 2 == 1 { code(part) } else { plain(part) }).collect()
}

pub fn joined(parts: impl Iterator<Item = Text>, separator: &str) -> Text {
    Vec::from_iter(parts).join(&plain(separator))
}
