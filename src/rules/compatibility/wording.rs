//! Findings that say what each client does.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use itertools::Itertools;

use crate::{audit::profiles::Breach, rules::prelude::*};

/// For a client that matters here.
pub fn own(cx: &Cx, breach: &Breach) -> Finding {
    let Breach { profile, limit, hit } = *breach;
    let note = limit.note.as_ref().map(|note| format!(". {note}")).unwrap_or_default();
    let evidence = format!("limit {} of {}, {}{note}", limit.id, profile.name, limit.provenance());
    Finding {
        tool: hit.tool.clone(),
        fix: Some(cx.settings.profiles.fix(limit).to_owned().into()),
        ..Finding::new(breach.sentence()).evidence(evidence).named(&format!("{} of {}", limit.id, profile.name))
    }
}

/// All that one tool, or the server as a whole, does to the other clients. Those with one cause share a sentence.
pub fn others(cx: &Cx, breaches: &[Breach]) -> Finding {
    let tool = breaches.first().and_then(|breach| breach.hit.tool.clone());
    let mut sentences = Vec::new();
    for because in breaches.iter().map(|breach| &breach.hit.because).unique() {
        let named = match &tool {
            Some(tool) if sentences.is_empty() => Some(format!("tool {}", quoted(tool))),
            Some(_) => Some("it".into()),
            None => None,
        };
        let mut alike = breaches.iter().filter(|breach| breach.hit.because == *because);
        let first = alike.next().map(|breach| breach.consequence(named.as_deref()));
        let rest = alike.map(|breach| lower_article(breach.consequence(tool.as_ref().map(|_| "it"))));
        sentences.push(format!("{}, because {because}", first.into_iter().chain(rest).join(", and ")));
    }
    let limits = breaches
        .iter()
        .map(|breach| format!("{} of {} ({})", breach.limit.id, breach.profile.name, breach.limit.basis()));
    let fixes = breaches.iter().map(|breach| cx.settings.profiles.fix(breach.limit)).unique().join(" ");
    Finding {
        tool,
        fix: Some(fixes.into()),
        topic: FixedState::default().hash_one(breaches.iter().map(|breach| breach.hit.condition).collect_vec()),
        ..Finding::new(sentences.join(". ")).evidence(format!("limits {}", limits.format(", ")))
    }
}

fn lower_article(clause: String) -> String {
    match clause.strip_prefix("The ") {
        Some(rest) => format!("the {rest}"),
        None => clause,
    }
}
