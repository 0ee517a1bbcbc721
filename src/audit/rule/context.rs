//! What a rule may use while it judges.

use std::any::TypeId;

use super::{
    Limits, RuleTables,
    state::{Entry, RuleState},
};
use crate::{
    audit::{
        Call, Facts, Key, Settings, Time,
        config::RuleConfigs,
        memory::{Memory, Server},
    },
    protocol::{Party, revision::Revision},
};

/// What a rule may read, beside its hook's subject. All that it can write is its own state.
pub struct Cx<'a> {
    pub settings: &'a Settings,
    pub memory: &'a Memory,
    pub facts: &'a Facts,
    /// The client's request that the subject belongs to, where that is known.
    pub call: Option<&'a Call>,
    pub now: Time,
    pub(in crate::audit) rule: usize,
    pub(in crate::audit) configs: &'a RuleConfigs,
    /// Who sent the subject.
    pub(in crate::audit) sender: Party,
    /// Those that the client and the server are held to.
    pub(in crate::audit) revisions: [Revision; 2],
    pub(in crate::audit) tables: &'a RuleTables,
}

impl<'a> Cx<'a> {
    /// The revision that the judged party is held to.
    pub fn revision(&self) -> Revision {
        self.revisions[self.configs[self.rule].party(self.sender) as usize]
    }

    pub fn limits(&self) -> &'a Limits {
        &self.configs[self.rule].limits
    }

    pub fn server(&self) -> &Server {
        self.facts.server(self.memory)
    }

    pub fn is_at_configured_server(&self) -> bool {
        self.facts.is_at_configured_server(self.settings)
    }

    /// Changes this rule's own state under `key`, which starts as the default. The rule must declare `state`.
    pub fn state<T: RuleState + Default, R>(&self, key: Key, change: impl FnOnce(&mut T) -> R) -> R {
        let new = || Entry(Box::new(T::default()));
        self.tables.of(self.rule).upsert_with(self.own_key::<T>(key), self.now, new, |entry| change(entry.value()))
    }

    /// The same, but where there is no state yet it makes none.
    pub fn existing_state<T: RuleState, R>(&self, key: Key, change: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.tables.of(self.rule).update(self.own_key::<T>(key), self.now, |entry| change(entry.value()))
    }

    fn own_key<T: RuleState>(&self, key: Key) -> Key {
        key.with((self.rule, TypeId::of::<T>()))
    }

    /// Withdraws the finding that this rule made with `Finding::unless`, and tells whether there was one.
    pub fn withdraw(&self, key: Key) -> bool {
        self.memory.suspicions.withdraw(key.with(self.rule))
    }

    /// A legacy cancellation is a request of its own, which another replica may have carried.
    pub fn sees_cancellations(&self, call: &Call) -> bool {
        !self.settings.replicated || !call.revision.is_legacy()
    }
}
