//! `mcp-lookout proxy`: runs the proxy until a signal stops it.

use std::io::{IsTerminal, stdout};
use std::process::ExitCode;

use tokio::signal::unix::{SignalKind, signal};
use tracing::{error, info};

use super::stop::Stop;
use super::{FLUSH_PATIENCE, diagnostics, one_line};
use crate::config::ProxyFlags;
use crate::sources::proxy::Proxy;

#[derive(clap::Args)]
#[command(after_help = "\
Each option is also a variable (--tls-cert is MCP_LOOKOUT_TLS_CERT) and a key in the file (tls_cert).
A flag beats a variable, which beats the file. SIGHUP reloads; SIGTERM drains and exits.

Example:
  mcp-lookout proxy --upstream http://127.0.0.1:3000/mcp
  Then point agents at http://127.0.0.1:8080/mcp and open http://127.0.0.1:9464/")]
pub struct Args {
    #[command(flatten)]
    flags: ProxyFlags,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    // Before listening, so that no signal finds the default action still in place.
    let mut hangup = signal(SignalKind::hangup())?;
    let mut stop = Stop::catch()?;

    let config = args.flags.load()?;
    let _diagnostics = diagnostics::start(config.process.log_level)?;
    let record = config.process.record.options(config.process.record.claim_folder()?);
    let output = config.process.output(stdout(), stdout().is_terminal(), Some(record))?;
    let mut proxy = Proxy::start(config, &output)?;

    loop {
        tokio::select! {
            _ = stop.signalled() => break,
            _ = hangup.recv() => match proxy.reload(args.flags.load()).await {
                Ok(()) => info!("configuration reloaded"),
                Err(cause) => error!("reload failed, keeping the old configuration: {}", one_line(&format!("{cause:#}"))),
            },
        }
    }

    info!("draining; a second signal stops at once");
    tokio::select! {
        () = proxy.drain() => {}
        _ = stop.signalled() => {}
    }
    drop(proxy);
    output.close(crate::live::now(), FLUSH_PATIENCE);
    info!("stopped");
    Ok(ExitCode::SUCCESS)
}
