//! A call's id, such as `3fa85f64c2d1-17`: a random run of one upstream's engine, and the exchange within it.

use std::{fmt, str::FromStr};

use anyhow::Context;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::audit::CallNumber;

const RUN_DIGITS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallId {
    pub run: u64,
    pub number: CallNumber,
}

impl CallId {
    pub(in crate::output) fn new_run() -> u64 {
        getrandom::u64().expect("the system gives random bytes") >> (64 - 4 * RUN_DIGITS)
    }

    fn parse(text: &str) -> Option<Self> {
        let (run, number) = text.split_once('-')?;
        let (exchange, ordinal) = number.split_once('.').unwrap_or((number, "0"));
        let number = CallNumber { exchange: exchange.parse().ok()?, ordinal: ordinal.parse().ok()? };
        if run.len() != RUN_DIGITS {
            return None;
        }
        Some(Self { run: u64::from_str_radix(run, 16).ok()?, number })
    }
}

impl fmt::Display for CallId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let CallNumber { exchange, ordinal } = self.number;
        write!(out, "{:0RUN_DIGITS$x}-{exchange}", self.run)?;
        if ordinal > 0 { write!(out, ".{ordinal}") } else { Ok(()) }
    }
}

impl FromStr for CallId {
    type Err = anyhow::Error;

    /// It may have been copied with its label or its quotes.
    fn from_str(text: &str) -> anyhow::Result<Self> {
        Self::parse(text.trim().trim_start_matches("call=").trim_matches('"'))
            .context("expected a call's id such as 3fa85f64c2d1-17, as `calls` and a violation's `call` give it")
    }
}

impl Serialize for CallId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for CallId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_reads_back_as_it_was_written() {
        for text in ["00a85f64c2d1-17", "3fa85f64c2d1-1.204"] {
            assert_eq!(text.parse::<CallId>().unwrap().to_string(), text);
        }
        for text in ["17", "3fa85f-17", "3fa85f64c2d1-", "3fa85f64c2d1-1.x"] {
            assert!(text.parse::<CallId>().is_err(), "{text}");
        }
    }
}
