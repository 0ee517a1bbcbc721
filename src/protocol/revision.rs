//! The protocol's revisions.

use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Revision {
    V2024_11_05,
    /// What a request that names no version is taken to speak.
    #[default]
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
    /// A date after the newest revision that this build knows.
    Later,
    Unknown,
}

use Revision::*;

pub type Revisions = RangeInclusive<Revision>;
pub const EVERY: Revisions = V2024_11_05..=Unknown;
pub const LEGACY: Revisions = V2024_11_05..=V2025_11_25;
pub const MODERN: Revisions = V2026_07_28..=V2026_07_28;

impl Revision {
    pub const KNOWN: [Self; 5] = [V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28];
    pub const ALL: [Self; 7] = [V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28, Later, Unknown];

    pub fn parse(version: &str) -> Self {
        match Self::KNOWN.into_iter().rfind(|known| known.name() == version) {
            Some(known) => known,
            None if is_date(version) && version > V2026_07_28.name() => Later,
            None => Unknown,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            V2024_11_05 => "2024-11-05",
            V2025_03_26 => "2025-03-26",
            V2025_06_18 => "2025-06-18",
            V2025_11_25 => "2025-11-25",
            V2026_07_28 => "2026-07-28",
            Later => "later",
            Unknown => "unknown",
        }
    }

    pub fn is_legacy(self) -> bool {
        self <= V2025_11_25
    }

    pub fn is_modern(self) -> bool {
        self == V2026_07_28
    }

    pub fn era(self) -> &'static str {
        if self.is_legacy() { "legacy" } else { "modern" }
    }
}

/// Whether `version` has the form of a revision: `YYYY-MM-DD`.
pub fn is_date(version: &str) -> bool {
    version.len() == 10
        && version
            .bytes()
            .enumerate()
            .all(|(at, byte)| if at == 4 || at == 7 { byte == b'-' } else { byte.is_ascii_digit() })
}
