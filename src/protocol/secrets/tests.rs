use std::ops::Range;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Masker, candidates, is_secret_name, looks_like_key};
use crate::util::text::{quoted, whole_words};

const KEY: &str = "q7LwZ2mZxK9RtYb4Kd8sVn3X";
const HASH: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const UUID: &str = "0b7d3a90-51c4-4f6e-a2d8-96e1c47b05f3";

/// With no secret known from traffic.
pub(super) fn mask(text: &str) -> String {
    let known = |text: &str| candidates(text, &[]).map(|secret| secret.range).collect();
    Masker { known: &known, public_id: None, fields: &[] }.mask(text).into_owned()
}

/// What stands between `«` and `»` must be masked, and nothing else.
fn check(lines: &[&str]) {
    let marked = regex::Regex::new("«[^»]*»").unwrap();
    let mut wrong = Vec::new();
    for line in lines {
        let line = line.replace("$KEY", KEY).replace("$HASH", HASH).replace("$UUID", UUID);
        let expected = marked.replace_all(&line, "[redacted]").into_owned();
        let masked = mask(&line.replace(['«', '»'], ""));
        if masked != expected {
            wrong.push(format!("{line}\n  gave {masked}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_value_under_a_secret_name_goes_whole_and_its_neighbours_stay() {
    check(&[
        "HOST=db\nDB_PASS=«a;b=c d»\nPORT=5432",
        "connect user=app password=«hunter2» was refused by orders_db",
        "JWT_SECRET=«$KEY» was refused",
        "token=${REPLY#*=}\npassword=«${PASSWORD:-letmein}»",
        "Server=db;User Id=app;Pwd=«two words»;Initial Catalog=shop",
        "db:\n  password: «two words»\n  host: db",
        "secrets:\n  «- one\n  - two»\nhost: db",
        "private_key: |\n  «first line\n  second line»\nhost: db",
        "- name: DB_PASSWORD\n  value: «two words»\n- name: HOST",
        "{'password': '«it's here»', 'user': 'app'}",
        r#"got {"password": "«a\"b c»", "user": "app"}"#,
        r#"got "{\"password\": \"«a\\\"b c»\", \"user\": \"app\"}""#,
        "&quot;api_key&quot;: &quot;«a b»&quot;, &quot;user&quot;: 1",
        "['password' => '«a b»'] (b'x-api-key', b'«abc»') [secret] => «abc»\n",
        "Config { token: «Some(\"a b\")», tokens: 12, credentials: «{'a': [1]}», user: app }",
        "<password>«a b»</password> <ws:Secret type=\"text\">«<a>b</a>»</ws:Secret> <user>app</user>",
        r#"<input name="csrf_token" type="hidden" value="«abc»"> <db password='«a b»' host="db"/>"#,
        "<td>DB_PASS</td>\n<td class=\"code\"><pre>«&#x27;a b&#x27;»</pre></td>",
        "Authorization: «Token abc»\nCookie: «a=b; c=\"d e\"; f=g»\nHost: db",
        "Authorization: «Digest username=\"app\", response=\"abc\"»\nHost: db",
        "curl -H 'Authorization: «Custom abc»' -u app:«abc» --api-key «abc» --password='«a b»' --verbose",
        "https://«shop:two@words/here»@orders.test/shop https://«abc»@git.test/r.git app:«abc»@tcp(db:3306)/shop",
        "https://files.test/k?X-Amz-Signature=«abc»&sig=«a%26b=c»&key=«abc»&page=2",
        "mysql -u app -p«abc» -e \"CREATE USER a IDENTIFIED BY '«a b»'\"",
        "**Password**: «a b»\ntoken\t«a b»\nInvalid API key provided: «letmein»\nsession id «ab12cd» is unknown",
        "the password is «hunter2», and token '«abcd»' is not known",
        "ENV DB_PASS «letmein»\nmachine db login app password «letmein»\nsetPassword(\"«a b»\")",
        "dbpass=«abc»&rootpw=«abc»&masterkey=«abc»&VERIFY_TOKEN=«abc»&secret_id=«$UUID»&bypass=yes&sortkey=name",
        r#"[{"ParameterKey":"DbPassword","ParameterValue":"«a b»"}]"#,
        "\x1b[32mpassword\x1b[0m=«hunter2» 密码：«hunter2»",
    ]);
}

#[test]
fn what_looks_generated_goes_whatever_it_is_called() {
    check(&[
        "refused «$KEY», «$HASH» and «$UUID».",
        "/var/lib/docker/overlay2/«$HASH»/merged note=«$KEY» user_id=«$KEY»",
        "sk_live_«q7LwZ2mZxK9RtYb4» «dXNlcjpwYXNzd29yZA==» «xK9#mP2$vL8!qR5z» 密钥是«$KEY»。",
        "got «q7Lw%2F2mZ\\u0078K9Rt&#43;Yb4Kd8s» and session_id=«$UUID»",
    ]);
}

#[test]
fn what_a_reader_needs_stays() {
    check(&[
        "in /tmp/.tmpzvNF5t and /tmp/tmpq8x_3zkw/data.db",
        "ConnectionRefusedError in get_customer_order_history: orders_db_replica_2 at 2026-03-04T10:11:12.123Z",
        "Geschwindigkeitsbegrenzung überschritten, nieprawidłowe uwierzytelnianie, 连接被拒绝, érvénytelen",
        "XMLHttpRequest parseHTTP2Frame OAuth2AuthorizationCodeGrant ECONNREFUSED ERR_SSL_WRONG_VERSION_NUMBER",
        "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 x86_64-unknown-linux-gnu libssl.so.1.1 v1.2.3-rc.1 20260304T101112Z",
        "ec2-54-12-1-9.eu-west-1.compute.amazonaws.com [2001:db8:85a3::8a2e:370:7334]:443 api-7d9f8b6c5d-x2k4q",
        "at verifyToken (/app/auth/token.js:10:5) <Worker at 0x7f3a2b4c5d60> 1234567890123456789 http://auth:8080/a@b",
        "trace_id=$HASH traceparent: 00-$HASH-00f067aa0ba902b7-01 (Request ID: req_$KEY) commit $HASH",
        "order_id=$UUID fingerprint $HASH$HASH",
        "max_tokens=64 sort_key=name author=Ada token_type=Bearer nextPageToken=abc password_length=8 secretary=Ada",
        "Invalid token: signature has expired. TokenExpiredError: jwt expired. Missing API key: set one",
        "failed to refresh token: connection refused by k8s_cfg_mgr_v2 with utf8mb4_0900_ai_ci",
        "Send Bearer <token> with scope secrets:read, or use Basic authentication. password=null",
        r#"does not match "^[a-zA-Z0-9_-]{1,64}$" in "required": ["password", "username"]"#,
        r#"{"key":"PROJ-12","tokens":12,"traceId":"$HASH","id":"$UUID","fields":["password","email","name"]}"#,
    ]);
}

#[test]
fn no_cut_uncovers_a_part_of_a_value() {
    for text in ["{'password': 'zebra yak zebra'}", "<secret>zebra <b>yak</b></secret>", "token: [\"zebra\", \"yak\"]"]
    {
        for bytes in 0..text.len() {
            let masked = mask(&quoted(&whole_words(text, bytes)));
            assert!(!masked.contains("zeb") && !masked.contains("yak"), "{masked}");
        }
    }
}

#[test]
fn keys_and_their_names_are_told_from_others() {
    assert!([KEY, HASH, UUID, "xqzvkwjhbfpmgdtr"].into_iter().all(looks_like_key));
    assert!(!["customer-support-eu-2024", "streamableHttp", "2026-07-28"].into_iter().any(looks_like_key));
    assert!(["x-functions-key", "PGPASSWORD", "GITHUB_PAT", "SECRET_KEY_BASE"].into_iter().all(is_secret_name));
    assert!(!["idempotency-key", "MAX_TOKENS", "XDG_SESSION_ID", "TOKEN_URL", "PWD"].into_iter().any(is_secret_name));
}

#[test]
fn json_keeps_its_order_spacing_and_numbers() {
    check(&[
        r#"{ "z": 1.0E+2, "a": [12345678901234567890123, -0, "caf\u00e9"], "z": "«$KEY»", "«$KEY»": 1e999 }"#,
        r#"{"text":"{\"password\":\"«a\\\"b»\",\"n\":1.50}","token":null,"\ud83d":"\ud83d"}"#,
        r#"[{"name":"API_KEY","value":"«abc»"},{"name":"HOST","value":"db"},["cookie","«abc»"],["--token","«a»","-v"]]"#,
    ]);
    assert_eq!(
        mask(r#"{"pin":1234,"secrets":{"a":["}",{}]},"pass\u0077ord":[1],"n":1}"#),
        r#"{"pin":"[redacted]","secrets":"[redacted]","pass\u0077ord":"[redacted]","n":1}"#
    );
}

#[test]
fn a_known_secret_goes_although_it_is_a_number_or_spans_tokens() {
    let pattern = regex::Regex::new(r#"48213907|n":"\w+"#).unwrap();
    let known = |text: &str| -> Vec<Range<usize>> { pattern.find_iter(text).map(|found| found.range()).collect() };
    let masked =
        Masker { known: &known, public_id: None, fields: &[] }.mask(r#"[48213907,{"ssn":"abc"},"a 48213907"]"#);
    assert_eq!(masked, r#"["[redacted]",{"[redacted]":"[redacted]"},"a [redacted]"]"#);
}

#[test]
fn json_of_any_depth_and_size_is_masked_to_its_end() {
    let deep = |inner: &str| format!("{}{inner}{}", r#"[{"a":"#.repeat(100_000), "}]".repeat(100_000));
    assert!(mask(&deep(r#"{"password":"a b"}"#)) == deep(r#"{"password":"[redacted]"}"#));
    assert_eq!(mask(&format!(r#"{{"secret":{}}}"#, deep("1"))), r#"{"secret":"[redacted]"}"#);
    let nested = (0..12).fold(json!({"pin": 4821}), |inner, _| json!([inner.to_string()]));
    assert!(!mask(&nested.to_string()).contains("4821"));
}

/// Each would take hours if a name's value were read to the text's end and then passed over.
#[test]
fn names_whose_values_never_end_take_linear_time() {
    for piece in ["token (", "token a(", r#"enum["token", 'x "#, r#"("token", 'x "#, "<key ", "key=\"", "--pass "] {
        assert!(!mask(&format!("{} {KEY}", piece.repeat(30_000))).contains(KEY), "{piece}");
    }
}

/// Text that is dense in what the masker reacts to.
fn awkward_text() -> impl Strategy<Value = String> {
    let piece = r#"password|token|Cookie|Bearer |--key |value|[ =:,;&"'`<>/\\{}\[\]()\n|@%-]|&quot;|\\u00|… \(|://|é|密码|[a-zA-Z0-9]{1,14}"#;
    prop::collection::vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

fn documents() -> impl Strategy<Value = Value> {
    let planted = prop_oneof![
        Just(json!({"password": "zebra yak"})),
        Just(json!({"apiKey": {"zebra": [48213907]}})),
        Just(json!(format!("refused {KEY}"))),
    ];
    let leaf = prop_oneof![planted, any::<f64>().prop_map(Value::from), awkward_text().prop_map(Value::from)];
    leaf.prop_recursive(5, 40, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((awkward_text(), inner.clone()), 0..4).prop_map(Value::from_iter),
            inner.prop_map(|value| format!("{value:#}").into()),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_can_be_masked(text in awkward_text()) {
        let masked = mask(&format!("{text} {KEY}"));
        prop_assert!(!masked.contains(&KEY[8..16]), "{}", masked);
    }

    #[test]
    fn json_stays_valid_and_loses_every_secret(document in documents()) {
        let masked = mask(&document.to_string());
        prop_assert!(serde_json::from_str::<Value>(&masked).is_ok(), "{}", masked);
        prop_assert!(!["zebra", "48213907", &KEY[8..16]].iter().any(|secret| masked.contains(secret)), "{}", masked);
    }
}
