//! Code that only tests and fuzzers use. None of it is in the binary.

pub mod fuzzing;
#[cfg(test)]
pub mod rig;
#[cfg(test)]
pub mod scenario;
