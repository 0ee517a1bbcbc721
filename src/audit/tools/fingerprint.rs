//! The hash that `jq -S -s 'map({name, inputSchema}) | sort_by(.name)' | sha256sum` prints with jq 1.6.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// Takes the definitions sorted by name. Neither they nor the text, which indentation can swell, are held whole.
pub fn fingerprint(definitions: impl Iterator<Item = Value>) -> String {
    let (mut hash, mut is_empty) = (Sha256::new(), true);
    for tool in definitions {
        let mut tool = json!({"name": tool["name"], "inputSchema": tool["inputSchema"]});
        tool.sort_all_objects();
        hash.update(if std::mem::take(&mut is_empty) { "[\n  " } else { ",\n  " });
        print(&tool, 1, &mut hash);
    }
    hash.update(if is_empty { "[]\n" } else { "\n]\n" });
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn print(value: &Value, depth: usize, out: &mut Sha256) {
    let (brackets, entries): (_, Vec<_>) = match value {
        Value::Array(items) if !items.is_empty() => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
        Value::Object(members) if !members.is_empty() => {
            (['{', '}'], members.iter().map(|(key, item)| (Some(key), item)).collect())
        }
        Value::Number(number) => return out.update(double(number.as_f64().unwrap_or_default())),
        Value::String(text) => return out.update(string(text)),
        other => return out.update(other.to_string()),
    };
    for (index, (key, item)) in entries.into_iter().enumerate() {
        out.update(format!("{}\n{}", if index == 0 { brackets[0] } else { ',' }, "  ".repeat(depth + 1)));
        if let Some(key) = key {
            out.update(string(key) + ": ");
        }
        print(item, depth + 1, out);
    }
    out.update(format!("\n{}{}", "  ".repeat(depth), brackets[1]));
}

fn string(text: &str) -> String {
    Value::from(text).to_string().replace('\x7f', "\\u007f")
}

/// The shortest digits, with an exponent where more than 15 zeros would follow them or more than 3 precede them.
fn double(number: f64) -> String {
    let scientific = format!("{number:e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).count() as i32;
    match exponent.parse::<i32>() {
        Ok(exponent) if exponent < -4 || exponent >= digits + 15 => format!("{mantissa}e{exponent:+03}"),
        _ => number.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_jq() {
        let tools = r#"[{"name":"b","description":"x","inputSchema":{"type":"object","properties":{},"é":"\u007f\n资",
            "enum":[1.0,-0.5,1e3,0.0001,0.00001,1e15,1e16,1.5e17,9007199254740993,1e100,[],null]}},{"name":"a"}]"#;
        let tools: Vec<Value> = serde_json::from_str(tools).unwrap();
        assert_eq!(
            fingerprint(tools.into_iter().rev()),
            "ab0b17b6c7734a128e1e02928ff4a6d4e219ebf1be6c375a3380b13fda82d381"
        );
    }
}
