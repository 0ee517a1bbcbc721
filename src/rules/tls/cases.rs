use std::time::Duration;

use crate::{audit::Certificate, protocol::probing, testing::scenario::*};

fn certificate(which: Certificate, days_left: u64) -> Step {
    act(move |player| {
        player.engine.certificate(which, player.now + Duration::from_secs(days_left * 86_400), player.now)
    })
}

fn moved(location: &str) -> Reply {
    status(307).header("location", location)
}

fn other_spelling() -> Request {
    get().at("/mcp/").header(probing::DELIBERATE.as_str(), probing::OTHER_SPELLING)
}

fn over_tls() -> Request {
    call().header("x-forwarded-proto", "https")
}

cases! {
    upstream_tls_invalid {
        fires expired [call().gets(nothing(steps![Step::End(Ending::TlsInvalid("it has expired".into()))]))].says("it has expired");
        passes verified [certificate(Certificate::Upstream, 60)];
        skips only_our_own [certificate(Certificate::Listener, 60)];
    }
    client_certificate_required {
        fires in_the_handshake [call().gets(nothing(steps![Step::End(Ending::Unreachable("received fatal alert: CertificateRequired".into()))]))];
        fires by_nginx [call().gets(page(400, "<title>400 No required SSL certificate was sent</title>"))].says("No required SSL");
        passes answered [call().gets(found())].set(|settings| settings.upstream_url = PUBLIC_URL.parse().ok());
        skips plain_http [call().gets(found())];
    }
    certificate_expiring {
        fires upstream [certificate(Certificate::Upstream, 13)].says("upstream's certificate expires in 13 days");
        fires our_own [certificate(Certificate::Listener, 1)].says("--tls-cert expires in 24 h");
        fires as_time_passes [certificate(Certificate::Listener, 14), pause(61.0)];
        passes two_weeks [certificate(Certificate::Upstream, 14)];
    }
    endpoint_redirects {
        fires adds_a_slash [call().gets(moved("/mcp/"))].says("307");
        fires drops_a_slash [call().at("/mcp/").gets(moved("http://mcp.example.test:80/mcp").status(308))];
        fires to_https [call().gets(moved("https://mcp.example.test/mcp").status(301))];
        fires stream [get().gets(moved("mcp/"))];
        fires the_probes_other_spelling [other_spelling().gets(moved("/mcp"))].severity(Info).says("final slash added");
        fires the_probes_own_url [get().deliberate().gets(moved("/mcp/"))];
        passes served [call().at("/mcp/").gets(found())];
        skips browser [get().header("accept", "text/html").gets(moved("/docs"))];
        skips other_path [get().at("/old").gets(moved("/new"))];
    }
    redirect_unsafe {
        fires other_host [call().gets(moved("http://login.example.test/"))].says("another origin");
        fires the_probes_other_spelling [other_spelling().gets(moved("http://other.example.test/mcp"))];
        fires other_port [call().gets(moved("//mcp.example.test:8000/mcp/"))];
        fires to_plain_http [over_tls().gets(moved("http://mcp.example.test/mcp/"))].says("plain http");
        fires to_plain_http_by_the_public_url [call().gets(moved("http://mcp.example.test/mcp/"))].public();
        fires with_the_token [call().bearer(TOKEN).gets(moved(&format!("http://a.example.test/?t={TOKEN}")))].also("token-echoed");
        skips same_origin [over_tls().gets(moved("https://MCP.example.test/mcp/"))].also("endpoint-redirects");
    }
}
