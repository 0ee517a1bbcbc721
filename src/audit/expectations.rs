//! What a team expects of its own server: `[tools.NAME]` and `[patterns.NAME]`.

use std::{collections::BTreeMap, time::Duration};

use regex::Regex;

#[derive(Clone, Default)]
pub struct Expectations {
    pub tools: BTreeMap<String, ToolExpectation>,
    pub patterns: BTreeMap<String, ForbiddenText>,
}

#[derive(Clone, Default)]
pub struct ToolExpectation {
    pub max_duration: Option<Duration>,
    /// From 0 to 1.
    pub max_failure_rate: Option<f64>,
    /// In bytes.
    pub max_result_size: Option<usize>,
    pub is_required: bool,
    pub is_forbidden: bool,
}

/// What must not be in a result.
#[derive(Clone)]
pub struct ForbiddenText {
    pub regex: Regex,
    /// In the team's own words.
    pub message: Option<String>,
    pub fix: Option<String>,
    /// Empty: every result.
    pub tools: Vec<String>,
    /// The tools whose job it is to return such text.
    pub except_tools: Vec<String>,
}

impl ForbiddenText {
    /// `tool` is `None` for a resource or a prompt.
    pub fn applies_to(&self, tool: Option<&str>) -> bool {
        let is_among = |names: &[String]| tool.is_some_and(|tool| names.iter().any(|name| name == tool));
        (self.tools.is_empty() || is_among(&self.tools)) && !is_among(&self.except_tools)
    }
}
