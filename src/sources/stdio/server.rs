//! A local server's process, and what there is to tell when it ends.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::thread::JoinHandle;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use super::Signals;
use super::pipe::{ChildOutput, Ended, pump};
use crate::audit::Exit;

const TAIL_BYTES: usize = 8 << 10;
const TAIL_LINES: usize = 20;

/// Dropping it kills the process.
pub struct ChildServer {
    child: Child,
    directory: String,
    started: Instant,
    ended: Ended,
    stderr: Option<JoinHandle<StderrTail>>,
}

impl ChildServer {
    /// Returns the server with its stdin and stdout. Its stderr is copied to `stderr` as it comes.
    pub fn start(mut command: Command, stderr: impl Write + Send + 'static) -> Result<(Self, ChildStdin, ChildOutput)> {
        let directory = command.get_current_dir().map_or_else(std::env::current_dir, std::path::absolute);
        let directory = directory.map_or("a deleted directory".into(), |path| path.display().to_string());
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let child = child.map_err(|error| start_failure(&command, &directory, &error))?;
        let mut server = Self { child, directory, started: Instant::now(), ended: Ended::default(), stderr: None };

        let stdin = server.child.stdin.take().context("stdin is not a pipe")?;
        let stdout = ChildOutput::new(server.child.stdout.take().context("stdout is not a pipe")?, &server.ended);
        let errors = ChildOutput::new(server.child.stderr.take().context("stderr is not a pipe")?, &server.ended);
        server.stderr = Some(std::thread::Builder::new().name("stderr".into()).spawn(move || {
            let mut tail = StderrTail::default();
            pump(errors, stderr, |chunk| tail.push(chunk));
            tail
        })?);
        Ok((server, stdin, stdout))
    }

    /// Never waits. Until this has given a status, a child of the server can keep its stdout open.
    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        let status = self.child.try_wait()?;
        if status.is_some() {
            self.ended.get_or_init(Instant::now);
        }
        Ok(status)
    }

    /// Passes signals on until it has a status.
    pub fn wait(&mut self, signals: &mut Signals) -> io::Result<ExitStatus> {
        let status = signals.forward(&mut self.child)?;
        self.ended.get_or_init(Instant::now);
        Ok(status)
    }

    pub fn id(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    /// For a server that has given its `status`. Waits until the rest of its stderr is copied.
    pub fn exit(mut self, status: ExitStatus) -> Exit {
        let uptime = *self.ended.get_or_init(Instant::now) - self.started;
        let tail = self.stderr.take().and_then(|copier| copier.join().ok()).unwrap_or_default();
        let status = match (status.code(), status.signal().map(Signal::try_from)) {
            (Some(code), _) => format!("exited with status {code}"),
            (_, Some(Ok(signal))) => format!("was killed by {signal}"),
            _ => format!("ended with {status}"),
        };
        Exit { status, directory: self.directory.clone(), stderr: tail.lines(), uptime }
    }
}

impl Drop for ChildServer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        self.ended.get_or_init(Instant::now);
    }
}

/// Desktop clients start servers with another PATH and directory than a shell's, so the error names them.
fn start_failure(command: &Command, directory: &str, error: &io::Error) -> anyhow::Error {
    let program = Path::new(command.get_program());
    let name = program.to_string_lossy();
    if error.kind() != ErrorKind::NotFound {
        anyhow!("cannot start `{name}`: {error}")
    } else if Path::new(directory).join(program).is_file() && name.contains('/') {
        anyhow!("cannot start `{name}`: the interpreter that its first line names does not exist")
    } else if let Some((first, _)) = name.split_once(' ')
        && !program.is_absolute()
    {
        anyhow!("cannot start `{first} …`: give the program and each of its arguments as separate words")
    } else if name.contains('/') {
        anyhow!("cannot start `{name}`: no such file; the working directory is {directory}")
    } else {
        let own = command.get_envs().find(|(key, _)| *key == "PATH").and_then(|(_, path)| Some(path?.to_owned()));
        let path = own.or_else(|| std::env::var_os("PATH")).unwrap_or_default();
        anyhow!("cannot start `{name}`: not found on PATH ({})", path.display())
    }
}

/// The end of a stream of text.
#[derive(Default)]
struct StderrTail {
    bytes: VecDeque<u8>,
    starts_mid_line: bool,
}

impl StderrTail {
    fn push(&mut self, chunk: &[u8]) {
        self.bytes.extend(chunk);
        let excess = self.bytes.len().saturating_sub(TAIL_BYTES);
        if let Some(last_dropped) = self.bytes.drain(..excess).next_back() {
            self.starts_mid_line = last_dropped != b'\n';
        }
    }

    /// Whole lines only, because redaction would not recognise half a secret.
    fn lines(mut self) -> String {
        let text = String::from_utf8_lossy(self.bytes.make_contiguous());
        let whole = text.lines().skip(self.starts_mid_line.into());
        let lines: Vec<_> = whole.filter(|line| !line.trim().is_empty()).collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tail_of(text: &str) -> String {
        let mut tail = StderrTail::default();
        text.as_bytes().chunks(7).for_each(|chunk| tail.push(chunk));
        tail.lines()
    }

    #[test]
    fn keeps_the_last_lines_that_say_something() {
        let numbered = |numbers: std::ops::Range<u32>| numbers.map(|n| format!("línea {n}")).collect::<Vec<_>>();
        assert_eq!(tail_of(&numbered(0..5000).join("\r\n\n")), numbered(4980..5000).join("\n"));
    }

    #[test]
    fn drops_a_line_whose_start_is_lost() {
        assert_eq!(tail_of(&format!("{}\nlast", "x".repeat(TAIL_BYTES))), "last");
        let fitting = "x".repeat(TAIL_BYTES);
        assert_eq!(tail_of(&format!("first\n{fitting}")), fitting);
    }
}
