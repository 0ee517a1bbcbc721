//! The bytes that all exchanges together may hold for the audit.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

/// Below this a holder is not counted, so small messages touch nothing shared. The connection limit bounds them.
const UNCOUNTED: usize = 8 << 10;
/// Holders below this may overdraw by a quarter, so that a few huge messages cannot blind the audit to the rest.
const MODEST: usize = 256 << 10;

#[derive(Clone)]
pub struct Budget(Arc<Account>);

struct Account {
    limit: usize,
    used: AtomicUsize,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self(Arc::new(Account { limit: bytes, used: AtomicUsize::new(0) }))
    }

    pub fn is_strained(&self) -> bool {
        self.0.used.load(Relaxed) > self.0.limit / 4 * 3
    }
}

/// One holder's share, given back when it is dropped.
#[derive(Default)]
pub struct Lease(Option<(Budget, usize)>);

impl Lease {
    /// Whether the budget lets this holder keep `bytes` in all. Shrinking always succeeds.
    pub fn resize(&mut self, budget: &Budget, bytes: usize) -> bool {
        if bytes <= UNCOUNTED {
            if self.0.is_some() {
                *self = Self::default();
            }
            return true;
        }
        let (Budget(account), held) = self.0.get_or_insert_with(|| (budget.clone(), 0));
        let limit = account.limit.saturating_add(if bytes <= MODEST { account.limit / 4 } else { 0 });
        let resized = |used: usize| Some(used - *held + bytes).filter(|used| bytes <= *held || *used <= limit);
        let granted = account.used.fetch_update(Relaxed, Relaxed, resized).is_ok();
        if granted {
            *held = bytes;
        }
        granted
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((budget, held)) = &self.0 {
            budget.0.used.fetch_sub(*held, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spent_budget_refuses_large_holders_until_one_leaves() {
        let budget = Budget::new(4 << 20);
        let [mut first, mut second, mut modest] = [(); 3].map(|()| Lease::default());
        assert!(first.resize(&budget, 4 << 20));
        assert!(!second.resize(&budget, 1 << 20));
        assert!(modest.resize(&budget, 100 << 10));
        drop(first);
        assert!(second.resize(&budget, 1 << 20));
    }
}
