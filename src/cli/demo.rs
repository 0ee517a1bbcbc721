//! `mcp-lookout demo`: the real proxy between the built-in server and the built-in agents.

use std::io::{IsTerminal, Write, sink, stderr, stdout};
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;

use anstyle::Style;
use anyhow::Result;

use super::FLUSH_PATIENCE;
use super::stop::Stop;
use crate::config::{Config, parse, wants_colour};
use crate::live;
use crate::net::tcp::{self, reachable};
use crate::output::{RecordOptions, TextStyle};
use crate::sources::demo::{ALLOWED_ORIGIN, Screen, Server, Traffic, endpoint_url, random_id};
use crate::sources::proxy::Proxy;
use crate::util::print::print;
use crate::views::report::{Format, checklists, render};

/// The columns at which a log line's text, a finding's and a check's start.
const LOG_INDENT: usize = 9;
const FINDING_INDENT: usize = 13;
const CHECK_INDENT: usize = 30;

#[derive(clap::Args)]
pub struct Args {
    /// Run one round of traffic, print the checklist and exit
    #[arg(long)]
    once: bool,
    /// Where agents connect [default: 127.0.0.1:8080, or a free port if that is busy]
    #[arg(long, value_name = "ADDR", env = "MCP_LOOKOUT_LISTEN", hide_env = true, value_parser = parse::address)]
    listen: Option<SocketAddr>,
    /// Where the status page and metrics are served [default: 127.0.0.1:9464, or a free port if that is busy]
    #[arg(long, value_name = "ADDR", env = "MCP_LOOKOUT_ADMIN", hide_env = true, value_parser = parse::address)]
    admin: Option<SocketAddr>,
    /// Bearer token for the status page and API [default: none on loopback, else a random one]
    #[arg(long, value_name = "SECRET", env = "MCP_LOOKOUT_ADMIN_TOKEN", hide_env = true)]
    admin_token: Option<String>,
}

impl Args {
    fn config(&self, server: &Server) -> Result<Config> {
        let url = endpoint_url(server.address);
        let mut config =
            Config::from_toml(&format!("name = 'demo'\nupstream = '{url}'\nallow_origin = ['{ALLOWED_ORIGIN}']"))?;
        // Nobody will come to the ports of a single round, so it leaves the usual ones free.
        let choose = |usual: SocketAddr| if self.once { SocketAddr::new(usual.ip(), 0) } else { unless_busy(usual) };
        for upstream in &mut config.upstreams {
            upstream.listen = self.listen.unwrap_or_else(|| choose(upstream.listen));
        }
        config.admin = self.admin.unwrap_or_else(|| choose(config.admin));
        config.admin_token = self.admin_token.clone().filter(|token| !token.is_empty());
        Ok(config)
    }
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<ExitCode> {
    let server = Server::start()?;
    let config = args.config(&server)?;
    if args.once { once(server, config).await } else { until_stopped(server, config).await }?;
    Ok(ExitCode::SUCCESS)
}

async fn once(server: Arc<Server>, config: Config) -> Result<()> {
    let output = config.process.output(sink(), false, None)?;
    let proxy = Proxy::start(config, &output)?;
    Traffic::new(server, reachable(proxy.addresses()[0]))?.round(0).await?;
    // An agent may have its answer a moment before the audit has seen the exchange end.
    proxy.drain().await;
    drop(proxy);
    let checklist = render(&output.report(live::now()), Format::Text, wants_colour(stdout().is_terminal()));
    print(Screen { indent: FINDING_INDENT }, checklist)
}

async fn until_stopped(server: Arc<Server>, mut config: Config) -> Result<()> {
    let mut stop = Stop::catch()?;
    let mut password = String::new();
    if config.admin_token.is_none() && !config.admin.ip().is_loopback() {
        password = format!("  (any user name, password {})", config.admin_token.insert(random_id()?));
    }
    let is_terminal = stdout().is_terminal();
    // Its invented traffic has no place in a team's traces.
    let record = RecordOptions { exports: false, ..config.process.record.options(None) };
    let output = config.process.output(Screen { indent: LOG_INDENT }, is_terminal, Some(record))?;
    let proxy = Proxy::start(config, &output)?;
    let (listen, admin) = (reachable(proxy.addresses()[0]), reachable(proxy.admin_address()));
    let look = TextStyle { colour: wants_colour(stderr().is_terminal()), full: false };
    let heading = |text: &str| look.paint(Style::new().bold(), text);
    let directions = format!(
        "
{}
  Status page  http://{admin}/{password}
  Metrics      http://{admin}/metrics
  Checklist    mcp-lookout report http://{admin}
  Calls        mcp-lookout calls http://{admin} --failed

{}
  Proxy        {}
  Server       {}
  Token        {}

The agents keep calling, and what is found follows here. Ctrl-C stops.

",
        heading("Watch it live"),
        heading("Bring your own client, or `mcp-lookout probe`"),
        endpoint_url(listen),
        endpoint_url(server.address),
        server.issue_token()?,
    );

    let traffic = Traffic::new(server, listen)?;
    let tell = |text: &str| drop(stderr().write_all(text.as_bytes()));
    // The directions come after the first findings, which would push them off the screen.
    let show = async {
        tell(&format!("{}\n\n", heading("Built-in agents are calling a flawed MCP server through the proxy.")));
        traffic.round(0).await?;
        if is_terminal {
            output.close(live::now(), FLUSH_PATIENCE);
            let states = checklists(&output.report(live::now()), wants_colour(true));
            Screen { indent: CHECK_INDENT }.write_all(format!("\n{states}").as_bytes())?;
        }
        tell(&directions);
        traffic.keep_going().await
    };
    tokio::select! {
        Err(error) = show => return Err(error),
        _ = stop.signalled() => {}
    }
    drop(proxy);
    output.close(live::now(), FLUSH_PATIENCE);
    Ok(())
}

fn unless_busy(address: SocketAddr) -> SocketAddr {
    if tcp::listen(address).is_ok() { address } else { SocketAddr::new(address.ip(), 0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_port_gives_way_to_any_free_one() {
        let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        assert_eq!(unless_busy(taken.local_addr().unwrap()).to_string(), "127.0.0.1:0");
    }
}
