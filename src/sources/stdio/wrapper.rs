//! Stands between a client on our standard streams and the server that it meant to start.

use std::fs::File;
use std::io;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use nix::unistd::{dup2_stdin, dup2_stdout};

use super::pipe::{Closed, StandardStream, pump};
use super::signals::Signals;
use super::{ChildServer, SharedStderr};
use crate::audit::{Ending, Event};
use crate::live::{STACK_BYTES, Tap};

/// How long a signal lets the last output of a server that has ended wait for its reader.
const LAST_PATIENCE: Duration = Duration::from_secs(1);

struct WrapperState {
    tap: Tap,
    client_closed_stdin: AtomicBool,
    client_closed_stdout: AtomicBool,
}

/// Runs the server to its end.
pub fn wrap(command: Command, stderr: SharedStderr, tap: Tap) -> Result<ExitStatus> {
    let from_client = StandardStream::new(io::stdin())?;
    let to_client = StandardStream::new(io::stdout())?;
    let (mut server, mut to_server, mut from_server) = ChildServer::start(command, stderr)?;
    // Only now, so that the server inherits the signals that we were told to ignore, as under nohup.
    let mut signals = Signals::catch()?;
    let state = Arc::new(WrapperState { tap, client_closed_stdin: false.into(), client_closed_stdout: false.into() });

    // A stream that one side closes is closed on the other, after the reason is noted.
    let shared = state.clone();
    spawn("stdin", move || {
        let see = |chunk: &[u8]| shared.tap.observe(Event::RequestData(Bytes::copy_from_slice(chunk)));
        if pump(from_client, &mut to_server, see) == Closed::Source {
            shared.client_closed_stdin.store(true, SeqCst);
            shared.tap.observe(Event::RequestEnd);
        }
        let _ = File::open("/dev/null").map(dup2_stdin);
    })?;
    let shared = state.clone();
    let stdout = spawn("stdout", move || {
        let see = |chunk: &[u8]| shared.tap.observe(Event::ResponseData(Bytes::copy_from_slice(chunk)));
        let closed = pump(TappedReader { source: &mut from_server, tap: &shared.tap }, to_client, see);
        shared.client_closed_stdout.store(closed == Closed::Target, SeqCst);
        let _ = File::create("/dev/null").map(dup2_stdout);
    })?;

    let status = server.wait(&mut signals)?;

    // The rest of its output may wait for a client that never reads, so a signal must still stop us.
    let done = signals.handle();
    let (exit, drained) = mpsc::channel();
    spawn("drain", move || {
        let _ = stdout.join();
        let _ = exit.send(server.exit(status));
        done.close();
    })?;
    if !signals.killed(status) {
        signals.wait_for_stop();
    }

    let is_shutdown = signals.explain(status)
        || state.client_closed_stdout.load(SeqCst)
        || (state.client_closed_stdin.load(SeqCst) && status.success());
    state.tap.observe(Event::End(match drained.recv_timeout(LAST_PATIENCE) {
        Ok(exit) if !is_shutdown => Ending::Exited(Box::new(exit)),
        _ => Ending::ClientGone,
    }));
    Ok(status)
}

fn spawn(name: &str, job: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(job)
}

/// Tells the tap of each read, so that time spent on a slow client is not held against the server.
struct TappedReader<'a, R> {
    source: R,
    tap: &'a Tap,
}

impl<R: io::Read> io::Read for TappedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(pause) = self.tap.pause_before_read() {
            self.tap.observe(pause);
        }
        self.source.read(buffer)
    }
}
