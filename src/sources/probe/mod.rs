//! Sends the checklist's requests to one server and shows the exchanges to the engine, which alone judges them.

mod answer;
mod cases;
mod client_credentials;
mod context;
mod conversation;
mod findings;
mod network;
mod report;
mod reproduce;
mod request;
mod saved;
mod server;
mod server_log;
mod status_line;
mod steps;
mod target;
mod walk;
mod wire;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use crate::audit::{Engine, pin};
use crate::config::{AuditConfig, ProcessConfig};
use crate::live;
use crate::output::{Output, Redacted, Report};
use crate::protocol::method::Method;
pub use cases::{Cases, ToolCall};
use context::ProbeContext;
use findings::DistinctFindings;
use request::CredentialChoice;
pub use saved::probe_saved;
use server::ProbedServer;
use server_log::ServerLog;
use status_line::StatusLine;
use steps::lists;
pub use target::{Target, TargetFlags};

const FLUSH_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Era {
    /// 2024-11-05 to 2025-11-25
    Legacy,
    /// 2026-07-28
    Modern,
}

impl Era {
    fn name(self) -> &'static str {
        match self {
            Self::Legacy => "legacy",
            Self::Modern => "modern",
        }
    }
}

/// What the user asked for beyond the usual requests, or in place of them.
pub struct Plan {
    pub calls: Vec<ToolCall>,
    pub cases: Option<Cases>,
    pub burst: bool,
    pub skips_invented_tool: bool,
    pub server_logs: Vec<PathBuf>,
}

pub struct Probed {
    pub report: Report,
    /// What could not be done, so that a clean report proves too little.
    pub shortfalls: Vec<Redacted>,
}

/// Fails when there is nothing to report on.
pub async fn probe(target: Target, plan: &Plan, audit: AuditConfig, process: &ProcessConfig) -> Result<Probed> {
    let logs: Vec<_> = plan.server_logs.iter().map(|path| ServerLog::open(path)).collect::<Result<_>>()?;
    let output = process.output(std::io::sink(), false, process.record.for_one_run()?)?;
    let (mut server, findings) = start(target, audit, process, &output)?;
    let probed = async {
        let results = walk::walk(&mut server, plan).await?;
        server_log::search(logs, &server.context).await?;
        server.context.engine.tick(live::now());

        let report = report::complete(output.report(live::now()), results, &server, plan, &findings);
        output.keep_report(&report);
        Ok(Probed { report, shortfalls: server.context.shortfalls() })
    }
    .await;
    // The calls of a probe that could not finish show why.
    output.close(live::now(), FLUSH_PATIENCE);
    probed
}

/// The text of a pin file for the server's complete tool list.
pub async fn snapshot(target: Target, audit: AuditConfig, process: &ProcessConfig) -> Result<String> {
    let output = process.output(std::io::sink(), false, None)?;
    let (mut server, _) = start(target, audit, process, &output)?;
    let mut obstacle = None;
    for revision in server.revisions() {
        let (answer, conversation) = server.open(*revision, CredentialChoice::Given).await?;
        let Some(mut conversation) = conversation else {
            if answer.ends_negotiation() {
                bail!(server.obstacle(&answer));
            }
            obstacle.get_or_insert_with(|| server.obstacle(&answer));
            continue;
        };
        let tools = lists::read(&mut conversation, Method::ListTools).await;
        conversation.close().await;
        if let Some(gap) = tools.gap {
            bail!(server.context.redact(&format!("there is no complete tool list: {gap}")));
        }
        let text = pin::write(&tools.items);
        ensure!(!server.context.holds_credential(&text), "the tool list holds your credential, so it is not written");
        return Ok(text);
    }
    Err(obstacle.map_or_else(|| anyhow!("no revision was tried"), anyhow::Error::msg))
}

fn start(
    target: Target,
    mut audit: AuditConfig,
    process: &ProcessConfig,
    output: &Output,
) -> Result<(ProbedServer, Arc<DistinctFindings>)> {
    target.describe(&mut audit.settings)?;
    let findings = Arc::new(DistinctFindings::new(output.reporter(&target.name(), audit.policy)?));
    let sink = findings.clone();
    let engine =
        Engine::new(&crate::rules::CATALOGUE, audit.settings.clone(), process.hash_key(output), process.budget(), sink);
    let status_line = StatusLine::new(process.log_level);
    let context =
        ProbeContext::new(engine, status_line, target.timeout, audit.settings.audit_limit, target.credentials);
    Ok((ProbedServer::new(Arc::new(context), target.destination, target.era, audit.settings), findings))
}
