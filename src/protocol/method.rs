//! The methods that the specification defines: a closed set, and so safe as a metric label.

macro_rules! methods {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Method { $($variant,)* Other }

        impl Method {
            pub fn parse(name: &str) -> Self {
                match name { $($name => Self::$variant,)* _ => Self::Other }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* Self::Other => "other" }
            }
        }
    };
}

methods! {
    CallTool = "tools/call",
    ListTools = "tools/list",
    Initialize = "initialize",
    Discover = "server/discover",
    Ping = "ping",
    ListPrompts = "prompts/list",
    GetPrompt = "prompts/get",
    ListResources = "resources/list",
    ListTemplates = "resources/templates/list",
    ReadResource = "resources/read",
    Subscribe = "resources/subscribe",
    Unsubscribe = "resources/unsubscribe",
    Listen = "subscriptions/listen",
    Complete = "completion/complete",
    SetLogLevel = "logging/setLevel",
    GetTask = "tasks/get",
    TaskResult = "tasks/result",
    ListTasks = "tasks/list",
    UpdateTask = "tasks/update",
    CancelTask = "tasks/cancel",
    Sample = "sampling/createMessage",
    Elicit = "elicitation/create",
    ListRoots = "roots/list",
    Initialized = "notifications/initialized",
    Cancelled = "notifications/cancelled",
    Progress = "notifications/progress",
    Log = "notifications/message",
    Acknowledged = "notifications/subscriptions/acknowledged",
    ToolsChanged = "notifications/tools/list_changed",
    PromptsChanged = "notifications/prompts/list_changed",
    ResourcesChanged = "notifications/resources/list_changed",
    ResourceUpdated = "notifications/resources/updated",
    RootsChanged = "notifications/roots/list_changed",
    ElicitationComplete = "notifications/elicitation/complete",
    TaskStatus = "notifications/tasks/status",
    TaskChanged = "notifications/tasks",
}

impl Method {
    /// For a paginated method, the field of its result that holds the items.
    pub fn list_field(self) -> Option<&'static str> {
        match self {
            Self::ListTools => Some("tools"),
            Self::ListPrompts => Some("prompts"),
            Self::ListResources => Some("resources"),
            Self::ListTemplates => Some("resourceTemplates"),
            _ => None,
        }
    }

    /// For a method that acts on one named thing, the parameter that names it. Only these may ask for input.
    pub fn name_field(self) -> Option<&'static str> {
        match self {
            Self::CallTool | Self::GetPrompt => Some("name"),
            Self::ReadResource => Some("uri"),
            _ => None,
        }
    }

    pub fn is_handshake(self) -> bool {
        matches!(self, Self::Initialize | Self::Discover)
    }

    pub fn polls_task(self) -> bool {
        matches!(self, Self::GetTask | Self::TaskResult | Self::ListTasks | Self::UpdateTask)
    }

    /// Its params name one task.
    pub fn names_task(self) -> bool {
        matches!(self, Self::GetTask | Self::TaskResult | Self::UpdateTask | Self::CancelTask)
    }

    pub fn announces_list_change(self) -> bool {
        matches!(self, Self::ToolsChanged | Self::PromptsChanged | Self::ResourcesChanged)
    }
}
