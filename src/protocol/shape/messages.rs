//! The params and result of each core method.

use super::{
    Bar, Checked, Field, Mismatch,
    Shape::{self, *},
    content::*,
    flaws, optional, required, tasks, worst,
};
use crate::protocol::{
    Party,
    fields::ResultFields,
    json::Json,
    jsonrpc::{Failure, Invocation, MISSING_CAPABILITY, URL_ELICITATION_REQUIRED},
    meta,
    method::Method,
    revision::Revision::{self, *},
};

const REQUEST_META: Shape = Object(&[
    optional("progressToken", &Id),
    required(meta::VERSION, &Text).modern(),
    required(meta::CLIENT_CAPABILITIES, &CLIENT_CAPABILITIES).modern(),
    optional(meta::CLIENT_INFO, &IMPLEMENTATION).modern(),
    optional(meta::LOG_LEVEL, &LOG_LEVEL).modern(),
]);
const NOTIFICATION_META: Field = optional("_meta", &Object(&[optional(meta::SUBSCRIPTION, &Id).modern()]));
const RESULT_META: Field = optional("_meta", &Object(&[optional(meta::SERVER_INFO, &IMPLEMENTATION).modern()]));
const RESULT_TYPE: Field = required("resultType", &Text).modern();

const URI: Field = required("uri", &Text);
const STATE: Field = optional("requestState", &Text).modern();
const RESPONSES: Field = optional("inputResponses", &INPUT_RESPONSES).modern();
const NEXT_CURSOR: Field = optional("nextCursor", &Text);
const TTL: Field = required("ttlMs", &Count).modern();
const SCOPE: Field = required("cacheScope", &Word(&["public", "private"])).modern();
const INSTRUCTIONS: Field = optional("instructions", &Text);
const FILTER: Shape = Object(&[required(
    "notifications",
    &Object(&[
        optional("toolsListChanged", &Flag),
        optional("promptsListChanged", &Flag),
        optional("resourcesListChanged", &Flag),
        optional("resourceSubscriptions", &TEXTS),
    ]),
)]);

const SAMPLE: Shape = Object(&[
    required("messages", &List(&SAMPLING_MESSAGE)),
    required("maxTokens", &Integer),
    optional("systemPrompt", &Text),
    optional("includeContext", &Word(&["none", "thisServer", "allServers"])),
    optional("temperature", &Number),
    optional("stopSequences", &TEXTS),
    optional("metadata", &OBJECT),
    optional(
        "modelPreferences",
        &Object(&[
            optional("hints", &List(&Object(&[optional("name", &Text)]))),
            optional("costPriority", &Fraction),
            optional("speedPriority", &Fraction),
            optional("intelligencePriority", &Fraction),
        ]),
    ),
    optional("tools", &List(&TOOL)).since(V2025_11_25),
    optional("toolChoice", &Object(&[optional("mode", &Word(&["auto", "none", "required"]))])).since(V2025_11_25),
]);
const ELICIT_FORM: Shape = Object(&[
    required("message", &Text),
    required("requestedSchema", &FORM),
    optional("mode", &Word(&["form"])).since(V2025_11_25),
]);
const ELICIT_URL: Shape = Object(&[
    required("mode", &Word(&["url"])),
    required("message", &Text),
    required("url", &Usable(&Text, flaws::url)),
    required("elicitationId", &Text).legacy(),
]);
const ELICIT: Shape = Changed(&ELICIT_FORM, V2025_11_25, &Either(&[ELICIT_FORM, ELICIT_URL]));
const SAMPLED: Shape = All(&[SAMPLING_MESSAGE, Object(&[required("model", &Text), optional("stopReason", &Text)])]);
const ROOTS: Shape = Object(&[required("roots", &List(&ROOT))]);
// The generated JSON Schema says integer here. The TypeScript schema, which is normative, says number.
const ELICITED: Shape = Object(&[
    required("action", &Word(&["accept", "decline", "cancel"])),
    optional("content", &Map(&Either(&[Text, Number, Flag, TEXTS]))),
]);
const INPUT_REQUEST: Shape = Tagged(
    "method",
    &[
        optional("elicitation/create", &Object(&[required("params", &ELICIT)])),
        optional("sampling/createMessage", &Object(&[required("params", &SAMPLE)])),
        optional("roots/list", &Object(&[optional("params", &Object(&[optional("_meta", &OBJECT)]))])),
    ],
);
pub const INPUT_REQUESTS: Shape = Map(&INPUT_REQUEST);
pub const INPUT_RESPONSES: Shape = Map(&Either(&[SAMPLED, ROOTS, ELICITED]));
const INPUT_REQUIRED: Shape = Object(&[STATE, optional("inputRequests", &INPUT_REQUESTS)]);
pub const TOOL_RESULT: Shape = Object(&[
    required("content", &List(&CONTENT)),
    optional("isError", &Flag),
    optional("structuredContent", &STRUCTURED).since(V2025_06_18),
]);
const EMPTY: Shape = Usable(&OBJECT, flaws::nothing);

