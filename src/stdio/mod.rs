//! Servers that speak over stdin and stdout.

mod pipe;
mod server;

pub use pipe::Outflow;
pub use server::Server;
