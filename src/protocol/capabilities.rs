//! What a party declared, reduced to the few facts that rules ask about.

use serde_json::{Value, json};

use super::{json::Json, method::Method};

#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Capabilities(u32);

const NAMES: [&str; 18] = [
    "tools",
    "prompts",
    "resources",
    "logging",
    "roots",
    "sampling",
    "sampling.tools",
    "elicitation",
    "elicitation.form",
    "elicitation.url",
    "completions",
    "resources.subscribe",
    "tools.listChanged",
    "prompts.listChanged",
    "resources.listChanged",
    TOOL_TASKS,
    TASKS_EXTENSION,
    UNKNOWN_EXTENSION,
];
/// A server of 2025-11-25 runs tools as tasks.
pub const TOOL_TASKS: &str = "tasks.requests.tools.call";
pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
const APPS_EXTENSION: &str = "io.modelcontextprotocol/ui";
/// Stands for any extension whose messages we do not know.
pub const UNKNOWN_EXTENSION: &str = "an unknown extension";

impl Capabilities {
    pub const ALL: Self = Self(!0);

    pub fn read(json: Json) -> Option<Self> {
        let mut bits = 0;
        for (name, value) in json.members().filter(|(_, value)| value.has_value()) {
            bits |= bit(&name);
            let has = |part| value.get(part).has_value();
            let flag = |part, name| if value.get(part).bool() == Some(true) { bit(name) } else { 0 };
            bits |= match &*name {
                "tools" => flag("listChanged", "tools.listChanged"),
                "prompts" => flag("listChanged", "prompts.listChanged"),
                "resources" => flag("listChanged", "resources.listChanged") | flag("subscribe", "resources.subscribe"),
                "tasks" if value.get("requests").get("tools").get("call").has_value() => bit(TOOL_TASKS),
                "extensions" => value.members().fold(0, |bits, (name, _)| bits | extension_bit(&name)),
                "sampling" if has("tools") => bit("sampling.tools"),
                "elicitation" if has("url") && has("form") => bit("elicitation.url") | bit("elicitation.form"),
                "elicitation" if has("url") => bit("elicitation.url"),
                "elicitation" => bit("elicitation.form"),
                _ => 0,
            };
        }
        json.is_object().then_some(Self(bits))
    }

    /// A declaration that reads as the same.
    pub fn to_json(self) -> Value {
        let mut declared = json!({});
        for name in NAMES.into_iter().filter(|name| self.has(name)) {
            let path = match name {
                TASKS_EXTENSION => vec!["extensions", name],
                UNKNOWN_EXTENSION => vec!["extensions", "com.example/unknown"],
                _ => name.split('.').collect(),
            };
            let is_flag = matches!(path[..], [_, "listChanged" | "subscribe"]);
            let place = path.into_iter().fold(&mut declared, |parent, part| &mut parent[part]);
            *place = if is_flag { json!(true) } else { json!({}) };
        }
        declared
    }

    pub fn has(self, name: &str) -> bool {
        self.0 & bit(name) != 0
    }
}

fn bit(name: &str) -> u32 {
    NAMES.iter().position(|known| *known == name).map_or(0, |index| 1 << index)
}

fn extension_bit(name: &str) -> u32 {
    match name {
        TASKS_EXTENSION => bit(TASKS_EXTENSION),
        APPS_EXTENSION => 0,
        _ => bit(UNKNOWN_EXTENSION),
    }
}

/// The capability that a server must declare to serve or send `method`.
pub fn of_server(method: Method) -> Option<&'static str> {
    match method {
        Method::ListTools | Method::CallTool => Some("tools"),
        Method::ListPrompts | Method::GetPrompt => Some("prompts"),
        Method::ListResources | Method::ListTemplates | Method::ReadResource => Some("resources"),
        Method::Log | Method::SetLogLevel => Some("logging"),
        Method::Complete => Some("completions"),
        Method::Subscribe => Some("resources.subscribe"),
        Method::ToolsChanged => Some("tools.listChanged"),
        Method::PromptsChanged => Some("prompts.listChanged"),
        Method::ResourcesChanged => Some("resources.listChanged"),
        _ => None,
    }
}

/// The capability that a client must declare to be asked `method`.
pub fn of_client(method: Method, params: Json) -> Option<&'static str> {
    match method {
        Method::ListRoots => Some("roots"),
        Method::Sample if params.get("tools").items().next().is_some() => Some("sampling.tools"),
        Method::Sample if params.get("toolChoice").is_object() => Some("sampling.tools"),
        Method::Sample => Some("sampling"),
        Method::Elicit if params.get("mode").is("url") => Some("elicitation.url"),
        Method::Elicit => Some("elicitation.form"),
        _ => None,
    }
}

/// The notifications that a `subscriptions/listen` request asked for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subscription {
    tools: bool,
    prompts: bool,
    resources: bool,
    updates: bool,
    tasks: bool,
}

impl Subscription {
    pub fn read(filter: Json) -> Self {
        let wants = |key| filter.get(key).bool() == Some(true);
        Self {
            tools: wants("toolsListChanged"),
            prompts: wants("promptsListChanged"),
            resources: wants("resourcesListChanged"),
            updates: filter.get("resourceSubscriptions").items().next().is_some(),
            tasks: filter.get("taskIds").items().next().is_some(),
        }
    }

    pub fn allows(self, method: Method) -> bool {
        match method {
            Method::ToolsChanged => self.tools,
            Method::PromptsChanged => self.prompts,
            Method::ResourcesChanged => self.resources,
            Method::ResourceUpdated => self.updates,
            Method::TaskChanged => self.tasks,
            // Extensions add filters of their own.
            Method::Acknowledged | Method::Cancelled | Method::Other => true,
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::json::Document;

    fn read(declared: &Value) -> Capabilities {
        Capabilities::read(Document::parse(declared.to_string().as_bytes()).ok().unwrap().root()).unwrap()
    }

    #[test]
    fn a_written_declaration_reads_as_the_same() {
        let all = read(&Capabilities::ALL.to_json());
        assert_eq!(Vec::from_iter(NAMES.into_iter().filter(|name| all.has(name))), NAMES);
        let some = json!({"tools": {"listChanged": true}, "resources": {}, "extensions": {TASKS_EXTENSION: {}}});
        assert_eq!(read(&some).to_json(), some);
    }
}
