//! Reads bytes as a HAR file.

use std::{path::Path, sync::LazyLock};

use clap::{ArgMatches, Args, Command, FromArgMatches, ValueEnum};

use crate::{
    config::AuditFlags,
    sources::replay,
    views::report::{Format, render},
};

static NO_FLAGS: LazyLock<ArgMatches> =
    LazyLock::new(|| AuditFlags::augment_args(Command::new("replay")).get_matches_from(["replay"]));

/// Any file gives an error, or a report that every format can show.
pub fn har(input: &[u8]) {
    let Ok(recording) = replay::recording::parse(input, Path::new("fuzz.har")) else { return };
    let Ok(servers) = replay::find(&recording, None) else { return };
    let (audit, process) = AuditFlags::from_arg_matches(&NO_FLAGS).unwrap().load().unwrap();
    let report = replay::play(&servers, &audit, &process).unwrap();
    let format = Format::value_variants()[input.len() % Format::value_variants().len()];
    assert!(!render(&report, format, false).contains('\x1b'));
}
