use crate::testing::scenario::*;

const PAGE: &str = "https://app.example.test";

fn refused() -> Reply {
    nothing(steps![Step::End(Ending::Unreachable("connection refused".into()))])
}

fn modern_only() -> Step {
    post(hello(LEGACY)).gets(reply(unsupported(&[MODERN])).status(400))
}

fn preflight(allowed: &str) -> Step {
    let request = http(http::Method::OPTIONS, "").header("origin", PAGE);
    let reply = status(204).header("access-control-allow-origin", "*").header("access-control-allow-headers", allowed);
    request.header("access-control-request-headers", "content-type,mcp-protocol-version,x-own").gets(reply)
}

fn from_page(admitted: &str, exposed: &str) -> Step {
    let reply =
        reply(welcome(LEGACY)).header("mcp-session-id", SESSION).header("access-control-allow-origin", admitted);
    post(hello(LEGACY)).header("origin", PAGE).gets(reply.header("access-control-expose-headers", exposed))
}

fn asking(method: &str) -> Request {
    http(http::Method::OPTIONS, "").header("origin", PAGE).header("access-control-request-method", method)
}

fn admitted(reply: Reply) -> Reply {
    reply.header("access-control-allow-origin", PAGE)
}

fn challenge() -> Reply {
    status(401).header("www-authenticate", "Bearer resource_metadata=\"https://mcp.example.test/meta\"")
}

fn allowing(origin: &'static str) -> impl FnOnce(&mut crate::audit::Settings) {
    move |settings| settings.allowed_origins = vec![origin.into()]
}

