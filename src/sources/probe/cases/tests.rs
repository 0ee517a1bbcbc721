use super::*;

const EXAMPLE: &str = include_str!("../../../../config/cases.toml");

fn only_case(row: &str) -> Result<Case> {
    Ok(Cases::parse(&format!("[[calls]]\ntool = 'add'\n{row}"))?.calls.remove(0))
}

#[test]
fn the_example_reads_the_same_as_windows_saves_it() {
    let saved = format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"));
    assert_eq!(Cases::parse(&saved).unwrap(), Cases::parse(EXAMPLE).unwrap());
}

#[test]
fn arguments_are_toml_or_json() {
    let arguments = |row| only_case(row).unwrap().call.arguments;
    assert_eq!(arguments(""), json!({}));
    assert_eq!(arguments(r#"arguments = '{"a": null}'"#), json!({"a": null}));
    assert_eq!(arguments("arguments = { on = [2027-01-31], n = 1.5 }"), json!({"on": ["2027-01-31"], "n": 1.5}));
}

#[test]
fn a_case_without_a_name_is_numbered() {
    for row in ["", "name = ' '"] {
        assert_eq!(only_case(row).unwrap().name, "call 1: add");
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let table = [
        ("contain = 'x'", "line 3: unknown field `contain`, expected one of"),
        ("expect = 'error'", "line 3: unknown variant `error`, expected one of"),
        ("expect = 'result'\ncode = 1", "line 1: `code` goes only with"),
        ("code = '1'", "line 3: invalid type: string \"1\", expected a whole number"),
        ("arguments = [1]", "line 1: the arguments must be an object"),
        ("arguments = '{a: 1}'", "line 1: the arguments are not JSON"),
        ("arguments = { a = nan }", "line 1: JSON has no NaN"),
    ];
    for (row, message) in table {
        let error = format!("{:#}", only_case(row).unwrap_err());
        assert!(error.starts_with(message), "{error}");
    }
    assert!(Cases::parse("# nothing yet").is_err());
}

#[test]
fn a_row_passes_only_for_its_own_outcome() {
    let text = json!([{"type": "text", "text": "sum: 3"}]);
    let answers = [
        AnswerOutcome::Result(json!({"content": text})),
        AnswerOutcome::Result(json!({"content": [], "structuredContent": {"sum": 4}})),
        AnswerOutcome::Result(json!({"content": text, "isError": true})),
        AnswerOutcome::Error(json!({"code": -32602, "message": "no sum"})),
        AnswerOutcome::Result(json!({"resultType": "input_required"})),
    ]
    .map(|outcome| Answer { head: None, outcome, had_progress: false });
    let table: [(&str, &[usize]); 7] = [
        ("", &[0, 1]),
        ("contains = '3'", &[0]),
        ("contains = '\"sum\":4'", &[1]),
        ("expect = 'tool-error'", &[2]),
        ("expect = 'protocol-error'\ncontains = 'sum'", &[3]),
        ("code = -32602", &[3]),
        ("code = -32603", &[]),
    ];
    for (row, passing) in table {
        let expected = only_case(row).unwrap().expected;
        let met: Vec<_> = (0..answers.len()).filter(|index| expected.is_met_by(&answers[*index])).collect();
        assert_eq!(met, passing, "{row}");
    }
}

#[test]
fn several_lines_are_found_whichever_line_ends_the_file_and_the_result_have() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let table = "[[calls]]\ntool = 'add'\narguments.text = '''\na\nb'''\ncontains = '''\none\ntwo'''\n";
    for line_end in ["\n", "\r\n"] {
        std::fs::write(&file, table.replace('\n', line_end)).unwrap();
        let case = Cases::read(file.path()).unwrap().calls.remove(0);
        assert_eq!(case.call.arguments, json!({"text": "a\nb"}));
        for (text, is_met) in [("one\ntwo", true), ("one\r\ntwo", true), ("one two", false)] {
            let outcome = AnswerOutcome::Result(json!({"content": [{"type": "text", "text": text}]}));
            assert_eq!(case.expected.is_met_by(&Answer { head: None, outcome, had_progress: false }), is_met);
        }
    }
}
