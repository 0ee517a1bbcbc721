//! `message-shape-invalid` against the official JSON Schema, which is not part of this repository.

use std::{collections::BTreeMap, fs, path::Path};

use crate::testing::scenario::*;

/// Where an example that is not a whole message stands in one: the types, the message, and the pointer.
fn hosts() -> Vec<(&'static str, &'static str, Value, &'static str)> {
    let asking = |request| input_required(request);
    let sampling = json!({"method": "sampling/createMessage", "params": {"maxTokens": 1, "messages": [{"role": "user", "content": 0}], "modelPreferences": {}}});
    let sampled = with(sampling.clone(), json!({"params": {"messages": []}}));
    let answering = |answer| call().params(json!({"inputResponses": {"q": answer}})).message();
    vec![
        (
            "TextContent ImageContent AudioContent ResourceLink EmbeddedResource",
            "CallTool",
            found(),
            "/result/content/0",
        ),
        (
            "TextResourceContents BlobResourceContents",
            "ReadResource",
            cacheable(json!({"contents": [0]})),
            "/result/contents/0",
        ),
        ("Resource", "ListResources", cacheable(json!({"resources": [0]})), "/result/resources/0"),
        ("Tool", "ListTools", cacheable(json!({"tools": [0]})), "/result/tools/0"),
        ("ServerCapabilities", "Discover", discovered(json!({})), "/result/capabilities"),
        (
            "ClientCapabilities",
            "CallTool",
            call().message(),
            "/params/_meta/io.modelcontextprotocol~1clientCapabilities",
        ),
        ("PaginatedRequestParams", "ListTools", list().message(), "/params"),
        ("InputRequiredResult", "CallTool", found(), "/result"),
        ("InputRequests", "CallTool", asking(elicitation()), "/result/inputRequests"),
        (
            "CreateMessageRequest ElicitRequest ListRootsRequest",
            "CallTool",
            asking(elicitation()),
            "/result/inputRequests/q",
        ),
        (
            "ElicitRequestFormParams ElicitRequestURLParams",
            "CallTool",
            asking(elicitation()),
            "/result/inputRequests/q/params",
        ),
        (
            "BooleanSchema NumberSchema StringSchema TitledMultiSelectEnumSchema TitledSingleSelectEnumSchema UntitledMultiSelectEnumSchema UntitledSingleSelectEnumSchema",
            "CallTool",
            asking(elicitation()),
            "/result/inputRequests/q/params/requestedSchema/properties/shelf",
        ),
        ("CreateMessageRequestParams", "CallTool", asking(sampled.clone()), "/result/inputRequests/q/params"),
        ("ModelPreferences", "CallTool", asking(sampled), "/result/inputRequests/q/params/modelPreferences"),
        ("SamplingMessage", "CallTool", asking(sampling.clone()), "/result/inputRequests/q/params/messages/0"),
        (
            "ToolUseContent ToolResultContent",
            "CallTool",
            asking(sampling),
            "/result/inputRequests/q/params/messages/0/content",
        ),
        ("InputResponses", "CallTool", answering(json!(0)), "/params/inputResponses"),
        (
            "CreateMessageResult ElicitResult ListRootsResult",
            "CallTool",
            answering(json!(0)),
            "/params/inputResponses/q",
        ),
        ("Root", "CallTool", answering(json!({"roots": [0]})), "/params/inputResponses/q/roots/0"),
        ("InternalError InvalidParamsError MethodNotFoundError ParseError", "CallTool", error(1, ""), "/error"),
    ]
}

struct Official {
    definitions: Value,
    schema: Value,
    compiled: BTreeMap<String, jsonschema::Validator>,
}

impl Official {
    fn read(folder: &Path, revision: &str) -> Self {
        let schema = read(&folder.join(revision).join("schema.json"));
        let definitions = schema.get("$defs").unwrap_or(&schema["definitions"]).clone();
        Self { definitions, schema, compiled: BTreeMap::new() }
    }

