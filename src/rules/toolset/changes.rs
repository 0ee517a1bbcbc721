//! One caller's list against its earlier ones, and against the pin.

use itertools::Itertools;

use super::CHECK;
use crate::audit::{memory::Relisting, tools::Difference};
use crate::rules::prelude::*;

const SPEC: Option<&str> = Some("2026-07-28/server/tools#capabilities");
/// How many differences are told, and in how many bytes.
const IN_MESSAGE: (usize, usize) = (3, 600);
const IN_EVIDENCE: (usize, usize) = (20, 1800);

pub static CHANGED: Rule = Rule {
    id: "toolset-changed",
    fires: "The same caller's complete list changed, descriptions included. Lists may differ between credentials, clients and revisions.",
    symptom: "Agents that hold the old list fail or behave differently, and a tool that was approved is no longer the one that runs.",
    expected: "The tool list stays the same",
    fix: "Check that the change was meant. Keep old tools and parameters working until agents have listed again.",
    needs: "two complete lists for the same caller",
    spec: SPEC,
    explained_by: &["toolset-flapping", "toolset-differs-from-pin"],
    hooks: &[Hook::Toolset(changed)],
    ..Rule::of(&CHECK)
};

fn changed(_: &Cx, listing: &Listing) -> Verdict {
    let Some(relisting) = listing.relisting else { return NotChecked };
    require(!relisting.is_changed, || {
        let lead = if listing.is_announced { "The tool list changed, as announced" } else { "The tool list changed" };
        with_age(describe(lead, listing, listing.differences), relisting)
    })
}

pub static FLAPPING: Rule = Rule {
    id: "toolset-flapping",
    fires: "A caller's list goes back to an earlier one {count} times, unannounced and at most ten minutes apart.",
    symptom: "A tool is there for one request and unknown for the next.",
    expected: "All replicas serve the same list",
    fix: "Finish or roll back the deploy, so that every replica runs the same version and configuration.",
    needs: "two complete lists for the same caller",
    spec: SPEC,
    limits: Limits { count: 2, ..Limits::NONE },
    hooks: &[Hook::Toolset(flapping)],
    ..Rule::of(&CHECK)
};

fn flapping(cx: &Cx, listing: &Listing) -> Verdict {
    let Some(relisting) = listing.relisting else { return NotChecked };
    require((relisting.returns as usize) < cx.limits().count, || {
        let lead = "The tool list goes back and forth, so replicas disagree";
        with_age(describe(lead, listing, listing.differences), relisting).named("any list")
    })
}

pub static DIFFERS_FROM_PIN: Rule = Rule {
    id: "toolset-differs-from-pin",
    severity: Error,
    also: Some(Info),
    fires: "A complete list differs from the snapshot given by `--pin`. Info with `--pin-policy compatible`, where no change can break a caller.",
    symptom: "Agents get tools or descriptions that nobody reviewed.",
    expected: "The tool list equals the pin",
    fix: "Roll the server back, or review the change and renew the snapshot with `mcp-lookout pin`.",
    needs: "--pin, and a complete tool list",
    hooks: &[Hook::Toolset(differs_from_pin)],
    ..Rule::of(&CHECK)
};

fn differs_from_pin(cx: &Cx, listing: &Listing) -> Verdict {
    let Some(pin) = &cx.settings.pin else { return NotChecked };
    if !cx.is_at_configured_server() {
        return NotChecked;
    }
    let differences = listing.toolset.differences_from_pin(pin);
    if differences.is_empty() {
        return Pass;
    }
    let finding = describe("The tool list differs from the pin", listing, &differences);
    if cx.settings.pin_accepts_compatible && differences.iter().all(|difference| difference.is_harmless) {
        return finding
            .severity(Info)
            .fix("Nothing has to be done. Renew the snapshot with `mcp-lookout pin` to guard this change too.")
            .into();
    }
    finding.into()
}

pub static ORDER_UNSTABLE: Rule = Rule {
    id: "tool-order-unstable",
    severity: Info,
    revisions: MODERN,
    fires: "The same caller gets the same tools in another order.",
    symptom: "Prompt caches miss, so every turn is slower and costs more.",
    expected: "Tools in a stable order",
    fix: "Sort the tools, for instance by name.",
    needs: "two complete modern lists for the same caller",
    spec: SPEC,
    hooks: &[Hook::Toolset(order_unstable)],
    ..Rule::of(&CHECK)
};

fn order_unstable(_: &Cx, listing: &Listing) -> Verdict {
    let Some(relisting) = listing.relisting else { return NotChecked };
    require(!relisting.is_reordered, || with_age(Finding::new("The same tools came in another order"), relisting))
}

/// The change happened within that time.
fn with_age(finding: Finding, relisting: &Relisting) -> Finding {
    let age = duration(relisting.previous_age);
    Finding { message: format!("{} (the previous list was {age} old)", finding.message), ..finding }
}

fn describe(lead: &str, listing: &Listing, differences: &[Difference]) -> Finding {
    // It stops before the log would cut it, so that it can say how many are missing.
    let list = |(most, max_bytes): (usize, usize)| {
        let mut told = Vec::new();
        let mut bytes = 0;
        for difference in differences.iter().take(most) {
            bytes += difference.text.len();
            if bytes > max_bytes && !told.is_empty() {
                break;
            }
            told.push(&*difference.text);
        }
        let missing = differences.len() - told.len();
        (told.join("; ") + &if missing > 0 { format!("; and {missing} more") } else { String::new() }, missing)
    };
    let (first_few, missing) = list(IN_MESSAGE);
    let message = match differences.first() {
        None => lead.into(),
        Some(worst) => {
            let effect = match (worst.is_breaking, worst.is_harmless) {
                (true, _) => "breaks callers",
                (false, false) => "may break callers",
                (false, true) => "breaks no caller",
            };
            format!("{lead} ({effect}): {first_few}")
        }
    };
    let rest = if missing > 0 { format!(": {}", list(IN_EVIDENCE).0) } else { String::new() };
    let (fingerprint, content) = (listing.toolset.fingerprint(), listing.toolset.content);
    let tools = differences.iter().map(|difference| difference.tool.clone()).unique().take(IN_EVIDENCE.0).collect();
    // The fingerprint leaves descriptions out, so it does not tell every list from the next.
    let finding = Finding::new(message).named(&format!("list {:08x}", content as u32));
    Finding { tools, ..finding.evidence(format!("fingerprint {fingerprint}{rest}")) }
}
