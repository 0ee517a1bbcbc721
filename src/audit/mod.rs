//! The engine: pairs messages into exchanges, keeps bounded memory and runs the rules.
//! It is synchronous, does no I/O and takes its time from events.

mod attempt;
pub mod body;
mod budget;
mod call;
mod caller;
mod config;
mod engine;
mod event;
mod exchange;
pub mod expectations;
mod facts;
mod finished;
pub mod health;
mod judge;
mod key;
mod list_basis;
pub mod memory;
mod outcome;
pub mod pin;
pub mod profiles;
pub mod rule;
mod secrets;
mod settings;
mod sink;
mod step;
#[cfg(test)]
mod tests;
mod time;
mod timeline;
pub mod tools;
mod transcript;
mod violation;

pub use attempt::{Attempt, Stop};
pub use budget::{Budget, Lease};
pub use call::{Call, CallNumber, Listed, Retry, Skipped, TaskUse};
pub use caller::{Access, Caller, Grant};
pub use engine::Engine;
pub use event::{Certificate, Ending, Event, Exit, RequestHead, Skip};
pub use exchange::Exchange;
pub use facts::{Content, Facts, Kind, Metadata, Transport};
pub use finished::{CallError, FinishedCall, HttpSummary};
pub use key::{HashKey, Key};
pub use list_basis::{ListBasis, RivalTool};
pub use outcome::Outcome;
pub use secrets::Secrets;
pub use settings::{Settings, Source};
pub use sink::{LazySecrets, Observation, Sink, StreamKind};
pub use step::Step;
pub use time::Time;
pub use transcript::{Capture, EventKind, Excerpt, MAX_BODY_BYTES, StreamEvent, Transcript};
pub use violation::{MAX_PATH_BYTES, Violation};
