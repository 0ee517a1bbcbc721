//! How each tool fares, and which version of the server does the work.

mod report;
mod servers;
mod stats;
mod usage;

pub use report::*;
pub(super) use servers::Servers;
pub(super) use stats::ToolStats;
