//! Faults that are tested both alone and, in `recovery`, again and again.

use std::io::PipeReader;
use std::process::Stdio;

use tokio::process::Command;

use super::frames::*;
use crate::support::*;

/// `mcp-lookout proxy`, allowed 64 open files.
pub fn short_of_descriptors() -> Command {
    let mut command = captured("sh");
    command.args(["-c", "ulimit -n 64 && exec \"$@\"", "sh", BINARY, "proxy"]);
    command
}

/// A stdout that is blocked for as long as its reader lives, one that is closed, and on Linux one on a full disk.
pub fn unwritable_stdouts() -> (PipeReader, Vec<Stdio>) {
    let ((never_read, blocked), (_, closed)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    let mut stdouts = vec![blocked.into(), closed.into()];
    if cfg!(target_os = "linux") {
        stdouts.push(std::fs::File::options().write(true).open("/dev/full").unwrap().into());
    }
    (never_read, stdouts)
}

pub const RESET_STREAMS: usize = 1000;

/// An HTTP/2 connection that opens streams and resets each at once. Their paths are numbers from `first` on.
pub fn reset_flood(first: usize) -> Vec<u8> {
    const COMPLETE: u8 = 5;
    const GET_PATH_OF_NINE_BYTES: &[u8] = b"\x82\x86\x01\x09localhost\x04\x09";
    const CANCEL: &[u8] = &[0, 0, 0, 8];
    let mut flood = [PREFACE.to_vec(), frame(SETTINGS, 0, 0, &[])].concat();
    for (path, id) in (first..first + RESET_STREAMS).zip((1..).step_by(2)) {
        let head = [GET_PATH_OF_NINE_BYTES, format!("/{path:08}").as_bytes()].concat();
        flood.extend([frame(HEADERS, COMPLETE, id, &head), frame(RESET, 0, id, CANCEL)].concat());
    }
    flood
}
