//! Servers that speak over stdin and stdout.

mod pipe;
mod server;
mod signals;
mod stderr;
mod wrapper;

pub use server::ChildServer;
pub use signals::end_like;
pub use stderr::SharedStderr;
pub use wrapper::wrap;
