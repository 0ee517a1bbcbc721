//! A thread that does one job at an interval.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

/// Dropping it runs the job a last time and waits for that.
pub struct Periodic {
    running: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Periodic {
    pub fn start(name: &str, interval: Duration, mut job: impl FnMut() + Send + 'static) -> std::io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::Builder::new().name(name.into()).spawn(move || {
            while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                job();
            }
            job();
        })?;
        Ok(Self { running: Some((stop, thread)) })
    }
}

impl Drop for Periodic {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
