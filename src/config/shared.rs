//! What many upstreams have in common is made once for each loading of the configuration, and shared.

use std::cell::RefCell;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use rustls::RootCertStore;

use super::file::ConfigFile;
use super::{parse, profiles, silences};
use crate::audit::pin::Pin;
use crate::audit::profiles::Profiles;
use crate::output::Silence;
use crate::protocol::secrets::Pattern;

pub struct SharedValues {
    pub silences: Arc<[Silence]>,
    pub profiles: Arc<Profiles>,
    pub pins: Cache<PathBuf, Arc<Pin>>,
    pub roots: Cache<PathBuf, Arc<RootCertStore>>,
    patterns: Cache<String, Pattern>,
}

impl SharedValues {
    pub fn new(file: &ConfigFile) -> Result<Self> {
        Ok(Self {
            silences: file.silences.iter().map(silences::silence).collect::<Result<_>>()?,
            profiles: profiles::load(file)?,
            pins: Cache::new(),
            roots: Cache::new(),
            patterns: Cache::new(),
        })
    }

    pub fn pattern(&self, text: &str) -> Result<Pattern> {
        self.patterns.get_or_make(text, || parse::pattern(text))
    }
}

pub struct Cache<K, V>(RefCell<HashMap<K, V>>);

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    fn new() -> Self {
        Self(RefCell::default())
    }

    pub fn get_or_make(&self, key: impl Into<K>, make: impl FnOnce() -> Result<V>) -> Result<V> {
        let key = key.into();
        if let Some(made) = self.0.borrow().get(&key) {
            return Ok(made.clone());
        }
        let made = make()?;
        self.0.borrow_mut().insert(key, made.clone());
        Ok(made)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn upstreams_share_their_silences_and_a_pin_that_they_both_name() {
        let folder = tempfile::tempdir().unwrap();
        let [usual, own] = ["usual.json", "own.json"].map(|name| folder.path().join(name));
        std::fs::write(&usual, r#"{"version": 1, "tools": []}"#).unwrap();
        std::fs::copy(&usual, &own).unwrap();
        let text = format!(
            "pin = {usual:?}
            silences = [{{ tool = 'add', reason = 'known' }}]
            upstreams.a = {{ url = 'http://a.test', hosts = 'a.test' }}
            upstreams.b = {{ url = 'http://b.test', hosts = 'b.test' }}
            upstreams.c = {{ url = 'http://c.test', hosts = 'c.test', pin = {own:?} }}"
        );
        let config = Config::from_toml(&text).unwrap();
        let [a, b, c] = [0, 1, 2].map(|index| config.upstreams[index].audit.clone());
        assert!(a.policy.silences.len() == 1 && Arc::ptr_eq(&a.policy.silences, &c.policy.silences));
        let [a, b, c] = [a, b, c].map(|audit| audit.settings.pin.unwrap());
        assert!(Arc::ptr_eq(&a, &b) && !Arc::ptr_eq(&a, &c));
    }
}
