//! How far each client gets.

mod report;

pub use report::*;
