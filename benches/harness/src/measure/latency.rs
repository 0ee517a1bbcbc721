//! Delay at a steady 1,000 calls or events a second.

use std::{
    io::Write,
    net::{SocketAddr, TcpStream},
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::{
    audit,
    client::Client,
    load::{self, Load},
    proxy::Proxy,
    rig::{Rig, quantile},
    table::{self, micros, ratio},
    traffic::{self, Era, Request},
    upstream::Reply,
};

const INTERVAL: Duration = Duration::from_millis(1);

/// Samples in a row from one subject. The host's mood changes within a second, so subjects take turns faster than that.
const SLICE: u32 = 50;
/// Left out at the start of each slice, as the subject has been asleep.
const WARM_UP: u32 = 5;

/// Takes one sample. It calls its argument when it is ready, which waits until the sample is due.
type Sampler = Box<dyn FnMut(&dyn Fn() -> Instant) -> Result<Duration>>;

/// The median and the 99th percentile of each subject's samples, in microseconds.
fn paced(subjects: &mut [Sampler], seconds: u32) -> Result<Vec<[f64; 2]>> {
    let mut delays = vec![Vec::new(); subjects.len()];
    for _ in 0..seconds * 1000 / SLICE {
        for (sample, delays) in subjects.iter_mut().zip(&mut delays) {
            let began = Instant::now();
            for turn in 1..=WARM_UP + SLICE {
                let delay = sample(&|| {
                    std::thread::sleep((INTERVAL * turn).saturating_sub(began.elapsed()));
                    Instant::now()
                })?;
                delays.extend((turn > WARM_UP).then_some(delay.as_secs_f64() * 1e6));
            }
        }
    }
    Ok(delays.into_iter().map(|delays| [quantile(delays.clone(), 0.5), quantile(delays, 0.99)]).collect())
}

fn calls(rig: &Rig, address: SocketAddr, era: Era) -> Result<Sampler> {
    let (request, mut client) = (traffic::small_call(rig, era).from(0), Client::connect(address)?);
    Ok(Box::new(move |due| {
        let sent = due();
        client.exchange(&request).map(|_| sent.elapsed())
    }))
}

/// From the server's write to the client's read, on one open stream.
fn events(rig: &Rig, address: SocketAddr, era: Era) -> Result<Sampler> {
    let mut client = Client::connect(address)?;
    client.open_stream(&traffic::running_call(rig, era).from(0))?;
    let (mut stream, mut step) = (Stream { client, server: rig.upstream.open_stream()? }, 0);
    Ok(Box::new(move |due| {
        step += 1;
        let (event, sent) = (traffic::event(&traffic::progress(step)), due());
        stream.deliver(&event).map(|()| sent.elapsed())
    }))
}

/// Both ends of a call's stream, which ends with its result.
struct Stream {
    client: Client,
    server: TcpStream,
}

impl Stream {
    fn deliver(&mut self, event: &[u8]) -> Result<()> {
        self.server.write_all(event)?;
        self.client.await_event()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // A failure shows as a violation.
        let _ = self.deliver(&[traffic::event(&traffic::result(400)), traffic::chunk("")].concat());
    }
}

/// The proxies, and the addresses of the upstream itself and of each of them.
fn start(rig: &Rig, era: Era) -> Result<(Vec<Proxy>, Vec<SocketAddr>)> {
    let proxies = Proxy::start_all_and_others(rig)?;
    proxies.iter().try_for_each(|proxy| audit::show_tools(rig, proxy, era, 50, 1))?;
    let addresses = [rig.upstream.address].into_iter().chain(proxies.iter().map(|proxy| proxy.address)).collect();
    Ok((proxies, addresses))
}

pub fn added(rig: &Rig) -> Result<()> {
    added_in(rig, Era::Modern, "")
}

pub fn added_in_session(rig: &Rig) -> Result<()> {
    added_in(rig, Era::Legacy, ", in a 2025-11-25 session")
}

fn added_in(rig: &Rig, era: Era, remark: &str) -> Result<()> {
    let (proxies, addresses) = start(rig, era)?;
    for (name, sampler) in [("a call", calls as fn(_, _, _) -> _), ("an event", events)] {
        let mut samplers = addresses.iter().map(|address| sampler(rig, *address, era)).collect::<Result<Vec<_>>>()?;
        let delays = paced(&mut samplers, rig.rounds * rig.seconds)?;
        let added = |own: &[f64; 2]| [own[0] - delays[0][0], own[1] - delays[0][1]];
        let columns = ["", "p50", "against nginx", "p99", "against nginx"];
        table::head(&format!("Delay added to {name} at 1,000 a second{remark}"), &columns);
        for (proxy, own) in proxies.iter().zip(&delays[1..]) {
            let pairs = added(own).into_iter().zip(added(&delays[1]));
            table::row(&proxy.name, pairs.flat_map(|(own, nginx)| [micros(own), ratio(own, nginx)]));
        }
    }
    audit::require_clean(rig, &proxies[2], era)
}

/// The 99th percentile of small calls while `load` runs too, and how many exchanges a second that made.
pub fn p99_beside(rig: &Rig, address: SocketAddr, load: &Load) -> Result<[f64; 2]> {
    let mut caller = [calls(rig, address, Era::Modern)?];
    let flow = load.wrk(rig, address)?.stdout(Stdio::piped()).spawn()?;
    let delays = paced(&mut caller, rig.seconds);
    let exchanges = load::completed_by_wrk(&String::from_utf8(flow.wait_with_output()?.stdout)?)?;
    Ok([delays?[0][1], exchanges as f64 / f64::from(rig.seconds)])
}

pub fn beside_large_results(rig: &Rig) -> Result<()> {
    let (proxies, addresses) = start(rig, Era::Modern)?;
    // About 30 MB/s each. At loopback's own speed, the client and the upstream would stall each other.
    let whole = traffic::json_reply(&traffic::result(10_000_000)).pieces.concat();
    let reply = Reply { pieces: whole.chunks(64 << 10).map(Vec::from).collect(), pause: INTERVAL, stays_open: false };
    let large = Load { connections: 2, callers: 1, ..Load::of(Request::call(Era::Modern).answered(rig, reply)) };
    let delays = rig.interleave(&addresses, |address| {
        let alone = paced(&mut [calls(rig, *address, Era::Modern)?], rig.seconds)?[0][1];
        let [beside, rate] = p99_beside(rig, *address, &large)?;
        Ok([alone, beside, rate])
    })?;
    audit::require_clean(rig, &proxies[2], Era::Modern)?;
    let columns = ["", "p99 alone", "p99 beside them", "growth", "results a second"];
    table::head("Small calls beside 10 MB results on two connections", &columns);
    let names = ["direct"].into_iter().chain(proxies.iter().map(|proxy| proxy.name.as_str()));
    for (name, [alone, beside, rate]) in names.zip(delays) {
        table::row(name, [micros(alone), micros(beside), ratio(beside, alone), format!("{rate:.0}")]);
    }
    Ok(())
}
