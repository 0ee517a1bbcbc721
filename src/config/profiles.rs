//! The `[profiles.NAME]` tables, and the names that `--clients` takes.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::file::ConfigFile;
use crate::audit::profiles::{Condition, Profiles};
use crate::rules;

pub fn load(file: &ConfigFile) -> Result<Arc<Profiles>> {
    if file.profiles.is_empty() {
        return Ok(Profiles::built_in());
    }
    let place = format!("{}profiles", file.top.place);
    let profiles = Profiles::new(&file.profiles).map_err(|mistake| anyhow!("{place}.{mistake:#}"))?;
    for profile in &profiles.all {
        for limit in &profile.limits {
            if let Condition::Rule { rule, .. } = profiles.condition(limit) {
                rules::find(rule).with_context(|| format!("{place}.{}.limits.{}", profile.name, limit.id))?;
            }
        }
    }
    Ok(profiles.into())
}

/// The profiles that one word of `--clients` stands for.
pub fn named(profiles: &Profiles, word: &str) -> Result<Vec<Arc<str>>> {
    if word.eq_ignore_ascii_case("all") {
        let usual = profiles.all.iter().filter(|profile| !profile.only_if_named);
        return Ok(usual.map(|profile| profile.name.clone()).collect());
    }
    Ok(vec![profiles.find(word)?.name.clone()])
}
