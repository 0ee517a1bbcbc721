//! One HTML file that needs nothing else: no script, and nothing from the network.

use itertools::Itertools;
use quick_xml::escape::escape;

use super::document::{Block, Span};
use super::layout::TITLE;

const STYLE: &str = include_str!("report.css");

pub fn render(blocks: &[Block]) -> String {
    let body = blocks.iter().map(block).join("\n");
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{TITLE}</title>
<style>
{STYLE}</style>
</head>
<body>
<main>
{body}
</main>
</body>
</html>
"#
    )
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(level, title) => element(&format!("h{level}"), &text(title)),
        Block::Paragraph(spans) => element("p", &text(spans)),
        Block::List(items) => element("ul", &items.iter().map(|item| element("li", &text(item))).join("\n")),
        Block::Table { titles, rows } => {
            let head = element("tr", &titles.iter().map(|title| element("th", title)).join(""));
            let row =
                |cells: &Vec<Vec<Span>>| element("tr", &cells.iter().map(|cell| element("td", &text(cell))).join(""));
            element("table", &(element("thead", &head) + &element("tbody", &rows.iter().map(row).join("\n"))))
        }
    }
}

fn element(name: &str, html: &str) -> String {
    format!("<{name}>{html}</{name}>")
}

fn text(spans: &[Span]) -> String {
    let span = |span: &Span| match span {
        Span::Plain(text) => escape(text).into_owned(),
        Span::Code(text) if text.is_empty() => String::new(),
        Span::Code(text) => element("code", &escape(text)),
        Span::Strong(text, None) => element("strong", &escape(text)),
        Span::Strong(text, Some(state)) => format!(r#"<strong class="{}">{}</strong>"#, state.name(), escape(text)),
        Span::Link(url) => format!(r#"<a href="{0}">{0}</a>"#, escape(url)),
    };
    spans.iter().map(span).collect()
}
