//! The tables in which rules keep state of their own. Each rule declares its table and the type of its entries.

use std::any::Any;

use super::Catalogue;
use crate::audit::memory::{Table, Weigh};

pub trait RuleState: Any + Weigh + Send {}

impl<T: Any + Weigh + Send> RuleState for T {}

/// An entry of any rule's type.
pub struct Entry(pub Box<dyn RuleState>);

impl Weigh for Entry {
    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.0) + self.0.heap_bytes()
    }
}

impl Entry {
    pub fn value<T: RuleState>(&mut self) -> &mut T {
        let value: &mut dyn Any = &mut *self.0;
        value.downcast_mut().expect("the type is part of the key")
    }
}

pub struct RuleTables {
    tables: Vec<Table<Entry>>,
    /// For each rule, the place of its table. Rules that declare the same name share one.
    places: Vec<Option<usize>>,
}

impl RuleTables {
    pub fn new(catalogue: &Catalogue) -> Self {
        let mut all = Self { tables: Vec::new(), places: Vec::new() };
        for rule in &catalogue.rules {
            let Some(caps) = rule.state else {
                all.places.push(None);
                continue;
            };
            let known = all.tables.iter().position(|table| table.name() == caps.name);
            all.places.push(Some(known.unwrap_or(all.tables.len())));
            if known.is_none() {
                all.tables.push(Table::new(caps));
            }
        }
        all
    }

    pub fn of(&self, rule: usize) -> &Table<Entry> {
        &self.tables[self.places[rule].expect("a rule that keeps state declares `state`")]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Table<Entry>> {
        self.tables.iter()
    }
}
