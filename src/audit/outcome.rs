//! How a call ended.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    pub const ALL: [Self; 9] = [
        Self::Ok,
        Self::Unfinished,
        Self::ToolError,
        Self::ProtocolError,
        Self::HttpError,
        Self::Throttled,
        Self::Unanswered,
        Self::Abandoned,
        Self::Unknown,
    ];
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

    /// Whether the agent is left without what it asked for.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Ok | Self::Unfinished | Self::Unknown)
    }

    /// Whether the server is known to be done with the request.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Unfinished | Self::Abandoned | Self::Unknown)
    }
}