    fn method(&self, definition: &str) -> Option<&str> {
        self.definitions[definition]["properties"]["method"]["const"].as_str()
    }

    fn accepts(&mut self, definition: &str, value: &Value) -> bool {
        let home = if self.schema.get("$defs").is_some() { "$defs" } else { "definitions" };
        let build = || {
            let schema = with(self.schema.clone(), json!({"$ref": format!("#/{home}/{definition}")}));
            jsonschema::options().should_validate_formats(false).build(&schema).unwrap()
        };
        self.compiled.entry(definition.into()).or_insert_with(build).is_valid(value)
    }
}

fn read(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// A whole message, the definition of its method, and where the example is in it.
fn complete_example(name: &str, example: Value, modern: &Official) -> (Value, String, &'static str) {
    let host = hosts().into_iter().find(|(names, ..)| names.split(' ').any(|known| known == name));
    if let Some((_, stem, mut message, pointer)) = host {
        *message.pointer_mut(pointer).unwrap() = example;
        return (message, format!("{stem}Request"), pointer);
    }
    match (name.strip_suffix("Params"), name.split_once("Result")) {
        (Some(whole), _) => {
            let build = if whole.ends_with("Request") { request } else { notice };
            (build(modern.method(whole).unwrap(), example), whole.into(), "/params")
        }
        (_, Some((stem, ""))) => (result(example), format!("{stem}Request"), "/result"),
        (_, Some((stem, _))) => (example, format!("{stem}Request"), ""),
        _ if name.ends_with("Error") => (example, "CallToolRequest".into(), ""),
        _ => (example, name.into(), ""),
    }
}

/// The message with each member and item under `pointer` removed, and given each other type.
fn spoil(message: &Value, pointer: &str, variants: &mut Vec<(String, Value)>) {
    let value = message.pointer(pointer).unwrap();
    let members = value.as_object().into_iter().flat_map(|members| members.keys().map(|key| key.replace('/', "~1")));
    for step in members.chain((0..value.as_array().map_or(0, Vec::len)).map(|index| index.to_string())) {
        let pointer = format!("{pointer}/{step}");
        if value.is_object() {
            variants.push((format!("{pointer} removed"), lacking(message.clone(), &pointer)));
        }
        for other in [json!(null), json!(true), json!(7), json!(0.5), json!("x"), json!([]), json!({})] {
            let mut variant = message.clone();
            let old = std::mem::replace(variant.pointer_mut(&pointer).unwrap(), other.clone());
            if std::mem::discriminant(&old) != std::mem::discriminant(&other) || other.is_f64() {
                variants.push((format!("{pointer} = {other}"), variant));
            }
        }
        spoil(message, &pointer, variants);
    }
}

fn is_valid(official: &mut Official, definition: &str, original: &Value, message: &Value, is_modern: bool) -> bool {
    if original.get("method").is_some() {
        return official.accepts(definition, message);
    }
    if original.get("error").is_some() {
        let is_specific = message["error"]["code"] == -32021;
        return official.accepts(
            if is_specific { "MissingRequiredClientCapabilityError" } else { "JSONRPCErrorResponse" },
            message,
        );
    }
    // The schema's own union of results accepts anything that has a resultType.
    let is_unfinished = is_modern && message["result"]["resultType"] == "input_required";
    let name = if is_unfinished { "InputRequiredResult".into() } else { definition.replace("Request", "Result") };
    official.accepts(&name, &message["result"]) && (!is_modern || official.accepts("JSONRPCResultResponse", message))
}

/// Whether the engine finds nothing wrong with the message's form.
fn is_accepted(player: &mut Player, revision: &str, method: &str, original: &Value, message: &Value) -> bool {
    let mut log = player.output.subscribe();
    let post = |message| post(message).header("mcp-protocol-version", revision);
    let (party, step) = match original.get("method") {
        Some(_) if original.get("id").is_some() => (Client, post(message.clone()).gets(nothing(steps![hang_up()]))),
        Some(_) => (Server, get().header("mcp-protocol-version", revision).gets(stream![message.clone()])),
        None => (Server, post(with_id(request(method, json!({})), original["id"].clone())).gets(message.clone())),
    };
    player.play_all(&[discovery(), step]);
    // The second judges the envelope.
    let rules = ["message-shape-invalid", "message-malformed"];
    !std::iter::from_fn(|| log.try_recv().ok()).any(|record| record.party == party && rules.contains(&&*record.rule))
}

/// Without the rules that take its place where they say more.
fn shape_alone() -> Player {
    let case = Case::new(Claim::Passes, "message-shape-invalid", "", vec![]);
    let causes = case.rule.explained_by;
    case.set(|settings| {
        causes.iter().for_each(|id| settings.rules.change(crate::rules::find(id).unwrap()).is_off = true)
    })
    .player()
}

#[test]
#[ignore = "needs MCP_SCHEMA_DIR, the schema folder of the specification's repository"]
fn the_rule_agrees_with_the_official_schema() {
    let folder = std::path::PathBuf::from(std::env::var_os("MCP_SCHEMA_DIR").expect("MCP_SCHEMA_DIR"));
    let (modern, mut disagreements) = (Official::read(&folder, MODERN), Vec::new());
    for revision in ["2025-03-26", "2025-06-18", LEGACY, MODERN] {
        let (mut official, is_modern) = (Official::read(&folder, revision), revision == MODERN);
        let mut player = shape_alone();
        let mut counts = BTreeMap::<&str, usize>::new();
        for kind in fs::read_dir(folder.join(MODERN).join("examples")).unwrap().flatten() {
            for file in fs::read_dir(kind.path()).unwrap().flatten() {
                let name = kind.file_name().into_string().unwrap();
                let (mut original, definition, pointer) = complete_example(&name, read(&file.path()), &modern);
                let Some(method) = official.method(&definition).map(str::to_owned) else { continue };
                let mut pointer = pointer;
                if !is_modern {
                    // The examples are modern. Older revisions are tried on what they have in common.
                    original.get_mut("params").and_then(Value::as_object_mut).map(|params| params.remove("_meta"));
                    if pointer.is_empty() {
                        pointer = if original.get("result").is_some() { "/result" } else { "/params" };
                    }
                    if original.pointer(pointer).is_none()
                        || original.get("error").is_some()
                        || original.to_string().contains("\"inputRe")
                    {
                        continue;
                    }
                }
                let mut variants = vec![("whole".into(), original.clone())];
                spoil(&original, pointer, &mut variants);
                *counts.entry("examples").or_default() += 1;
                for (change, message) in variants {
                    let is_valid = is_valid(&mut official, &definition, &original, &message, is_modern);
                    let verdict = match is_accepted(&mut player, revision, &method, &original, &message) {
                        is_accepted if is_accepted == is_valid => ["both refuse", "both accept"][usize::from(is_valid)],
                        _ => known_difference(&change, &message, is_valid).unwrap_or_else(|| {
                            disagreements.push(format!("{revision} {name} {change}: the schema says {is_valid}"));
                            "unexplained"
                        }),
                    };
                    *counts.entry(verdict).or_default() += 1;
                }
            }
        }
        println!("{revision}: {counts:?}");
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

/// Where the specification's text, or its normative TypeScript schema, says otherwise than the JSON Schema.
fn known_difference(change: &str, message: &Value, is_valid: bool) -> Option<&'static str> {
    let is_fraction = change.ends_with("= 0.5");
    Some(match is_valid {
        true if change == "/result/requestState removed" => "input_required needs a request or a state",
        false if is_fraction && change.contains("inputResponses") && change.contains("/content/") => {
            "elicited fractions are numbers"
        }
        false if change.contains("/extensions/") && (is_fraction || change.ends_with("= null")) => {
            "an extension's settings are any JSON"
        }
        false if change == "/id = null" && message.get("error").is_some() => "JSON-RPC lets an error's id be null",
        false if change == "/id = 7" && message.get("result").is_some() => "another id is response-id-mismatch",
        _ => return None,
    })
}
