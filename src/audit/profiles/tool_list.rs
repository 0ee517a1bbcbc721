//! The conditions on a tool list, and on the instructions that come with it.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

use super::{Condition, Hit, Profiles, Subject, schema::Subschemas};
use crate::{
    audit::tools::{Tool, Toolset},
    util::text::whole_words,
};

/// For each condition. The rest are only counted.
pub const MAX_NAMED_TOOLS: usize = 20;
/// Users choose a client's name for a server, and the wire does not show it. Few are longer than this.
const USUAL_SERVER_NAME: usize = 13;
const SERVER: &str = "SERVER";

/// All that meets one condition.
pub struct Hits {
    /// The sure ones first. It is never empty.
    pub first: Vec<Hit>,
    pub count: usize,
}

impl From<Hit> for Hits {
    fn from(hit: Hit) -> Self {
        Self { first: vec![hit], count: 1 }
    }
}

impl Hits {
    fn add(&mut self, hit: Hit) {
        self.count += 1;
        let place = if hit.is_sure { self.first.partition_point(|known| known.is_sure) } else { self.first.len() };
        self.first.insert(place, hit);
        self.first.truncate(MAX_NAMED_TOOLS);
    }

    pub fn weight(&self) -> usize {
        let text = |hit: &Hit| hit.because.len() + hit.tool.as_deref().map_or(0, str::len);
        self.first.iter().map(|hit| size_of::<Hit>() + text(hit)).sum()
    }

    pub fn condition(&self) -> usize {
        self.first[0].condition
    }
}

/// It reads every definition, so `Toolset::hits` keeps the answer.
pub fn assess(profiles: &Profiles, toolset: &Toolset, pages: usize) -> Vec<Hits> {
    let mut all: Vec<Hits> = Vec::new();
    let mut add = |hit: Hit| match all.iter_mut().find(|hits| hits.condition() == hit.condition) {
        Some(hits) => hits.add(hit),
        None => all.push(hit.into()),
    };
    for (index, condition) in profiles.conditions_on(Subject::Tools) {
        let (count, max, things) = match condition {
            Condition::ToolCount { max } => (toolset.tools.len(), *max, "tools"),
            Condition::PageCount { max } => (pages, *max, "pages"),
            _ => continue,
        };
        if count > max {
            add(Hit::new(index, None, format!("the list has {count} {things}, and the limit is {max}")));
        }
    }
    for tool in &toolset.tools {
        for hit in hits_of(profiles, tool) {
            add(hit);
        }
    }
    // Validating a schema is costly, so it is done only for the tools that are named.
    let mut legal = HashMap::new();
    for hit in all.iter_mut().flat_map(|hits| &mut hits.first) {
        if let Some(name) = &hit.tool {
            let is_legal = || toolset.get(name).is_some_and(|tool| tool.is_legal());
            let lacks_description = matches!(profiles.conditions[hit.condition], Condition::DescriptionEmpty {});
            hit.has_own_rule = lacks_description || !*legal.entry(name.clone()).or_insert_with(is_legal);
        }
    }
    all
}

fn hits_of(profiles: &Profiles, tool: &Tool) -> Vec<Hit> {
    let definition = tool.definition();
    let schemas = [&definition["inputSchema"], &definition["outputSchema"]].map(Subschemas::of);
    let name: Arc<str> = whole_words(&tool.name, 200).into();
    let mut hits = Vec::new();
    for (index, condition) in profiles.conditions_on(Subject::Tools) {
        if let Condition::NameLength { max, prefix } = condition {
            if let Some((because, is_sure)) = long_name(&tool.name, *max, prefix) {
                hits.push(Hit { is_sure, ..Hit::new(index, Some(&name), because) });
            }
        } else if let Some(because) =
            text_fault(condition, tool, &definition).or_else(|| schema_fault(condition, &schemas))
        {
            hits.push(Hit::new(index, Some(&name), because));
        }
    }
    hits
}

/// With whether it is too long under any name for the server.
fn long_name(name: &str, max: usize, prefix: &str) -> Option<(String, bool)> {
    let length = name.chars().count();
    let seen = || format!("its name has {length} characters, and the limit is {max}");
    let fixed = length + prefix.replace(SERVER, "").len();
    if prefix.is_empty() {
        return (length > max).then(|| (seen(), true));
    }
    if fixed + usize::from(prefix.contains(SERVER)) > max {
        return Some((format!("{} with the prefix {prefix}", seen()), true));
    }
    let room = max - fixed;
    if !prefix.contains(SERVER) || room >= USUAL_SERVER_NAME {
        return None;
    }
    Some((format!("{} with the prefix {prefix}, which leaves {room} for the server's name", seen()), false))
}

fn text_fault(condition: &Condition, tool: &Tool, definition: &Value) -> Option<String> {
    let description = definition["description"].as_str();
    match condition {
        Condition::NamePattern { allowed } if !allowed.0.is_match(&tool.name) => {
            Some(format!("its name does not match {}", allowed.0))
        }
        Condition::DescriptionLength { max } => {
            let length = description?.chars().count();
            (length > *max).then(|| format!("its description has {length} characters, and the limit is {max}"))
        }
        Condition::DescriptionEmpty {} if description.unwrap_or_default().is_empty() => {
            Some("it has no description".into())
        }
        _ => None,
    }
}

fn schema_fault(condition: &Condition, schemas: &[Subschemas; 2]) -> Option<String> {
    use super::condition::Side::Input;
    let input = &schemas[Input as usize];
    let (side, fault) = match condition {
        Condition::Keyword(keyword) => (keyword.schema, schemas[keyword.schema as usize].keyword(keyword)),
        Condition::BooleanSchema { schema } => (*schema, schemas[*schema as usize].boolean_property()),
        Condition::PatternSyntax { schema, engine } => (*schema, schemas[*schema as usize].bad_pattern(*engine)),
        Condition::PropertyName { allowed, refused, nested } => {
            (Input, input.property_name(allowed.as_ref(), refused.as_ref(), *nested))
        }
        Condition::PropertyOptional {} => (Input, input.optional_property()),
        Condition::RecursiveReference {} => (Input, input.recursion()),
        Condition::SchemaSize { max, keywords } => {
            let size = input.size(keywords);
            (Input, (size > *max).then(|| format!("{size} bytes, and the limit is {max}")))
        }
        _ => return None,
    };
    Some(format!("its {} has {}", side.member(), fault?))
}

/// For a list that goes on after so many pages. A client that reads no further never shows the whole of it.
pub fn last_page(profiles: &Profiles, pages: usize) -> Vec<Hits> {
    let is_last = |condition: &Condition| matches!(condition, Condition::PageCount { max } if *max == pages);
    let because = || format!("the list goes on after page {pages}, and it reads no further");
    let conditions = profiles.conditions_on(Subject::Tools).filter(|(_, condition)| is_last(condition));
    conditions.map(|(index, _)| Hit::new(index, None, because()).into()).collect()
}

pub fn instructions(profiles: &Profiles, text: &str) -> Vec<Hits> {
    let mut hits = Vec::new();
    for (index, condition) in profiles.conditions_on(Subject::Tools) {
        let Condition::InstructionsLength { max } = condition else { continue };
        let length = text.chars().count();
        if length > *max {
            let because = format!("the instructions have {length} characters, and the limit is {max}");
            hits.push(Hit::new(index, None, because).into());
        }
    }
    hits
}
