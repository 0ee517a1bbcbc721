//! One table for the configured server, and one for each of its neighbours behind the same upstream.

use std::sync::Arc;

use parking_lot::RwLock;

use crate::output::{Redacted, labels::OTHER};

/// Further ones share a table.
const MAX_NEIGHBOURS: usize = 32;

#[derive(Default)]
pub struct ByEndpoint<T> {
    own: T,
    neighbours: RwLock<Vec<(Arc<str>, Arc<T>)>>,
}

impl<T: Default> ByEndpoint<T> {
    /// `endpoint` is a neighbour's masked name. Its table is made if there is none.
    pub fn with<R>(&self, endpoint: Option<&Arc<str>>, work: impl FnOnce(&T) -> R) -> R {
        match endpoint {
            None => work(&self.own),
            Some(name) => work(&self.neighbour(name)),
        }
    }

    fn neighbour(&self, name: &Arc<str>) -> Arc<T> {
        let find = |all: &[(Arc<str>, Arc<T>)]| {
            let own = all.iter().find(|(known, _)| known == name);
            own.or(all.get(MAX_NEIGHBOURS)).map(|(_, table)| table.clone())
        };
        if let Some(table) = find(&self.neighbours.read()) {
            return table;
        }
        let mut all = self.neighbours.write();
        find(&all).unwrap_or_else(|| {
            let (name, table) = (if all.len() < MAX_NEIGHBOURS { name.clone() } else { OTHER.into() }, Arc::default());
            all.push((name, Arc::clone(&table)));
            table
        })
    }

    /// The configured server first.
    pub fn for_each(&self, mut work: impl FnMut(Option<Redacted>, &T)) {
        work(None, &self.own);
        let neighbours = self.neighbours.read().clone();
        for (name, table) in neighbours {
            work(Some(Redacted::own(&name)), &table);
        }
    }
}
