//! A set of rules, by their index in the catalogue.

use smallvec::SmallVec;

const WORD_BITS: usize = u64::BITS as usize;

/// It holds any index. The first 256 need no allocation.
#[derive(Clone, Default)]
pub struct RuleSet(SmallVec<[u64; 4]>);

impl RuleSet {
    pub fn has(&self, rule: usize) -> bool {
        self.0.get(rule / WORD_BITS).is_some_and(|word| word & bit(rule) != 0)
    }

    pub fn add(&mut self, rule: usize) {
        match self.0.get_mut(rule / WORD_BITS) {
            Some(word) => *word |= bit(rule),
            None => {
                self.0.resize(rule / WORD_BITS, 0);
                self.0.push(bit(rule));
            }
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        for rule in other.iter() {
            self.add(rule);
        }
    }

    pub fn remove(&mut self, rule: usize) {
        if let Some(word) = self.0.get_mut(rule / WORD_BITS) {
            *word &= !bit(rule);
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(own, other)| own & other != 0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|word| *word == 0)
    }

    /// In ascending order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(place, word)| set_bits(*word).map(move |bit| place * WORD_BITS + bit))
    }
}

fn bit(rule: usize) -> u64 {
    1 << (rule % WORD_BITS)
}

fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if word == 0 {
            return None;
        }
        let lowest = word.trailing_zeros() as usize;
        word &= word - 1;
        Some(lowest)
    })
}

impl FromIterator<usize> for RuleSet {
    fn from_iter<I: IntoIterator<Item = usize>>(rules: I) -> Self {
        let mut set = Self::default();
        for rule in rules {
            set.add(rule);
        }
        set
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_any_number_of_rules() {
        let mut set = RuleSet::from_iter([1000, 0, 63, 64, 128]);
        set.remove(63);
        set.remove(5000);
        assert_eq!(Vec::from_iter(set.iter()), [0, 64, 128, 1000]);
        assert!(set.has(1000) && !set.has(999) && !set.has(5000));
        assert!(set.overlaps(&RuleSet::from_iter([1000])) && !set.overlaps(&RuleSet::from_iter([63])));
    }
}
