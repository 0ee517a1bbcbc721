//! Reads bytes as the files that users bring: a saved report, tool lists and a configuration.

use clap::ValueEnum;

use crate::{
    audit::{pin, profiles::Profiles, tools::diff},
    config::Config,
    views::report::{Format, baseline, render_judged, saved, verdict::Verdict},
};

/// Any report that can be read is its own baseline, and can be shown in every format.
pub fn report(input: &[u8]) {
    let Ok(report) = saved::parse("input", input) else { return };
    let verdict = Verdict { comparison: Some(baseline::compare(&report, &report)), ..Verdict::default() };
    for format in Format::value_variants() {
        let text = render_judged(&report, &verdict, *format, false);
        assert!(!text.contains('\x1b') && (*format != Format::Html || !text.contains("<script")));
    }
}

/// Two pins, one to a line. Any two can be compared, and any list held against every client's limits.
pub fn tools(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let pins = Vec::from_iter(text.lines().filter_map(|line| pin::parse(line).ok()));
    let [old, new] = &pins[..] else { return };
    assert!(diff(&old.toolset, &new.toolset).iter().all(|one| !(one.is_breaking && one.is_harmless)));
    new.toolset.hits(&Profiles::built_in(), 1);
}

/// Any text is taken or refused.
pub fn config(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    // These keys would have it read whatever file the fuzzer names. An escape could spell one of them.
    if ["pin", "cert", "_ca", "-ca", "key", "\\u", "\\U", "\\x"].iter().any(|word| text.contains(word)) {
        return;
    }
    let _ = Config::from_toml(&text);
}
