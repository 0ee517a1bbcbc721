//! The ways in which a user reads what the outputs hold.

pub mod admin;
pub mod calls;
pub mod filter;
pub mod report;
pub mod tail;
