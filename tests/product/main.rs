//! End-to-end tests: the real binary on real sockets. One test binary, a module per topic.

mod demo;
mod layering;
mod manual;
mod page;
mod pipeline;
mod probe;
mod profiles;
mod proxy;
mod record;
mod releases;
mod replay;
mod report;
mod secrets;
mod stdio;
mod support;
mod survival;
mod tail;
