//! hyper's settings for both sides. docs/limits.md gives the reasons to operators.

use hyper::{client, server};

use crate::config::Limits;

/// The most that one read from the upstream takes. A stalled response holds three such buffers.
const UPSTREAM_BUFFER: usize = 80 << 10;
const STREAM_BUFFER: usize = 128 << 10;
/// hyper takes another chunk while it holds less than this, so a stalled HTTP/1 client holds one large chunk, not two.
const CLIENT_BUFFER: usize = 64 << 10;
const MAX_HEADERS: usize = 256;
const STREAM_WINDOW: u32 = 256 << 10;
const CLIENT_STREAMS: u32 = 1000;
const CLIENT_CONNECTION_WINDOW: u32 = 64 * STREAM_WINDOW;
/// The most on one connection, however many the server allows.
pub const UPSTREAM_STREAMS: usize = 100;
/// Room for every stream's window, so that clients who stop reading cannot stall the others.
const UPSTREAM_CONNECTION_WINDOW: u32 = 4 * UPSTREAM_STREAMS as u32 * STREAM_WINDOW;

/// Runs hyper's HTTP/2 tasks on the worker that owns the connection.
#[derive(Clone, Copy)]
pub struct SameThread;

impl<F: Future + 'static> hyper::rt::Executor<F> for SameThread {
    fn execute(&self, task: F) {
        tokio::task::spawn_local(task);
    }
}

pub fn http1_server(limits: &Limits) -> server::conn::http1::Builder {
    let mut builder = server::conn::http1::Builder::new();
    // Timeouts are the worker's sweep: hyper's would cost a timer per request and cut idle connections.
    builder.header_read_timeout(None).auto_date_header(false).writev(true);
    builder.max_headers(MAX_HEADERS).max_header_size(limits.header_size);
    builder.max_buf_size(CLIENT_BUFFER.max(limits.header_size));
    builder
}

pub fn http2_server(limits: &Limits) -> server::conn::http2::Builder<SameThread> {
    let mut builder = server::conn::http2::Builder::new(SameThread);
    builder
        .auto_date_header(false)
        .max_concurrent_streams(CLIENT_STREAMS)
        .max_header_list_size(limits.header_size as u32);
    builder
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CLIENT_CONNECTION_WINDOW)
        .max_send_buf_size(STREAM_BUFFER);
    builder
}

pub fn http1_client(limits: &Limits) -> client::conn::http1::Builder {
    let mut builder = client::conn::http1::Builder::new();
    builder
        .max_headers(MAX_HEADERS)
        .max_header_size(limits.header_size)
        .max_buf_size(UPSTREAM_BUFFER.max(limits.header_size));
    builder
}

pub fn http2_client(limits: &Limits) -> client::conn::http2::Builder<SameThread> {
    let mut builder = client::conn::http2::Builder::new(SameThread);
    builder.max_header_list_size(limits.header_size as u32);
    builder
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(UPSTREAM_CONNECTION_WINDOW)
        .max_send_buf_size(STREAM_BUFFER);
    builder
}
