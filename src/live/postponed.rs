//! Events that are audited just after their bytes were written, so that the audit adds no delay.
//!
//! The worker still audits all its events in the order in which they came.

use std::cell::RefCell;
use std::rc::Rc;

use super::tap::{Stamped, Tap};
use crate::audit::{Ending, Event, Time};

/// More would have left the processor's cache by then.
const LARGEST_CHUNK: usize = 16 << 10;

#[derive(Default)]
pub struct Postponed(RefCell<Vec<(Rc<Tap>, Stamped)>>);

impl Postponed {
    /// Audits the event now, or keeps it until `audit` is called.
    pub fn observe(&self, tap: &Rc<Tap>, event: Event, at: Time) {
        if tap.stands_alone() && may_wait(&event) {
            self.0.borrow_mut().push((tap.clone(), tap.stamp(event, at)));
        } else {
            self.audit();
            tap.audit(tap.stamp(event, at));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub fn audit(&self) {
        for (tap, event) in self.0.borrow_mut().drain(..) {
            tap.audit(event);
        }
    }
}

fn may_wait(event: &Event) -> bool {
    match event {
        Event::RequestData(data) | Event::ResponseData(data) => data.len() <= LARGEST_CHUNK,
        // Any other ending may be the worker's own, after which no round comes.
        Event::End(ending) => matches!(ending, Ending::Complete),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use http::HeaderName;
    use serde_json::json;

    use super::*;
    use crate::live::{Pool, Taps, now};
    use crate::testing::rig::*;

    const MODERN_CALL: [(&str, &str); 2] = [("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/call")];

    /// Gives the events of a whole exchange, and tells how many exchanges have been counted by then.
    fn counted_after(rig: &Rig, postponed: &Postponed, headers: &[(&'static str, &str)], ending: Ending) -> u64 {
        let mut head = post();
        for (name, value) in headers {
            head.headers.append(HeaderName::from_static(name), value.as_bytes());
        }
        let tap = Rc::new(Taps::new(Pool::start(0).unwrap()).open(&rig.engine, head));
        let mut events = answered("tools/call", json!({"name": "t"}), json!({"content": []}));
        *events.last_mut().unwrap() = Event::End(ending);
        for event in events {
            postponed.observe(&tap, event, now());
        }
        rig.metric("exchanges_total", "mcp")
    }

    #[test]
    fn a_modern_call_waits_for_the_end_of_the_round() {
        let (rig, postponed) = (Rig::new(1 << 20), Postponed::default());
        assert_eq!(counted_after(&rig, &postponed, &MODERN_CALL, Ending::Complete), 0);
        postponed.audit();
        assert_eq!(rig.metric("exchanges_total", "mcp"), 1);
    }

    #[test]
    fn any_other_exchange_is_audited_at_once_and_overtakes_none() {
        let [version, method] = MODERN_CALL;
        for (headers, ending) in [
            (&[version, ("mcp-method", "tools/list")][..], Ending::Complete),
            (&[version], Ending::Complete),
            (&[("mcp-protocol-version", "2025-11-25"), method], Ending::Complete),
            (&[version, method], Ending::Aborted),
        ] {
            let (rig, postponed) = (Rig::new(1 << 20), Postponed::default());
            counted_after(&rig, &postponed, &MODERN_CALL, Ending::Complete);
            assert_eq!(counted_after(&rig, &postponed, headers, ending), 2, "{headers:?}");
        }
    }
}
