//! Signals go to the child, and its way of ending becomes ours.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitCode, ExitStatus};

use nix::sys::signal::Signal::{self, *};
use nix::sys::signal::kill;
use nix::unistd::Pid;
use signal_hook::iterator::{Handle, SignalsInfo, exfiltrator::WithRawSiginfo};

const FORWARDED: [Signal; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH];
/// Linux's `si_code` for a signal that no process sent.
const FROM_KERNEL: i32 = 0x80;

pub struct Signals {
    incoming: SignalsInfo<WithRawSiginfo>,
    received: Vec<Signal>,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let caught = FORWARDED.into_iter().chain([SIGCHLD]).map(|signal| signal as i32);
        Ok(Self { incoming: SignalsInfo::new(caught)?, received: Vec::new() })
    }

    /// Passes signals on until the child ends.
    pub fn forward(&mut self, child: &mut Child) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            for info in self.incoming.wait() {
                let Some(signal) = self.note(&info) else { continue };
                // The terminal sends Ctrl-C to the whole process group, and many servers take a second as "abort".
                let has_it_already = info.si_code == FROM_KERNEL && signal != SIGHUP;
                if !has_it_already {
                    // Its status has not been collected, so the id is still its own.
                    let _ = kill(Pid::from_raw(child.id().cast_signed()), signal);
                }
            }
        }
    }

    /// Closing it ends `wait_for_stop`.
    pub fn handle(&self) -> Handle {
        self.incoming.handle()
    }

    pub fn wait_for_stop(&mut self) {
        loop {
            let is_last_look = self.incoming.is_closed();
            for info in self.incoming.wait() {
                if self.note(&info).is_some_and(|signal| [SIGHUP, SIGINT, SIGQUIT, SIGTERM].contains(&signal)) {
                    return;
                }
            }
            if is_last_look {
                return;
            }
        }
    }

    /// Whether the server died of a signal that was sent to us.
    pub fn killed(&self, status: ExitStatus) -> bool {
        self.received.iter().any(|signal| status.signal() == Some(*signal as i32))
    }

    /// Whether somebody asked for this end.
    pub fn explain(&self, status: ExitStatus) -> bool {
        self.killed(status) || self.received.iter().any(|signal| matches!(signal, SIGINT | SIGTERM))
    }

    fn note(&mut self, info: &libc::siginfo_t) -> Option<Signal> {
        let signal = Signal::try_from(info.si_signo).ok().filter(|signal| FORWARDED.contains(signal))?;
        if !self.received.contains(&signal) {
            self.received.push(signal);
        }
        Some(signal)
    }
}

/// Dies of the signal that killed the server, or else returns its exit code.
pub fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // A core of ours would hold the traffic and overwrite the server's.
        let _ = rlimit::Resource::CORE.set(0, 0);
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    shell_code(status)
}

/// The exit code that a shell would give.
pub fn shell_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
