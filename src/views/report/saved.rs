//! Reads a report that was written as JSON.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use crate::output::{REPORT_VERSION, Report};
use crate::util::input;

pub fn read(path: &Path) -> Result<Report> {
    let json = input::whole_text(input::open(path)?).with_context(|| input::cannot_read(path))?;
    parse(&input::name(path), json.as_bytes())
}

/// `source` names where it came from.
pub fn parse(source: &str, json: &[u8]) -> Result<Report> {
    parse_version_1(json).with_context(|| format!("{source} holds no report that this program can read"))
}

fn parse_version_1(json: &[u8]) -> Result<Report> {
    #[derive(Deserialize)]
    #[serde(expecting = "a JSON object")]
    struct Versioned {
        version: u32,
    }
    let mistake = |error| anyhow!(input::json_mistake(&error));
    let Versioned { version } = serde_json::from_slice(json).map_err(mistake)?;
    ensure!(version == REPORT_VERSION, "its format is version {version}, not {REPORT_VERSION}; update mcp-lookout");
    serde_json::from_slice(json).map_err(mistake)
}
