//! The TOML file's structure: which tables and keys exist.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use toml::{Table, Value};

use super::expectations::{PATTERN_KEYS, TOOL_KEYS};
use super::options::{self, NAME, UPSTREAM};
use crate::util::input::{self, toml_mistake};
use crate::util::text::nearest;

/// What `upstream` is called inside an `[upstreams.NAME]` table.
pub const URL_KEY: &str = "url";

/// A table whose keys are all known.
#[derive(Default)]
pub struct Section {
    /// Starts an error about one of its keys, such as `lookout.toml: upstreams.staging.`.
    pub place: String,
    pub values: Table,
    pub rules: BTreeMap<String, Table>,
    pub tools: BTreeMap<String, Section>,
    pub patterns: BTreeMap<String, Section>,
}

#[derive(Default)]
pub struct ConfigFile {
    /// Relative paths in the file start here.
    pub folder: PathBuf,
    pub top: Section,
    pub upstreams: BTreeMap<String, Section>,
    pub silences: Vec<Section>,
    pub profiles: BTreeMap<String, Table>,
}

impl ConfigFile {
    pub fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let text = input::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&text, path)
    }

    /// It says something, and nothing that only the proxy reads.
    pub fn is_only_about_the_audit(&self) -> bool {
        let Section { values, rules, tools, patterns, .. } = &self.top;
        let entries =
            values.len() + rules.len() + tools.len() + patterns.len() + self.silences.len() + self.profiles.len();
        entries > 0 && !options::of_groups(|group| !group.audit).any(|option| values.contains_key(option.key))
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let name = path.display();
        let table: Table = text.parse().map_err(|error| anyhow!("{name}, {}", toml_mistake(text, &error)))?;

        let keys = options::of_groups(|_| true).map(|option| option.key);
        let keys: Vec<_> = keys.chain(["rules", "tools", "patterns", "upstreams", "silences", "profiles"]).collect();
        let mut top = Section::new(format!("{name}: "), table, &keys)?;
        top.take_expectations()?;

        let keys = options::of_groups(|group| group.per_upstream).map(|option| option.key);
        let keys = keys.filter(|key| ![UPSTREAM.key, NAME.key].contains(key));
        let keys: Vec<_> = keys.chain([URL_KEY, "rules", "tools", "patterns"]).collect();
        let mut upstreams = BTreeMap::new();
        for (upstream, table) in top.take_tables("upstreams", "NAME")? {
            let mut section = Section::new(format!("{name}: upstreams.{upstream}."), table, &keys)?;
            section.take_expectations()?;
            upstreams.insert(upstream, section);
        }

        let listed: Vec<Table> = match top.values.remove("silences") {
            Some(value) => {
                value.try_into().ok().with_context(|| format!("{name}: start each silence with [[silences]]"))?
            }
            None => Vec::new(),
        };
        let silences = (1..)
            .zip(listed)
            .map(|(number, table)| Section::new(format!("{name}: silence {number}: "), table, super::silences::KEYS))
            .collect::<Result<_>>()?;

        let profiles = top.take_tables("profiles", "NAME")?;
        Ok(Self { folder: path.parent().unwrap_or(Path::new("")).to_owned(), top, upstreams, silences, profiles })
    }
}

impl Section {
    fn new(place: String, table: Table, known: &[&str]) -> Result<Self> {
        let mut values = Table::new();
        for (written, value) in table {
            let key = written.replace('-', "_");
            if !known.contains(&key.as_str()) {
                bail!("{place}{written}: {}", unknown_key(&key, known));
            }
            if values.insert(key, value).is_some() {
                bail!("{place}{written}: set twice, with - and with _");
            }
        }
        let mut section = Self { place, values, ..Self::default() };
        section.rules = section.take_tables("rules", "RULE-ID")?;
        Ok(section)
    }

    fn take_expectations(&mut self) -> Result<()> {
        self.tools = self.take_sections("tools", TOOL_KEYS)?;
        self.patterns = self.take_sections("patterns", PATTERN_KEYS)?;
        Ok(())
    }

    fn take_sections(&mut self, key: &str, known: &[&str]) -> Result<BTreeMap<String, Self>> {
        let mut sections = BTreeMap::new();
        for (name, table) in self.take_tables(key, "NAME")? {
            let place = format!("{}{key}.{name}.", self.place);
            let is_stray = |(inner, value): &(&String, &Value)| value.is_table() && nearest(inner, ["rules"]).is_none();
            if let Some((inner, _)) = table.iter().find(is_stray) {
                bail!("{place}{inner}: a name with a dot needs quotes, as in [{key}.\"{name}.{inner}\"]");
            }
            sections.insert(name, Self::new(place, table, known)?);
        }
        Ok(sections)
    }

    fn take_tables(&mut self, key: &str, placeholder: &str) -> Result<BTreeMap<String, Table>> {
        let tables = self.values.remove(key).map_or(Ok(BTreeMap::new()), Value::try_into);
        tables.ok().with_context(|| format!("{}{key}: expected tables such as [{key}.{placeholder}]", self.place))
    }
}

fn unknown_key(key: &str, known: &[&str]) -> String {
    if key == UPSTREAM.key && known.contains(&URL_KEY) {
        return format!("unknown key; did you mean `{URL_KEY}`?");
    }
    if options::of_groups(|_| true).any(|option| option.key == key) {
        return "this key belongs at the top of the file, above every [table]".into();
    }
    match nearest(key, known.iter().copied()) {
        Some(meant) => format!("unknown key; did you mean `{meant}`?"),
        None => "unknown key; docs/configuration.md lists them all".into(),
    }
}
