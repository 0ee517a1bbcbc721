//! Audits a HAR file. It restores what was on the wire and its order; the engine does all the judging.

mod body;
mod damage;
mod entry;
mod har;
mod muting;
mod player;
mod recorder;
pub mod recording;
#[cfg(test)]
mod round_trip;
mod servers;
mod streams;

pub use player::play;
pub use recording::read;
pub use servers::{RecordedServer, find, losses};
