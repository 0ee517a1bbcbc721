//! The last few events of one kind, for rules of the form "N within T".

use std::collections::VecDeque;

use super::table::Weigh;
use crate::{audit::Time, rules::Limits};

#[derive(Default)]
pub struct Window {
    /// Each event's time, and whether the rule counts it as bad.
    marks: VecDeque<(Time, bool)>,
    /// A deadline, with the meaning that its rule gives it.
    pub until: Time,
    pub is_armed: bool,
    pub delay: Option<std::time::Duration>,
}

impl Weigh for Window {
    fn heap_bytes(&self) -> usize {
        self.marks.capacity() * size_of::<(Time, bool)>()
    }
}

impl Window {
    /// Adds an event, and tells whether the last `count` of them lie within `within` of each other.
    pub fn mark(&mut self, at: Time, is_bad: bool, limits: &Limits) -> bool {
        self.marks.drain(..(self.marks.len() + 1).saturating_sub(limits.count).min(self.marks.len()));
        self.marks.push_back((at, is_bad));
        let times = || self.marks.iter().map(|(at, _)| *at);
        self.marks.len() >= limits.count
            && (limits.within.is_zero()
                || times().max().zip(times().min()).is_some_and(|(last, first)| last - first <= limits.within))
    }

    pub fn bad_marks(&self) -> usize {
        self.marks.iter().filter(|(_, is_bad)| *is_bad).count()
    }

    pub fn clear(&mut self) {
        self.marks = VecDeque::new();
    }
}
