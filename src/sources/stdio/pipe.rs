//! Moves bytes between pipes as they come.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

const READ_SIZE: usize = 64 << 10;
/// How long after the server's end its own children may go on using its pipes.
const GRACE_MILLIS: u8 = 200;

/// When the server ended.
pub type Ended = Arc<OnceLock<Instant>>;

/// The server's stdout or stderr. It ends once the server has ended and nothing is left to read,
/// even if a child of the server keeps the pipe open.
pub struct ChildOutput {
    pipe: File,
    ended: Ended,
}

impl ChildOutput {
    pub fn new(pipe: impl Into<OwnedFd>, ended: &Ended) -> Self {
        Self { pipe: pipe.into().into(), ended: ended.clone() }
    }
}

impl Read for ChildOutput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let is_over = self.ended.get().is_some_and(|at| at.elapsed() > Duration::from_millis(GRACE_MILLIS.into()));
            if is_ready(&self.pipe, PollFlags::POLLIN, if is_over { 0 } else { GRACE_MILLIS }.into())? {
                return self.pipe.read(buffer);
            }
            if is_over {
                return Ok(0);
            }
        }
    }
}

/// One of our own standard streams: unbuffered, and blocking even where our parent made it otherwise.
pub struct StandardStream(File);

impl StandardStream {
    pub fn new(stream: impl AsFd) -> io::Result<Self> {
        Ok(Self(stream.as_fd().try_clone_to_owned()?.into()))
    }

    fn blocking(&self, wanted: PollFlags, mut attempt: impl FnMut(&File) -> io::Result<usize>) -> io::Result<usize> {
        loop {
            match attempt(&self.0) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => is_ready(&self.0, wanted, PollTimeout::NONE)?,
                outcome => return outcome,
            };
        }
    }
}

impl Read for StandardStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.blocking(PollFlags::POLLIN, |mut stream| stream.read(buffer))
    }
}

impl Write for StandardStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.blocking(PollFlags::POLLOUT, |mut stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn is_ready(pipe: &File, wanted: PollFlags, patience: PollTimeout) -> io::Result<bool> {
    loop {
        match poll(&mut [PollFd::new(pipe.as_fd(), wanted)], patience) {
            Err(Errno::EINTR) => {}
            outcome => return Ok(outcome? > 0),
        }
    }
}

/// Which end of a copy stopped it.
#[derive(PartialEq)]
pub enum Closed {
    Source,
    Target,
}

/// Shows each chunk to `see` before passing it on, so that no answer is seen before its cause.
pub fn pump(mut source: impl Read, mut target: impl Write, mut see: impl FnMut(&[u8])) -> Closed {
    let mut buffer = vec![0; READ_SIZE];
    loop {
        let chunk = match source.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return Closed::Source,
            Ok(count) => &buffer[..count],
        };
        see(chunk);
        if target.write_all(chunk).is_err() {
            return Closed::Target;
        }
    }
}
