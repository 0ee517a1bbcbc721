//! Measures masking in both directions. SECURITY.md has the figures that `--nocapture` prints.

use std::{collections::BTreeMap, fs, ops::RangeInclusive, path::Path};

use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};

use super::tests::mask;

/// A secret has leaked if so many of its characters are left in a row.
const TELLING: usize = 8;

const SECRET_NAMES: &str = "password DB_PASS PGPASSWORD passphrase JWT_SECRET SECRET_KEY_BASE clientSecret private_key \
    X-Api-Key apikey OPENAI_KEY SLACK_BOT_TOKEN refresh_token credentials spring.datasource.password Authorization \
    Cookie sessionid X-Amz-Signature";
const PLAIN_NAMES: &str = "note upstream max_tokens sort_key author token_type keyword passenger nextPageToken";

/// `NAME` and `VALUE` stand for the two.
const SYNTAXES: &[&str] = &[
    "HOST=db\nNAME=VALUE\nPORT=1",
    "export NAME='VALUE'",
    "db:\n  NAME: VALUE\n  port: 1",
    "- name: NAME\n  value: VALUE\n",
    "NAME = \"VALUE\"",
    r#"{"NAME":"VALUE","port":1}"#,
    r#"failed: {"NAME": ["VALUE"], "port": 1}"#,
    r#"{"error":"got {\"NAME\": \"VALUE\"}"}"#,
    r#"[{"name":"NAME","value":"VALUE"}]"#,
    r#"cut short: {"NAME": "VALUE"#,
    "&quot;NAME&quot;: &quot;VALUE&quot;",
    "<NAME>VALUE</NAME>",
    r#"<db NAME="VALUE" port="1"/>"#,
    r#"<add key="NAME" value="VALUE"/>"#,
    "<tr><th>NAME</th><td>VALUE</td></tr>",
    "{'NAME': 'VALUE'}",
    "[(b'NAME', b'VALUE')]",
    "Settings(NAME='VALUE', port=1)",
    "['NAME' => 'VALUE']",
    "Array\n(\n    [NAME] => VALUE\n)",
    "[\"NAME\"]=>\n  string(9) \"VALUE\"",
    "{:NAME=>\"VALUE\"}",
    "{Host:db NAME:\"VALUE\" Port:1}",
    "Host: db\r\nNAME: VALUE\r\n",
    "run --NAME 'VALUE' --port 1",
    "Server=db;NAME=VALUE;Port=1",
];

const ALPHABETS: [(&str, &str); 11] = [
    ("Base64", "[A-Za-z0-9+/]"),
    ("Base64url", "[A-Za-z0-9_-]"),
    ("base 62", "[A-Za-z0-9]"),
    ("base 58", "[A-HJ-NP-Za-km-z1-9]"),
    ("base 32", "[A-Z2-7]"),
    ("hex", "[0-9a-f]"),
    ("lower case and digits", "[a-z0-9]"),
    ("upper case and digits", "[A-Z0-9]"),
    ("lower case", "[a-z]"),
    ("with !@#$%^&*", "[A-Za-z0-9!@#$%^&*]"),
    ("with any punctuation", "[!-~]"),
];

/// Each character of the class is as likely as any other.
fn draw(class: &str, length: RangeInclusive<usize>, count: usize, runner: &mut TestRunner) -> Vec<String> {
    let class = regex::Regex::new(class).unwrap();
    let alphabet: Vec<char> = ('!'..='~').filter(|character| class.is_match(&character.to_string())).collect();
    let strategy = prop::collection::vec(prop::sample::select(alphabet), length);
    (0..count).map(|_| String::from_iter(strategy.new_tree(runner).unwrap().current())).collect()
}

fn has_leaked(secret: &str, masked: &str) -> bool {
    let length = TELLING.min(secret.len());
    (0..=secret.len() - length).any(|at| masked.contains(&secret[at..at + length]))
}

fn in_every_syntax(names: &str, values: &[String]) -> Vec<(String, String)> {
    let mut texts = Vec::new();
    for name in names.split(' ') {
        for syntax in SYNTAXES {
            let text = syntax.replace("NAME", name);
            texts.extend(values.iter().map(|value| (text.replace("VALUE", value), value.clone())));
        }
    }
    texts
}

#[test]
fn no_value_under_a_secret_name_is_left() {
    let mut runner = TestRunner::deterministic();
    let mut values =
        ["correct horse staple", "hunter2", "letmein", "48213907", "Summer 2026!"].map(String::from).to_vec();
    // The last would have to be escaped differently in each syntax.
    for (_, class) in &ALPHABETS[..ALPHABETS.len() - 1] {
        values.extend(draw(class, 8..=40, 2, &mut runner));
    }
    let texts = in_every_syntax(SECRET_NAMES, &values);
    let leaks: Vec<_> = texts.iter().filter(|(text, value)| has_leaked(value, &mask(text))).collect();
    println!("Under a secret name: {} of {} leaked", leaks.len(), texts.len());
    assert!(leaks.is_empty(), "{:#?}", &leaks[..leaks.len().min(20)]);
}

