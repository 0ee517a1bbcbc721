//! The syntax of regular expressions that a client's validator cannot compile. What is not known to fail, passes.

use serde::Deserialize;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RegexEngine {
    /// With the `u` flag, as Ajv compiles a pattern.
    JavaScript,
    /// The `re` module.
    Python,
}

/// The piece of a pattern that is refused.
type Refusal = Result<(), String>;

impl RegexEngine {
    pub fn name(self) -> &'static str {
        ["JavaScript", "Python"][self as usize]
    }

    /// Completes "it refuses …".
    pub fn refusal(self, pattern: &str) -> Option<String> {
        Scanner { engine: self, rest: pattern, groups: Vec::new() }.scan(pattern).err()
    }
}

struct Scanner<'a> {
    engine: RegexEngine,
    rest: &'a str,
    /// For each open group, whether it lies in a lookbehind.
    groups: Vec<bool>,
}

impl Scanner<'_> {
    fn is_javascript(&self) -> bool {
        matches!(self.engine, RegexEngine::JavaScript)
    }

    fn take(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn skip(&mut self, start: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(start) else { return false };
        self.rest = rest;
        true
    }

    fn scan(&mut self, pattern: &str) -> Refusal {
        while let Some(next) = self.take() {
            match next {
                '\\' => self.escape(false)?,
                '[' => self.class()?,
                '(' => self.group(self.rest.len() + 1 == pattern.len())?,
                ')' => drop(self.groups.pop()),
                '*' | '+' | '?' => self.quantifier(false)?,
                '{' => self.braces()?,
                '}' | ']' if self.is_javascript() => return Err(format!("a lone {next}")),
                _ => {}
            }
        }
        Ok(())
    }

    fn escape(&mut self, is_in_class: bool) -> Refusal {
        let Some(letter) = self.take() else { return Err("a final backslash".into()) };
        let has_braces = self.rest.starts_with('{');
        let is_known = match (self.engine, letter) {
            (RegexEngine::JavaScript, 'p' | 'P') => has_braces,
            (RegexEngine::JavaScript, '-') => is_in_class,
            (RegexEngine::JavaScript, 'x') | (RegexEngine::Python, 'x' | 'u') => !has_braces,
            (RegexEngine::JavaScript, _) => {
                letter.is_ascii_digit() || r"^$\.*+?()[]{}|/bBcdDfknrsStuvwW".contains(letter)
            }
            // `\z` came with Python 3.14.
            (RegexEngine::Python, _) => !letter.is_ascii_alphabetic() || "aAbBdDfnNrsStUvwWzZ".contains(letter),
        };
        if !is_known {
            return Err(format!("\\{letter}{}", if has_braces { "{…}" } else { "" }));
        }
        if has_braces && "pPuN".contains(letter) {
            self.rest = self.rest.split_once('}').map_or("", |(_, rest)| rest);
        }
        Ok(())
    }

    fn class(&mut self) -> Refusal {
        self.skip("^");
        // To Python a first `]` is a member, and to JavaScript the end.
        let mut is_first = !self.is_javascript();
        loop {
            if !is_first && self.skip("]") {
                return Ok(());
            }
            is_first = false;
            let starts_with_set = self.member()?;
            if !self.rest.starts_with("-]") && self.skip("-") && (self.member()? || starts_with_set) {
                return Err("a range from or to a class such as \\w".into());
            }
        }
    }

    /// Tells whether it is a set of characters, such as `\w`.
    fn member(&mut self) -> Result<bool, String> {
        match self.take() {
            None => Err("a [ that it finds no end to".into()),
            Some('\\') => {
                let is_set = self.rest.starts_with(['d', 'D', 's', 'S', 'w', 'W', 'p', 'P']);
                self.escape(true)?;
                Ok(is_set)
            }
            Some(_) => Ok(false),
        }
    }

    fn group(&mut self, is_at_start: bool) -> Refusal {
        let is_lookbehind = self.rest.starts_with("?<=") || self.rest.starts_with("?<!");
        let is_lookahead = self.rest.starts_with("?=") || self.rest.starts_with("?!");
        self.groups.push(is_lookbehind || (!is_lookahead && self.groups.last() == Some(&true)));
        if !self.skip("?") || is_lookbehind {
            return Ok(());
        }
        let after_flags = self.rest.trim_start_matches(['a', 'i', 'L', 'm', 's', 'u', 'x']);
        let flags = &self.rest[..self.rest.len() - after_flags.len()];
        let sets_flags = !flags.is_empty() && after_flags.starts_with(')');
        match (self.engine, self.rest.chars().next()) {
            (RegexEngine::JavaScript, Some(mark @ ('P' | '#' | '>' | '('))) => Err(format!("(?{mark}")),
            (RegexEngine::JavaScript, _) if sets_flags => Err(format!("(?{flags})")),
            (RegexEngine::Python, _) if sets_flags && !is_at_start => Err(format!("(?{flags}) after the start")),
            (RegexEngine::Python, Some('<')) => Err("(?<name>".into()),
            // In a comment anything goes, and a verbose pattern may have comments anywhere.
            (RegexEngine::Python, next) if next == Some('#') || flags.contains('x') => {
                self.rest = "";
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn braces(&mut self) -> Refusal {
        let after = self.rest.trim_start_matches(|next: char| next.is_ascii_digit() || next == ',');
        let bounds = &self.rest[..self.rest.len() - after.len()];
        if !after.starts_with('}') || !bounds.starts_with(|first: char| first.is_ascii_digit()) {
            return if self.is_javascript() { Err("a { that starts no count".into()) } else { Ok(()) };
        }
        let is_fixed = bounds.split_once(',').is_none_or(|(least, most)| least == most);
        self.rest = &after[1..];
        self.quantifier(is_fixed)
    }

    fn quantifier(&mut self, is_fixed: bool) -> Refusal {
        if self.is_javascript() && self.rest.starts_with('+') {
            return Err("a possessive quantifier".into());
        }
        if !self.is_javascript() && !is_fixed && self.groups.last() == Some(&true) {
            return Err("a lookbehind of varying length".into());
        }
        self.skip("?");
        Ok(())
    }
}
