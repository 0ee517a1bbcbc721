//! A reverse proxy that audits MCP traffic in flight. The product is the `mcp-lookout` command.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod admin;
mod audit;
mod cli;
mod config;
mod demo;
mod follow;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod input;
mod live;
mod net;
mod output;
mod periodic;
mod print;
mod probe;
mod protocol;
mod proxy;
mod replay;
mod report;
mod rules;
#[cfg(test)]
mod scenario;
mod stdio;
mod tail;
mod text;

pub use cli::run;
