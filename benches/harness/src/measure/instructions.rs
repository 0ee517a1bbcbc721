//! Instructions for a small call. Unlike time, they hardly depend on the machine or on what else it runs.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};

use crate::{
    audit,
    client::{Client, number_after},
    load::{CALLERS, CONNECTIONS},
    proxy::{Kind, PLAIN, Proxy, Setup},
    rig::{Rig, run},
    table::{self, ratio},
    traffic::{self, Era},
};

/// In a batch, every connection makes one call. The warm-up has each caller make its first.
const WARM_UP_BATCHES: usize = CALLERS.div_ceil(CONNECTIONS);
const SHORT_BATCHES: usize = 16;
const LONG_BATCHES: usize = 176;

pub fn call(rig: &Rig) -> Result<()> {
    compare(rig, "Instructions for a small tools/call", "call", Era::Modern)
}

pub fn session(rig: &Rig) -> Result<()> {
    compare(rig, "Instructions for a small tools/call in a 2025-11-25 session", "session", Era::Legacy)
}

fn compare(rig: &Rig, title: &str, file_stem: &str, era: Era) -> Result<()> {
    fs::create_dir_all(&rig.profiles)?;
    let profiled_calls = (WARM_UP_BATCHES + LONG_BATCHES) * CONNECTIONS;
    table::head(title, &["", "instructions", "against the first", &format!("profile of {profiled_calls} calls")]);
    let mut first = None;
    for (index, kind) in rig.builds().into_iter().enumerate() {
        let profile = rig.profiles.join(format!("{file_stem}-{index}.callgrind"));
        let short = count(rig, kind, era, SHORT_BATCHES, &profile)?;
        let long = count(rig, kind, era, LONG_BATCHES, &profile)?;
        // What both runs do once, such as the warm-up, cancels out.
        let each = (long - short) / ((LONG_BATCHES - SHORT_BATCHES) * CONNECTIONS) as f64;
        let cells = [format!("{each:.0}"), ratio(each, *first.get_or_insert(each)), profile.display().to_string()];
        table::row(&kind.name(rig), cells);
    }
    Ok(())
}

/// The instructions of every thread, for the warm-up and so many batches after it.
fn count(rig: &Rig, kind: Kind, era: Era, batches: usize, profile: &Path) -> Result<f64> {
    let output = format!("--callgrind-out-file={}", profile.display());
    let launcher = ["valgrind", "--quiet", "--tool=callgrind", "--instr-atstart=no", &output];
    let proxy = Proxy::start(rig, kind, Setup { launcher: &launcher, ..PLAIN })?;
    audit::show_tools(rig, &proxy, era, 50, CALLERS)?;

    let call = traffic::small_call(rig, era);
    let requests: Vec<_> = (0..CALLERS).map(|caller| call.from(caller)).collect();
    let mut clients = (0..CONNECTIONS).map(|_| Client::connect(proxy.address)).collect::<Result<Vec<_>>>()?;

    // Counting slows the proxy. If it began after the first calls, the tool would be reported as slowed.
    let tell_callgrind = |order: [&str; 2]| run(Command::new("vgdb").arg(format!("--pid={}", proxy.id())).args(order));
    tell_callgrind(["instrumentation", "on"])?;
    send_batches(&mut clients, &requests, WARM_UP_BATCHES + batches)?;
    proxy.settled_cpu()?;
    tell_callgrind(["instrumentation", "off"])?;
    audit::require_clean(rig, &proxy, era)?;

    // callgrind writes the profile when the proxy stops.
    drop(clients);
    drop(proxy);
    let total = number_after(&fs::read_to_string(profile)?, "\ntotals:").context("the profile has no total")?;
    Ok(total as f64)
}

fn send_batches(clients: &mut [Client], requests: &[String], batches: usize) -> Result<()> {
    let mut requests = requests.iter().cycle();
    for _ in 0..batches {
        for (client, request) in clients.iter_mut().zip(&mut requests) {
            client.send(request)?;
        }
        for client in clients.iter_mut() {
            client.receive()?;
        }
    }
    Ok(())
}
