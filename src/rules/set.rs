//! A set of rules, by their index in the registry.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RuleSet(u128);

impl RuleSet {
    pub const CAPACITY: usize = u128::BITS as usize;

    pub fn has(self, rule: usize) -> bool {
        self.0 >> rule & 1 == 1
    }

    pub fn add(&mut self, rule: usize) {
        self.0 |= 1 << rule;
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn among(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let lowest = (!self.is_empty()).then(|| self.0.trailing_zeros() as usize)?;
            self.0 &= self.0 - 1;
            Some(lowest)
        })
    }
}

impl FromIterator<usize> for RuleSet {
    fn from_iter<I: IntoIterator<Item = usize>>(rules: I) -> Self {
        Self(rules.into_iter().fold(0, |bits, rule| bits | 1 << rule))
    }
}
