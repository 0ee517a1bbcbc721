//! What a source tells the engine.

use std::{net::IpAddr, time::Duration};

use bytes::Bytes;
use http::{StatusCode, Uri};

use crate::protocol::HeaderList;

#[derive(Clone, Default)]
pub struct RequestHead {
    pub method: http::Method,
    pub uri: Uri,
    pub headers: HeaderList,
    /// The caller's address, where the source knows it.
    pub address: Option<IpAddr>,
}

/// One step of an exchange. Bodies come as on the wire: in any chunks, and still compressed.
/// On stdio the request is the server's stdin, the response is its stdout, and there is no head.
pub enum Event {
    RequestData(Bytes),
    RequestEnd,
    ResponseHead {
        status: StatusCode,
        headers: HeaderList,
    },
    ResponseData(Bytes),
    /// Time has passed while the source was listening.
    Tick,
    /// The source was not listening until now, so the silence before is no evidence.
    Paused,
    /// The source was held up for a moment, so what comes next may have arrived earlier, and spread out.
    Delayed,
    /// From here on, events may reach the engine after those of later exchanges.
    FellBehind,
    /// Some of a body is lost to the audit, and with it the rest of the exchange.
    Gap(Skip),
    /// Exactly one, last.
    End(Ending),
}

#[derive(Clone, Debug)]
pub enum Ending {
    Complete,
    /// The upstream broke the connection mid-body.
    Cut(String),
    /// No response head came.
    Unreachable(String),
    TlsInvalid(String),
    ClientGone,
    /// We ended it ourselves, which is nobody's fault.
    Aborted,
    /// A stdio server ended of its own accord.
    Exited(Box<Exit>),
}

impl Ending {
    /// What went wrong upstream, if anything did.
    pub fn cause(&self) -> Option<&str> {
        match self {
            Self::Cut(cause) | Self::Unreachable(cause) | Self::TlsInvalid(cause) => Some(cause),
            Self::Exited(exit) => Some(&exit.status),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Exit {
    /// Completes "the server …", such as "exited with status 1".
    pub status: String,
    pub directory: String,
    /// Its last lines, each whole.
    pub stderr: String,
    pub uptime: Duration,
}

/// Why a message was forwarded without being audited.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Skip {
    TooLarge,
    Budget,
    Encoding,
    TooComplex,
    Panic,
    /// A recording lacks the body.
    NotRecorded,
}

impl Skip {
    pub const ALL: [Self; 6] =
        [Self::TooLarge, Self::Budget, Self::Encoding, Self::TooComplex, Self::Panic, Self::NotRecorded];

    pub fn name(self) -> &'static str {
        match self {
            Self::TooLarge => "too_large",
            Self::Budget => "budget",
            Self::Encoding => "encoding",
            Self::TooComplex => "too_complex",
            Self::Panic => "panic",
            Self::NotRecorded => "not_recorded",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Certificate {
    Upstream,
    Listener,
    /// Ours, towards the upstream.
    Client,
}

impl Certificate {
    pub fn name(self) -> &'static str {
        match self {
            Self::Upstream => "upstream",
            Self::Listener => "listener",
            Self::Client => "client",
        }
    }
}
