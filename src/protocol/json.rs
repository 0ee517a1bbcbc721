//! A borrowed view of JSON text: checked once, then read in place by rules and schema validators alike.

use std::borrow::Cow;

use jsonschema::{
    JsonType,
    json::{Array, JsonText, JsonTextDocument, JsonTextNode, Node, Object},
};
use jsonschema_value::LazyInstance;
use memchr::memmem;
use serde::de::IgnoredAny;
use serde_json::{Number, Value};

/// The parser spends up to 64 bytes on each key and value, so their number is bounded apart from the text's size.
const MAX_VALUES: usize = 500_000;

/// From 2^53 on, a float cannot tell neighbouring integers apart, such as two long ids.
const EXACT_FLOATS: f64 = (1_u64 << 53) as f64;
/// Up to this length, either way of undoing escapes will do.
const SHORT_STRING: usize = 64;

pub enum Unreadable {
    NotUtf8,
    NotJson(String),
    /// Legal JSON that is too deep or too dense to index, or holds half a surrogate pair or an endless number.
    TooComplex,
}

pub struct Document<'a>(JsonTextDocument<'a>);

impl<'a> Document<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Unreadable> {
        if bytes.len() > MAX_VALUES && count_values(bytes) > MAX_VALUES {
            return Err(Unreadable::TooComplex);
        }
        JsonText::parse(bytes).map(Self).map_err(|_| match str::from_utf8(bytes).map(serde_json::from_str) {
            Err(_) => Unreadable::NotUtf8,
            Ok(Err(error)) => Unreadable::NotJson(error.to_string()),
            Ok(Ok(IgnoredAny)) => Unreadable::TooComplex,
        })
    }

    pub fn root(&self) -> Json<'_> {
        Json(Some(self.0.root()))
    }
}

fn count_values(mut bytes: &[u8]) -> usize {
    let mut count = 0;
    loop {
        let outside = memchr::memchr(b'"', bytes).unwrap_or(bytes.len());
        count += bytes[..outside].iter().filter(|byte| matches!(byte, b',' | b':' | b'[' | b'{')).count();
        let mut at = outside + 1;
        loop {
            match bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
                None => return count,
                Some(offset) if bytes[at + offset] == b'\\' => at += offset + 2,
                Some(offset) => break bytes = &bytes[at + offset + 1..],
            }
        }
    }
}

/// A value that may be absent, so that a path can be followed without a check at each step.
#[derive(Clone, Copy, Default)]
pub struct Json<'a>(Option<JsonTextNode<'a>>);

impl<'a> Json<'a> {
    pub fn get(self, key: &str) -> Self {
        self.members().find(|(name, _)| name == key).map(|(_, value)| value).unwrap_or_default()
    }

