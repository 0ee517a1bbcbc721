//! A reverse proxy that audits MCP traffic in flight. The product is the `mcp-lookout` command.
//! docs/architecture.md says what each module is for.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod audit;
mod cli;
mod config;
mod live;
mod net;
mod output;
mod protocol;
mod rules;
mod sources;
#[cfg(any(fuzzing, test))]
mod testing;
mod util;
mod views;

pub use cli::run;
#[cfg(any(fuzzing, test))]
pub use testing::fuzzing;
