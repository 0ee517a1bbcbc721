//! A team's acceptance table: its file, and what each row expects.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use toml::Spanned;

use super::answer::{Answer, AnswerOutcome};
use crate::util::input::{self, line_at, toml_mistake};
use crate::util::text::quoted;

#[derive(Debug, PartialEq)]
pub struct ToolCall {
    pub tool: String,
    /// Always an object.
    pub arguments: Value,
}

impl ToolCall {
    /// From `NAME` or `NAME=JSON`.
    pub fn parse(text: &str) -> Result<Self> {
        let (tool, arguments) = text.split_once('=').unwrap_or((text, "{}"));
        Self::new(tool, json_arguments(arguments)?)
    }

    fn new(tool: &str, arguments: Value) -> Result<Self> {
        ensure!(!tool.trim().is_empty(), "the tool's name is empty");
        ensure!(arguments.is_object(), "the arguments must be an object");
        Ok(Self { tool: tool.trim().to_owned(), arguments })
    }
}

fn json_arguments(text: &str) -> Result<Value> {
    serde_json::from_str(text).context("the arguments are not JSON, such as '{\"city\": \"Oslo\"}'")
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Result,
    #[serde(alias = "tool_error")]
    ToolError,
    #[serde(alias = "protocol_error")]
    ProtocolError,
}

#[derive(Debug, PartialEq)]
pub struct Expected {
    kind: Kind,
    contains: Option<String>,
    code: Option<i64>,
}

#[derive(Debug, PartialEq)]
pub struct Case {
    pub name: String,
    pub call: ToolCall,
    pub expected: Expected,
}

#[derive(Debug, PartialEq)]
pub struct Cases {
    pub tools: Option<BTreeSet<String>>,
    pub calls: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    tools: Option<BTreeSet<String>>,
    #[serde(default)]
    calls: Vec<Spanned<Row>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    name: Option<String>,
    tool: String,
    arguments: Option<toml::Value>,
    expect: Option<Kind>,
    contains: Option<String>,
    code: Option<i64>,
}

impl Cases {
    pub fn read(path: &Path) -> Result<Self> {
        let text = input::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&text).with_context(|| path.display().to_string())
    }

    fn parse(text: &str) -> Result<Self> {
        let file: File = toml::from_str(text).map_err(|error| anyhow!(toml_mistake(text, &error)))?;
        ensure!(file.tools.is_some() || !file.calls.is_empty(), "it has neither `tools` nor a [[calls]] table");
        let mut calls = Vec::new();
        for (number, row) in (1..).zip(file.calls) {
            let start = row.span().start;
            calls.push(row.into_inner().case(number).with_context(|| line_at(text, start))?);
        }
        Ok(Self { tools: file.tools, calls })
    }
}

impl Row {
    fn case(self, number: usize) -> Result<Case> {
        let arguments = match self.arguments {
            None => json!({}),
            Some(toml::Value::String(text)) => json_arguments(&text)?,
            Some(value) => to_json(value)?,
        };
        let kind = match (self.expect, self.code) {
            (None, None) => Kind::Result,
            (None | Some(Kind::ProtocolError), Some(_)) => Kind::ProtocolError,
            (Some(kind), None) => kind,
            (Some(_), Some(_)) => bail!("`code` goes only with expect = \"protocol-error\""),
        };
        Ok(Case {
            name: self
                .name
                .filter(|name| !name.trim().is_empty())
                .unwrap_or_else(|| format!("call {number}: {}", self.tool)),
            call: ToolCall::new(&self.tool, arguments)?,
            expected: Expected { kind, contains: self.contains, code: self.code },
        })
    }
}

fn to_json(value: toml::Value) -> Result<Value> {
    Ok(match value {
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Float(number) if !number.is_finite() => bail!("JSON has no {number}"),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect::<Result<_>>()?,
        toml::Value::Table(table) => {
            Value::Object(table.into_iter().map(|(key, value)| Ok((key, to_json(value)?))).collect::<Result<_>>()?)
        }
        scalar => serde_json::to_value(scalar)?,
    })
}

impl Expected {
    pub fn is_failure(&self) -> bool {
        self.kind != Kind::Result
    }

    pub fn is_met_by(&self, answer: &Answer) -> bool {
        let (kind, text, code) = match &answer.outcome {
            AnswerOutcome::Result(result) if is_unfinished(result) => return false,
            AnswerOutcome::Result(result) if result["isError"] == true => (Kind::ToolError, text_of(result), None),
            AnswerOutcome::Result(result) => (Kind::Result, text_of(result), None),
            AnswerOutcome::Error(error) => {
                (Kind::ProtocolError, error["message"].as_str().unwrap_or_default().into(), error["code"].as_i64())
            }
            AnswerOutcome::NoAnswer(_) => return false,
        };
        kind == self.kind
            && self.contains.as_ref().is_none_or(|part| holds(&text, part))
            && (self.code.is_none() || self.code == code)
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.kind, self.code) {
            (Kind::Result, _) => out.write_str("a result"),
            (Kind::ToolError, _) => out.write_str("a tool error"),
            (Kind::ProtocolError, None) => out.write_str("a protocol error"),
            (Kind::ProtocolError, Some(code)) => write!(out, "protocol error {code}"),
        }?;
        if let Some(part) = &self.contains {
            write!(out, " containing {}", quoted(part))?;
        }
        Ok(())
    }
}

/// A tool call's outcome in the words of `Expected`. Not redacted.
pub fn describe(answer: &Answer) -> String {
    match answer.result() {
        Some(result) if is_unfinished(result) => format!("an unfinished result of type {}", result["resultType"]),
        Some(result) => {
            let kind = if result["isError"] == true { "a tool error" } else { "a result" };
            format!("{kind} {}", quoted(&text_of(result)))
        }
        None => answer.to_string(),
    }
}

/// A line break in the cases file stands for either kind of line end.
fn holds(text: &str, part: &str) -> bool {
    text.contains(part) || text.replace("\r\n", "\n").contains(part)
}

fn is_unfinished(result: &Value) -> bool {
    result["resultType"].as_str().is_some_and(|kind| kind != "complete")
}

/// Its text blocks and embedded text; without any, its structured content.
fn text_of(result: &Value) -> String {
    let blocks = result["content"].as_array().into_iter().flatten();
    let texts: Vec<_> =
        blocks.filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str())).collect();
    match result.get("structuredContent") {
        Some(structured) if texts.is_empty() => structured.to_string(),
        _ => texts.join("\n"),
    }
}

#[cfg(test)]
mod tests;
