//! Audits a HAR file. It restores what was on the wire and its order; the engine does all the judging.

mod body;
mod entry;
pub mod har;
mod player;
mod servers;
mod streams;

pub use har::read;
pub use player::play;
pub use servers::{Server, find};
