//! Finds the values that free text puts under a secret-like name, in any syntax.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::{
    ascii_pattern, is_distinctive,
    names::{MAX_NAME_BYTES, STEMS, Secrecy, is_among},
    values::{self, Reach, Value},
};

/// After one of these, `token: …` goes on to say what is wrong with the token.
const COMPLAINTS: &str = "invalid missing expired unexpected unknown bad malformed no revoked unsupported required \
    failed cannot unable could error";
/// An element's end tag is looked for this far.
const MAX_ELEMENT_BYTES: usize = 2048;

/// What leads from a name to its value.
#[derive(Clone, Copy)]
enum Link {
    /// `password = x`, `"password": x`, `[password] => x`
    Assignment,
    /// `name="password" value="x"`, `{"name": "password", "value": "x"}`
    ValueField,
    /// `<td>password</td><td>x</td>`
    Cell,
    /// `<password>x</password>`
    Element,
    /// `('password', 'x')`
    Comma,
    /// `setPassword("x")`
    Argument,
    /// `--password x`, `Bearer x`, `the password is x`
    Space,
}

static LINKS: LazyLock<[(Link, Regex); 9]> = LazyLock::new(|| {
    [
        (Link::Cell, r"['\x22]?:?</(?:t[dh]|dt|key|name|b|strong|span)>\s*(?:<\w[^<>]{0,80}>\s*){1,3}"),
        (Link::Assignment, r"(?:['\x22`]\]?|\])\s*(?:=>|[:=])\s*(?:string\(\d+\) )?"),
        (Link::Assignment, r"(?:\*\*| provided| given| supplied| received| value| header)?:(?:\*\* |[ \t]+)"),
        (Link::Assignment, r"[ \t]*(?:=>|->|:=|=+|:|：)[ \t]*|\t+| +\| +"),
        (Link::ValueField, r"(?i)['\x22]?(?:,|(?: [\w-]+=\x22[^\x22]{0,40}\x22){0,3})\s*['\x22]?\b(?:value|content)['\x22]? ?(?:=>|[=:]) ?"),
        (Link::Element, r"(?: [\w:-]+=['\x22][^<>]{0,200}['\x22])?>"),
        (Link::Comma, r"['\x22],\s*"),
        (Link::Argument, r"\("),
        (Link::Space, r"[ \t]+(?:(?:is|was):? )?"),
    ]
    .map(|(link, pattern)| (link, ascii_pattern(&format!("^(?:{pattern})"))))
});
/// Places that hold a credential with no name: a URL's user and password, and what Go, MySQL and curl have for them.
static USER_INFO: LazyLock<Regex> = LazyLock::new(|| {
    let places = [
        r"://([^\s/:@\x22]*:(?:\d*[^\s\d/?\x22][^\s\x22]{0,200}|\d+))@[\w\[]",
        r"https?://([^\s/:@\x22]+)@\w",
        r":([^\s:\x22]+)@(?:tcp|unix)\(",
        r"\bmysql[^\n]{0,80}? -p([^\s'\x22]+)",
        r"(?i:identified by) '([^']+)",
        r" (?:-u|--user) ['\x22]?[\w.@-]+:([^\s'\x22]+)",
    ];
    ascii_pattern(&places.join("|"))
});

pub(super) fn warm_up() {
    LazyLock::force(&LINKS);
    LazyLock::force(&USER_INFO);
}

pub(super) fn labelled_values(text: &str) -> Vec<Value> {
    let mut found = Vec::new();
    let mut read = 0;
    while let Some(stem) = STEMS.find_at(text.as_bytes(), read) {
        let name = name_around(text, read, stem.range());
        read = name.end;
        if let Some(value) = (Label { text, name }).value() {
            read = read.max(value.range.end);
            found.push(value);
        }
    }
    for place in USER_INFO.find_iter(text.as_bytes()) {
        let groups = USER_INFO.captures_at(text.as_bytes(), place.start());
        let secret = groups.and_then(|groups| groups.iter().skip(1).flatten().next());
        found.extend(secret.map(|secret| Value::delimited(secret.range())));
    }
    found.retain(|value| !value.range.is_empty());
    found
}

fn name_around(text: &str, earliest: usize, stem: Range<usize>) -> Range<usize> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
    let start = earliest + text[earliest..stem.start].trim_end_matches(is_part).len();
    let end = text.len() - text[stem.end..].trim_start_matches(is_part).len();
    let with_id = end + " id".len();
    if text.get(start..with_id).is_some_and(|name| name.eq_ignore_ascii_case("session id")) {
        return start..with_id;
    }
    start..end
}

/// Whether, in a list, the item after the secret-like `name` is its value. It may also be the next of several names.
pub(super) fn is_value_in_list(name: &str, item: &str, is_pair: bool) -> bool {
    let is_name = item.bytes().all(|byte| byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'-'));
    if name.starts_with('-') { !item.starts_with("--") } else { is_pair || !is_name }
}

