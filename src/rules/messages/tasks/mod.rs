//! Tasks: those of 2025-11-25, and those of the extension that follows it.

mod life;
mod requests;

pub use life::RULE as INVALID;
pub use requests::RULE as REQUEST_INVALID;
