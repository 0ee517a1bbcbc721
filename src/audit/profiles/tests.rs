use super::{patterns::RegexEngine::*, *};

fn overriding(text: &str) -> Result<Profiles> {
    Profiles::new(&toml::from_str(text).unwrap())
}

fn limit<'a>(profiles: &'a Profiles, name: &str, id: &str) -> Option<&'a Limit> {
    profiles.find(name).unwrap().limits.iter().find(|limit| limit.id == id)
}

#[test]
fn every_data_file_is_built_in() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/audit/profiles/data");
    let files = std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let listed = load::BUILT_IN.iter().map(|(name, _)| format!("{name}.toml"));
    assert_eq!(std::collections::BTreeSet::from_iter(files), listed.collect());
}

#[test]
fn every_built_in_limit_has_a_source_and_a_date_or_version() {
    for profile in &Profiles::built_in().all {
        assert!(!profile.limits.is_empty(), "{}", profile.name);
        for limit in &profile.limits {
            assert!(!limit.source.is_empty() && limit.seen.is_some(), "{} of {}", limit.id, profile.name);
        }
    }
}

#[test]
fn a_client_is_known_by_its_name_or_user_agent_or_both() {
    let profiles = Profiles::built_in();
    let known =
        |name, agent| profiles.recognise(Some(&Implementation::new(name, "1")), agent).map(|known| &*known.name);
    assert_eq!(known("Visual Studio Code - Insiders", None), Some("vscode"));
    assert_eq!(known("CLAUDE-AI", None), Some("claude-ai"));
    assert_eq!(known("shop", Some("openai-mcp/1.0.0")), Some("chatgpt"));
    assert_eq!(known("mcp", Some("python-httpx2/2.18.2")), Some("python-sdk-2"));
    assert_eq!(known("mcp", Some("python-httpx/0.29.0")), Some("python-sdk-1"));
    assert_eq!(known("shop", Some("python-httpx/0.29.0")), None);
    assert_eq!(known("mcp", None), None);
    assert_eq!(known("Visual Studio Cod\u{e9}", None), None);
}

#[test]
fn a_team_changes_adds_and_removes_limits() {
    let profiles = overriding(
        r#"
        codex.limits.call-time = { max = "10m" }
        codex.limits.page-count = { off = true }
        python-sdk-2.limits.tools = { when = "tool-count", max = 9, effect = "drops-tool", seen = 2026-01-02 }
        shop = { identifies_as = [{ name = "mcp" }], inherits = ["openai-api", "bedrock"] }
        "#,
    )
    .unwrap();
    let changed = limit(&profiles, "codex", "call-time").unwrap();
    assert_eq!(profiles.condition(changed).describe(), "a call has no answer for 10m");
    assert_eq!(changed.provenance(), "read: your configuration");
    assert!(limit(&profiles, "codex", "page-count").is_none());
    assert!(limit(&profiles, "codex", "tool-count").unwrap().is_measured);
    assert_eq!(limit(&profiles, "fastmcp", "tools").unwrap().seen.as_deref(), Some("2026-01-02"));
    assert!(
        limit(&profiles, "shop", "name-length").is_some() && limit(&profiles, "shop", "bedrock-name-length").is_some()
    );
    let known = profiles.recognise(Some(&Implementation::new("mcp", "")), Some("python-httpx/1")).unwrap();
    assert_eq!(&*known.name, "shop");
    assert_ne!(profiles.digest, Profiles::built_in().digest);
}

