//! Reads the built-in profiles, with a team's `[profiles.NAME]` tables laid over them.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, de::DeserializeOwned};
use toml::{Table, Value};
use twox_hash::XxHash3_64;

use super::{
    Condition, Effect, Limit, Profile, Profiles, Subject, Weight,
    profile::{Identity, version_numbers},
    responses,
    schema::ROOT,
};
use crate::protocol::subschemas::{BY_KEY, IN_PLACE};

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("data/", $name, ".toml")))),*] };
}

pub(super) const BUILT_IN: &[(&str, &str)] = files![
    "ai-sdk" "amazon-q" "anthropic-api" "bedrock" "chatgpt" "claude-ai" "claude-code" "cline" "codex" "copilot-studio"
    "cursor" "fastmcp" "gemini-api" "gemini-cli" "goose" "langchain" "llama-index" "mastra" "openai-agents" "openai-api"
    "openai-api-strict" "python-sdk-1" "python-sdk-2" "strands" "typescript-sdk-1" "typescript-sdk-2" "vscode" "windsurf"
];

const CONFIGURED: &str = "your configuration";
/// The keys of a limit that are not its condition's.
const COMMON_KEYS: [&str; 9] = ["effect", "weight", "does", "fix", "note", "before", "measured", "source", "seen"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenProfile {
    title: Option<String>,
    #[serde(default)]
    identifies_as: Vec<Identity>,
    #[serde(default)]
    inherits: Vec<String>,
    measured: Option<String>,
    #[serde(default)]
    only_if_named: bool,
    #[serde(default)]
    limits: BTreeMap<String, Table>,
}

#[derive(Deserialize)]
struct WrittenLimit {
    effect: Effect,
    #[serde(default)]
    weight: Weight,
    does: Option<String>,
    fix: Option<String>,
    note: Option<String>,
    before: Option<String>,
    #[serde(default)]
    measured: bool,
    source: String,
    seen: Option<String>,
}

type LimitTables = BTreeMap<String, Table>;

/// The profiles as they are written.
struct Sources {
    profiles: BTreeMap<String, WrittenProfile>,
    /// The limits that a team has added or changed, by the profile's name.
    changes: BTreeMap<String, LimitTables>,
}

impl Profiles {
    /// An error starts with the name of the profile at fault.
    pub fn new(overrides: &BTreeMap<String, Table>) -> Result<Self> {
        let sources = Sources::read(overrides)?;
        let mut conditions = Conditions::default();
        let mut all = Vec::new();
        for (name, written) in &sources.profiles {
            let mut limits = Vec::new();
            for (id, table) in sources.limits(name, &mut Vec::new())? {
                limits.push(read_limit(&id, table, &mut conditions).with_context(|| format!("{name}.limits.{id}"))?);
            }
            limits.sort_by_key(|limit| (limit.weight, limit.effect));
            all.push(Profile {
                name: name.as_str().into(),
                title: written.title.clone().unwrap_or(name.clone()),
                identities: written.identifies_as.clone(),
                measured: written.measured.clone(),
                only_if_named: written.only_if_named,
                is_built_in: BUILT_IN.iter().any(|(known, _)| known == name),
                limits,
            });
        }
        let conditions = conditions.read;
        Ok(Self {
            limits_by_condition: super::limits_by_condition(&all, conditions.len()),
            all,
            digest: XxHash3_64::oneshot(format!("{overrides:?}").as_bytes()),
            safe_result_bytes: conditions.iter().filter_map(responses::safe_bytes).min().unwrap_or(usize::MAX),
            shortest_timeout: conditions.iter().filter_map(responses::timeout).min().unwrap_or(Duration::MAX),
            conditions,
        })
    }
}

impl Sources {
    fn read(overrides: &BTreeMap<String, Table>) -> Result<Self> {
        let mut tables = BTreeMap::new();
        for (name, text) in BUILT_IN {
            tables.insert(name.to_string(), text.parse::<Table>().context(*name)?);
        }
        let mut changes = BTreeMap::new();
        for (name, table) in overrides {
            let is_word = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'));
            ensure!(is_word && !name.is_empty(), "{name}: name a profile with small letters, digits, - and _");
            ensure!(name != "all", "all: `--clients all` means every profile, so choose another name");
            changes.insert(name.clone(), typed::<WrittenProfile>(table.clone()).context(name.clone())?.limits);
            let rest = table.clone().into_iter().filter(|(key, _)| key != "limits");
            tables.entry(name.clone()).or_default().extend(rest);
        }
        let mut profiles = BTreeMap::new();
        for (name, table) in tables {
            let profile: WrittenProfile = typed(table).context(name.clone())?;
            let has_parts = |identity: &Identity| identity.name.is_some() || identity.user_agent.is_some();
            ensure!(profile.identifies_as.iter().all(has_parts), "{name}.identifies_as: give a name or a user_agent");
            profiles.insert(name, profile);
        }
        Ok(Self { profiles, changes })
    }

    /// Those that it inherits, then its own, then the team's changes. `heirs` are the profiles that led here.
    fn limits(&self, name: &str, heirs: &mut Vec<String>) -> Result<LimitTables> {
        let profile = &self.profiles[name];
        ensure!(!heirs.iter().any(|heir| heir == name), "{name}.inherits: it inherits from itself");
        heirs.push(name.to_owned());
        let mut limits = LimitTables::new();
        for parent in &profile.inherits {
            ensure!(self.profiles.contains_key(parent), "{name}.inherits: there is no profile `{parent}`");
            for (id, limit) in self.limits(parent, heirs)? {
                // Two parents may each have a limit of one name, and both hold.
                let id = if limits.contains_key(&id) { format!("{parent}-{id}") } else { id };
                limits.insert(id, limit);
            }
        }
        heirs.pop();

        for (id, own) in &profile.limits {
            let mut limit = own.clone();
            if limit.contains_key("measured") {
                limit.insert("source".into(), profile.title.as_deref().unwrap_or(name).into());
                limit.extend(
                    profile.measured.iter().map(|version| ("seen".into(), format!("version {version}").into())),
                );
            }
            limits.insert(id.clone(), limit);
        }
        for (id, change) in self.changes.get(name).into_iter().flatten() {
            apply(&mut limits, id, change.clone()).with_context(|| format!("{name}.limits.{id}"))?;
        }
        Ok(limits)
    }
}

/// A change with `when` is a whole limit. One without changes the keys that it has.
fn apply(limits: &mut LimitTables, id: &str, mut change: Table) -> Result<()> {
    let is_off = match change.remove("off") {
        None => false,
        Some(Value::Boolean(is_off)) => is_off,
        Some(_) => bail!("`off` must be true or false"),
    };
    let known = limits.remove(id);
    let mut limit = if change.contains_key("when") {
        Table::new()
    } else {
        known.context("the profile has no limit of this name, and a new one needs `when` and `effect`")?
    };
    if is_off {
        return Ok(());
    }
    if !change.is_empty() {
        limit.remove("measured");
        limit.remove("seen");
        limit.insert("source".into(), CONFIGURED.into());
    }
    limit.extend(change);
    limits.insert(id.to_owned(), limit);
    Ok(())
}

#[derive(Default)]
struct Conditions {
    written: Vec<Table>,
    read: Vec<Condition>,
}

impl Conditions {
    fn index_of(&mut self, table: Table) -> Result<usize> {
        if let Some(index) = self.written.iter().position(|known| *known == table) {
            return Ok(index);
        }
        let condition = typed(table.clone())?;
        match &condition {
            Condition::PropertyName { allowed: None, refused: None, .. } => bail!("give `allowed` or `refused`"),
            Condition::Keyword(keyword) if keyword.keywords.is_empty() => bail!("`keywords` is empty"),
            Condition::Keyword(keyword) => {
                let is_place = |place: &str| place == ROOT || BY_KEY.contains(&place) || IN_PLACE.contains(&place);
                if let Some(place) = keyword.at.iter().find(|place| !is_place(place)) {
                    bail!("`at` takes `{ROOT}` and keywords that hold schemas, and not `{place}`");
                }
            }
            Condition::Registration { ways } if ways.is_empty() => bail!("`ways` is empty"),
            _ => {}
        }
        self.read.push(condition);
        self.written.push(table);
        Ok(self.read.len() - 1)
    }
}

fn read_limit(id: &str, table: Table, conditions: &mut Conditions) -> Result<Limit> {
    let (common, condition): (Table, Table) = table.into_iter().partition(|(key, _)| COMMON_KEYS.contains(&&**key));
    let condition = conditions.index_of(condition)?;
    let WrittenLimit { effect, weight, does, fix, note, before, measured, source, seen } = typed(common)?;
    ensure!(before.iter().all(|version| version_numbers(version).is_some()), "`before` must be such as \"2.1.7\"");
    let is_possible = match conditions.read[condition].subject() {
        Subject::Tools => {
            matches!(effect, Effect::LosesList | Effect::DropsTool | Effect::FailsCall | Effect::AltersTool)
        }
        Subject::Result => matches!(effect, Effect::FailsCall | Effect::AltersResult),
        Subject::Time => effect == Effect::TimesOut,
        Subject::SignIn => effect == Effect::CannotSignIn,
        Subject::Rule => true,
    };
    ensure!(is_possible, "this `effect` cannot follow from this `when`; docs/profiles.md pairs them");
    Ok(Limit {
        id: id.to_owned(),
        condition,
        effect,
        weight,
        does,
        fix,
        note,
        before,
        is_measured: measured,
        source,
        seen,
    })
}

fn typed<T: DeserializeOwned>(mut table: Table) -> Result<T> {
    // TOML has a type of its own for a date without quotes.
    if let Some(Value::Datetime(date)) = table.get("seen") {
        table.insert("seen".into(), date.to_string().into());
    }
    table.try_into().map_err(|error| anyhow!("{}", error.to_string().trim()))
}
