//! The members of `params` and of a result that much of the audit asks for, found in one walk.

use super::{json::Json, meta, method::Method, probing};

#[derive(Default)]
pub struct ParamsFields<'a> {
    /// What the method acts on: a tool's or a prompt's name, or a resource's URI.
    pub name: Json<'a>,
    pub arguments: Json<'a>,
    /// It is a later step of a multi round-trip request.
    pub is_follow_up: bool,
    /// Under 2025-11-25, it asks to be run as a task.
    pub asks_for_task: bool,
    pub meta: Json<'a>,
    // The rest is from `_meta`.
    pub version: Json<'a>,
    pub client_info: Json<'a>,
    pub client_capabilities: Json<'a>,
    pub log_level: Json<'a>,
    pub progress_token: Json<'a>,
    pub trace_parent: Json<'a>,
    /// A probe made it wrong on purpose.
    pub is_deliberate: bool,
}

impl<'a> ParamsFields<'a> {
    pub fn read(method: Method, params: Json<'a>) -> Self {
        let mut fields = Self::default();
        for (key, value) in params.members() {
            match &*key {
                "_meta" => fields.read_meta(value),
                "arguments" => fields.arguments = value,
                "requestState" | "inputResponses" => fields.is_follow_up = true,
                "task" => fields.asks_for_task = value.is_object(),
                key if Some(key) == method.name_field() => fields.name = value,
                _ => {}
            }
        }
        fields
    }

    fn read_meta(&mut self, json: Json<'a>) {
        self.meta = json;
        for (key, value) in json.members() {
            match &*key {
                meta::VERSION => self.version = value,
                meta::CLIENT_INFO => self.client_info = value,
                meta::CLIENT_CAPABILITIES => self.client_capabilities = value,
                meta::LOG_LEVEL => self.log_level = value,
                "progressToken" => self.progress_token = value,
                "traceparent" => self.trace_parent = value,
                probing::DELIBERATE_META => self.is_deliberate = true,
                _ => {}
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct ResultFields<'a> {
    pub result_type: Json<'a>,
    pub task: Json<'a>,
    pub content: Json<'a>,
    pub structured: Json<'a>,
    pub is_error: Json<'a>,
    pub meta: Json<'a>,
}

impl<'a> ResultFields<'a> {
    pub fn read(result: Json<'a>) -> Self {
        let mut fields = Self::default();
        for (key, value) in result.members() {
            match &*key {
                "resultType" => fields.result_type = value,
                "task" => fields.task = value,
                "content" => fields.content = value,
                "structuredContent" => fields.structured = value,
                "isError" => fields.is_error = value,
                "_meta" => fields.meta = value,
                _ => {}
            }
        }
        fields
    }

    /// Whether it is a task's handle as 2025-11-25 gives it, and not a result with a field of that name.
    pub fn is_legacy_task(&self) -> bool {
        self.task.is_object() && (self.task.get("taskId").exists() || !self.content.exists())
    }

    /// Whether its `resultType` is none of the core protocol's or of the tasks extension's.
    pub fn has_unknown_type(&self) -> bool {
        self.result_type.str().is_some_and(|name| !matches!(&*name, "complete" | "input_required" | "task"))
    }
}