/// The shapes of a method's params and result, if `revision` defines the method.
fn shapes(method: Method, revision: Revision) -> Option<(&'static Shape, &'static Shape)> {
    const CURSOR: Shape = Object(&[optional("cursor", &Text)]);
    let (legacy, modern) = (revision.is_legacy(), revision.is_modern());
    if !legacy && !modern {
        return None;
    }
    // A `const` block gives each pair a static lifetime.
    macro_rules! pair {
        ($params:expr, $result:expr) => {{
            const PAIR: (&Shape, &Shape) = (&$params, &$result);
            PAIR
        }};
    }
    Some(match method {
        Method::CallTool => {
            pair!(Object(&[required("name", &Text), optional("arguments", &OBJECT), STATE, RESPONSES]), TOOL_RESULT)
        }
        Method::ListTools => pair!(CURSOR, Object(&[required("tools", &List(&TOOL)), NEXT_CURSOR, TTL, SCOPE])),
        Method::ListPrompts => pair!(CURSOR, Object(&[required("prompts", &List(&PROMPT)), NEXT_CURSOR, TTL, SCOPE])),
        Method::ListResources => {
            pair!(CURSOR, Object(&[required("resources", &List(&RESOURCE)), NEXT_CURSOR, TTL, SCOPE]))
        }
        Method::ListTemplates => {
            pair!(CURSOR, Object(&[required("resourceTemplates", &List(&TEMPLATE)), NEXT_CURSOR, TTL, SCOPE]))
        }
        Method::GetPrompt => pair!(
            Object(&[required("name", &Text), optional("arguments", &Map(&Text)), STATE, RESPONSES]),
            Object(&[
                required("messages", &List(&Object(&[required("role", &ROLE), required("content", &CONTENT)]))),
                optional("description", &Text),
            ])
        ),
        Method::ReadResource => {
            pair!(
                Object(&[URI, STATE, RESPONSES]),
                Object(&[required("contents", &List(&RESOURCE_CONTENTS)), TTL, SCOPE])
            )
        }
        Method::Complete => pair!(
            Object(&[
                required(
                    "ref",
                    &Tagged(
                        "type",
                        &[
                            optional("ref/prompt", &Object(&[required("name", &Text), optional("title", &Text)])),
                            optional("ref/resource", &Object(&[URI])),
                        ],
                    ),
                ),
                required("argument", &Object(&[required("name", &Text), required("value", &Text)])),
                optional("context", &Object(&[optional("arguments", &Map(&Text))])).since(V2025_06_18),
            ]),
            Object(&[required(
                "completion",
                &Object(&[
                    required("values", &ShortList(&Text, 100)),
                    optional("total", &Integer),
                    optional("hasMore", &Flag),
                ]),
            )])
        ),
        Method::Initialize if legacy => pair!(
            Object(&[
                required("protocolVersion", &Text),
                required("capabilities", &CLIENT_CAPABILITIES),
                required("clientInfo", &IMPLEMENTATION),
            ]),
            Object(&[
                required("protocolVersion", &Text),
                required("capabilities", &SERVER_CAPABILITIES),
                required("serverInfo", &IMPLEMENTATION),
                INSTRUCTIONS,
            ])
        ),
        Method::Discover if modern => pair!(
            OBJECT,
            Object(&[
                required("supportedVersions", &TEXTS),
                required("capabilities", &SERVER_CAPABILITIES),
                INSTRUCTIONS,
                TTL,
                SCOPE,
            ])
        ),
        Method::Listen if modern => {
            pair!(FILTER, Object(&[required("_meta", &Object(&[required(meta::SUBSCRIPTION, &Id)]))]))
        }
        Method::Acknowledged if modern => pair!(FILTER, OBJECT),
        Method::Subscribe | Method::Unsubscribe if legacy => pair!(Object(&[URI]), EMPTY),
        Method::SetLogLevel if legacy => pair!(Object(&[required("level", &LOG_LEVEL)]), EMPTY),
        Method::Ping | Method::Initialized | Method::RootsChanged if legacy => pair!(OBJECT, EMPTY),
        Method::GetTask if revision >= V2025_11_25 => pair!(tasks::NAMED, tasks::STATUS),
        Method::CancelTask if revision >= V2025_11_25 => pair!(tasks::NAMED, tasks::CANCELLED),
        Method::TaskResult if revision == V2025_11_25 => pair!(tasks::NAMED, OBJECT),
        Method::ListTasks if revision == V2025_11_25 => pair!(CURSOR, tasks::LIST),
        Method::TaskStatus if revision == V2025_11_25 => pair!(tasks::STATUS, OBJECT),
        Method::TaskChanged if modern => pair!(tasks::STATUS, OBJECT),
        Method::UpdateTask if modern => pair!(tasks::UPDATE, OBJECT),
        Method::Sample if legacy => pair!(SAMPLE, SAMPLED),
        Method::ListRoots if legacy => pair!(OBJECT, ROOTS),
        Method::Elicit if legacy && revision >= V2025_06_18 => pair!(ELICIT, ELICITED),
        Method::ElicitationComplete if revision == V2025_11_25 => {
            pair!(Object(&[required("elicitationId", &Text)]), OBJECT)
        }
        Method::Cancelled if revision == V2025_11_25 => {
            pair!(Object(&[optional("requestId", &Id), optional("reason", &Text)]), OBJECT)
        }
        Method::Cancelled => pair!(Object(&[required("requestId", &Id), optional("reason", &Text)]), OBJECT),
        Method::Progress => pair!(
            Object(&[
                required("progressToken", &Id),
                required("progress", &Number),
                optional("total", &Number),
                optional("message", &Text).since(V2025_03_26),
            ]),
            OBJECT
        ),
        Method::Log => {
            pair!(Object(&[required("level", &LOG_LEVEL), required("data", &Any), optional("logger", &Text)]), OBJECT)
        }
        Method::ResourceUpdated => pair!(Object(&[URI]), OBJECT),
        Method::ToolsChanged | Method::PromptsChanged | Method::ResourcesChanged => pair!(OBJECT, OBJECT),
        _ => return None,
    })
}

