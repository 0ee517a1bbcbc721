//! A local server, started as desktop clients start it.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::inbox::{Received, messages};
use crate::audit::{Ending, Event, RequestHead};
use crate::live;
use crate::sources::probe::answer::NoAnswer;
use crate::sources::probe::context::{AuditedExchange, ProbeContext};
use crate::sources::probe::request::Request;
use crate::sources::stdio;

/// All that the official SDKs' clients pass on.
const INHERITED: [&str; 6] = ["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];
const QUEUED_LINES: usize = 16;
/// For each step of stopping: closing its stdin, then SIGTERM.
const STOP_PATIENCE: Duration = Duration::from_millis(300);
const STATUS_INTERVAL: Duration = Duration::from_millis(5);

/// A stdio server as the user named it.
pub struct StdioTarget {
    /// Never empty.
    pub command: Vec<OsString>,
    pub environment: BTreeMap<String, OsString>,
    /// `None` for a new, empty one.
    pub directory: Option<PathBuf>,
}

impl StdioTarget {
    pub fn name(&self) -> String {
        let program = Path::new(&self.command[0]);
        program.file_name().unwrap_or(program.as_os_str()).to_string_lossy().into()
    }

    /// Why a command that works in a shell may fail here.
    pub fn advice(&self) -> &'static str {
        match self.directory {
            None => "; like a desktop client, the probe gives it another directory and few variables (--cwd, --env)",
            Some(_) => "; like a desktop client, the probe gives it few variables (--env)",
        }
    }

    fn command_in(&self, directory: &Path) -> Command {
        let inherited = INHERITED.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).current_dir(directory).env_clear().envs(inherited).envs(&self.environment);
        // Launchers such as npx leave the real server behind unless the whole group is ended.
        command.process_group(0);
        command
    }
}

/// Dropping it kills the server and whatever that started.
pub struct ServerProcess {
    audited: AuditedExchange,
    /// `None` once it has exited by itself.
    server: Option<stdio::ChildServer>,
    group: Pid,
    stdin: Option<std::sync::mpsc::Sender<Bytes>>,
    stdout: mpsc::Receiver<Vec<u8>>,
    limit: usize,
    received: VecDeque<Received>,
    /// Why nothing more will come.
    end: NoAnswer,
    _scratch: TempDir,
}

impl ServerProcess {
    pub fn start(local: &StdioTarget, context: &ProbeContext) -> Result<Self> {
        let scratch = TempDir::with_prefix("mcp-lookout-").context("cannot make a working directory")?;
        let command = local.command_in(local.directory.as_deref().unwrap_or(scratch.path()));
        let (server, mut pipe_in, pipe_out) = stdio::ChildServer::start(command, io::sink())?;

        // On threads, so that a server that neither reads nor writes cannot hold the probe past a deadline.
        let (stdin, lines) = std::sync::mpsc::channel::<Bytes>();
        let write = move || lines.iter().try_for_each(|line| pipe_in.write_all(&line));
        std::thread::Builder::new().name("stdin".into()).spawn(write)?;
        let (sender, stdout) = mpsc::channel(QUEUED_LINES);
        let limit = context.message_limit;
        std::thread::Builder::new().name("stdout".into()).spawn(move || read_lines(pipe_out, limit, &sender))?;

        Ok(Self {
            audited: context.audited(RequestHead::default()),
            group: server.id(),
            server: Some(server),
            stdin: Some(stdin),
            stdout,
            limit,
            received: VecDeque::new(),
            end: NoAnswer::Broken("the server closed its stdout".into()),
            _scratch: scratch,
        })
    }

    pub fn send(&mut self, context: &ProbeContext, request: &Request) {
        let Some(stdin) = &self.stdin else { return };
        let Some(line) = request.line().map(Bytes::from) else { return };
        context.remember(&self.audited, request);
        self.audited.feed(Event::RequestData(line.clone()));
        // A server that has gone shows when its stdout is read.
        let _ = stdin.send(line);
    }

    pub async fn next(&mut self, deadline: Instant) -> Result<Received, NoAnswer> {
        while Instant::now() < deadline {
            if let Some(received) = self.received.pop_front() {
                return Ok(received);
            }
            match self.audited.wait(self.stdout.recv(), deadline.min(Instant::now() + live::TICK)).await {
                Some(Some(line)) => self.take(line)?,
                Some(None) => return Err(self.account_for_end().await),
                // Once its status is collected, its stdout ends even if a child holds that open.
                None => drop(self.status()),
            }
        }
        Err(NoAnswer::TimedOut)
    }

    fn take(&mut self, line: Vec<u8>) -> Result<(), NoAnswer> {
        // A print without a line feed puts the message after it in mid-line.
        let start = line.iter().position(|byte| *byte == b'{').unwrap_or_default();
        self.received.extend(messages(&line[start..]));
        let is_too_large = line.len() > self.limit;
        self.audited.feed(Event::ResponseData(line.into()));
        if is_too_large { Err(NoAnswer::TooLarge) } else { Ok(()) }
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.server.as_mut()?.status().ok()?
    }

    async fn status_soon(&mut self) -> Option<ExitStatus> {
        let deadline = Instant::now() + STOP_PATIENCE;
        while self.server.is_some() && self.status().is_none() && Instant::now() < deadline {
            // What it prints on its way out is evidence too.
            match self.stdout.try_recv() {
                Ok(line) => self.audited.feed(Event::ResponseData(line.into())),
                Err(_) => sleep(STATUS_INTERVAL).await,
            }
        }
        self.status()
    }

    async fn account_for_end(&mut self) -> NoAnswer {
        if let Some(status) = self.status_soon().await
            && let Some(server) = self.server.take()
        {
            // A child that goes on writing to stderr would keep `exit` waiting.
            let _ = killpg(self.group, Signal::SIGKILL);
            let exit = server.exit(status);
            let said = exit.stderr.lines().last().map(|line| format!(" after {}", crate::util::text::quoted(line)));
            self.end = NoAnswer::Broken(format!("the server {}{}", exit.status, said.unwrap_or_default()));
            self.audited.feed(Event::End(Ending::Exited(Box::new(exit))));
        }
        self.end.clone()
    }

    /// In the order that the specification asks of a client.
    pub async fn stop(mut self) {
        self.stdin = None;
        self.audited.feed(Event::RequestEnd);
        if self.status_soon().await.is_none() && self.server.is_some() {
            let _ = killpg(self.group, Signal::SIGTERM);
            self.status_soon().await;
        }
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        if self.server.is_some() {
            let _ = killpg(self.group, Signal::SIGKILL);
        }
    }
}

/// A line over the limit comes in pieces, each but the last over the limit.
fn read_lines(pipe: impl Read, limit: usize, lines: &mpsc::Sender<Vec<u8>>) {
    let mut pipe = BufReader::new(pipe);
    loop {
        let mut line = Vec::new();
        let read = pipe.by_ref().take(limit as u64 + 1).read_until(b'\n', &mut line);
        if !matches!(read, Ok(1..)) || lines.blocking_send(line).is_err() {
            return;
        }
    }
}