    /// Several members in one walk of the object.
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        let mut found = [Self::default(); N];
        for (name, value) in self.members() {
            if let Some(index) = keys.iter().position(|key| *key == name)
                && !found[index].exists()
            {
                found[index] = value;
            }
        }
        found
    }

    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> {
        let mut members = self.0.and_then(|node| node.as_object()).map(|object| object.members());
        std::iter::from_fn(move || members.as_mut()?.next().map(|(name, value)| (name, Self(Some(value)))))
    }

    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        let mut items = self.0.and_then(|node| node.as_array()).map(|array| array.elements());
        std::iter::from_fn(move || items.as_mut()?.next().map(|item| Self(Some(item))))
    }

    /// For what may be one thing or a list of them, such as a message or a batch: its items, then itself.
    pub fn one_or_many(self) -> impl Iterator<Item = Json<'a>> {
        self.items().chain([self])
    }

    pub fn node(self) -> Option<JsonTextNode<'a>> {
        self.0
    }

    /// As it is spelled in the document.
    pub fn source(self) -> &'a [u8] {
        match self.0.map(|node| node.lazy_value()) {
            Some(LazyInstance::Deferred { bytes, .. }) => bytes,
            _ => &[],
        }
    }

    /// Tells a value from an equal one elsewhere in its document, and grows in the order in which they are written.
    pub fn address(self) -> usize {
        self.source().as_ptr().addr()
    }

    pub fn exists(self) -> bool {
        self.0.is_some()
    }

    /// Present and not null.
    pub fn has_value(self) -> bool {
        self.0.is_some_and(|node| !node.is_null())
    }

    fn kind(self) -> Option<JsonType> {
        self.0.map(|node| node.json_type())
    }

    pub fn is_object(self) -> bool {
        self.0.is_some_and(|node| node.as_object().is_some())
    }

    pub fn is_array(self) -> bool {
        self.0.is_some_and(|node| node.as_array().is_some())
    }

    pub fn is_string(self) -> bool {
        self.0.is_some_and(|node| node.is_string())
    }

    pub fn str(self) -> Option<Cow<'a, str>> {
        self.0?.as_string()
    }

    /// The same as `str`, for a string that may be long and full of escapes.
    pub fn text(self) -> Option<Cow<'a, str>> {
        if !self.0?.is_string() {
            return None;
        }
        // The parser's own decoding borrows where it can, but undoes escapes several times slower than serde's.
        let source = self.source();
        if source.len() > SHORT_STRING && memchr::memchr(b'\\', source).is_some() {
            return serde_json::from_slice::<String>(source).ok().map(Cow::Owned);
        }
        self.str()
    }

    /// The number of characters in a string, found without undoing its escapes. Zero for any other value.
    pub fn string_length(self) -> usize {
        let [b'"', content @ .., b'"'] = self.source() else { return 0 };
        let backslashes = bytecount::count(content, b'\\');
        if backslashes == 0 {
            return bytecount::num_chars(content);
        }
        // Most escapes are a backslash and one more character, so only the others are visited.
        let escaped_backslashes = memmem::find_iter(content, r"\\").count();
        let mut length = bytecount::num_chars(content) - backslashes + escaped_backslashes;
        for at in memmem::find_iter(content, r"\u") {
            let is_escape = content[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0;
            let ends_surrogate_pair = matches!(content[at + 2..], [b'd' | b'D', b'c'..=b'f' | b'C'..=b'F', ..]);
            if is_escape {
                length -= if ends_surrogate_pair { "uXXXX".len() } else { "XXXX".len() };
            }
        }
        length
    }

    pub fn is(self, text: &str) -> bool {
        self.str().is_some_and(|own| own == text)
    }

    pub fn bool(self) -> Option<bool> {
        self.0?.as_boolean()
    }

    pub fn number(self) -> Option<Number> {
        self.0?.as_number()
    }

    pub fn float(self) -> Option<f64> {
        self.number()?.as_f64()
    }

    /// `1.0` is an integer too, as in JSON Schema.
    pub fn integer(self) -> Option<i128> {
        let number = self.number()?;
        number.as_i128().or_else(|| number.as_f64().filter(|float| float.fract() == 0.0).map(|float| float as i128))
    }

    pub fn to_value(self) -> Value {
        self.0.map(|node| node.to_value().into_owned()).unwrap_or_default()
    }

    /// A copy as JSON text. An absent value gives `null`.
    pub fn to_text(self) -> Box<[u8]> {
        match self.source() {
            [] => self.to_value().to_string().into_bytes().into(),
            source => source.into(),
        }
    }

    /// How a message names this value.
    pub fn describe(self) -> String {
        match self.kind() {
            None => "absent".into(),
            Some(JsonType::Object) => "an object".into(),
            Some(JsonType::Array) => "an array".into(),
            Some(JsonType::String) => crate::util::text::quoted(&self.text().unwrap_or_default()),
            Some(_) => self.to_value().to_string(),
        }
    }

    /// No less than `count_values`, from its length alone.
    pub fn most_values(self) -> usize {
        self.source().len() / 2 + 1
    }

    pub fn count_values(self) -> usize {
        1 + self.members().map(|(_, value)| value).chain(self.items()).map(Self::count_values).sum::<usize>()
    }

    /// About as many characters as it has in compact JSON, however it is indented, and never more.
    pub fn least_text_length(self) -> usize {
        match self.kind() {
            Some(JsonType::Object) => {
                self.members().map(|(key, value)| key.chars().count() + 4 + value.least_text_length()).sum()
            }
            Some(JsonType::Array) => self.items().map(|item| 1 + item.least_text_length()).sum(),
            Some(JsonType::String) => 2 + self.string_length(),
            _ => self.source().len().max(1),
        }
    }

    pub fn depth(self) -> u32 {
        self.members().map(|(_, value)| value).chain(self.items()).map(|value| 1 + value.depth()).max().unwrap_or(0)
    }

    /// The same for equal values, whatever their key order, spacing or escapes.
    pub fn digest(self, seed: u64) -> u64 {
        let hash = |bytes: &[u8], seed| twox_hash::XxHash3_64::oneshot_with_seed(seed, bytes);
        match self.kind() {
            Some(JsonType::Object) => self
                .members()
                .fold(seed ^ 1, |sum, (name, value)| sum.wrapping_add(value.digest(hash(name.as_bytes(), seed)))),
            Some(JsonType::Array) => self.items().fold(seed ^ 2, |chain, item| item.digest(chain)),
            Some(JsonType::String) => hash(self.text().unwrap_or_default().as_bytes(), seed),
            Some(JsonType::Number) => match self.float() {
                Some(number) if number.abs() < EXACT_FLOATS => hash(&number.to_le_bytes(), seed ^ 3),
                _ => hash(self.source(), seed ^ 5),
            },
            _ => hash(&[self.bool().map_or(2, u8::from)], seed ^ 4),
        }
    }

    /// What `digest(0)` gives for a string with this text.
    pub fn text_digest(text: &str) -> u64 {
        twox_hash::XxHash3_64::oneshot_with_seed(0, text.as_bytes())
    }

    /// The first answer that `visit` gives for a decoded key or string, with its JSON pointer. `skip` sees an
    /// object and a key, and leaves that member out.
    pub fn find_text<T>(
        self,
        skip: &impl Fn(Json, &str) -> bool,
        visit: &mut impl FnMut(&str) -> Option<T>,
    ) -> Option<(String, T)> {
        if let Some(text) = self.text() {
            return Some((String::new(), visit(&text)?));
        }
        for (key, value) in self.members().filter(|(key, _)| !skip(self, key)) {
            let found = visit(&key).map(|found| (String::new(), found)).or_else(|| value.find_text(skip, visit));
            if let Some((pointer, found)) = found {
                return Some((format!("/{}{pointer}", pointer_step(&key)), found));
            }
        }
        self.items().enumerate().find_map(|(index, item)| {
            item.find_text(skip, visit).map(|(pointer, found)| (format!("/{index}{pointer}"), found))
        })
    }
}

