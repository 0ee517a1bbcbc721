//! Finds an option's value: an upstream's own table, then flag or variable, file, default.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use toml::Value;

use super::file::{ConfigFile, Section, URL_KEY};
use super::flags::Given;
use super::options::{Arity, HOSTS, Opt, PATHS, UPSTREAM, UPSTREAM_SOCKET};
use super::shared::SharedValues;
use super::tunings::tune;
use crate::audit::rule::Tunings;

#[derive(Clone, Copy)]
pub struct Layers<'a> {
    pub flags: &'a BTreeMap<&'static str, Given>,
    pub file: &'a ConfigFile,
    pub shared: &'a SharedValues,
    pub upstream: Option<&'a Section>,
}

impl<'a> Layers<'a> {
    /// The file's top, and then the upstream's own table.
    pub fn sections(&self) -> impl Iterator<Item = &'a Section> + use<'a> {
        [&self.file.top].into_iter().chain(self.upstream)
    }

    pub fn all<T>(&self, option: &Opt, parse: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
        self.each(option, |text, _| parse(text))
    }

    pub fn get<T>(&self, option: &Opt, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        Ok(self.all(option, parse)?.pop())
    }

    /// For an option that has a default.
    pub fn value<T>(&self, option: &Opt, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
        self.get(option, parse)?.with_context(|| format!("--{} is missing", option.flag()))
    }

    pub fn paths(&self, option: &Opt) -> Result<Vec<PathBuf>> {
        self.each(option, |text, folder| Ok(folder.join(text)))
    }

    /// Loads the file that an option names.
    pub fn load<T>(&self, option: &Opt, load: impl Fn(&Path) -> Result<T>) -> Result<Option<T>> {
        let loaded = self.each(option, |text, folder| {
            // It would be printed as the name of a missing file.
            if text.contains("-----BEGIN") {
                bail!("expected a file's path, not its content");
            }
            let path = folder.join(text);
            load(&path).with_context(|| format!("cannot use {}", path.display()))
        });
        Ok(loaded?.pop())
    }

    /// The `[rules.ID]` tables, with an upstream's own laid over them key by key.
    pub fn tunings(&self) -> Result<Tunings> {
        let mut tunings = Tunings::default();
        for section in self.sections() {
            tune(&mut tunings, &section.rules).with_context(|| format!("{}rules", section.place))?;
        }
        Ok(tunings)
    }

    /// For each tool that has `[tools.NAME.rules.ID]` tables, those laid over the `usual` ones.
    pub fn tool_tunings(&self, usual: &Tunings) -> Result<BTreeMap<String, Tunings>> {
        let mut all = BTreeMap::new();
        for (name, table) in self.sections().flat_map(|section| &section.tools) {
            if !table.rules.is_empty() {
                let tunings = all.entry(name.clone()).or_insert_with(|| usual.clone());
                tune(tunings, &table.rules).with_context(|| format!("{}rules", table.place))?;
            }
        }
        Ok(all)
    }

    fn each<T>(&self, option: &Opt, parse: impl Fn(&str, &Path) -> Result<T>) -> Result<Vec<T>> {
        let Some((given, folder)) = self.find(option)? else { return Ok(Vec::new()) };
        let parsed = given.texts.iter().map(|text| parse(text.trim(), folder));
        parsed.collect::<Result<_>>().context(given.source)
    }

    fn find(&self, option: &Opt) -> Result<Option<(Given, &Path)>> {
        let in_file = self.file.folder.as_path();
        let here = Path::new("");
        if let Some(section) = self.upstream {
            let key = if option.key == UPSTREAM.key { URL_KEY } else { option.key };
            let own = section.given(key, option.arity)?;
            // What tells upstreams apart is never inherited.
            if own.is_some() || [UPSTREAM.key, UPSTREAM_SOCKET.key, HOSTS.key, PATHS.key].contains(&option.key) {
                return Ok(own.map(|given| (given, in_file)));
            }
        }
        if let Some(given) = self.flags.get(option.key) {
            return Ok(Some((given.clone(), here)));
        }
        if let Some(given) = self.file.top.given(option.key, option.arity)? {
            return Ok(Some((given, in_file)));
        }
        Ok(option.default.map(|text| (Given { source: option.key.into(), texts: vec![text.into()] }, here)))
    }
}

impl Section {
    /// Of a key that is no option, without the spaces around it.
    pub fn value<T>(&self, key: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        self.exact_value(key, |text| parse(text.trim()))
    }

    pub fn exact_value<T>(&self, key: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        let Some(given) = self.given(key, Arity::One)? else { return Ok(None) };
        given.texts.first().map(|text| parse(text)).transpose().context(given.source)
    }

    pub fn list(&self, key: &str) -> Result<Vec<String>> {
        let texts = self.given(key, Arity::List(','))?.map(|given| given.texts).unwrap_or_default();
        Ok(texts.iter().map(|text| text.trim().to_owned()).collect())
    }

    /// A key's value as the text that its flag would take.
    pub fn given(&self, key: &str, arity: Arity) -> Result<Option<Given>> {
        let Some(value) = self.values.get(key) else { return Ok(None) };
        let source = format!("{}{key}", self.place);
        let values = match (value, arity) {
            (Value::Array(values), Arity::List(_)) => values.as_slice(),
            _ => std::slice::from_ref(value),
        };
        let texts = values.iter().map(|value| match value {
            Value::String(text) => Ok(text.clone()),
            Value::Datetime(time) => Ok(time.to_string()),
            Value::Array(_) | Value::Table(_) => bail!("{source}: expected one value, found {}", value.type_str()),
            scalar => Ok(scalar.to_string()),
        });
        let texts = texts.collect::<Result<_>>()?;
        Ok(Some(Given { source, texts }))
    }
}
