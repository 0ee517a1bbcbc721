//! Messages as real tools send them, which cost more to search and to check than prose does.

use serde_json::{Value, json};

/// Lines from `line`, until they take about this many bytes as a JSON string.
fn repeated(bytes: usize, line: impl Fn(usize) -> String) -> String {
    let (mut text, mut written) = (String::new(), 0);
    for number in 0.. {
        let next = line(number);
        written += Value::from(next.as_str()).to_string().len() - 2;
        if written > bytes {
            break;
        }
        text += &next;
    }
    text
}

/// A REST API's answer, indented, as a tool that wraps the API passes it on.
pub fn json_text(bytes: usize) -> String {
    let rows = repeated(bytes, |number| {
        let row = json!({
            "id": 48_200 + number,
            "key": format!("OPS-{number}"),
            "title": "Renew the session token before the nightly export",
            "state": "open",
            "author": {"login": format!("member{}", number % 40), "email": format!("member{}@example.com", number % 40)},
            "labels": ["auth", "export"],
            "url": format!("https://tracker.example.com/api/issues/{number}?expand=comments"),
            "updated_at": "2026-08-03T09:00:00Z",
        });
        format!("{row:#},\n")
    });
    format!("[{}]", rows.trim_end_matches([',', '\n']))
}

/// Short rows with no spaces and with escaped slashes, as PHP writes them.
pub fn compact_json_text(bytes: usize) -> String {
    let rows = repeated(bytes, |number| {
        let row = json!({"id": number, "sku": format!("A-{number}"), "url": format!("https://shop.example/{number}")});
        format!("{row},").replace('/', r"\/")
    });
    format!("[{}]", rows.trim_end_matches(','))
}

/// Python that speaks of tokens and passwords, and holds none.
pub fn source_code(bytes: usize) -> String {
    repeated(bytes, |number| {
        format!(
            r#"def fetch_page_{number}(client, settings, cursor=None):
    """Returns page {number} of the "open" tasks."""
    token = client.refresh(user=settings.user, password=settings.password)
    headers = {{"Accept": "application/json", "Authorization": f"Bearer {{token}}"}}
    response = client.get(f"https://{{settings.host}}/api/tasks?page={number}", headers=headers)
    if response.status_code != 200:
        raise ValueError("unexpected status: %d\n" % response.status_code)
    return [row["key"] for row in response.json()["items"] if row["state"] == "open"]

"#
        )
    })
}

const CHOICES: usize = 250;

/// A titled enum, as schema generators write it.
pub fn one_of_constants() -> Value {
    let choice = |number| json!({"const": format!("region-{number:03}"), "title": format!("Region {number}")});
    json!({"oneOf": (0..CHOICES).map(choice).collect::<Value>()})
}

/// An array of this many bytes, whose items are spread over those constants.
pub fn constants(bytes: usize) -> Value {
    (0..bytes / r#""region-000","#.len()).map(|index| format!("region-{:03}", index % CHOICES)).collect()
}

/// The properties of a tool with four patterns, and arguments that match them.
pub fn patterned() -> (Value, Value) {
    let fields = [
        (
            "id",
            "^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$",
            "0b6f3c1e-41d2-4b8e-9c63-d07be1a4f238",
        ),
        ("day", r"^\d{4}-\d{2}-\d{2}$", "2026-08-03"),
        ("owner", r"^[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}$", "member7@example.com"),
        ("project", "^[a-z][a-z0-9-]*$", "nightly-export"),
    ];
    let properties = fields.iter().map(|(name, pattern, _)| (*name, json!({"type": "string", "pattern": pattern})));
    (properties.collect(), fields.iter().map(|(name, _, value)| (*name, *value)).collect())
}
