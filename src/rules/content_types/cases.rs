use crate::testing::scenario::*;

fn accepting(accept: &str) -> Request {
    call().header("accept", accept)
}

fn event() -> String {
    format!("event: message\ndata: {}\n\n", found())
}

/// A coding that the audit does not decode, so that the body may be anything.
fn coded(accepted: &str) -> Step {
    call().header("accept-encoding", accepted).gets(reply("?").header("content-encoding", "compress"))
}

fn labelled(label: &str) -> Step {
    call().gets(reply(found()).header("content-type", label))
}

cases! {
    content_type_invalid {
        fires plain_text [call().gets(reply(found()).header("content-type", "text/plain"))].says("text/plain");
        fires unlabelled [call().gets(reply(found()).without("content-type"))].says("no Content-Type");
        fires sign_in_page [call().gets(page(200, "<h1>Sign in</h1>"))];
        fires request_merely_accepted [legacy_call().gets(status(202))];
        fires near_name [call().gets(reply(found()).header("content-type", "application/json-rpc"))];
        passes parameters_and_case [call().gets(reply(found()).header("content-type", "Application/JSON ;charset=UTF-8"))];
        skips refusal [call().gets(page(403, "Forbidden"))];
        skips on_http_sse [posted(ping())];
    }
    body_label_mismatch {
        fires json_as_a_stream [call().gets(stream![found().to_string()])].says("bare JSON");
        fires stream_as_json [call().gets(reply(event()))].says("is an event stream");
        fires comment_first [call().gets(reply(format!(": hello\n\n{}", event())))];
        fires not_gzip [call().header("accept-encoding", "gzip").gets(reply(found()).header("content-encoding", "gzip"))].says("gzip");
        fires stream_not_zstd [call().header("accept-encoding", "zstd").gets(stream![found()].header("content-encoding", "zstd"))];
        fires request_not_gzip [call().header("content-encoding", "gzip").gets(refusal(400, -32700, "Parse error"))].blames(Client);
        passes identity [call().gets(reply(found()).header("content-encoding", "identity"))];
        passes stream [call().gets(stream!["\n", event()])];
        skips unknown_coding [call().header("accept-encoding", "dcb").gets(reply("?").header("content-encoding", "dcb"))];
    }
    accept_incomplete {
        fires json_only [accepting("application/json").gets(refusal(406, -32600, "Accept text/event-stream too"))].says("leaves out text/event-stream");
        fires absent [call().without("accept").gets(found())];
        fires refused_by_weight [accepting("*/*, text/event-stream;q=0").gets(found())];
        fires wildcard_refused [accepting("*/*").gets(refusal(406, -32000, "List application/json and text/event-stream"))].says("refused that wildcard");
        passes any_order [accepting("text/event-stream;q=0.9,APPLICATION/JSON").gets(found())];
        passes wildcards [accepting("application/*, text/*").gets(found()), accepting("*/*").gets(found())];
        passes two_lines [accepting("application/json").and_header("accept", "text/event-stream").gets(found())];
        skips on_http_sse [post(ping()).at("/messages").without("accept").gets(status(202))];
    }
    request_content_type_invalid {
        fires form [call().header("content-type", "application/x-www-form-urlencoded").gets(refusal(415, -32600, "Send JSON"))];
        fires absent [call().without("content-type").gets(found())];
        fires not_json_either [post("a=1").header("content-type", "text/plain").gets(status(415))];
        passes charset [call().header("content-type", "application/json; charset=utf-8").gets(found())];
        skips token_endpoint [post("grant_type=x").at("/token").header("content-type", "application/x-www-form-urlencoded").gets(status(400))];
    }
    unexplained_406 {
        fires empty [accepting("application/json").gets(status(406))].also("accept-incomplete").says("text/event-stream");
        fires names_the_wrong_one [accepting("application/json").gets(page(406, "Send application/json"))].also("accept-incomplete");
        passes explained [accepting("application/json").gets(reply(r#"{"need":"text\/event-stream"}"#).status(406))].also("accept-incomplete");
        skips browser [get().header("accept", "text/html").gets(status(406))];
    }
    encoding_not_accepted {
        fires identity_only [coded("identity")].says("Accept-Encoding \"identity\"");
        fires another_coding [coded("gzip, deflate")];
        fires refused_by_weight [coded("*, compress;q=0.0")];
        fires no_header [call().gets(reply("?").header("content-encoding", "compress"))].severity(Info);
        fires latin_1 [labelled("application/json; charset=ISO-8859-1")].says("ISO-8859-1");
        fires stream_in_utf_16 [call().gets(stream![found()].header("content-type", "text/event-stream;Charset=\"utf-16\""))];
        passes listed [coded("gzip, x-compress"), coded("br, Compress;q=0.5"), coded("*")];
        passes utf_8 [labelled("application/json;charset=\"UTF-8\""), labelled("application/json; charset=utf8")];
        skips error_page [call().gets(page(403, "No").header("content-type", "text/html; charset=iso-8859-1"))];
    }
}
