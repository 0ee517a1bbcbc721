//! How each tool fares, and which version of the server does the work.

mod endpoints;
mod report;
mod servers;
mod stats;
mod usage;

pub(super) use endpoints::ByEndpoint;
pub use report::*;
pub(super) use servers::Servers;
pub(super) use stats::ToolStats;
