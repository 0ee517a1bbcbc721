//! The measurements. Each starts its own proxies and prints its own table.

pub mod connections;
pub mod cpu;
pub mod growth;
pub mod instructions;
pub mod latency;
pub mod memory;
pub mod realistic;
pub mod record;