/// For what may be one value or a list of them.
pub fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// What a `$ref` points at inside its own schema.
pub fn local_target<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy())
}

/// A key as a pointer shows it. `/` and `~` stay as they are: escaping them would disguise a secret from redaction.
pub fn pointer_step(key: &str) -> Cow<'_, str> {
    crate::util::text::whole_words(key, 200)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(text: &str) -> u64 {
        Document::parse(text.as_bytes()).ok().unwrap().root().digest(7)
    }

    #[test]
    fn digest_ignores_spelling_but_not_meaning() {
        assert_eq!(digest(r#"{"a":1,"b":["x"]}"#), digest(r#"{ "b":["\u0078"], "a":1.0 }"#));
        assert_ne!(digest(r#"{"a":1,"b":2}"#), digest(r#"{"a":2,"b":1}"#));
        assert_ne!(digest("1834567890123456781"), digest("1834567890123456782"));
        assert_ne!(digest("123456789012345678901234567891"), digest("123456789012345678901234567892"));
        assert_ne!(digest("[1,2]"), digest("[2,1]"));
    }

    proptest::proptest! {
        #[test]
        fn the_length_of_a_string_is_that_of_its_decoded_text(text in "[u\\\\\"\\ndé€😀]{0,40}", in_ascii: bool) {
            let escaped: String = text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect();
            let spelled = if in_ascii { format!("\"{escaped}\"") } else { Value::from(&*text).to_string() };
            let document = Document::parse(spelled.as_bytes()).ok().unwrap();
            assert_eq!(document.root().string_length(), text.chars().count());
        }
    }

    #[test]
    fn legal_json_that_cannot_be_indexed_is_not_called_malformed() {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        let dense = format!("[{}0]", "0,".repeat(MAX_VALUES));
        for text in [deep.as_str(), dense.as_str(), r#""cut \ud83d""#, "1e999"] {
            assert!(matches!(Document::parse(text.as_bytes()), Err(Unreadable::TooComplex)));
        }
    }

    #[test]
    fn punctuation_inside_strings_is_not_density() {
        let table = format!(r#"["\"{}"]"#, "a,".repeat(MAX_VALUES + 1));
        assert!(Document::parse(table.as_bytes()).is_ok());
    }
}