#[test]
fn no_ordinary_value_under_an_ordinary_name_is_masked() {
    let values = "orders_db_replica_2 getCustomerOrderHistory 2026-03-04T10:11:12Z /srv/app/v2/main.py 1.22.1-rc.3 \
        db-7.eu-west-1.example.test 4821390748213907 Zugriffsberechtigung";
    let texts = in_every_syntax(PLAIN_NAMES, &values.split(' ').map(String::from).collect::<Vec<_>>());
    let changed: Vec<_> = texts.iter().filter(|(text, _)| mask(text) != *text).map(|(text, _)| mask(text)).collect();
    println!("Under an ordinary name: {} of {} changed", changed.len(), texts.len());
    assert!(changed.is_empty(), "{:#?}", &changed[..changed.len().min(20)]);
}

#[test]
fn few_generated_values_without_a_name_are_left() {
    const EACH: usize = 1000;
    let places =
        ["the backend refused @ again", r#"{"note":"@"}"#, "GET /v1/@/items", "upstream=@&page=2", "acme_prod_@"];
    let mut runner = TestRunner::deterministic();
    let mut too_many = Vec::new();
    println!("Without a name, leaked of {EACH} with 12, 16, 20, 24, 32 and 64 characters:");
    for (alphabet, class) in ALPHABETS {
        let mut row = format!("{alphabet:24}");
        for (length, allowed) in [(12, 650), (16, 200), (20, 80), (24, 40), (32, 40), (64, 40)] {
            let secrets = draw(class, length..=length, EACH, &mut runner);
            let planted = secrets.iter().zip(places.iter().cycle());
            let leaks =
                planted.filter(|(secret, place)| has_leaked(secret, &mask(&place.replace('@', secret)))).count();
            row += &format!("{leaks:5}");
            // Punctuation of every kind is what source code has too, so it is the weakest sign.
            if leaks > if class == "[!-~]" { allowed } else { allowed / 3 } {
                too_many.push((alphabet, length));
            }
        }
        println!("{row}");
    }
    assert_eq!(too_many, []);
}

/// The stretches of `text` that the marks in `masked` stand for.
fn masked_stretches<'a>(mut text: &'a str, masked: &str) -> Vec<&'a str> {
    let mut stretches = Vec::new();
    for (index, kept) in masked.split("[redacted]").enumerate() {
        let length = if index > 0 && kept.is_empty() { text.len() } else { text.find(kept).unwrap_or(0) };
        stretches.extend((index > 0).then_some(&text[..length]));
        text = text.get(length + kept.len()..).unwrap_or_default();
    }
    stretches
}

fn count_words(text: &str) -> usize {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).count()
}

#[test]
#[ignore = "tests/interop/corpus/redaction collects the texts and runs it"]
fn real_texts_lose_their_secrets_and_keep_their_words() {
    let folder = std::env::var("REDACTION_CORPUS").unwrap();
    let read = |name: &str| fs::read_to_string(Path::new(&folder).join(name)).unwrap();
    let planted: Vec<String> = serde_json::from_str(&read("planted.json")).unwrap();
    let groups: BTreeMap<String, Vec<String>> = serde_json::from_str(&read("texts.json")).unwrap();
    let mut all_leaks = 0;
    for (group, texts) in groups {
        let (mut shown, mut leaks, mut words, mut lost, mut listing) = (0, 0, 0, 0, String::new());
        for text in &texts {
            let masked = mask(text);
            for secret in planted.iter().filter(|secret| has_leaked(secret, text)) {
                shown += 1;
                leaks += usize::from(has_leaked(secret, &masked));
            }
            words += count_words(text);
            for stretch in masked_stretches(text, &masked.replace("\"[redacted]\"", "[redacted]")) {
                if !planted.iter().any(|secret| has_leaked(secret, stretch) && stretch.len() < 3 * secret.len()) {
                    lost += count_words(stretch);
                    listing += &format!("{stretch:?}\n");
                }
            }
            fs::write(Path::new(&folder).join(format!("{group}.txt")), &listing).unwrap();
        }
        println!(
            "{group}: {} texts, {leaks} of {shown} secrets leaked, {lost} of {words} other words masked",
            texts.len()
        );
        all_leaks += leaks;
    }
    assert_eq!(all_leaks, 0);
}
