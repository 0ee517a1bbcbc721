//! The requests of the checklist, a file per topic. They gather evidence and judge none of it.

pub mod auth;
pub mod burst;
pub mod calls;
pub mod faults;
mod invalid_arguments;
pub mod lists;
pub mod transport;
pub mod twins;
