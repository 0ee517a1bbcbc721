//! One tool's failures, sorted by their text. A word counts as variable once it has been seen to vary.

use std::{collections::VecDeque, sync::Arc};

use super::{Cause, ToolFailure, pattern};
use crate::audit::Key;

const MAX_GROUPS: usize = 16;
/// A pattern that came this often unchanged is a constant, and is not widened to take in another.
const CONSTANT: u32 = 3;
/// A pattern that makes up half of this many latest failures of a wider group gets a group of its own.
const LATEST: usize = 8;

struct Group {
    key: Key,
    pattern: Arc<str>,
    example: Arc<str>,
    cause: Cause,
    count: u32,
    /// Once it is widened: the patterns that it took in last.
    latest: VecDeque<Key>,
}

/// The one used last comes first.
#[derive(Default)]
pub struct Groups {
    groups: Vec<Group>,
    text_bytes: usize,
}

pub struct Placed {
    pub group: Key,
    pub pattern: Arc<str>,
    /// The group that gave up its place.
    pub evicted: Option<Key>,
}

/// A group, as a finding shows it. Its texts are masked.
pub struct Quote {
    pub pattern: Arc<str>,
    pub example: Arc<str>,
    pub cause: Cause,
    /// How many of the failures that the finding counts are in it.
    pub count: u32,
}

impl Groups {
    pub fn heap_bytes(&self) -> usize {
        self.groups.capacity() * (size_of::<Group>() + LATEST * size_of::<Key>()) + self.text_bytes
    }

    pub fn len(&self) -> usize {
        self.groups.len()
    }

    pub fn place(&mut self, failure: &ToolFailure) -> Placed {
        let key = Key::default().with(&failure.pattern);
        let known = self.groups.iter().position(|group| *group.pattern == failure.pattern);
        let mut group = match known.or_else(|| self.widen_one(failure, key)) {
            Some(index) => self.groups.remove(index),
            None => self.new_group(failure, key),
        };
        group.count = group.count.saturating_add(1);
        group.example = failure.text.clone();
        let evicted = if self.groups.len() >= MAX_GROUPS { self.groups.pop() } else { None };
        let placed = Placed { group: group.key, pattern: group.pattern.clone(), evicted: evicted.map(|old| old.key) };
        self.groups.insert(0, group);
        self.text_bytes = self.groups.iter().map(|group| group.pattern.len() + group.example.len()).sum();
        placed
    }

    /// Returns the index of the group that takes the failure in.
    fn widen_one(&mut self, failure: &ToolFailure, key: Key) -> Option<usize> {
        // What a refusal quotes is an argument, however often it is the same.
        let may_be_constant = failure.cause != Cause::Refusal;
        for (index, group) in self.groups.iter_mut().enumerate() {
            let is_constant = may_be_constant && group.latest.is_empty() && group.count >= CONSTANT;
            if group.cause != failure.cause || is_constant {
                continue;
            }
            let Some(wider) = pattern::widen(&group.pattern, &failure.pattern) else { continue };
            group.latest.truncate(LATEST - 1);
            group.latest.push_front(key);
            if may_be_constant && 2 * group.latest.iter().filter(|seen| **seen == key).count() >= LATEST {
                return None;
            }
            group.pattern = wider.into();
            return Some(index);
        }
        None
    }

    fn new_group(&self, failure: &ToolFailure, mut key: Key) -> Group {
        // A group that began with this pattern and was widened still has its key.
        while self.groups.iter().any(|group| group.key == key) {
            key = key.with(1);
        }
        let (pattern, example) = (failure.pattern.as_str().into(), failure.text.clone());
        Group { key, pattern, example, cause: failure.cause, count: 0, latest: VecDeque::new() }
    }

    /// The group that has the most of some failures, which `count` tells for each.
    pub fn leading(&self, count: impl Fn(Key) -> u32) -> Option<Quote> {
        let group = self.groups.iter().max_by_key(|group| (count(group.key), group.cause))?;
        let Group { key, pattern, example, cause, .. } = group;
        Some(Quote { pattern: pattern.clone(), example: example.clone(), cause: *cause, count: count(*key) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patterns<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let mut groups = Groups::default();
        for text in texts {
            groups.place(&ToolFailure::new(text, Key::default()));
        }
        groups.groups.iter().rev().map(|group| format!("{} {}", group.count, group.pattern)).collect()
    }

    #[test]
    fn a_value_that_varies_goes() {
        let texts = ["No hit for 'a'", "No hit for 'a'", "No hit for 'a'", "No hit for 'b'", "No hit for c d"];
        assert_eq!(patterns(texts), ["5 No hit for <value>"]);
    }

    #[test]
    fn a_constant_stays_whether_it_comes_first_or_later() {
        let (often, rare) = (["KeyError: 'warehouse_id'"; 9], ["KeyError: 'a'", "KeyError: 'b'"]);
        assert_eq!(patterns(often.into_iter().chain(rare)), ["9 KeyError: 'warehouse_id'", "2 KeyError: <value>"]);
        assert_eq!(patterns(rare.into_iter().chain(often)), ["5 KeyError: <value>", "6 KeyError: 'warehouse_id'"]);
    }

    #[test]
    fn the_number_of_groups_is_bounded() {
        let texts: Vec<_> = (1..100).map(|length| "x".repeat(length)).collect();
        assert_eq!(patterns(texts.iter().map(String::as_str)).len(), MAX_GROUPS);
    }
}
