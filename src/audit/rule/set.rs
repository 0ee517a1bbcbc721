//! A set of rules, by their index in the catalogue.

const WORD_BITS: usize = u64::BITS as usize;
const INLINE_WORDS: usize = 3;

/// It holds any index. The first 192 need no allocation.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct RuleSet {
    first: [u64; INLINE_WORDS],
    more: Vec<u64>,
}

impl RuleSet {
    pub fn has(&self, rule: usize) -> bool {
        self.words().nth(rule / WORD_BITS).is_some_and(|word| word & bit(rule) != 0)
    }

    #[inline]
    pub fn add(&mut self, rule: usize) {
        *self.word_of(rule) |= bit(rule);
    }

    pub fn add_all(&mut self, other: &Self) {
        other.for_each(|rule| self.add(rule));
    }

    pub fn remove(&mut self, rule: usize) {
        *self.word_of(rule) &= !bit(rule);
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.words().zip(other.words()).any(|(own, other)| own & other != 0)
    }

    pub fn is_empty(&self) -> bool {
        self.words().all(|word| word == 0)
    }

    /// In ascending order.
    pub fn for_each(&self, mut visit: impl FnMut(usize)) {
        for (place, mut word) in self.words().enumerate() {
            while word != 0 {
                visit(place * WORD_BITS + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }

    fn words(&self) -> impl Iterator<Item = u64> {
        self.first.iter().chain(&self.more).copied()
    }

    #[inline]
    fn word_of(&mut self, rule: usize) -> &mut u64 {
        let place = rule / WORD_BITS;
        if place < INLINE_WORDS { &mut self.first[place] } else { self.further_word(place - INLINE_WORDS) }
    }

    #[cold]
    fn further_word(&mut self, place: usize) -> &mut u64 {
        if place >= self.more.len() {
            self.more.resize(place + 1, 0);
        }
        &mut self.more[place]
    }
}

fn bit(rule: usize) -> u64 {
    1 << (rule % WORD_BITS)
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
        let mut members = Vec::new();
        set.for_each(|rule| members.push(rule));
        assert_eq!(members, [0, 64, 128, 1000]);
        assert!(set.has(1000) && !set.has(999) && !set.has(5000));
        assert!(set.overlaps(&RuleSet::from_iter([1000])) && !set.overlaps(&RuleSet::from_iter([63])));
    }
}
