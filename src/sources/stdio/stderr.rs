//! Our stderr, which carries both the server's own and the violation log.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::pipe::StandardStream;

const LINE_PATIENCE: Duration = Duration::from_millis(250);

struct StderrState {
    target: StandardStream,
    server_is_mid_line: bool,
}

/// The server's bytes go out at once; a log line waits for the end of the server's line.
pub struct SharedStderr {
    shared: Arc<(Mutex<StderrState>, Condvar)>,
    is_server: bool,
}

impl SharedStderr {
    /// The writer for the server, and the one for the log.
    pub fn pair() -> io::Result<(Self, Self)> {
        let stream = StderrState { target: StandardStream::new(io::stderr())?, server_is_mid_line: false };
        let shared = Arc::new((Mutex::new(stream), Condvar::new()));
        Ok((Self { shared: shared.clone(), is_server: true }, Self { shared, is_server: false }))
    }
}

impl Write for SharedStderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (stream, written) = &*self.shared;
        let mut stream = stream.lock();
        if !self.is_server {
            written.wait_while_for(&mut stream, |stream| stream.server_is_mid_line, LINE_PATIENCE);
            if stream.server_is_mid_line {
                stream.target.write_all(b"\n")?;
            }
        }
        stream.target.write_all(bytes)?;
        stream.server_is_mid_line = self.is_server && !bytes.ends_with(b"\n");
        written.notify_one();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
