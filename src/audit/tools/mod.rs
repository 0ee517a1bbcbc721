//! Tool lists: each tool, each page, and the whole.

mod arguments;
mod choices;
mod compiled;
mod cost;
mod diff;
mod edit;
mod fingerprint;
mod formats;
mod schema;

use std::{
    borrow::Cow,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use arc_swap::ArcSwapOption;
pub use arguments::{ArgumentCheck, ArgumentJob};
pub use compiled::{OutputValidity, Schemas};
pub use diff::{Difference, diff};
pub use fingerprint::fingerprint;
use foldhash::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;
pub use schema::{Validity, schema_fault};
use serde_json::Value;

use super::{
    Key, Secrets, Time,
    memory::Weigh,
    pin::Pin,
    profiles::{
        Profiles,
        tool_list::{self, Hits},
    },
    rule::{Finding, RuleSet},
};
use crate::protocol::{
    json::{Document, Json},
    mirror::{MirroredParameter, mirrored_parameters},
    revision::Revision,
    secrets::Prescan,
};

/// The parts of a definition that reach the model or bind a caller. A change elsewhere is no change of the list.
pub const COMPARED: [&str; 6] = ["name", "title", "description", "inputSchema", "outputSchema", "annotations"];
/// Without a session nothing tells us of a change, so a list or a capability is trusted only this long.
pub const SESSIONLESS_TRUST: Duration = Duration::from_secs(3600);
/// A definition is handled as a tree, which takes some hundred bytes for each value.
pub const MAX_DEFINITION_VALUES: usize = 50_000;
const MAX_META_NUMBERS: usize = 8;

/// Whether a tool of 2025-11-25 runs as a task.
#[derive(Clone, Copy, PartialEq)]
pub enum TaskSupport {
    Forbidden,
    Optional,
    Required,
}

pub struct Tool {
    pub name: Arc<str>,
    pub mirrored: Vec<MirroredParameter>,
    pub has_output_schema: bool,
    pub task_support: TaskSupport,
    /// What the table of schemas last gave, and when. Without it all calls of one tool would meet at one lock.
    recent_schemas: ArcSwapOption<(Weak<Schemas>, Time)>,
    /// The compared parts, as JSON.
    definition: Box<str>,
    /// The whole numbers in its `_meta`, by the hash of their keys. Some clients read their limits there.
    meta_numbers: Box<[(u64, usize)]>,
    compile_cost: Duration,
    digest: u64,
    /// Of the description and the input, which a renamed tool keeps.
    likeness: u64,
    revision: Revision,
}

impl Tool {
    pub fn read(json: Json, revision: Revision) -> Option<Self> {
        let parts = || json.members().filter(|(key, value)| COMPARED.contains(&&**key) && value.has_value());
        let definition: Value = parts().map(|(key, value)| (key, value.to_value())).collect();
        let definition = definition.to_string();
        let meta_number = |(key, value): (Cow<str>, Json)| Some((key_hash(&key), value.integer()?.try_into().ok()?));
        Some(Self {
            name: json.get("name").str()?.into(),
            mirrored: mirrored_parameters(json.get("inputSchema")),
            has_output_schema: json.get("outputSchema").is_object(),
            task_support: match json.get("execution").get("taskSupport").str().as_deref() {
                Some("required") => TaskSupport::Required,
                Some("optional") => TaskSupport::Optional,
                _ => TaskSupport::Forbidden,
            },
            recent_schemas: ArcSwapOption::empty(),
            compile_cost: compiled::compile_cost(&definition),
            definition: definition.into(),
            meta_numbers: json.get("_meta").members().filter_map(meta_number).take(MAX_META_NUMBERS).collect(),
            digest: COMPARED.iter().map(|key| json.get(key)).fold(0, |chain, part| part.digest(chain)),
            likeness: json.get("inputSchema").digest(json.get("description").digest(0)),
            revision,
        })
    }

    pub fn definition(&self) -> Value {
        serde_json::from_str(&self.definition).unwrap_or_default()
    }

    pub fn json(&self) -> &str {
        &self.definition
    }

    pub fn key(&self) -> Key {
        Key::default().with((self.digest, self.revision))
    }

    pub fn meta_number(&self, key: &str) -> Option<usize> {
        self.meta_numbers.iter().find(|(hash, _)| *hash == key_hash(key)).map(|(_, number)| *number)
    }

    /// Whether the specification allows its name and its schemas.
    pub fn is_legal(&self) -> bool {
        let Ok(document) = Document::parse(self.definition.as_bytes()) else { return false };
        let [input, output] = document.root().pick(["inputSchema", "outputSchema"]);
        let is_valid = |schema: Json| !schema.is_object() || schema_fault(schema, self.revision).flatten().is_none();
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
        (1..=128).contains(&self.name.len())
            && self.name.bytes().all(is_plain)
            && input.get("type").is("object")
            && is_valid(input)
            && is_valid(output)
    }

    pub fn is_defined_like(&self, other: &Self) -> bool {
        self.digest == other.digest
    }

    /// Servers may leave the `outputSchema` out of a list for a revision that does not know it.
    pub fn predates_output_schemas(&self) -> bool {
        self.revision < Revision::V2025_06_18
    }

    fn weight(&self) -> usize {
        let mirrored = self.mirrored.iter().map(MirroredParameter::weight).sum::<usize>();
        // With its place in a list and in an index by name.
        2 * size_of::<Self>() + self.name.len() + self.definition.len() + mirrored
    }
}

fn key_hash(key: &str) -> u64 {
    twox_hash::XxHash3_64::oneshot(key.as_bytes())
}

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

    pub(super) fn set_superseded(&self, is_superseded: bool) {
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
