//! What is kept of calls, and where.

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;

use super::layers::Layers;
use super::options::*;
use super::parse;
use crate::audit::{Capture, MAX_BODY_BYTES, expectations::Expectations};
use crate::output::{Folder, FolderOptions, Otlp, RecordOptions};
use crate::protocol::secrets::PrivateText;

const SMALLEST_RECORD: usize = 1 << 20;
const SMALLEST_FOLDER: usize = 8 << 20;

#[derive(Clone)]
pub struct RecordConfig {
    pub(super) memory_bytes: usize,
    pub(super) folder: Option<FolderOptions>,
    pub(super) logged_calls: Capture,
}

impl RecordConfig {
    pub(super) fn new(layers: Layers) -> Result<Self> {
        let max_bytes = layers.value(&DATA_SIZE, |text| size_from(SMALLEST_FOLDER, text))? as u64;
        let max_age = layers.value(&DATA_AGE, |text| parse::positive(parse::any_duration(text)?))?;
        Ok(Self {
            memory_bytes: layers.value(&RECORD_SIZE, |text| size_from(SMALLEST_RECORD, text))?,
            folder: layers.paths(&DATA_DIR)?.pop().map(|path| FolderOptions { path, max_bytes, max_age }),
            logged_calls: layers.value(&LOG_CALLS, capture)?,
        })
    }

    /// `None` if there is to be none.
    pub fn claim_folder(&self) -> Result<Option<Folder>> {
        self.folder.as_ref().map(Folder::claim).transpose()
    }

    pub fn options(&self, folder: Option<Folder>) -> RecordOptions {
        let Self { memory_bytes, logged_calls, .. } = *self;
        RecordOptions { memory_bytes, folder, resumes: true, logged_calls, exports: true, started: crate::live::now() }
    }

    /// For a command that ends in a report of its own run. Calls are recorded only if they will outlive it.
    pub fn for_one_run(&self) -> Result<Option<RecordOptions>> {
        let folder = self.claim_folder()?;
        if folder.is_none() && !Otlp::is_asked_for() {
            return Ok(None);
        }
        Ok(Some(RecordOptions { resumes: false, ..self.options(folder) }))
    }

    /// What is kept and where, for the start-up line.
    pub fn describe(&self, capture: Capture) -> String {
        let size = |bytes: u64| ByteSize(bytes).to_string().replace(".0 ", " ");
        let bodies =
            |whose: &str| format!("the redacted headers and bodies (up to {}) of {whose}", size(MAX_BODY_BYTES as u64));
        let kept = match capture {
            Capture::Off => "no headers or bodies".to_owned(),
            Capture::Failures => bodies("those that fail or draw a violation"),
            Capture::All => bodies("every one"),
        };
        let mut place = format!("{} of memory", size(self.memory_bytes as u64));
        if let Some(FolderOptions { path, max_bytes, max_age }) = &self.folder {
            let age = humantime::format_duration(*max_age);
            place += &format!(" and in {} (at most {} and {age})", path.display(), size(*max_bytes));
        }
        format!("keeping a summary of each call, and {kept}, in {place}")
    }
}

pub(super) fn capture(text: &str) -> Result<Capture> {
    parse::choice(text, &[("off", Capture::Off), ("failures", Capture::Failures), ("all", Capture::All)])
}

/// Text that must not be in a result must not be in our own outputs either.
pub(super) fn private_text(layers: Layers, expectations: &Expectations) -> Result<PrivateText> {
    let pattern = |text: &str| layers.shared.pattern(text);
    let mut patterns = Vec::from_iter(layers.all(&MASK_PATTERNS, pattern)?.into_iter().map(|pattern| pattern.regex));
    patterns.extend(expectations.patterns.values().map(|forbidden| forbidden.regex.clone()));
    PrivateText::new(layers.all(&MASK_FIELDS, parse::text)?, patterns).ok().context("--mask-fields: there are too many")
}

fn size_from(least: usize, text: &str) -> Result<usize> {
    let size = parse::size(text)?;
    ensure!(size >= least, "must be at least {}MiB", least >> 20);
    Ok(size)
}
