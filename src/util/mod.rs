//! Helpers that know nothing of MCP.

pub mod follow;
pub mod input;
pub mod periodic;
pub mod print;
pub mod shell;
pub mod text;
pub mod worker;