/// A bare `key` is mostly that of a map or a table, and `tokens` are mostly counted.
pub(super) fn is_ordinary_member(name: &str, value: &str) -> bool {
    is_among(name, "key keys") || (is_among(name, "tokens") && value.starts_with(|c: char| c.is_ascii_digit()))
}

fn is_followed_by_value(attribute: &str) -> bool {
    attribute.split_once('"').is_some_and(|(_, rest)| rest.starts_with(" value="))
}

/// A word that may name a secret, in its text.
struct Label<'a> {
    text: &'a str,
    name: Range<usize>,
}

impl Label<'_> {
    fn name(&self) -> &str {
        &self.text[self.name.clone()]
    }

    /// As much as any syntax needs.
    fn before(&self) -> &str {
        &self.text[self.text.floor_char_boundary(self.name.start.saturating_sub(MAX_NAME_BYTES))..self.name.start]
    }

    /// The words of its phrase that lead up to it, the nearest first.
    fn words_before(&self) -> impl Iterator<Item = &str> {
        let phrase = self.before().strip_suffix(' ').unwrap_or_default();
        let start = phrase.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == ' ').len();
        phrase[start..].rsplit(' ').take_while(|word| !word.is_empty())
    }

    fn is_in_query(&self) -> bool {
        self.before().ends_with(['?', '&'])
    }

    fn value(&self) -> Option<Value> {
        let after = &self.text.as_bytes()[self.name.end..];
        let secrecy = self.secrecy()?;
        let (link, length) = LINKS.iter().find_map(|(link, pattern)| Some((*link, pattern.find(after)?.end())))?;
        let start = self.name.end + length;
        match link {
            Link::Assignment => self.assigned(start, secrecy),
            _ if is_ordinary_member(self.name(), "") && !self.before().ends_with('<') => None,
            Link::ValueField => values::read(self.text, start, Reach::Line),
            Link::Cell => Some(Value::delimited(start..values::end_of_markup(self.text, start))),
            Link::Element => self.element(start),
            Link::Comma => self.next_item(start),
            Link::Argument => values::quoted(self.text, start),
            Link::Space => self.next_word(start),
        }
    }

    fn secrecy(&self) -> Option<Secrecy> {
        let (name, after) = (self.name(), &self.text[self.name.end..]);
        let is_oauth_code = name == "code" && after.starts_with('=') && (self.name.start == 0 || self.is_in_query());
        if is_oauth_code || (name == "Basic" && after.starts_with(' ')) {
            return Some(Secrecy::Credential);
        }
        if name.ends_with('.') || (name == "PWD" && after.starts_with("=/")) {
            return None;
        }
        // In a sentence a name has spaces, as in `sort key` and `session id`.
        if is_among(name, "key token tokens") && self.words_before().next().is_some() {
            return Secrecy::of(&format!("{}_{name}", self.words_before().next()?));
        }
        Secrecy::of(name)
    }

    fn assigned(&self, start: usize, secrecy: Secrecy) -> Option<Value> {
        let (link, rest) = (&self.text[self.name.end..start], &self.text[start..]);
        let first_word = rest[..rest.floor_char_boundary(MAX_NAME_BYTES)].split([' ', '\n', '\r', '"']).next()?;
        let is_wording = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-.,:/".contains(&byte));
        let is_qualified = self.words_before().next().is_some_and(|word| is_among(word, "api secret private access"));
        if link != "=" && !is_qualified && is_ordinary_member(self.name(), rest) {
            return None;
        }
        // In `<add key="name" value="…">` the name comes next.
        if rest.strip_prefix('"').is_some_and(is_followed_by_value) && is_ordinary_member(self.name(), "") {
            return None;
        }
        if link == ":" {
            // `auth::login`, a host with its port, and a scope such as `secrets:read`.
            let is_port = self.before().ends_with(['/', '@']) && rest.starts_with(|c: char| c.is_ascii_digit());
            let is_scope = secrecy != Secrecy::Password || self.name().ends_with('s');
            if rest.starts_with(':') || is_port || (is_scope && !first_word.is_empty() && is_wording(first_word)) {
                return None;
            }
        }
        let is_sentence =
            rest[first_word.len()..].starts_with(' ') || is_among(first_word.trim_end_matches('.'), COMPLAINTS);
        if link.ends_with(": ")
            && secrecy != Secrecy::Password
            && self.is_complained_of()
            && is_wording(first_word)
            && is_sentence
        {
            return None;
        }
        let indent = self.indent();
        if link.trim_end() == ":"
            && (indent.is_some() || self.words_before().next().is_none() || rest.starts_with(['|', '>']))
            && let Some(block) = values::block(self.text, start, indent.unwrap_or(0))
        {
            return Some(block);
        }
        let name = self.name().to_ascii_lowercase();
        let reach = if self.is_in_query() {
            Reach::Parameter
        } else if name.ends_with("cookie") || name.ends_with("authorization") {
            Reach::Header
        } else if indent.is_some() && (link != "=" || self.name() == name.to_ascii_uppercase()) {
            Reach::Line
        } else {
            Reach::Field
        };
        values::read(self.text, start, reach)
    }

    fn is_complained_of(&self) -> bool {
        let starts_so =
            |word: &str| self.name().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let is_quoted_next = |word: &&str| is_among(word, "with using for");
        self.words_before().take(4).take_while(|word| !is_quoted_next(word)).any(|word| is_among(word, COMPLAINTS))
            || ["invalid", "expired", "missing"].into_iter().any(starts_so)
    }

    /// `None` unless it starts its line.
    fn indent(&self) -> Option<usize> {
        let before = self.before();
        let rest = before.trim_end_matches([' ', '\t', '-']);
        (rest.is_empty() || rest.ends_with('\n')).then_some(before.len() - rest.len())
    }

    fn element(&self, start: usize) -> Option<Value> {
        let (tag_start, prefix) = self.before().rsplit_once('<').map_or((false, ""), |(_, prefix)| (true, prefix));
        let is_namespace = prefix.strip_suffix(':').is_some_and(|space| space.chars().all(char::is_alphanumeric));
        if !tag_start || !(prefix.is_empty() || is_namespace) {
            return None;
        }
        let rest = &self.text[start..];
        let near = &rest[..rest.floor_char_boundary(MAX_ELEMENT_BYTES)];
        if let Some(length) = near.find(&format!("</{prefix}{}>", self.name())) {
            return Some(Value::delimited(start..start + length));
        }
        // It was cut, unless it is a placeholder in a sentence, as in `Bearer <token>`.
        let is_placeholder = rest.starts_with([' ', '"', '\'', '`', '.', ',', ')', '@']);
        (!is_placeholder).then(|| Value::delimited(start..values::end_of_markup(self.text, start)))
    }

    fn next_item(&self, start: usize) -> Option<Value> {
        let opening = self.before().strip_suffix(['"', '\''])?.trim_end_matches('b').trim_end();
        let lists_names = opening.rsplit_once('[').is_some_and(|(owner, _)| {
            let owner = owner.trim_end_matches(['"', '\'', ':', ' ']);
            owner.ends_with("required") || owner.ends_with("enum")
        });
        if lists_names {
            return None;
        }
        let value = values::quoted(self.text, start)?;
        if value.range.len() > MAX_NAME_BYTES {
            return Some(value);
        }
        let closing = self.text.get(value.range.end + 1..).unwrap_or_default().trim_start();
        let is_pair = opening.ends_with(['(', '[']) && (closing.starts_with([')', ']']) || closing.is_empty());
        let is_value = is_value_in_list(self.name(), &self.text[value.range.clone()], is_pair);
        (is_value && !closing.starts_with([':', '='])).then_some(value)
    }

    /// Prose follows a name too, so here the value must stand out from it.
    fn next_word(&self, start: usize) -> Option<Value> {
        let is_setting = self.is_setting();
        if let Some(value) = values::quoted(self.text, start) {
            return (is_setting || value.range.len() >= 4).then_some(value);
        }
        // Only its start is judged, so that no long text is read and then passed over.
        let near = &self.text[..self.text.floor_char_boundary(start + MAX_NAME_BYTES)];
        let first = values::read(near, start, Reach::Word)?.range;
        let word = near[first.clone()].trim_end_matches(['.', ':', '!', '?']);
        let is_secret = if is_setting {
            !word.starts_with("--")
        } else if word.starts_with(['-', '<', '(', '[', '{', '`']) {
            false
        } else if is_among(self.name(), "bearer basic") {
            // A challenge goes on with its parameters.
            let is_parameter =
                word.trim_end_matches('=').contains('=') || (near[first.end..].starts_with('"') && word.ends_with('='));
            is_distinctive(word.as_bytes()) && !is_parameter && !word.chars().all(char::is_alphabetic)
        } else {
            let is_mixed = word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic);
            word.len() >= 6 && is_mixed && !word.contains(['/', '=', ':'])
        };
        if is_secret { values::read(self.text, start, Reach::Word) } else { None }
    }

    /// A flag, a Dockerfile's `ENV`, or a line of `.netrc`: whatever follows is the value.
    fn is_setting(&self) -> bool {
        let follows_login = self.before().split_whitespace().nth_back(1) == Some("login");
        self.name().starts_with('-')
            || matches!(self.words_before().next(), Some("ENV" | "setenv"))
            || (follows_login && self.name() == "password" && self.before().contains("machine "))
    }
}
