//! Tool lists: each tool, each page, and the whole.

mod arguments;
mod choices;
mod compiled;
mod cost;
mod diff;
mod edit;
mod fingerprint;
mod formats;
mod schema;
mod tool;
mod toolset;

use std::time::Duration;

pub use arguments::{ArgumentCheck, ArgumentJob};
pub use compiled::{OutputValidity, Schemas};
pub use diff::{Difference, diff};
pub use fingerprint::fingerprint;
pub use schema::{Validity, schema_fault};
pub use tool::{TaskSupport, Tool};
pub use toolset::{Page, Toolset};

/// The parts of a definition that reach the model or bind a caller. A change elsewhere is no change of the list.
pub const COMPARED: [&str; 6] = ["name", "title", "description", "inputSchema", "outputSchema", "annotations"];
/// Without a session nothing tells us of a change, so a list or a capability is trusted only this long.
pub const SESSIONLESS_TRUST: Duration = Duration::from_secs(3600);
/// A definition is handled as a tree, which takes some hundred bytes for each value.
pub const MAX_DEFINITION_VALUES: usize = 50_000;
