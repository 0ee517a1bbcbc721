//! Integers that JavaScript cannot hold.

use super::CHECK;
use crate::audit::{
    Key,
    memory::{Caps, Weigh},
};
use crate::protocol::json::pointer_step;
use crate::rules::prelude::*;

const SAFE: u128 = 1 << 53;
/// The digits of 2^53.
const DIGITS: usize = 16;
/// Of such integers in one message.
const MAX_FOUND: usize = 32;

pub static RULE: Rule = Rule {
    id: "integer-imprecise",
    also: Some(Info),
    fires: "An integer beyond 2^53 in a result comes back in a call's arguments as JavaScript rounds it. Info as soon as `structuredContent` holds one that would be rounded.",
    symptom: "The agent passes on an id that it was just given, and is told that no such thing exists, or changes its neighbour.",
    expected: "Large ids are strings",
    fix: "Give ids and other integers that can exceed 2^53 the type string, in results and in arguments.",
    needs: "a result with structuredContent",
    is_incidental: true,
    state: Some(Caps::new("integers", 10_000, 2, 60)),
    hooks: &[Hook::Structured(given), Hook::Sent(passed_back)],
    ..Rule::of(&CHECK)
};

/// What a result said, under the key of what JavaScript makes of it.
#[derive(Default)]
struct Exact(i128);

impl Weigh for Exact {}

/// As JavaScript writes it again: with the fewest digits that give the same float.
fn rounded(integer: i128) -> i128 {
    (integer as f64).to_string().parse().unwrap_or(integer)
}

fn key(call: &Call, integer: i128) -> Key {
    call.view.with(integer)
}

fn given(cx: &Cx, answer: &Answer) -> Verdict {
    let mut first = None;
    for (path, exact) in large_integers(answer.fields.structured) {
        let rounded = rounded(exact);
        cx.state(key(answer.call, rounded), |Exact(known)| {
            // Once the rounded number was given too, a call may well mean that one.
            if *known != rounded {
                *known = exact;
            }
        });
        if rounded != exact {
            first.get_or_insert(path);
        }
    }
    verdict(first.map(|path| {
        Finding::new(format!(
            "/result/structuredContent{path} is an integer beyond 2^53, which JavaScript clients round"
        ))
        .in_message(Server, &format!("/result/structuredContent{path}"))
        .severity(Info)
    }))
}

fn passed_back(cx: &Cx, sent: &Sent) -> Verdict {
    let Some(call) = cx.call else { return NotChecked };
    for (path, integer) in large_integers(sent.message.fields.arguments) {
        if cx.existing_state(key(call, integer), |Exact(exact)| *exact != integer) == Some(true) {
            let message =
                format!("/params/arguments{path} is an integer beyond 2^53 from an earlier result, rounded on its way");
            return Finding::new(message).in_message(Client, &format!("/params/arguments{path}")).about(1).into();
        }
    }
    NotChecked
}

/// With their paths.
fn large_integers(json: Json) -> Vec<(String, i128)> {
    let mut found = Vec::new();
    if has_long_integer(json.source()) {
        collect(json, &mut String::new(), &mut found);
    }
    found
}

/// Looks at every sixteenth byte, one of which must lie in any such number. A string can fool it, but hardly a fraction.
fn has_long_integer(text: &[u8]) -> bool {
    let mut at = DIGITS - 1;
    while let Some(byte) = text.get(at) {
        if byte.is_ascii_digit() {
            let start = text[..at].iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |before| before + 1);
            at += text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            if at - start >= DIGITS && !matches!(text[..start].last(), Some(b'.' | b'"')) {
                return true;
            }
        }
        at += DIGITS;
    }
    false
}

fn collect(json: Json, path: &mut String, found: &mut Vec<(String, i128)>) {
    if let Ok(Ok(integer)) = str::from_utf8(json.source()).map(str::parse::<i128>) {
        if integer.unsigned_abs() > SAFE {
            found.push((path.clone(), integer));
        }
        return;
    }
    let members = json.members().map(|(key, value)| (Some(key), value));
    for (index, (key, value)) in members.chain(json.items().map(|item| (None, item))).enumerate() {
        if found.len() == MAX_FOUND {
            return;
        }
        if value.is_string() || !has_long_integer(value.source()) {
            continue;
        }
        let length = path.len();
        path.push('/');
        path.push_str(&key.map_or_else(|| index.to_string(), |key| pointer_step(&key).into_owned()));
        collect(value, path, found);
        path.truncate(length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_integer_is_found_at_any_offset() {
        for before in 0..40 {
            let list = |number: &str| format!("[{}{number}]", &"1,22,333,4444,55555,666666,7777777,1,1,1,"[..before]);
            let spaced = |number: &str| format!("[{}{number}]", " ".repeat(before));
            assert!(has_long_integer(list(",9007199254740993").as_bytes()), "{before}");
            assert!(has_long_integer(spaced("9007199254740993").as_bytes()), "{before}");
            assert!(!has_long_integer(spaced("900719925474099, 0.30000000000000004").as_bytes()), "{before}");
        }
    }
}
