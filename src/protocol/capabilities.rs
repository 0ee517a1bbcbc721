//! What a party declared, reduced to the few facts that rules ask about.

use super::{json::Json, method::Method};

#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Capabilities(u16);

const NAMES: [&str; 10] = [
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
];

impl Capabilities {
    pub const ALL: Self = Self(!0);

    pub fn read(json: Json) -> Option<Self> {
        let mut bits = 0;
        for (name, value) in json.members().filter(|(_, value)| value.has_value()) {
            bits |= bit(&name);
            let has = |part| value.get(part).has_value();
            bits |= match &*name {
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
    pub fn to_json(self) -> serde_json::Value {
        let mut declared = serde_json::json!({});
        for name in NAMES.into_iter().filter(|name| self.has(name)) {
            let place = name.split('.').fold(&mut declared, |parent, part| &mut parent[part]);
            *place = serde_json::json!({});
        }
        declared
    }

    pub fn has(self, name: &str) -> bool {
        self.0 & bit(name) != 0
    }
}

fn bit(name: &str) -> u16 {
    NAMES.iter().position(|known| *known == name).map_or(0, |index| 1 << index)
}

/// The capability that a server must declare to serve or send `method`.
pub fn of_server(method: Method) -> Option<&'static str> {
    match method {
        Method::ListTools | Method::CallTool => Some("tools"),
        Method::ListPrompts | Method::GetPrompt => Some("prompts"),
        Method::ListResources | Method::ListTemplates | Method::ReadResource => Some("resources"),
        Method::Log => Some("logging"),
        _ => None,
    }
}

/// The capability that a client must declare to be asked `method`.
pub fn of_client(method: Method, params: Json) -> Option<&'static str> {
    match method {
        Method::ListRoots => Some("roots"),
        Method::Sample if params.get("tools").items().next().is_some() => Some("sampling.tools"),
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
}

impl Subscription {
    pub fn read(filter: Json) -> Self {
        let wants = |key| filter.get(key).bool() == Some(true);
        Self {
            tools: wants("toolsListChanged"),
            prompts: wants("promptsListChanged"),
            resources: wants("resourcesListChanged"),
            updates: filter.get("resourceSubscriptions").items().next().is_some(),
        }
    }

    pub fn allows(self, method: Method) -> bool {
        match method {
            Method::ToolsChanged => self.tools,
            Method::PromptsChanged => self.prompts,
            Method::ResourcesChanged => self.resources,
            Method::ResourceUpdated => self.updates,
            // Extensions add filters of their own.
            Method::Acknowledged | Method::Cancelled | Method::Other => true,
            _ => false,
        }
    }
}
