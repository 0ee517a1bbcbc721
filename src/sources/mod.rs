//! Where events come from: live traffic, the probe's own requests, and recordings.

pub mod demo;
pub mod probe;
pub mod proxy;
pub mod replay;
pub mod stdio;
