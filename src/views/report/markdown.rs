//! GitHub-flavoured Markdown, for a job summary or a pull request comment.
//!
//! Whatever quotes the traffic is in a code span: only there do forges leave links, mentions and emoji alone.

use itertools::Itertools;

use super::document::{Block, Span};

pub fn render(blocks: &[Block]) -> String {
    blocks.iter().map(block).join("\n\n") + "\n"
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(level, title) => format!("{} {}", "#".repeat(*level), text(title)),
        Block::Paragraph(spans) => text(spans),
        Block::List(items) => items.iter().map(|item| format!("- {}", text(item))).join("\n"),
        Block::Table { titles, rows } => {
            // A bar ends a cell even inside a code span.
            let body = rows.iter().map(|row| row.iter().map(|cell| text(cell).replace('|', "\\|")).join(" | "));
            let head = [titles.join(" | "), vec!["---"; titles.len()].join(" | ")];
            head.into_iter().chain(body).map(|line| format!("| {line} |")).join("\n")
        }
    }
}

fn text(spans: &[Span]) -> String {
    let span = |span: &Span| match span {
        Span::Plain(text) => escaped(text),
        Span::Code(text) => code(text),
        Span::Strong(text, _) => format!("**{}**", escaped(text)),
        Span::Link(url) => format!("<{url}>"),
    };
    spans.iter().map(span).collect()
}

fn code(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || text.starts_with(' ') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn escaped(text: &str) -> String {
    let backslash = |character| "\\`*_[]<>&~$".contains(character).then_some('\\');
    text.chars().flat_map(|character| backslash(character).into_iter().chain([character])).collect()
}
