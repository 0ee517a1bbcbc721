//! The pin file: a snapshot of a tool list, sorted so that it diffs well in review.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;
use serde_json::Value;

use super::tools::{COMPARED, Tool, Toolset, fingerprint};
use crate::protocol::{
    json::{Document, Json, Unreadable},
    revision::Revision,
};

const VERSION: i128 = 1;

pub struct Pin {
    pub toolset: Toolset,
    /// As the user named it.
    pub path: PathBuf,
    /// Where each tool's name stands, counted from 1.
    pub lines: HashMap<String, usize>,
}

impl Pin {
    /// `text` is what the file at `path` holds.
    pub fn of_file(path: &Path, text: &str) -> Result<Self> {
        Ok(Self { path: path.to_owned(), ..parse(text)? })
    }
}

/// The fingerprint in the file is for people: an edited file is compared by its tools.
pub fn parse(text: &str) -> Result<Pin> {
    let document =
        Document::parse(text.trim_start_matches('\u{feff}').as_bytes()).map_err(|problem| match problem {
            Unreadable::NotJson(cause) => anyhow!("not JSON: {cause}"),
            _ => anyhow!("too deeply nested or too large"),
        })?;
    let (version, tools) = (document.root().get("version"), document.root().get("tools"));
    match version.integer() {
        Some(VERSION) if tools.is_array() => {}
        Some(later) if later > VERSION => {
            bail!("its format is version {later}, and this release reads up to {VERSION}")
        }
        _ => bail!(
            "not a pin file, which has \"version\": {VERSION} and a list of \"tools\"; make one with `mcp-lookout pin`"
        ),
    }
    let read =
        |(index, tool)| Tool::read(tool, Revision::default()).with_context(|| format!("tools[{index}] has no name"));
    let toolset =
        Toolset::new(tools.items().enumerate().map(|entry| read(entry).map(Arc::new)).collect::<Result<_>>()?);
    Ok(Pin { toolset, path: PathBuf::new(), lines: lines_of_names(text, tools) })
}

/// `tools` was parsed from `text`.
fn lines_of_names(text: &str, tools: Json) -> HashMap<String, usize> {
    let line_ends = Vec::from_iter(memchr::memchr_iter(b'\n', text.as_bytes()));
    let locate = |name: Json| {
        let offset = name.address().checked_sub(text.as_ptr().addr())?;
        Some((name.str()?.into_owned(), line_ends.partition_point(|end| *end < offset) + 1))
    };
    tools.items().filter_map(|tool| locate(tool.get("name"))).collect()
}

/// The file for a complete list's definitions.
pub fn write(definitions: &[Value]) -> String {
    #[derive(Serialize)]
    struct File {
        version: i128,
        fingerprint: String,
        tools: Vec<Entry>,
    }
    /// Its keys in the order of `COMPARED`, so that the name comes first.
    struct Entry(Value);
    impl Serialize for Entry {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer
                .collect_map(COMPARED.map(|key| (key, &self.0[key])).into_iter().filter(|(_, part)| !part.is_null()))
        }
    }

    let mut tools: Vec<Value> = definitions.iter().filter(|tool| tool["name"].is_string()).cloned().collect();
    tools.iter_mut().for_each(Value::sort_all_objects);
    tools.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
    let fingerprint = fingerprint(tools.iter().cloned());
    let file = File { version: VERSION, fingerprint, tools: tools.into_iter().map(Entry).collect() };
    let text = serde_json::to_string_pretty(&file).expect("JSON values serialise") + "\n";
    // A reviewer must see what the model would.
    crate::util::text::visible_json(&text)
}
