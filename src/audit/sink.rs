//! What the engine tells the outputs.

use std::{sync::Arc, time::Duration};

use super::{
    Certificate, Ending, FinishedCall, Key, Kind, Secrets, Settings, Skip, Time, Violation,
    memory::Census,
    profiles::Assessment,
    rule::RuleSet,
    tools::{Difference, Toolset},
};

/// Built only when wire text is about to be written out.
pub type LazySecrets<'a> = &'a dyn Fn() -> Secrets;

pub trait Sink: Send + Sync {
    /// These rules had their evidence and found nothing.
    fn passed(&self, rules: &RuleSet, now: Time);
    fn violated(&self, violation: &Violation, secrets: LazySecrets, now: Time);
    /// It comes after the violations that it lists.
    fn finished(&self, call: &FinishedCall, secrets: LazySecrets);
    /// For the record alone: a call that is still open, or that has drawn a violation since it finished.
    fn revised(&self, _call: &FinishedCall, _secrets: LazySecrets) {}
    fn observed(&self, observation: Observation);
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StreamKind {
    /// The answer to a POSTed request.
    Request,
    /// Opened by GET.
    Standalone,
    Subscription,
    HttpSse,
}

impl StreamKind {
    pub const ALL: [Self; 4] = [Self::Request, Self::Standalone, Self::Subscription, Self::HttpSse];

    pub fn name(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::Standalone => "standalone",
            Self::Subscription => "subscription",
            Self::HttpSse => "http_sse",
        }
    }
}

pub enum Observation<'a> {
    Configured(&'a Settings),
    Exchange {
        kind: Kind,
        status: Option<u16>,
    },
    StreamOpened(StreamKind),
    FirstEvent(Duration),
    StreamClosed(StreamKind, &'a Ending),
    Skipped(Skip),
    Certificate {
        which: Certificate,
        not_after: Time,
    },
    Table(Census),
    ServerChanged,
    /// The list against which the next one of this holder will be compared.
    Listed {
        holder: Key,
        toolset: &'a Arc<Toolset>,
        secrets: LazySecrets<'a>,
        now: Time,
    },
    /// Something was held against the limits of known clients.
    Assessed(&'a Assessment<'a>, LazySecrets<'a>),
    /// `change` has the list that the same caller had before, and how this one differs from it.
    Toolset {
        toolset: &'a Toolset,
        endpoint: Option<&'a Arc<str>>,
        era: &'static str,
        change: Option<(&'a Toolset, &'a [Difference])>,
        secrets: LazySecrets<'a>,
        now: Time,
    },
}
