//! How a call ended.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Ok,
    /// It needs more input, or became a task.
    Unfinished,
    ToolError,
    ProtocolError,
    HttpError,
    Throttled,
    /// The server ended the exchange without a response.
    Unanswered,
    /// The client cancelled or left.
    Abandoned,
    /// The response was not read.
    Unknown,
}

impl Outcome {
    pub const NAMES: [&str; 9] = [
        "ok",
        "unfinished",
        "tool_error",
        "protocol_error",
        "http_error",
        "throttled",
        "unanswered",
        "abandoned",
        "unknown",
    ];

    /// Whether the server is known to be done with the request.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Unfinished | Self::Abandoned | Self::Unknown)
    }
}