cases! {
    upstream_unreachable {
        fires refuses [call().gets(refused())].says("connection refused");
        fires is_down_not_overloaded [times(30, |_| call().gets(refused()))].count(30);
        passes any_answer [call().gets(refusal(400, -32600, "No"))];
        skips client_left_first [call().gets(nothing(steps![hang_up()]))].also("client-gave-up");
    }
    server_error_status {
        fires crash_on_a_probe [discover().gets(page(500, "<h1>Oops</h1>"))].says("no JSON-RPC error");
        fires gateway [call().gets(page(502, "<h1>Bad Gateway</h1>").header("server", "envoy"))].says("A gateway (Server: \"envoy\")");
        fires own_error [list().gets(refusal(500, -32603, "Internal error"))].says("The server itself");
        fires on_http_sse [http_sse(steps![post(ping()).at(&format!("/messages?sessionId={SESSION}")).gets(status(500)), pause(61.0)])]
            .also("deprecated-transport");
        passes client_error [call().gets(refusal(400, -32600, "No"))];
        skips shedding_load [call().gets(status(503).header("retry-after", "5"))];
        skips other_path [get().at("/health").gets(status(500))];
    }
    host_rejected {
        fires misdirected [call().gets(status(421))].says("--host-header");
        fires forbidden [call().gets(refusal(403, -32000, "Invalid Host: mcp.example.test"))];
        fires bad_request [call().gets(page(400, "Invalid host header"))];
        fires only_localhost [call().gets(page(403, "Access is only allowed at localhost:8931"))];
        fires in_another_language [call().gets(page(403, "Zugriff über mcp.example.test verweigert"))];
        passes served [call().gets(found())];
        skips health_check [get().header("accept", "*/*").gets(refusal(403, -32000, "Invalid Host: 192.0.2.7"))];
        skips monitor [post(hello(LEGACY)).header("user-agent", "kube-probe/1.31").gets(status(421))];
        skips link_to_the_host [call().gets(page(403, "See https://mcp.example.test/plans"))];
        skips another_reason [call().gets(page(403, "localhost users only"))];
    }
    notification_not_accepted {
        fires ok_with_null [legacy(initialized()).gets(reply("null"))].says("200 OK and a body");
        fires no_content [legacy(initialized()).gets(status(204))];
        fires accepted_with_a_body [legacy(initialized()).gets(reply(pong()).status(202))].severity(Info);
        fires response [legacy(pong()).gets(status(200))];
        fires batch_of_notifications [post(json!([initialized(), cancelled()])).gets(reply("[]"))];
        passes empty_but_labelled [legacy(initialized()).gets(reply("").status(202))];
        passes modern_cancellation_without_headers [post(cancelled()).header("mcp-protocol-version", MODERN).gets(status(202))];
        skips refused_outright [legacy(initialized()).gets(refusal(400, -32600, "No"))];
        skips on_http_sse [posted(initialized())];
    }
    get_response_invalid {
        fires landing_page [get().in_session().gets(page(200, "MCP is running"))].says("text/html");
        fires no_content [get().gets(status(204))];
        fires modern_only_stream [modern_only(), get().gets(stream![pause(2.0), hang_up()])].severity(Warning);
        fires modern_only_not_found [modern_only(), get().gets(status(404))].severity(Warning);
        fires no_route [post(hello(LEGACY)).gets(welcome(LEGACY)), get().gets(page(404, "Cannot GET /mcp"))].severity(Warning).says("405");
        fires in_a_good_session [handshake(), get().in_session().gets(page(400, "Version mismatch"))].severity(Warning).says("Version mismatch");
        skips before_the_handshake [handshake(), get().gets(refusal(400, -32000, "No valid session ID provided"))];
        skips session_expired [handshake(), pause(900.0), get().in_session().gets(status(404))];
        skips stale_event_id [handshake(), get().in_session().header("last-event-id", "7").gets(status(400))];
        passes no_stream_offered [modern_only(), get().gets(status(405))];
        passes both_eras [discovery(), handshake(), get().in_session().gets(stream![":\n\n", hang_up()])];
        skips refused_one_legacy_version [post(hello("2024-11-05")).gets(reply(unsupported(&[LEGACY, MODERN])).status(400)), get().gets(status(400))];
        skips health_check [get().header("accept", "*/*").gets(page(200, "ok"))];
    }
    deprecated_transport {
        fires whole_conversation [http_sse(steps![posted(hello("2024-11-05")), welcome("2024-11-05"), posted(initialized()),
            posted(legacy_call().message()), done(), pause(90.0)])];
        fires at_the_endpoint [get().gets(stream!["event: endpoint\r\ndata: /mcp?session_id=5d1f\r\n\r\n",
            post(ping()).at("/mcp?session_id=5d1f").header("accept", "*/*").gets(page(202, "Accepted")), pong()].without("x-accel-buffering"))];
        passes streamable [handshake(), get().in_session().gets(stream![tools_changed()])];
        skips unrelated_stream [get().at("/events").gets(stream!["data: hello\n\n"])];
    }
    cors_blocks_mcp {
        fires header_omitted [preflight("Content-Type")].says("mcp-protocol-version");
        fires session_hidden [from_page(PAGE, "etag")].says("Expose-Headers");
        fires delete_omitted [asking("DELETE").gets(admitted(status(204)).header("access-control-allow-methods", "GET, POST"))].says("DELETE");
        fires wildcard_with_credentials [asking("POST").gets(status(204).header("access-control-allow-origin", "*")
            .header("access-control-allow-credentials", "true"))].says("with credentials");
        fires challenge_hidden [call().header("origin", PAGE).gets(admitted(challenge()))].says("read WWW-Authenticate");
        fires challenge_without_cors [asking("POST").gets(admitted(status(204))), call().header("origin", PAGE).gets(challenge())]
            .says("no Access-Control-Allow-Origin");
        passes challenge_exposed [call().header("origin", PAGE).gets(admitted(challenge()).header("access-control-expose-headers", "www-authenticate"))];
        skips desktop_client_with_an_origin [call().header("origin", "vscode-file://vscode-app").gets(challenge())];
        passes headers_listed [preflight("content-type, MCP-Protocol-Version")];
        passes wildcard [preflight("*"), from_page("*", "*")];
        passes session_exposed [from_page(PAGE, "ETag, Mcp-Session-Id")];
        skips origin_not_admitted [from_page("https://other.example.test", "etag")];
    }
    preflight_refused {
        fires not_allowed [asking("POST").gets(refusal(405, -32600, "Method Not Allowed"))].says("405");
        fires challenged [asking("POST").gets(challenge())].says("401");
        fires no_cors_at_all [asking("POST").gets(status(204))].says("without Access-Control-Allow-Origin");
        fires listed_origin [asking("POST").gets(page(400, "Disallowed CORS origin"))].set(allowing(PAGE));
        passes admitted_page [asking("POST").gets(admitted(status(204)))];
        skips origin_turned_down [asking("POST").gets(page(400, "Disallowed CORS origin")), asking("POST").gets(status(204).header("vary", "Origin"))];
        skips unlisted_origin [asking("POST").gets(status(403))].set(allowing("https://other.example.test"));
        skips plain_options [http(http::Method::OPTIONS, "").gets(status(405))];
    }
    firewall_blocked {
        fires marked [call().gets(page(403, "<title>One moment</title>").header("cf-mitigated", "challenge"))].says("(Cloudflare) answered 403");
        fires empty_challenge [legacy_call().gets(status(202).header("x-amzn-waf-action", "challenge"))].says("AWS WAF");
        fires by_its_words [call().gets(page(406, "<p>This error was generated by Mod_Security.</p>"))].says("Mod_Security");
        fires in_place_of_a_5xx [call().gets(page(503, "<title>Just a moment...</title>"))];
        fires with_a_200 [call().gets(page(200, "<title>Request Rejected</title>The requested URL was rejected."))];
        passes served [call().gets(reply(found()).header("server", "cloudflare"))];
        skips own_refusal [call().gets(refusal(403, -32000, "The firewall tool is for administrators"))];
        skips crawler [post(hello(LEGACY)).header("user-agent", "Googlebot/2.1").gets(status(403).header("cf-mitigated", "challenge"))];
    }
}
