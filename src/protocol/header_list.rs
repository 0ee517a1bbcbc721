//! The audit's own copy of a message's headers.

use std::{borrow::Borrow, ops::Range};

use http::{HeaderMap, HeaderName};

use super::headers::{METHOD, NAME, SESSION, VERSION};

/// Enough for most heads, so that the values are seldom moved while they are copied.
const USUAL_VALUE_BYTES: usize = 32;

/// The values in a `HeaderMap` are slices of the connection's buffer, which an exchange that stays open would pin.
/// Here they lie in one buffer of their own. A head is short, so searching it costs less than hashing a name.
#[derive(Clone, Default)]
pub struct HeaderList {
    lines: Vec<(HeaderName, Range<usize>)>,
    values: Vec<u8>,
    /// The `mark` of every name. Most names that are asked for are absent, and this shows it without a search.
    marks: u64,
}

impl From<&HeaderMap> for HeaderList {
    fn from(map: &HeaderMap) -> Self {
        let values = Vec::with_capacity(map.len() * USUAL_VALUE_BYTES);
        let mut list = Self { lines: Vec::with_capacity(map.len()), values, marks: 0 };
        for (name, value) in map {
            list.marks |= mark(name);
            list.push(copy(name), value.as_bytes());
        }
        list
    }
}

/// Cloning a name that `http` does not know takes an allocation. A constant takes none.
fn copy(name: &HeaderName) -> HeaderName {
    match name.as_str() {
        "mcp-session-id" => SESSION,
        "mcp-protocol-version" => VERSION,
        "mcp-method" => METHOD,
        "mcp-name" => NAME,
        _ => name.clone(),
    }
}

/// One bit, which different names seldom share.
#[inline(always)]
fn mark(name: &HeaderName) -> u64 {
    let name = name.as_str().as_bytes();
    let first = name.first().map_or(0, |byte| usize::from(*byte));
    1 << ((first * 3 + name.len()) % u64::BITS as usize)
}

impl HeaderList {
    pub const EMPTY: &Self = &Self { lines: Vec::new(), values: Vec::new(), marks: 0 };

    pub fn append(&mut self, name: HeaderName, value: &[u8]) {
        self.marks |= mark(&name);
        self.push(name, value);
    }

    fn push(&mut self, name: HeaderName, value: &[u8]) {
        let start = self.values.len();
        self.values.extend_from_slice(value);
        self.lines.push((name, start..self.values.len()));
    }

    pub fn remove(&mut self, name: &HeaderName) {
        self.lines.retain(|(own, _)| own != name);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&HeaderName, &[u8])> {
        self.lines.iter().map(|(name, place)| (name, &self.values[place.clone()]))
    }

    pub fn names(&self) -> impl Iterator<Item = &HeaderName> {
        self.lines.iter().map(|(name, _)| name)
    }

    /// The lines whose name is wanted.
    pub fn filter(&self, is_wanted: impl Fn(&HeaderName) -> bool) -> impl Iterator<Item = (&HeaderName, &[u8])> {
        let wanted = self.lines.iter().filter(move |(name, _)| is_wanted(name));
        wanted.map(|(name, place)| (name, &self.values[place.clone()]))
    }

    pub fn get_all(&self, name: impl Borrow<HeaderName>) -> impl Iterator<Item = &[u8]> {
        self.filter(move |own| own == name.borrow()).map(|(_, value)| value)
    }

    /// The first value. Inlined, since comparing with a name that is known costs a fraction.
    #[inline(always)]
    pub fn get(&self, name: impl Borrow<HeaderName>) -> Option<&[u8]> {
        if self.marks & mark(name.borrow()) == 0 {
            return None;
        }
        for (own, place) in &self.lines {
            if own == name.borrow() {
                return Some(&self.values[place.clone()]);
            }
        }
        None
    }

    #[inline(always)]
    pub fn has(&self, name: impl Borrow<HeaderName>) -> bool {
        self.get(name).is_some()
    }
}

#[cfg(test)]
mod tests {
    use http::{HeaderValue, header};

    use super::*;

    #[test]
    fn it_keeps_every_line_and_its_bytes() {
        let mut map = HeaderMap::new();
        for (name, value) in [(header::ACCEPT, &b"a"[..]), (SESSION, b""), (header::ACCEPT, b"\xff")] {
            map.append(name, HeaderValue::from_bytes(value).unwrap());
        }
        let list = HeaderList::from(&map);
        assert_eq!(Vec::from_iter(list.get_all(header::ACCEPT)), [b"a", b"\xff"]);
        assert_eq!(list.get(SESSION), Some(&b""[..]));
        assert!(!list.has(header::HOST));
    }

    #[test]
    fn every_name_is_found_as_itself_and_as_no_other() {
        let names = [SESSION, VERSION, METHOD, NAME, header::HOST, HeaderName::from_static("mcp-nope")];
        for sent in &names {
            let parsed = HeaderName::from_bytes(sent.as_ref()).unwrap();
            let list = HeaderList::from(&HeaderMap::from_iter([(parsed, HeaderValue::from_static("1"))]));
            assert_eq!(Vec::from_iter(names.iter().filter(|name| list.has(*name))), [sent]);
        }
    }
}
