//! What a scenario is made of.

use std::{sync::Arc, time::Duration};

use http::StatusCode;
use serde_json::Value;

use super::{Ending, Event, Player, Request};
use crate::protocol::HeaderList;

#[derive(Clone)]
pub enum Step {
    Exchange(Box<(Request, Reply)>),
    Stdio(Vec<Step>),
    Many(Vec<Step>),
    Pause(Duration),
    /// The server sends this on the exchange that was opened last, framed as that one needs.
    Message(Value),
    /// The same, as it is.
    Raw(Vec<u8>),
    /// A line to a stdio server.
    Write(Value),
    End(Ending),
    Do(Arc<dyn Fn(&mut Player)>),
}

impl From<Value> for Step {
    fn from(message: Value) -> Self {
        Self::Message(message)
    }
}

impl From<&str> for Step {
    fn from(text: &str) -> Self {
        Self::Raw(text.into())
    }
}

impl From<String> for Step {
    fn from(text: String) -> Self {
        Self::Raw(text.into())
    }
}

impl From<Vec<Step>> for Step {
    fn from(steps: Vec<Step>) -> Self {
        Self::Many(steps)
    }
}

pub fn pause(seconds: f64) -> Step {
    Step::Pause(Duration::from_secs_f64(seconds))
}

pub fn times<S: Into<Step>>(count: i64, step: impl Fn(i64) -> S) -> Step {
    Step::Many((0..count).map(|index| step(index).into()).collect())
}

pub fn writes(message: Value) -> Step {
    Step::Write(message)
}

/// The upstream breaks the connection.
pub fn cut() -> Step {
    Step::End(Ending::Cut("connection reset".into()))
}

pub fn hang_up() -> Step {
    Step::End(Ending::ClientGone)
}

pub fn act(action: impl Fn(&mut Player) + 'static) -> Step {
    Step::Do(Arc::new(action))
}

/// Any other event of the exchange that was opened last.
pub fn feed(event: fn() -> Event) -> Step {
    act(move |player| player.feed(event()))
}

#[derive(Clone, Default)]
pub struct Reply {
    /// What happens before the response's head.
    pub before: Vec<Step>,
    pub status: StatusCode,
    pub headers: HeaderList,
    pub body: Vec<Step>,
}

/// A response without a body.
pub fn status(status: u16) -> Reply {
    Reply::default().status(status)
}

pub fn reply(body: impl Into<Step>) -> Reply {
    Reply { body: vec![body.into()], ..Reply::default() }.header("content-type", "application/json")
}

pub fn page(status: u16, html: &str) -> Reply {
    reply(html).status(status).header("content-type", "text/html")
}

/// A JSON-RPC error without an id, as a transport gives it.
pub fn refusal(status: u16, code: i64, message: &str) -> Reply {
    reply(super::with_id(super::error(code, message), Value::Null)).status(status)
}

/// No response head comes: the last step ends the exchange.
pub fn nothing(steps: Vec<Step>) -> Reply {
    Reply { before: steps, ..Reply::default() }
}

impl From<Value> for Reply {
    fn from(message: Value) -> Self {
        reply(message)
    }
}

impl Reply {
    pub fn stream(body: Vec<Step>) -> Self {
        Self { body, ..Self::default() }.header("content-type", "text/event-stream").header("x-accel-buffering", "no")
    }

    pub fn status(self, status: u16) -> Self {
        Self { status: status.try_into().unwrap(), ..self }
    }

    pub fn after(mut self, step: impl Into<Step>) -> Self {
        self.before.push(step.into());
        self
    }
}

pub trait Headers: Sized {
    fn headers(&mut self) -> &mut HeaderList;

    fn header(self, name: &str, value: &str) -> Self {
        self.without(name).and_header(name, value)
    }

    /// Keeps the values that the header has.
    fn and_header(mut self, name: &str, value: &str) -> Self {
        self.headers().append(name.parse().unwrap(), value.as_bytes());
        self
    }

    fn without(mut self, name: &str) -> Self {
        self.headers().remove(&name.parse().unwrap());
        self
    }
}

impl Headers for Reply {
    fn headers(&mut self) -> &mut HeaderList {
        &mut self.headers
    }
}