#[test]
fn a_mistake_in_a_profile_is_named_with_its_place() {
    let new = |keys: &str| format!("shop.limits.a = {{ {keys} }}");
    for (text, said) in [
        ("shop.titel = 'Shop'".into(), "shop: unknown field `titel`"),
        ("'My Shop'.title = 'Shop'".into(), "small letters"),
        ("all.title = 'All'".into(), "another name"),
        ("shop.identifies_as = [{}]".into(), "shop.identifies_as"),
        ("shop.inherits = ['openai']".into(), "no profile `openai`"),
        ("a.inherits = ['b']\nb.inherits = ['a']".into(), "from itself"),
        ("codex.limits.call-tim.max = '1s'".into(), "codex.limits.call-tim: the profile has no limit of this name"),
        ("codex.limits.call-time.max = 60".into(), "must be a duration"),
        ("codex.limits.call-time.off = 'yes'".into(), "true or false"),
        (new("when = 'tools', effect = 'drops-tool'"), "shop.limits.a: unknown variant `tools`"),
        (new("when = 'tool-count', effect = 'drops-tool'"), "missing field `max`"),
        (new("when = 'tool-count', max = 1"), "missing field `effect`"),
        (new("when = 'tool-count', max = 1, min = 1, effect = 'drops-tool'"), "unknown field `min`"),
        (new("when = 'keyword', keywords = ['a'], witout = [], effect = 'drops-tool'"), "unknown field `witout`"),
        (new("when = 'keyword', keywords = ['a'], at = ['top'], effect = 'drops-tool'"), "`top`"),
        (new("when = 'tool-count', max = 1, effect = 'times-out'"), "cannot follow"),
        (new("when = 'name-pattern', allowed = '(', effect = 'drops-tool'"), "unclosed group"),
        (new("when = 'property-name', effect = 'drops-tool'"), "`allowed` or `refused`"),
        (new("when = 'tool-count', max = 1, effect = 'drops-tool', before = 'May'"), "`before`"),
    ] {
        let mistake = format!("{:#}", overriding(&text).err().expect(&text));
        assert!(mistake.contains(said), "{text}: {mistake}");
    }
}

#[test]
fn patterns_are_refused_as_the_engines_refuse_them() {
    let both = [
        r"^[a-z]+\d?$",
        r"^(?:a|b){2,3}?\.[\]\-^]$",
        r"(?<=ab{2})c",
        r"(?<=a(?=b+))",
        r"[a-]",
        r"[\w.-]",
        r"\u00e9\x41\/",
        r"(a)\1",
    ];
    let javascript = [r"\p{L}", r"(?<y>a)\k<y>", r"\u{61}", r"[^]", r"(?<!a+)b", r"(?<=a{1,2})b", r"\cA"];
    let python = [
        r"(?P<y>a)",
        r"\_",
        r"a\-b",
        r"(?i)a",
        r"\Aa\Z",
        r"a{,5}",
        r"{a}",
        r"a++",
        r"(?>a)",
        r"[]a]",
        r"(?#[)a",
        r"\ ",
    ];
    let neither = [r"[\w-.]", r"[a-\d]", r"\h", r"a(?i)b", r"\x{61}", r"[a", "a\\"];
    for (patterns, expected) in
        [(&both[..], [true, true]), (&javascript, [true, false]), (&python, [false, true]), (&neither, [false, false])]
    {
        for pattern in patterns {
            assert_eq!([JavaScript, Python].map(|engine| engine.refusal(pattern).is_none()), expected, "{pattern}");
        }
    }
}

proptest::proptest! {
    #[test]
    fn no_pattern_makes_the_scanner_panic(pattern in r"[\\\[\](){}?*+<=!^,0-9a-zP#é-]{0,16}") {
        let refusals = [JavaScript, Python].map(|engine| engine.refusal(&pattern));
        proptest::prop_assert!(refusals.iter().flatten().all(|fault| !fault.is_empty()));
    }
}

#[test]
fn a_shared_definition_is_no_recursion() {
    let reference = |name: &str| serde_json::json!({"$ref": format!("#/$defs/{name}")});
    let mut root = serde_json::json!({
        "properties": {"a": reference("A"), "b": reference("B")},
        "$defs": {"A": {"items": reference("B")}, "B": {"type": "string"}},
    });
    assert_eq!(schema::Subschemas::of(&root).recursion(), None);
    root["$defs"]["B"] = serde_json::json!({"anyOf": [reference("A")]});
    assert!(schema::Subschemas::of(&root).recursion().is_some());
}
