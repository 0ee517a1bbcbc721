//! Words of a POSIX shell command.

use super::text::printable;

/// Holds a bearer token, for `probe` and for the commands that we print.
pub const TOKEN_VARIABLE: &str = "MCP_LOOKOUT_TOKEN";

/// The variable that stands for a header's or a parameter's secret value.
pub fn variable(name: &str) -> String {
    let letters = name.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' });
    format!("MCP_{}", letters.collect::<String>())
}

/// On one line, and with nothing that a terminal would act on.
pub fn quote(text: &str) -> String {
    if printable(text) != text {
        let spell = |byte: u8| match byte {
            b'\n' => r"\n".to_owned(),
            b' '..=b'~' if byte != b'\\' => char::from(byte).to_string(),
            _ => format!(r"\0{byte:03o}"),
        };
        return format!("\"$(printf %b {})\"", quote(&text.bytes().map(spell).collect::<String>()));
    }
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_back_exactly_what_was_quoted() {
        for text in [
            "",
            "plain/word",
            "it's",
            "$(echo a) `echo b` $HOME",
            "a; echo b",
            "\\'\"",
            "* ~ !",
            "资料",
            "a\n\t\\n'\u{202e}1",
        ] {
            let echoed = std::process::Command::new("sh").args(["-c", &format!("printf %s {}", quote(text))]).output();
            assert_eq!(String::from_utf8(echoed.unwrap().stdout).unwrap(), text);
        }
    }
}
