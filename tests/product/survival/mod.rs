//! Floods and a soak against an optimised build. They are long, so only `tests/survive` runs them.

mod bodies;
mod names;
mod soak;

use crate::support::*;

const MEGABYTE: u64 = 1_000_000;
const MEMORY_CAP: u64 = 256 * MEGABYTE;

/// With `SURVIVE_CGROUP` the kernel enforces the cap, and charges socket buffers to it as in a container.
async fn start(upstream: &str) -> Proxy {
    let binary = std::env::var("OPTIMISED_BINARY").unwrap_or(BINARY.into());
    let mut command = captured(&binary);
    if let Ok(cgroup) = std::env::var("SURVIVE_CGROUP") {
        for (file, bytes) in [("memory.max", MEMORY_CAP), ("memory.swap.max", 0)] {
            std::fs::write(format!("{cgroup}/{file}"), bytes.to_string()).expect("SURVIVE_CGROUP controls memory");
        }
        command = captured("sh");
        command.args(["-c", r#"echo $$ >"$SURVIVE_CGROUP/cgroup.procs" && exec "$@""#, "sh", &binary]);
    }
    Proxy::spawn(command.args(["proxy", "--upstream", upstream])).await
}

/// In bytes. Linux calls the resident memory `VmRSS`, and its peak `VmHWM`.
fn memory(proxy: &Proxy, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", proxy.process.child.id().unwrap())).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() * 1024
}

/// It has counted every exchange, never passed the cap, caught no panic, and stops cleanly.
async fn assert_survived(mut proxy: Proxy, exchanges: usize) {
    proxy.metric_becomes("exchanges_total", &[], exchanges as f64).await;
    let peak = memory(&proxy, "VmHWM");
    println!("peak {} MB, {} skipped", peak / MEGABYTE, proxy.metric("audit_skipped_total", &[]).await);
    assert!(peak < MEMORY_CAP);
    assert_eq!(proxy.metric("audit_skipped_total", &[("reason", "panic")]).await, 0.0);
    assert_eq!(proxy.stop().await.code, 0);
}
