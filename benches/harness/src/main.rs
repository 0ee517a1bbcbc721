//! Measures mcp-lookout beside nginx and HAProxy, and prints Markdown tables. docs/performance.md gives the method.

mod audit;
mod client;
mod load;
mod measure;
mod payloads;
mod proxy;
mod rig;
mod table;
mod traffic;
mod upstream;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

#[derive(Parser)]
#[command(bin_name = "benches/run")]
struct Options {
    #[arg(long, hide = true)]
    binary: PathBuf,
    /// Another build of mcp-lookout to measure in the same rounds of `call` to `connections`, `latency` and `mixed`, and after it in `payloads` to `patterns`
    #[arg(long, value_name = "BINARY")]
    beside: Vec<PathBuf>,
    /// Where `instructions` keeps callgrind's profiles
    #[arg(long, value_name = "FOLDER", default_value = "target/callgrind")]
    profiles: PathBuf,
    /// Interleaved rounds; each figure is their median
    #[arg(long, default_value_t = 11, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Length of one round
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// What to measure [default: everything]
    measurements: Vec<Measurement>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Measurement {
    /// CPU for a small tools/call
    Call,
    /// CPU for the same in a 2025-11-25 session
    Session,
    /// Instructions for a small tools/call, by callgrind
    Instructions,
    /// The same in a 2025-11-25 session
    SessionInstructions,
    /// CPU for three progress events and a result
    Sse,
    /// CPU for an unchanged list of 50 tools
    List,
    /// CPU for 64 KiB of text
    Text,
    /// CPU for a small call over TLS and HTTP/2
    Tls,
    /// CPU when a client connects for each call
    Connections,
    /// CPU when every exchange violates a rule
    Storm,
    /// CPU and other callers' delay for large JSON, errors, source code and arrays, beside prose
    Payloads,
    /// CPU for a small call with a secret pattern, and with a long window
    Settings,
    /// CPU for calls to many tools with patterns
    Patterns,
    /// CPU, memory and drops of the record of calls, in memory and on disk
    Record,
    /// Time to search a million calls on disk
    Search,
    /// CPU with one worker and with two
    Workers,
    /// Delay added to a call and to an event
    Latency,
    /// The same in a 2025-11-25 session
    SessionLatency,
    /// Delay of small calls beside 10 MB results
    Mixed,
    /// Start-up time and memory at rest
    Idle,
    /// Memory and CPU of 10,000 silent streams
    Streams,
    /// CPU by size of result
    Bytes,
    /// CPU by number of tools
    Tools,
    /// CPU and memory by number of callers
    Callers,
}

fn main() -> Result<()> {
    let Options { binary, beside, profiles, rounds, seconds, measurements } = Options::parse();
    let rig = rig::Rig::new(binary, beside, profiles, rounds, seconds)?;
    println!("{}", rig.describe()?);
    for measurement in if measurements.is_empty() { Measurement::value_variants() } else { &measurements } {
        let run = match measurement {
            Measurement::Call => measure::cpu::call,
            Measurement::Session => measure::cpu::session,
            Measurement::Instructions => measure::instructions::call,
            Measurement::SessionInstructions => measure::instructions::session,
            Measurement::Sse => measure::cpu::sse,
            Measurement::List => measure::cpu::list,
            Measurement::Text => measure::cpu::text,
            Measurement::Tls => measure::cpu::tls,
            Measurement::Connections => measure::connections::one_for_each_call,
            Measurement::Storm => measure::cpu::storm,
            Measurement::Payloads => measure::realistic::large_messages,
            Measurement::Settings => measure::realistic::settings,
            Measurement::Patterns => measure::realistic::patterns,
            Measurement::Record => measure::record::cost,
            Measurement::Search => measure::record::search,
            Measurement::Workers => measure::cpu::workers,
            Measurement::Latency => measure::latency::added,
            Measurement::SessionLatency => measure::latency::added_in_session,
            Measurement::Mixed => measure::latency::beside_large_results,
            Measurement::Idle => measure::memory::idle,
            Measurement::Streams => measure::memory::streams,
            Measurement::Bytes => measure::growth::bytes,
            Measurement::Tools => measure::growth::tools,
            Measurement::Callers => measure::growth::callers,
        };
        run(&rig).with_context(|| format!("{measurement:?} could not be measured"))?;
    }
    Ok(())
}
