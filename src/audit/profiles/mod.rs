//! What real clients and model APIs cannot take, though the specification allows it. Each has a profile in `data/`.

mod condition;
mod load;
mod patterns;
mod profile;
pub mod responses;
mod schema;
mod sightings;
#[cfg(test)]
mod tests;
pub mod tool_list;

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use anyhow::{Result, bail};
pub use condition::{Condition, Subject};
pub use profile::{Breach, Effect, Hit, Limit, Profile, Weight};
pub use sightings::{Sighting, Sightings};

use super::{Time, tools::Toolset};
use crate::{protocol::Implementation, util::text::nearest};

static BUILT_IN: LazyLock<Arc<Profiles>> =
    LazyLock::new(|| Profiles::new(&Default::default()).expect("a test loads the built-in profiles").into());

pub struct Profiles {
    /// In the order of their names.
    pub all: Vec<Profile>,
    /// Clients share many limits, so each distinct condition is here once.
    conditions: Vec<Condition>,
    /// For each condition, the limits that have it: the index of a profile, and of the limit in that.
    limits_by_condition: Vec<Vec<(usize, usize)>>,
    /// The same for the same profiles.
    pub digest: u64,
    /// A result of plain text that is no longer than this meets no condition.
    safe_result_bytes: usize,
    pub shortest_timeout: Duration,
}

/// What one message has shown.
pub struct Assessment<'a> {
    pub profiles: &'a Profiles,
    pub subject: Subject,
    pub hits: &'a [tool_list::Hits],
    /// Where the hits are all those of this complete list.
    pub list: Option<&'a Arc<Toolset>>,
    /// With its version.
    pub caller: Option<(&'a Profile, Option<&'a str>)>,
    pub now: Time,
}

impl Profiles {
    pub fn built_in() -> Arc<Self> {
        BUILT_IN.clone()
    }

    /// The error suggests the nearest name.
    pub fn find(&self, name: &str) -> Result<&Profile> {
        if let Some(profile) = self.all.iter().find(|profile| profile.name.eq_ignore_ascii_case(name)) {
            return Ok(profile);
        }
        match nearest(name, self.all.iter().map(|profile| &*profile.name)) {
            Some(meant) => bail!("unknown client `{name}`; did you mean `{meant}`?"),
            None => bail!("unknown client `{name}`; `mcp-lookout clients` lists them"),
        }
    }

    /// The profile of the client that gave this name or `User-Agent`. A team's own profile wins over a built-in one.
    pub fn recognise(&self, client: Option<&Implementation>, user_agent: Option<&str>) -> Option<&Profile> {
        // mcp-remote passes its client's name on, with a remark.
        let name = client.and_then(|client| client.name().split(" (via ").next());
        let matching = self.all.iter().filter(|profile| profile.is_identified_by(name, user_agent));
        matching.min_by_key(|profile| profile.is_built_in)
    }

    pub fn condition(&self, limit: &Limit) -> &Condition {
        &self.conditions[limit.condition]
    }

    pub fn fix<'a>(&'a self, limit: &'a Limit) -> &'a str {
        limit.fix.as_deref().unwrap_or(self.condition(limit).fix())
    }

    /// With the index that a `Hit` and a `Limit` know them by.
    fn conditions_on(&self, subject: Subject) -> impl Iterator<Item = (usize, &Condition)> {
        self.conditions.iter().enumerate().filter(move |(_, condition)| condition.subject() == subject)
    }

    /// Every limit, of any client, that has this condition.
    pub fn limits_with(&self, condition: usize) -> impl Iterator<Item = (&Profile, &Limit)> {
        let places = self.limits_by_condition[condition].iter();
        places.map(|&(profile, limit)| (&self.all[profile], &self.all[profile].limits[limit]))
    }

    /// Without any other client's profile.
    #[cfg(test)]
    pub fn only(mut self, name: &str) -> Self {
        self.all.retain(|profile| *profile.name == *name);
        self.limits_by_condition = limits_by_condition(&self.all, self.conditions.len());
        self
    }
}

fn limits_by_condition(profiles: &[Profile], conditions: usize) -> Vec<Vec<(usize, usize)>> {
    let mut places = vec![Vec::new(); conditions];
    for (profile_index, profile) in profiles.iter().enumerate() {
        for (limit_index, limit) in profile.limits.iter().enumerate() {
            places[limit.condition].push((profile_index, limit_index));
        }
    }
    places
}
