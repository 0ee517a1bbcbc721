//! The JSON-RPC 2.0 envelope, as MCP narrows it.

use std::{borrow::Cow, fmt};

use super::{
    fields::{ParamsFields, ResultFields},
    json::Json,
    method::Method,
};

pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
/// The server wants the user to visit a URL first. Of 2025-11-25 alone.
pub const URL_ELICITATION_REQUIRED: i64 = -32042;
pub const HEADER_MISMATCH: i64 = -32020;
pub const MISSING_CAPABILITY: i64 = -32021;
pub const UNSUPPORTED_VERSION: i64 = -32022;

/// Whether only a server of 2026-07-28 or later sends this code.
pub fn is_modern_code(code: i64) -> bool {
    (UNSUPPORTED_VERSION..=HEADER_MISMATCH).contains(&code)
}

/// A request id or a progress token.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Number(i128),
    Text(Box<str>),
    /// The digest of a string that is too long to keep.
    Long(u64),
}

impl Id {
    const MAX_BYTES: usize = 200;

    pub fn read(json: Json) -> Option<Self> {
        match json.str() {
            Some(text) if text.len() > Self::MAX_BYTES => Some(Self::Long(json.digest(0))),
            Some(text) => Some(Self::Text(text.into())),
            None => json.integer().map(Self::Number),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Text(text) => write!(out, "\"{text}\""),
            Self::Long(_) => write!(out, "(a string of over {} bytes)", Self::MAX_BYTES),
        }
    }
}

/// A request, or without an id a notification.
pub struct Invocation<'a> {
    pub id: Option<Id>,
    pub method: Method,
    pub method_name: Cow<'a, str>,
    pub params: Json<'a>,
    pub fields: ParamsFields<'a>,
}

#[derive(Clone, Copy)]
pub struct Failure<'a> {
    pub code: i64,
    pub json: Json<'a>,
}

impl<'a> Failure<'a> {
    pub fn read(json: Json<'a>) -> Option<Self> {
        let code = json.get("code").integer()?.try_into().ok()?;
        json.get("message").is_string().then_some(Self { code, json })
    }

    pub fn message(self) -> Cow<'a, str> {
        self.json.get("message").text().unwrap_or_default()
    }
}

pub struct Response<'a> {
    /// An error may have none.
    pub id: Option<Id>,
    pub body: Result<Json<'a>, Failure<'a>>,
    /// All absent for an error.
    pub fields: ResultFields<'a>,
}

pub enum Message<'a> {
    Invocation(Invocation<'a>),
    Response(Response<'a>),
}

impl<'a> Message<'a> {
    /// The message, or what keeps `json` from being one.
    pub fn read(json: Json<'a>) -> Result<Self, &'static str> {
        if !json.is_object() {
            return Err("it is not an object");
        }
        let [mut version, mut id, mut method, mut params, mut result, mut error] = [Json::default(); 6];
        for (key, value) in json.members() {
            match &*key {
                "jsonrpc" => version = value,
                "id" => id = value,
                "method" => method = value,
                "params" => params = value,
                "result" => result = value,
                "error" => error = value,
                _ => {}
            }
        }
        if !version.is("2.0") {
            return Err("\"jsonrpc\" is not \"2.0\"");
        }
        let known_id = Id::read(id);
        if id.has_value() && known_id.is_none() {
            return Err("its id is neither a string nor an integer");
        }
        match (method.exists(), result.exists(), error.exists()) {
            (true, false, false) if id.exists() && known_id.is_none() => Err("a request's id is null"),
            (true, false, false) => {
                let method_name = method.str().ok_or("its method is not a string")?;
                let method = Method::parse(&method_name);
                // A core method's params are judged against its schema, which says more.
                if method == Method::Other && params.exists() && !params.is_object() && !params.is_array() {
                    return Err("its params are not an object");
                }
                let fields = ParamsFields::read(method, params);
                Ok(Self::Invocation(Invocation { id: known_id, method, method_name, params, fields }))
            }
            (false, true, false) if known_id.is_none() => Err("a result has no id"),
            (false, true, false) => {
                Ok(Self::Response(Response { id: known_id, body: Ok(result), fields: ResultFields::read(result) }))
            }
            (false, false, true) => {
                let failure = Failure::read(error).ok_or("its error lacks an integer code or a string message")?;
                Ok(Self::Response(Response { id: known_id, body: Err(failure), fields: ResultFields::default() }))
            }
            (false, true, true) => Err("it has both result and error"),
            (true, ..) => Err("it has both a method and a result or error"),
            (false, false, false) => Err("it has no method, result or error"),
        }
    }
}
