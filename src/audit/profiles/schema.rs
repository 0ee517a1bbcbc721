//! The conditions on one JSON Schema. Each answer completes "its inputSchema has …".

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{
    condition::{Keyword, Pattern},
    patterns::RegexEngine,
};
use crate::{
    protocol::{
        json::local_target,
        subschemas::{BY_KEY, IN_PLACE},
    },
    util::text::{quoted, whole_words},
};

pub const ROOT: &str = "root";
const MATCHED_BYTES: usize = 512;

/// A schema with all the schemas inside it, each after the one that holds it.
pub struct Subschemas<'a>(Vec<Node<'a>>);

struct Node<'a> {
    schema: &'a Value,
    parent: usize,
    /// The keyword of the parent that holds it.
    keyword: &'a str,
    place: Place<'a>,
}

enum Place<'a> {
    Only,
    Key(&'a str),
    Index(usize),
}

/// As compact JSON. Schemas nest, so writing each one whole would cost their size many times over.
fn start_of(value: &Value) -> String {
    let mut start = std::io::Cursor::new([0; MATCHED_BYTES]);
    // It fails when the buffer is full.
    let _ = serde_json::to_writer(&mut start, value);
    String::from_utf8_lossy(&start.get_ref()[..start.position() as usize]).into_owned()
}

impl<'a> Subschemas<'a> {
    pub fn of(root: &'a Value) -> Self {
        let mut nodes = vec![Node { schema: root, parent: 0, keyword: ROOT, place: Place::Only }];
        let mut parent = 0;
        while let Some(&Node { schema, .. }) = nodes.get(parent) {
            for (keyword, value) in schema.as_object().into_iter().flatten() {
                let mut add = |schema, place| nodes.push(Node { schema, parent, keyword, place });
                match value {
                    Value::Object(members) if BY_KEY.contains(&&**keyword) => {
                        members.iter().for_each(|(key, schema)| add(schema, Place::Key(key)));
                    }
                    _ if !IN_PLACE.contains(&&**keyword) => {}
                    Value::Array(items) => {
                        (0..).zip(items).for_each(|(index, schema)| add(schema, Place::Index(index)))
                    }
                    _ => add(value, Place::Only),
                }
            }
            parent += 1;
        }
        Self(nodes)
    }

    fn nodes(&self) -> impl Iterator<Item = (usize, &Node<'a>)> {
        self.0.iter().enumerate()
    }

    /// Each with its name.
    fn properties(&self) -> impl Iterator<Item = (&'a str, &Node<'a>)> {
        self.0.iter().filter_map(|node| match node.place {
            Place::Key(name) if node.keyword == "properties" => Some((name, node)),
            _ => None,
        })
    }

    fn location(&self, mut index: usize) -> String {
        let mut steps = Vec::new();
        while index != 0 {
            let node = &self.0[index];
            steps.push(match node.place {
                Place::Only => format!("/{}", node.keyword),
                Place::Key(key) => format!("/{}/{key}", node.keyword),
                Place::Index(place) => format!("/{}/{place}", node.keyword),
            });
            index = node.parent;
        }
        if steps.is_empty() {
            return "at the top".into();
        }
        steps.reverse();
        format!("at {}", whole_words(&steps.concat(), 300))
    }

    pub fn keyword(&self, wanted: &Keyword) -> Option<String> {
        for (index, node) in self.nodes() {
            let Some(members) = node.schema.as_object() else { continue };
            let is_in_place = wanted.at.is_empty() || wanted.at.iter().any(|place| place == node.keyword);
            if !is_in_place || wanted.without.iter().any(|keyword| members.contains_key(keyword)) {
                continue;
            }
            for keyword in &wanted.keywords {
                let Some(value) = members.get(keyword) else { continue };
                let found = match &wanted.value {
                    None => keyword.clone(),
                    Some(pattern) if pattern.0.is_match(&start_of(value)) => {
                        format!("{keyword} {}", whole_words(&value.to_string(), 100))
                    }
                    Some(_) => continue,
                };
                let lacking = wanted.without.first().map(|keyword| format!(" without {keyword}")).unwrap_or_default();
                return Some(format!("{found}{lacking} {}", self.location(index)));
            }
        }
        None
    }

    pub fn property_name(&self, allowed: Option<&Pattern>, refused: Option<&Pattern>, nested: bool) -> Option<String> {
        for (name, _) in self.properties().filter(|(_, node)| nested || node.parent == 0) {
            if let Some(Pattern(allowed)) = allowed
                && !allowed.is_match(name)
            {
                return Some(format!("the property {}, whose name does not match {allowed}", quoted(name)));
            }
            if refused.is_some_and(|refused| refused.0.is_match(name)) {
                return Some(format!("a property named {}", quoted(name)));
            }
        }
        None
    }

