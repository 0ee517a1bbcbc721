//! Checks a call's arguments against its tool's schema: at once where that is cheap, and otherwise as a job.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use super::{Schemas, Tool, Validity};
use crate::{
    audit::{Engine, Lease, Time, memory::Memory},
    protocol::json::{Document, Json},
};

/// A cheaper check is done at once, since a job has to copy the arguments and parse them again.
const CHEAP: Duration = Duration::from_micros(100);
/// Schemas that are in use are renewed in their table this often.
const RENEWAL: Duration = Duration::from_secs(1);

pub struct Checked {
    schemas: Arc<Schemas>,
    validity: Validity,
}

#[derive(Default)]
pub enum ArgumentCheck {
    /// The tool is not known.
    #[default]
    Skipped,
    Done(Checked),
    /// The call may have moved to another exchange by the time that its job fills this in.
    Deferred(Arc<OnceLock<Checked>>),
}

pub struct ArgumentJob {
    tool: Arc<Tool>,
    /// As JSON. `None` when only the schemas are wanted.
    arguments: Option<Box<[u8]>>,
    size: usize,
    cost: Duration,
    result: Arc<OnceLock<Checked>>,
    _lease: Lease,
}

impl ArgumentCheck {
    /// With `arguments` of `None`, it only readies the schemas for the result. `size` is that of the message.
    pub(in crate::audit) fn start(
        tool: &Arc<Tool>,
        arguments: Option<Json>,
        size: usize,
        engine: &Engine,
        now: Time,
    ) -> (Self, Option<ArgumentJob>) {
        let mut cost = tool.compile_cost;
        if let Some(schemas) = compiled_schemas(tool, &engine.memory, now) {
            cost = arguments.map_or(Duration::ZERO, |arguments| schemas.input_cost(arguments, size));
            if cost <= CHEAP {
                return (Self::Done(check(schemas, arguments, size)), None);
            }
        } else if let Some(arguments) = arguments {
            cost += Schemas::cost_before_compiling(arguments, tool);
        }
        let text = arguments.map(|arguments| arguments.to_text());
        let mut lease = Lease::default();
        if !lease.resize(&engine.budget, text.as_ref().map_or(0, |text| text.len())) {
            return (Self::Skipped, None);
        }
        let result = Arc::new(OnceLock::new());
        let job =
            ArgumentJob { tool: tool.clone(), arguments: text, size, cost, result: result.clone(), _lease: lease };
        (Self::Deferred(result), Some(job))
    }

    fn checked(&self) -> Option<&Checked> {
        match self {
            Self::Skipped => None,
            Self::Done(checked) => Some(checked),
            Self::Deferred(result) => result.get(),
        }
    }

    pub fn validity(&self) -> &Validity {
        self.checked().map_or(&Validity::Unknown, |checked| &checked.validity)
    }

    pub fn schemas(&self) -> Option<&Schemas> {
        Some(&self.checked()?.schemas)
    }
}

impl ArgumentJob {
    pub fn cost(&self) -> Duration {
        self.cost
    }

    pub fn run(self, memory: &Memory, now: Time) {
        let schemas = compiled_schemas(&self.tool, memory, now).unwrap_or_else(|| {
            let compiled = Arc::new(Schemas::compile(&self.tool));
            memory.schemas.upsert_with(self.tool.key(), now, || compiled, |kept| kept.clone())
        });
        let document = self.arguments.as_deref().and_then(|text| Document::parse(text).ok());
        self.result.get_or_init(|| check(schemas, document.as_ref().map(Document::root), self.size));
    }
}

fn check(schemas: Arc<Schemas>, arguments: Option<Json>, size: usize) -> Checked {
    let validity = match arguments {
        None => Validity::Unknown,
        Some(arguments) if arguments.has_value() => schemas.check_arguments(arguments, size),
        Some(_) => Document::parse(b"{}").map(|none| schemas.check_arguments(none.root(), 0)).unwrap_or_default(),
    };
    Checked { schemas, validity }
}

fn compiled_schemas(tool: &Tool, memory: &Memory, now: Time) -> Option<Arc<Schemas>> {
    if let Some((recent, since)) = tool.recent_schemas.load().as_deref()
        && now - *since < RENEWAL
        && let Some(recent) = recent.upgrade()
    {
        return Some(recent);
    }
    let known = memory.schemas.update(tool.key(), now, |known| known.clone())?;
    tool.recent_schemas.store(Some(Arc::new((Arc::downgrade(&known), now))));
    Some(known)
}
