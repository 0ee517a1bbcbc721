//! How each tool fares.

mod report;

pub use report::*;