/// `None` when the revision or the method is unknown.
pub fn check_params(message: &Invocation, revision: Revision) -> Option<Checked> {
    let (own, _) = shapes(message.method, revision)?;
    match (message.method_name.starts_with("notifications/"), message.id.is_some()) {
        (true, true) => return Some(Err(Mismatch::new("is not allowed in a notification".into()).under("id"))),
        (false, false) => return Some(Err(Mismatch::absent("id"))),
        _ => {}
    }
    let meta = match message.id {
        None => &NOTIFICATION_META,
        Some(_) if revision.is_modern() => const { &required("_meta", &REQUEST_META) },
        Some(_) => const { &optional("_meta", &REQUEST_META) },
    };
    let checked = worst(revision, |bar| {
        match own {
            // Absent params are as good as empty ones.
            Object(fields) if !message.params.exists() => super::check_fields(fields, message.params, bar)?,
            _ => own.check(message.params, bar)?,
        }
        meta.check(message.fields.meta, bar)
    });
    Some(checked.map_err(|mismatch| mismatch.under("params")))
}

/// A `resultType` that we do not know is a mismatch here. The caller knows whether an extension may define it.
pub fn check_result(
    method: Method,
    result: Json,
    fields: &ResultFields,
    revision: Revision,
    from: Party,
) -> Option<Checked> {
    let (_, own) = shapes(method, revision)?;
    let has_types = revision.is_modern() && from == Party::Server;
    let result_type = if has_types { fields.result_type.str() } else { None };
    let checked = worst(revision, |bar| {
        check_any_result(result, fields, bar)?;
        match result_type.as_deref() {
            Some("input_required") => check_input_required(method, result, bar),
            Some("task") if method == Method::CallTool => tasks::CREATED.check(result, bar),
            Some("task") => Err(not_allowed("task", method)),
            None if revision == V2025_11_25 && fields.is_legacy_task() => tasks::CREATED.check(result, bar),
            // Of a server's methods, only `tools/call` can become a task.
            None if method == Method::TaskResult && from == Party::Server => TOOL_RESULT.check(result, bar),
            None | Some("complete") => own.check(result, bar),
            Some(_) => Err(Mismatch::unexpected(fields.result_type, "complete or input_required").under("resultType")),
        }
    });
    Some(checked.map_err(|mismatch| mismatch.under("result")))
}

fn check_any_result(result: Json, fields: &ResultFields, bar: Bar) -> Checked {
    if !result.is_object() {
        return OBJECT.check(result, bar);
    }
    RESULT_TYPE.check(fields.result_type, bar)?;
    RESULT_META.check(fields.meta, bar)
}

fn not_allowed(result_type: &str, method: Method) -> Box<Mismatch> {
    Mismatch::new(format!("is \"{result_type}\", which {} does not allow", method.name())).under("resultType")
}

fn check_input_required(method: Method, result: Json, bar: Bar) -> Checked {
    if method.name_field().is_none() {
        return Err(not_allowed("input_required", method));
    }
    if !result.get("inputRequests").exists() && !result.get("requestState").exists() {
        return Err(Mismatch::new("asks for input but has neither inputRequests nor requestState".into()));
    }
    INPUT_REQUIRED.check(result, bar)
}

pub fn check_error(failure: Failure, revision: Revision) -> Option<Checked> {
    const MISSING: Shape =
        Object(&[required("data", &Object(&[required("requiredCapabilities", &CLIENT_CAPABILITIES)]))]);
    const VISITS: Shape = Object(&[required("data", &Object(&[required("elicitations", &List(&ELICIT_URL))]))]);
    let shape = match (revision, failure.code) {
        (V2026_07_28, MISSING_CAPABILITY) => &MISSING,
        (V2025_11_25, URL_ELICITATION_REQUIRED) => &VISITS,
        _ => return None,
    };
    Some(worst(revision, |bar| shape.check(failure.json, bar)).map_err(|mismatch| mismatch.under("error")))
}
