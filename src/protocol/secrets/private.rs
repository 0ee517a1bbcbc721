//! What a team wants masked although it is no secret, such as e-mail addresses. No rule reports it.

use std::ops::Range;

use itertools::Itertools;
use regex::Regex;

#[derive(Clone, Default)]
pub struct PrivateText {
    /// The names of JSON members, parameters and headers, in any case.
    pub fields: Vec<String>,
    patterns: Vec<Regex>,
    /// Finds the fields' values in text that is not JSON, as in `name=value` and `'name': 'value'`.
    labelled: Option<Regex>,
}

impl PrivateText {
    pub fn new(fields: Vec<String>, patterns: Vec<Regex>) -> Result<Self, regex::Error> {
        let mut labelled = None;
        if !fields.is_empty() {
            let names = fields.iter().map(|name| regex::escape(name)).join("|");
            let value = r#"\\*"((?:[^"\\]|\\[^"])+)|'([^']+)|([^\s"'&,;{}\[\]\\]+)"#;
            labelled = Some(Regex::new(&format!(r#"(?i)(?:^|[^\w-])(?:{names})\\*["']?\s*[:=]\s*(?:{value})"#))?);
        }
        Ok(Self { fields, patterns, labelled })
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.patterns.is_empty()
    }

    pub fn has_field(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.eq_ignore_ascii_case(name))
    }

    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for pattern in &self.patterns {
            found.extend(pattern.find_iter(text).map(|hit| hit.range()));
        }
        for groups in self.labelled.iter().flat_map(|labelled| labelled.captures_iter(text)) {
            found.extend(groups.iter().skip(1).flatten().map(|value| value.range()));
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::{super::Masker, *};

    #[test]
    fn fields_and_patterns_are_masked_wherever_they_stand() {
        let private = PrivateText::new(vec!["Address".into()], vec![Regex::new(r"\w+@[\w.]+").unwrap()]).unwrap();
        let masker = Masker { known: &|text| private.find(text), public_id: None, fields: &private.fields };
        for (text, masked) in [
            (r#"{"address": {"street": "Elm"}, "ip_address": 1}"#, r#"{"address": "[redacted]", "ip_address": 1}"#),
            (r#"{"text": "{\"address\": \"1 Elm\"}"}"#, r#"{"text": "{\"address\": \"[redacted]\"}"}"#),
            (
                "bad {'address': '1 Elm'} at ?address=Elm&x=1",
                "bad {'address': '[redacted]'} at ?address=[redacted]&x=1",
            ),
            (r#"["to ann\u0040example.test"]"#, r#"["to [redacted]"]"#),
        ] {
            assert_eq!(masker.mask(text), masked);
        }
    }
}
