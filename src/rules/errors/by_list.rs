//! What all findings that rest on the caller's tool list have in common.

use crate::rules::prelude::*;

/// It says how old the list is, and is dropped where the list was that of another version of the server.
pub fn by_list(call: &Call, mut finding: Finding) -> Verdict {
    if call.is_answered_by_another_version() {
        return NotChecked;
    }
    finding.message = format!("{} {}", finding.message, call.list.age_note());
    finding.into()
}
