//! Servers that speak over stdin and stdout.

mod pipe;
mod server;
mod signals;
mod stderr;
mod wrapper;

pub use server::ChildServer;
pub use signals::{Signals, end_like, shell_code};
pub use stderr::SharedStderr;
pub use wrapper::wrap;
