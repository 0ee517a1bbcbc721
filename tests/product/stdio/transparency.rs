//! Neither client nor server can tell that the wrapper is there.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;

use tokio::io::AsyncReadExt;

use super::*;

const QUIET: &[&str] = &["--log-file", "/dev/null"];

/// Every byte value, and no line end for longer than the audit limit used here.
fn awkward_bytes() -> Vec<u8> {
    (0..=255).cycle().take(1 << 20).chain(std::iter::repeat_n(b'x', 3 << 20)).collect()
}

#[tokio::test]
async fn bytes_pass_both_ways_whatever_they_are() {
    let input = awkward_bytes();
    let output = converse(&mut wrapped(&["--audit-limit", "1MiB"], "cat"), &input).await;
    assert!(output.status.success());
    assert!(output.stdout == input);
}

#[tokio::test]
async fn stderr_passes_unchanged_and_we_add_nothing_to_it() {
    let input = awkward_bytes();
    let output = converse(&mut wrapped(QUIET, "cat >&2"), &input).await;
    assert!(output.stderr == input);
    assert_eq!(output.stdout, b"");
}

#[tokio::test]
async fn a_part_of_a_line_is_not_held_back() {
    let mut child = wrapped(QUIET, "cat").spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"{\"js").await.unwrap();
    let mut echoed = [0; 4];
    within("the echo", child.stdout.as_mut().unwrap().read_exact(&mut echoed)).await.unwrap();
    assert_eq!(&echoed, b"{\"js");
}

#[tokio::test]
async fn non_blocking_streams_lose_nothing() {
    let (ours, theirs) = UnixStream::pair().unwrap();
    ours.set_nonblocking(true).unwrap();
    theirs.set_nonblocking(true).unwrap();
    let (stdin, stdout) = (OwnedFd::from(theirs.try_clone().unwrap()), OwnedFd::from(theirs));
    let _child = wrapped(QUIET, "cat").stdin(stdin).stdout(stdout).spawn().unwrap();

    let (mut reader, mut writer) = tokio::net::UnixStream::from_std(ours).unwrap().into_split();
    let (input, mut echoed) = (awkward_bytes(), Vec::new());
    let write = async {
        writer.write_all(&input).await?;
        writer.shutdown().await
    };
    within("the echo", async { tokio::try_join!(write, reader.read_to_end(&mut echoed)) }).await.unwrap();
    assert!(echoed == input);
}

#[tokio::test]
async fn arguments_environment_and_directory_are_the_servers_own() {
    let folder = Folder::new();
    folder.write("here", "in the folder");
    let mut command = wrapped(QUIET, r#"printf '%s|' "$@" "$COLOUR"; cat here"#);
    command.args(["sh", "two words", "--log-file", "--", ""]).env("COLOUR", "teal").current_dir(folder.path(""));
    assert_eq!(converse(&mut command, "").await.stdout, b"two words|--log-file|--||teal|in the folder");
}

#[tokio::test]
async fn the_exit_status_is_the_servers() {
    for code in [0, 1, 2, 42, 255] {
        assert_eq!(converse(&mut wrapped(QUIET, &format!("exit {code}")), "").await.status.code(), Some(code));
    }
    for (name, number) in [("KILL", 9), ("TERM", 15), ("SEGV", 11), ("PIPE", 13)] {
        let status = converse(&mut wrapped(QUIET, &format!("ulimit -c 0; kill -s {name} $$")), "").await.status;
        assert_eq!((status.signal(), status.core_dumped()), (Some(number), false));
    }
}

#[tokio::test]
async fn signals_reach_the_server_which_decides_what_they_mean() {
    let script = r#"for name in HUP USR1 USR2; do trap "echo $name" $name; done
        trap 'echo bye; exit 7' TERM; echo ready; while sleep 0.05; do :; done"#;
    // Under nohup the script would inherit an ignored HUP, which it cannot trap. A handler is not inherited.
    let _handler = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()).unwrap();
    let mut wrapper = Running::spawn(&mut wrapped(QUIET, script));
    until("the traps are set", async || wrapper.stdout() == "ready\n").await;
    for name in ["HUP", "USR1", "USR2"] {
        wrapper.signal(name);
        until(name, async || wrapper.stdout().contains(name)).await;
    }
    wrapper.signal("TERM");
    let finished = wrapper.finish().await;
    assert_eq!((finished.code, &*finished.stdout), (7, "ready\nHUP\nUSR1\nUSR2\nbye\n"));
}

#[tokio::test]
async fn a_signal_ends_it_even_when_the_client_has_stopped_reading() {
    let mut child = wrapped(QUIET, "exec yes").spawn().unwrap();
    within("output", child.stdout.as_mut().unwrap().read_u8()).await.unwrap();
    let kill = format!("kill {}", child.id().unwrap());
    assert!(captured("sh").args(["-c", &kill]).status().await.unwrap().success());
    assert_eq!(within("the end", child.wait()).await.unwrap().signal(), Some(15));
}

#[tokio::test]
async fn a_stream_closed_on_one_side_is_closed_on_the_other() {
    let mut child = wrapped(QUIET, "exec >&-; read line; exit 3").spawn().unwrap();
    assert_eq!(within("the end of stdout", child.stdout.as_mut().unwrap().read(&mut [0])).await.unwrap(), 0);
    assert_eq!(child.try_wait().unwrap(), None);
    drop(child.stdin.take());
    assert_eq!(within("the end", child.wait()).await.unwrap().code(), Some(3));

    let mut child = wrapped(QUIET, "exec yes").spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(within("the end", child.wait()).await.unwrap().signal(), Some(13));

    let mut child = wrapped(QUIET, "exec <&-; while echo; do sleep 0.05; done").spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    until("a write fails", async || stdin.write_all(b"\n").await.is_err()).await;
    assert_eq!(child.try_wait().unwrap(), None);
}

#[tokio::test]
async fn a_child_that_outlives_the_server_does_not_hold_us() {
    // The child ends when its pipe does.
    let output = converse(&mut wrapped(QUIET, "while echo >&2; do sleep 0.05; done & echo last; exit 5"), "").await;
    assert_eq!((output.status.code(), &*output.stdout), (Some(5), &b"last\n"[..]));
}

#[tokio::test]
async fn a_command_that_cannot_start_is_explained() {
    let folder = Folder::new();
    let plain = folder.write("plain", "");
    for (program, cause) in [
        ("no-such-server", "not found on PATH (/nowhere)"),
        ("./server.py", "no such file; the working directory is "),
        ("python server.py --key hunter2", "as separate words"),
        (&plain, "Permission denied"),
    ] {
        let finished = Running::spawn(lookout(&["stdio", "--", program]).env("PATH", "/nowhere")).finish().await;
        assert_eq!((finished.code, &*finished.stdout), (2, ""));
        assert!(finished.stderr.contains(cause) && !finished.stderr.contains("hunter2"), "{finished:?}");
    }
}

#[tokio::test]
async fn the_log_is_never_stdout() {
    let finished = run(&["stdio", "--log-file", "/dev/stdout", "--", "echo", "started"]).await;
    assert_eq!((finished.code, &*finished.stdout), (2, ""));
    assert!(finished.stderr.contains("belongs to the protocol"), "{finished:?}");
}
