//! An upper bound on the work of validating against a schema, found before it is compiled.

use std::ops::Add;

use serde_json::Value;

use crate::protocol::json::{as_list, local_target};

/// Subschemas visited, with every `$ref` expanded.
const MAX_STEPS: usize = 20_000;
const MAX_DEPTH: usize = 128;
const MAX_PATTERNS: usize = 100;
/// Subschemas applied one inside the other, each of which takes stack.
const MAX_NESTING: usize = 1024;

const SAME_VALUE: [&str; 9] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contains", "propertyNames"];
const SAME_VALUE_BY_KEY: [&str; 3] = ["dependentSchemas", "dependencies", "patternProperties"];
const ONE_PER_CHILD: [&str; 6] =
    ["items", "prefixItems", "additionalItems", "additionalProperties", "unevaluatedItems", "unevaluatedProperties"];

/// What a schema comes to with every `$ref` expanded.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub subschemas: usize,
    pub patterns: usize,
    depth: usize,
    cost: Cost,
}

#[derive(Clone, Copy, Default)]
struct Cost {
    /// The most subschemas that one value can meet.
    fan_out: u64,
    /// How many of them lead back up, so that the work multiplies with each level of the value.
    recursions: u64,
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            fan_out: self.fan_out.saturating_add(other.fan_out),
            recursions: self.recursions.saturating_add(other.recursions),
        }
    }
}

impl Extent {
    /// `None` for a schema that is too large, or refers to anything but a pointer into itself.
    pub fn of(schema: &Value) -> Option<Self> {
        let mut survey = Survey { root: schema, path: Vec::new(), extent: Self::default() };
        let cost = survey.visit(schema)?;
        Some(Self { cost, ..survey.extent }).filter(|extent| extent.patterns <= MAX_PATTERNS)
    }

    /// In subschemas applied to values.
    pub fn work(self, values: usize, depth: impl FnOnce() -> u32) -> u64 {
        let Cost { fan_out, recursions } = self.cost;
        let depth = if recursions > 0 { depth() } else { 0 };
        if self.depth.saturating_mul(depth as usize) > MAX_NESTING {
            return u64::MAX;
        }
        fan_out.saturating_mul(values as u64).saturating_mul(recursions.saturating_pow(depth))
    }
}

impl Cost {
    fn max(self, other: Self) -> Self {
        Self { fan_out: self.fan_out.max(other.fan_out), recursions: self.recursions.max(other.recursions) }
    }
}

struct Survey<'a> {
    root: &'a Value,
    path: Vec<&'a Value>,
    extent: Extent,
}

impl<'a> Survey<'a> {
    fn visit(&mut self, schema: &'a Value) -> Option<Cost> {
        if self.path.iter().any(|above| std::ptr::eq(*above, schema)) {
            return Some(Cost { fan_out: 0, recursions: 1 });
        }
        self.extent.subschemas += 1;
        self.extent.depth = self.extent.depth.max(self.path.len() + 1);
        if self.extent.subschemas > MAX_STEPS || self.path.len() > MAX_DEPTH {
            return None;
        }
        self.path.push(schema);
        let (mut own, mut child, mut passes) = (Cost { fan_out: 1, recursions: 0 }, Cost::default(), 1);
        for (key, value) in schema.as_object().into_iter().flatten() {
            let members = || value.as_object().into_iter().flat_map(|members| members.values());
            let listed = || as_list(value).iter();
            self.extent.patterns +=
                usize::from(key == "pattern") + if key == "patternProperties" { members().count() } else { 0 };
            // These go over their neighbours a second time.
            passes += usize::from(key.starts_with("unevaluated"));
            match key.as_str() {
                "$dynamicRef" | "$recursiveRef" => return None,
                "$id" | "id" if self.path.len() > 1 && value.is_string() => return None,
                "$ref" => own = own + self.visit(local_target(self.root, value.as_str()?)?)?,
                "enum" | "required" => own.fan_out = own.fan_out.saturating_add(listed().len() as u64 / 8),
                "properties" => child = self.combine(child, members(), Cost::max)?,
                key if ONE_PER_CHILD.contains(&key) => child = self.combine(child, listed(), Cost::max)?,
                key if SAME_VALUE.contains(&key) => own = self.combine(own, listed(), Cost::add)?,
                key if SAME_VALUE_BY_KEY.contains(&key) => own = self.combine(own, members(), Cost::add)?,
                _ => {}
            }
        }
        self.path.pop();
        std::iter::repeat_n(own + child, passes).reduce(Cost::add)
    }

    fn combine(
        &mut self,
        start: Cost,
        mut schemas: impl Iterator<Item = &'a Value>,
        by: fn(Cost, Cost) -> Cost,
    ) -> Option<Cost> {
        schemas.try_fold(start, |total, schema| Some(by(total, self.visit(schema)?)))
    }
}