    pub fn optional_property(&self) -> Option<String> {
        self.0.iter().find_map(|node| {
            let properties = node.schema["properties"].as_object()?;
            let required: HashSet<_> =
                node.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
            let name = properties.keys().find(|name| !required.contains(name.as_str()))?;
            Some(format!("the property {}, which is not required", quoted(name)))
        })
    }

    pub fn boolean_property(&self) -> Option<String> {
        let (name, node) = self.properties().find(|(_, node)| node.parent == 0 && node.schema.is_boolean())?;
        Some(format!("just {} as the schema of the property {}", node.schema, quoted(name)))
    }

    pub fn bad_pattern(&self, engine: RegexEngine) -> Option<String> {
        for (index, node) in self.nodes() {
            let keys = node.schema["patternProperties"].as_object().into_iter().flat_map(|members| members.keys());
            for pattern in node.schema["pattern"].as_str().into_iter().chain(keys.map(String::as_str)) {
                if let Some(fault) = engine.refusal(pattern) {
                    let (pattern, place, engine) = (quoted(pattern), self.location(index), engine.name());
                    return Some(format!("the pattern {pattern} {place}, in which {engine} refuses {fault}"));
                }
            }
        }
        None
    }

    /// As compact JSON. Given `keywords`, all others are left out, and so are the definitions that nothing uses.
    pub fn size(&self, keywords: &[String]) -> usize {
        let mut size = self.0[0].schema.to_string().len();
        if keywords.is_empty() {
            return size;
        }
        let is_counted = |keyword: &str| keywords.iter().any(|counted| counted == keyword);
        let is_used = self.used();
        let mut is_gone = vec![false; self.0.len()];
        for (index, node) in self.nodes() {
            if index != 0 && (is_gone[node.parent] || !is_counted(node.keyword)) {
                is_gone[index] = true;
            } else if !is_used[index] {
                is_gone[index] = true;
                size = size.saturating_sub(node.schema.to_string().len());
            } else {
                for (keyword, value) in node.schema.as_object().into_iter().flatten() {
                    if !is_counted(keyword) {
                        size = size.saturating_sub(keyword.len() + r#""":,"#.len() + value.to_string().len());
                    }
                }
            }
        }
        size
    }

    /// For each schema, those that it applies: the ones inside it, except for definitions, and the one that it refers to.
    fn links(&self) -> Vec<Vec<usize>> {
        let index_of: HashMap<*const Value, usize> =
            self.nodes().map(|(index, node)| (&raw const *node.schema, index)).collect();
        let mut links = vec![Vec::new(); self.0.len()];
        for (index, node) in self.nodes() {
            if index != 0 && !matches!(node.keyword, "$defs" | "definitions") {
                links[node.parent].push(index);
            }
            if let Some(reference) = node.schema["$ref"].as_str()
                && let Some(target) = local_target(self.0[0].schema, reference)
            {
                links[index].extend(index_of.get(&(&raw const *target)));
            }
        }
        links
    }

    /// For each schema, whether links lead to it from the root.
    fn used(&self) -> Vec<bool> {
        let (links, mut is_used, mut next) = (self.links(), vec![false; self.0.len()], vec![0]);
        while let Some(index) = next.pop() {
            if !std::mem::replace(&mut is_used[index], true) {
                next.extend(&links[index]);
            }
        }
        is_used
    }

    /// Peels off the schemas that no link leads to. What remains then is on a cycle, or behind one.
    pub fn recursion(&self) -> Option<String> {
        let leads_to = self.links();
        let mut incoming = vec![0; self.0.len()];
        for target in leads_to.iter().flatten() {
            incoming[*target] += 1;
        }
        let mut free: Vec<usize> = (0..self.0.len()).filter(|index| incoming[*index] == 0).collect();
        while let Some(index) = free.pop() {
            for &target in &leads_to[index] {
                incoming[target] -= 1;
                if incoming[target] == 0 {
                    free.push(target);
                }
            }
        }
        let (index, reference) = self
            .nodes()
            .filter(|(index, _)| incoming[*index] > 0)
            .find_map(|(index, node)| Some((index, node.schema["$ref"].as_str()?)))?;
        Some(format!("a recursion, with the $ref {} {}", quoted(reference), self.location(index)))
    }
}
