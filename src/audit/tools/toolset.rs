//! A page of tools, and the complete list that pages add up to.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use foldhash::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;
use serde_json::Value;

use super::{Difference, Tool, diff, fingerprint};
use crate::{
    audit::{
        Key, Secrets,
        memory::Weigh,
        pin::Pin,
        profiles::{
            Profiles,
            tool_list::{self, Hits},
        },
        rule::{Finding, RuleSet},
    },
    protocol::{json::Document, revision::Revision, secrets::Prescan},
};

fn weigh(tools: &[Arc<Tool>]) -> usize {
    tools.iter().map(|tool| tool.weight()).sum()
}

/// The tools of one response and what the rules said of them, so that an unchanged list is not judged again.
pub struct Page {
    pub key: Key,
    pub count: usize,
    pub tools: Vec<Arc<Tool>>,
    pub findings: Vec<(usize, Arc<Finding>)>,
    pub passed: RuleSet,
    /// Of the message that first brought it.
    pub prescan: Prescan,
    /// Secrets of that exchange which it holds. A later exchange would not know them.
    pub echoed: Option<Arc<Secrets>>,
}

impl Weigh for Arc<Page> {
    fn heap_bytes(&self) -> usize {
        let text = |finding: &Finding| finding.message.len() + finding.evidence.as_ref().map_or(0, String::len);
        let findings = self.findings.iter().map(|(_, finding)| 512 + text(finding));
        weigh(&self.tools) + findings.chain(self.echoed.iter().map(|secrets| secrets.weight())).sum::<usize>()
    }
}

/// A complete list.
pub struct Toolset {
    pub tools: Vec<Arc<Tool>>,
    /// Digests of the definitions in any order, and of the order of their names.
    pub content: u64,
    pub order: u64,
    pub duplicate: Option<Arc<str>>,
    /// Those of its pages.
    pub echoed: Vec<Arc<Secrets>>,
    by_name: HashMap<Arc<str>, usize>,
    fingerprint: OnceLock<String>,
    is_superseded: AtomicBool,
    against_pin: Mutex<Option<(u64, Arc<[Difference]>)>>,
    against_profiles: Mutex<Option<(u64, Arc<[Hits]>)>>,
    hits_weight: AtomicUsize,
}

impl Weigh for Arc<Toolset> {
    fn heap_bytes(&self) -> usize {
        weigh(&self.tools) + self.hits_weight() + self.echoed.iter().map(|secrets| secrets.weight()).sum::<usize>()
    }
}

impl Toolset {
    pub fn new(tools: Vec<Arc<Tool>>) -> Self {
        let (mut by_name, mut duplicate) = (HashMap::default(), None);
        for (index, tool) in tools.iter().enumerate() {
            if by_name.insert(tool.name.clone(), index).is_some() {
                duplicate = Some(tool.name.clone());
            }
        }
        Self {
            content: tools.iter().fold(0, |sum, tool| sum.wrapping_add(tool.digest)),
            order: tools
                .iter()
                .fold(0, |chain, tool| twox_hash::XxHash3_64::oneshot_with_seed(chain, tool.name.as_bytes())),
            duplicate,
            echoed: Vec::new(),
            by_name,
            fingerprint: OnceLock::new(),
            is_superseded: AtomicBool::new(false),
            against_pin: Mutex::default(),
            against_profiles: Mutex::default(),
            hits_weight: AtomicUsize::new(0),
            tools,
        }
    }

    pub fn join(pages: &[Arc<Page>]) -> Self {
        let echoed = pages.iter().filter_map(|page| page.echoed.clone()).collect();
        Self { echoed, ..Self::new(pages.iter().flat_map(|page| page.tools.iter().cloned()).collect()) }
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools.get(*self.by_name.get(name)?)
    }

    pub fn definitions(&self) -> impl Iterator<Item = Value> {
        self.tools.iter().map(|tool| tool.definition())
    }

    /// The definitions as a JSON array that may be stored.
    pub fn masked_json(&self, secrets: &Secrets) -> String {
        let mut secrets = secrets.clone();
        for echoed in &self.echoed {
            secrets.include(echoed);
        }
        let mut masked = self.tools.iter().map(|tool| secrets.mask(&tool.definition));
        format!("[{}]", masked.join(","))
    }

    /// From such an array.
    pub fn from_json(json: &str) -> Option<Self> {
        let document = Document::parse(json.as_bytes()).ok()?;
        let tools = document.root().items().filter_map(|tool| Tool::read(tool, Revision::default()));
        Some(Self::new(tools.map(Arc::new).collect()))
    }

    pub fn fingerprint(&self) -> &str {
        self.fingerprint.get_or_init(|| {
            let mut sorted = Vec::from_iter(&self.tools);
            sorted.sort_by_key(|tool| &tool.name);
            fingerprint(sorted.into_iter().map(|tool| tool.definition()))
        })
    }

    /// Someone who had this list has since got another, so calls are no longer judged against it.
    pub fn is_superseded(&self) -> bool {
        self.is_superseded.load(Relaxed)
    }

    pub(in crate::audit) fn set_superseded(&self, is_superseded: bool) {
        if self.is_superseded() != is_superseded {
            self.is_superseded.store(is_superseded, Relaxed);
        }
    }

    /// What goes past the limits of known clients. `pages` is how many it came in.
    pub fn hits(&self, profiles: &Profiles, pages: usize) -> Arc<[Hits]> {
        let mut known = self.against_profiles.lock();
        known.take_if(|(digest, _)| *digest != profiles.digest);
        let assess = || {
            let hits = tool_list::assess(profiles, self, pages);
            self.hits_weight.store(hits.iter().map(Hits::weight).sum(), Relaxed);
            (profiles.digest, hits.into())
        };
        known.get_or_insert_with(assess).1.clone()
    }

    /// In bytes. It is 0 until `hits` has been asked.
    pub fn hits_weight(&self) -> usize {
        self.hits_weight.load(Relaxed)
    }

    pub fn differences_from_pin(&self, pin: &Pin) -> Arc<[Difference]> {
        let mut known = self.against_pin.lock();
        known.take_if(|(content, _)| *content != pin.toolset.content);
        known.get_or_insert_with(|| (pin.toolset.content, diff(&pin.toolset, self).into())).1.clone()
    }
}
