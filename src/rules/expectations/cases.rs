use crate::{audit::Settings, config::Config, testing::scenario::*};

/// Takes the tables of a configuration file.
fn file(text: &'static str) -> impl FnOnce(&mut Settings) {
    move |settings| {
        let config = Config::from_toml(&format!("upstream = 'http://a.test/mcp'\n{text}")).unwrap();
        let loaded = config.upstreams[0].audit.settings.clone();
        settings.expectations = loaded.expectations;
        settings.private_text = loaded.private_text;
        settings.rules = loaded.rules;
        settings.tool_rules = loaded.tool_rules;
    }
}

fn taking_seconds(seconds: f64) -> Step {
    call().gets(reply(found()).after(pause(seconds)))
}

/// Calls of `search`, of which every `period`th fails.
fn failing_every(period: i64, calls: i64) -> Step {
    times(calls, move |n| {
        let answer = if n % period == period - 1 { failed("No match") } else { found() };
        steps![call_with(json!({"query": format!("q{n}")})).gets(answer), pause(1.0)]
    })
}

fn saying(words: &str) -> Value {
    complete(json!({"content": [{"type": "text", "text": words}]}))
}

const EMAIL: &str = r"[patterns.email]
    regex = '\w+@\w+\.\w+'
    message = 'Customer addresses stay in the CRM.'
    fix = 'Return the customer number.'
    except_tools = ['lend']";

cases! {
    tool_missing {
        fires required [listing(&[search()])].set(file("tools.lend.required = true")).says("required tool \"lend\"");
        fires each_of_two [listing(&[search()])].set(file("tools.a.required = true\ntools.b.required = true")).count(2);
        fires misspelt [listing(&[search()])].set(file("tools.serach.max_duration = '1s'")).severity(Info);
        passes listed [listing(&[search()])].set(file("tools.search.required = true"));
        skips at_another_endpoint [list().at("/other/mcp").gets(cacheable(json!({"tools": [search()]})))]
            .set(file("tools.lend.required = true"));
        skips no_table [listing(&[search()])];
    }
    tool_forbidden {
        fires listed [listing(&[search()])].set(file("tools.search.forbidden = true")).says("is in the list");
        fires hidden_but_working [call().gets(found())].set(file("tools.search.forbidden = true")).says("succeeded");
        passes absent [listing(&[search()])].set(file("tools.drop.forbidden = true"));
    }
    tool_too_slow {
        fires late [taking_seconds(3.0)].set(file("tools.search.max_duration = '2s'")).says("took 3").says("is 2s");
        fires late_failure [call().gets(reply(failed("No match")).after(pause(3.0)))].set(file("tools.search.max_duration = '2s'"));
        passes in_time [taking_seconds(1.0)].set(file("tools.search.max_duration = '2s'"));
        skips quick_failure [call().gets(failed("No match"))].set(file("tools.search.max_duration = '2s'"));
        skips other_tool [taking_seconds(3.0)].set(file("tools.lend.max_duration = '2s'"));
    }
    tool_fails_too_often {
        fires over [failing_every(5, 15)].set(file("tools.search.max_failure_rate = '10%'")).says("3 of its last 15").says("is 10%");
        fires none_allowed [call().gets(failed("No match"))].set(file("tools.search.max_failure_rate = 0"));
        passes at_the_limit [failing_every(10, 130)].set(file("tools.search.max_failure_rate = '10%'"));
        passes one_failure [call().gets(failed("No match"))].set(file("tools.search.max_failure_rate = '0.1%'"));
    }
    tool_result_too_large {
        fires over [call().gets(saying(&"word ".repeat(300)))].set(file("tools.search.max_result_size = '1KB'")).says("is 1000");
        fires beyond_the_audit [call().gets(reply(saying(&"word ".repeat(3000))))]
            .set(file("tools.search.max_result_size = 40")).set(|settings| settings.audit_limit = 4000);
        passes within [call().gets(found())].set(file("tools.search.max_result_size = '1KB'"));
    }
    result_has_forbidden_text {
        fires in_text [call().gets(saying("Ask ann@example.test"))].set(file(EMAIL)).hides("ann@")
            .says("Customer addresses stay in the CRM: /result/content/0/text").says("customer number");
        fires in_an_error [call().gets(error(-32603, "No mailbox ann@example.test"))].set(file(EMAIL)).hides("ann@");
        fires each_pattern [call().gets(saying("red and blue"))].set(file("patterns.a.regex = 'red'\npatterns.b.regex = 'blue'")).count(2);
        passes clean [call().gets(found())].set(file(EMAIL));
        skips excepted_tool [modern("tools/call", json!({"name": "lend"})).gets(saying("ann@example.test"))].set(file(EMAIL)).hides("ann@");
        skips only_other_tools [call().gets(saying("red"))].set(file("patterns.a = { regex = 'red', tools = ['lend'] }"));
    }
    request_stalled {
        passes with_its_own_threshold [taking_seconds(3.0)]
            .set(file("rules.request-stalled.after = '2s'\ntools.search.rules.request-stalled.after = '1m'"));
        fires with_anothers_threshold [taking_seconds(3.0)]
            .set(file("rules.request-stalled.after = '2s'\ntools.lend.rules.request-stalled.after = '1m'"));
    }
    tool_description_missing {
        fires at_its_own_severity [listing(&[lacking(search(), "/description")])]
            .set(file("tools.search.rules.tool-description-missing.severity = 'error'")).severity(Error);
        skips off_for_one_tool [listing(&[lacking(search(), "/description")])]
            .set(file("tools.search.rules.tool-description-missing.severity = 'off'"));
    }
}
