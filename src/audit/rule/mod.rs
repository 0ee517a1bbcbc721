//! What a rule is to the engine: how it is declared, when it is asked, what it may read, and what it answers.
//! The rules themselves are in `rules/`, and the engine knows none of them.

mod catalogue;
mod context;
mod declaration;
mod hooks;
mod set;
mod sign_in;
mod state;
mod subjects;
mod tunings;
mod verdict;

pub use catalogue::Catalogue;
pub use context::Cx;
pub use declaration::{Check, Need, Rule, Severity, Transports};
pub use hooks::{Hook, Hooked, Hooks};
pub use set::RuleSet;
pub use sign_in::{Admission, OAuthExchange, PresentedToken};
pub(super) use state::RuleTables;
pub use subjects::*;
pub use tunings::{Expect, Limits, Tuning, Tunings};
pub use verdict::{Finding, Verdict, excerpt, require, topic, verdict};
