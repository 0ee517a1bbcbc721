//! Holds a caller's complete tool list against the one that it had before.

use std::sync::Arc;

use super::{Scope, client_limits, expectations};
use crate::{
    audit::{
        Call, Key, Observation,
        memory::{HeldList, Relisting},
        rule::Listing,
        tools::{Page, Toolset, diff},
    },
    protocol::Party,
};

pub fn complete_list(scope: &mut Scope, call: &Call, pages: &[Arc<Page>]) {
    let (memory, caller, now) = (scope.memory(), &scope.facts.caller, scope.now());
    let key = pages.iter().fold(Key::default(), |key, page| key.with(page.key));
    let toolset = memory.toolsets.upsert_with(key, now, || Toolset::join(pages).into(), |toolset| toolset.clone());

    let is_announced = memory.views.upsert(call.view, now, |view| std::mem::take(&mut view.change_announced));
    let lineup = memory.lineups.upsert(scope.facts.lineup_key(call.revision), now, |lineup| {
        lineup.note(&toolset, is_announced, now);
        lineup.clone()
    });
    let mut relisting = None;
    memory.views.upsert(call.view, now, |view| {
        let server = call.server_key();
        view.tools = Some(HeldList { toolset: Arc::downgrade(&toolset), fetched: now, server, lineup });
        if caller.session().is_some() {
            relisting = view.history.get_or_insert_default().note(&toolset, is_announced, now);
        }
    });
    let (mut holder, mut is_from_disk) = (None, false);
    if relisting.is_none() {
        // Servers offer some tools only to clients that can use them.
        let client = (call.revision, call.client.as_ref().map(|client| client.name()), call.client_capabilities);
        let key = *holder.insert(caller.audience().with(client));
        relisting = memory.histories.upsert(key, now, |history| history.note(&toolset, is_announced, now));
        if relisting.is_none() {
            relisting = against_earlier_run(scope, key, &toolset);
            is_from_disk = true;
        }
    }

    let mut replaced = None;
    let mut differences = Vec::new();
    let mut echoed = toolset.echoed.clone();
    if let Some(relisting) = &relisting
        && relisting.is_changed
        && let Some(previous) = &relisting.previous
    {
        previous.set_superseded(true);
        // What was stored is redacted, so it is held against the same.
        let masked = if is_from_disk { Toolset::from_json(&toolset.masked_json(&scope.secrets())) } else { None };
        differences = diff(previous, masked.as_ref().unwrap_or(&toolset));
        echoed.extend(previous.echoed.iter().cloned());
        replaced = Some(&**previous);
    }
    toolset.set_superseded(false);
    scope.set_more_secrets(echoed);
    let listing = Listing { toolset: &toolset, relisting: relisting.as_ref(), differences: &differences, is_announced };
    scope.judge(&scope.hooks().toolset, Party::Server, Some(call), &listing);
    expectations::judge_list(scope, call, &toolset);
    client_limits::judge_list(scope, call, key, &toolset, pages.len());
    scope.observe(Observation::Toolset {
        toolset: &toolset,
        endpoint: scope.facts.endpoint(),
        era: call.revision.era(),
        change: replaced.map(|previous| (previous, &differences[..])),
        secrets: &|| scope.secrets(),
        now,
    });
    if let Some(holder) = holder {
        scope.observe(Observation::Listed { holder, toolset: &toolset, secrets: &|| scope.secrets(), now });
    }
}

fn against_earlier_run(scope: &Scope, holder: Key, toolset: &Toolset) -> Option<Relisting> {
    let earlier = scope.memory().earlier_lists.lock().remove(&holder)?;
    Some(Relisting {
        is_changed: earlier.fingerprint != toolset.fingerprint(),
        previous: earlier.toolset,
        previous_age: scope.now().date() - earlier.seen.date(),
        is_reordered: false,
        returns: 0,
    })
}
