//! Scripted conversations, played through the engine and the real outputs in virtual time.
//!
//! Each check has a `cases.rs`. Under a rule's name, a case is a claim, a name, the steps, and what else must hold:
//!
//! ```text
//! cases! {
//!     stream_cut {
//!         fires mid_call [call().gets(stream![progress(1), pause(30.0), cut()])].says("30 s of silence");
//!         passes clean_end [call().gets(stream![found()])];
//!     }
//! }
//! ```
//!
//! The rule `fires` once, `passes` on evidence, or `skips` for lack of it. No other rule may fire unless the case
//! names it with `also`, and no output may hold a secret.

mod case;
mod messages;
mod player;
mod requests;
mod script;
mod wire;

pub use case::{Case, Claim};
pub use messages::*;
pub use player::{Player, START, record_options};
pub use requests::*;
pub use script::*;
pub use serde_json::{Value, json};
pub use wire::Wire;

pub use crate::{
    audit::rule::Severity::{Error, Info, Warning},
    audit::{Ending, Event},
    protocol::Party::{Client, Server},
};

/// A test for each case, and `all()` for the tests that go through every case.
macro_rules! cases {
    ($($rule:ident { $($claim:ident $name:ident [$($step:expr),* $(,)?] $(.$option:ident($($value:expr),*))*;)* })*) => {
        $(mod $rule {
            use super::*;

            $(pub mod $name {
                use super::*;

                pub fn case() -> Case {
                    Case::new(Claim::$claim(), stringify!($rule), stringify!($name), steps![$($step),*])
                        $(.$option($($value),*))*
                }

                #[test]
                fn $claim() {
                    case().check();
                }
            })*
        })*

        pub fn all() -> Vec<Case> {
            vec![$($($rule::$name::case(),)*)*]
        }
    };
}

macro_rules! steps {
    ($($step:expr),* $(,)?) => { vec![$(Step::from($step)),*] };
}

/// An SSE response: messages, raw text, pauses, and other exchanges that happen while it is open.
macro_rules! stream {
    ($($step:expr),* $(,)?) => { Reply::stream(steps![$($step),*]) };
}

/// The life of a stdio server: what it prints, and what the client `writes`.
macro_rules! stdio {
    ($($step:expr),* $(,)?) => { Step::Stdio(steps![$($step),*]) };
}

pub(crate) use {cases, stdio, steps, stream};
