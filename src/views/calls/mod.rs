//! Recorded calls, for people and for other programs.

pub mod curl;
pub mod har;
mod rebuilt;
mod source;
pub mod text;

use anyhow::{Context, Result, ensure};
pub use source::{CallSource, PageRequest};

use crate::output::{CallId, Captured, RecordedCall};

const NOT_CAPTURED: &str = "only a summary of this call was kept; --capture all keeps every call's headers and bodies";

pub fn not_found(id: CallId) -> String {
    format!("the record has no call {id}: it has made room for newer ones, or was lost in a restart without --data-dir")
}

/// The capture and the URL of a call that can be written as one HTTP exchange, or why it cannot.
fn exchange(call: &RecordedCall) -> Result<(&Captured, &str)> {
    let capture = call.detail.capture.as_ref().context(NOT_CAPTURED)?;
    ensure!(call.summary.subject.http_method.is_some(), "this call went over stdio, and not over HTTP");
    let url = capture.url.as_deref();
    Ok((capture, url.context("this call was answered on another connection, so it is no single HTTP exchange")?))
}
