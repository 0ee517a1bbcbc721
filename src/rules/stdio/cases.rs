use std::time::Duration;

use crate::{audit::Exit, testing::scenario::*};

fn exit(stderr: &str) -> Step {
    let (status, directory) = ("exited with status 1".into(), "/srv".into());
    Step::End(Ending::Exited(Box::new(Exit {
        status,
        directory,
        stderr: stderr.into(),
        uptime: Duration::from_secs(2),
    })))
}

cases! {
    stdout_polluted {
        fires banner [stdio!["Listening…\n", writes(ping()), pong()]].says("Listening");
        fires json_log_line [stdio!["{\"level\":\"info\"}\n"]];
        fires print_without_a_line_feed [stdio![writes(ping()), "ready", pong(), pause(61.0)]];
        fires spread_over_lines [stdio![writes(ping()), format!("{:#}\n", pong()), pause(61.0)]].count(5);
        fires with_a_secret [stdio![format!("key is {CLOUD_KEY}\n")]].also("secret-in-response");
        passes crlf_and_blank_lines [stdio![writes(ping()), format!("\n{}\r\n", pong())]];
        passes legacy_server_turns_a_probe_down [stdio![writes(discover().message()), error(-32601, "Method not found"),
            writes(hello(LEGACY)), welcome(LEGACY), writes(initialized()), writes(legacy_call().message()), done()]];
        skips over_http [call().gets(found())];
    }
    server_exited {
        fires mid_request [stdio![writes(ping()), exit(&format!("No module named x; key {CLOUD_KEY}"))]]
            .says("status 1").says("/srv").says("No module named x");
        passes all_answered [stdio![writes(ping()), pong(), exit("")]];
        passes only_a_subscription [stdio![writes(listen().message()), acknowledged(), exit("")]];
    }
}
