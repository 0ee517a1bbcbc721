use crate::{protocol::probing::FOREIGN_ORIGIN, testing::scenario::*};

fn listed(settings: &mut crate::audit::Settings) {
    settings.allowed_origins = vec!["https://app.example.test".into()];
}

fn foreign(request: Request) -> Request {
    request.header("origin", "https://app.example.test.other.test")
}

cases! {
    origin_not_rejected {
        fires served [foreign(call()).gets(found())].set(listed).says("was served");
        fires opaque_origin [call().header("origin", "null").gets(found())].set(listed);
        fires stream_served [foreign(get().in_session()).gets(stream![])].set(listed);
        fires wrong_status [foreign(legacy_call()).gets(page(400, "Bad origin"))].set(listed).says("expected 403");
        fires crash [foreign(call()).gets(page(500, "Not allowed by CORS"))].set(listed);
        fires probed_without_a_list [call().header("origin", FOREIGN_ORIGIN).deliberate().gets(found())];
        passes forbidden [foreign(call()).gets(page(403, "Invalid Origin"))].set(listed);
        passes any_refusal_in_2025_06_18 [foreign(post(hello("2025-06-18"))).gets(refusal(400, -32000, "Bad origin"))].set(listed);
        skips allowed [call().header("origin", "https://APP.example.test").gets(found())].set(listed);
        skips no_list [foreign(call()).gets(found())];
        skips preflight [foreign(http(http::Method::OPTIONS, "")).gets(status(204))].set(listed);
        skips refused_for_another_reason [foreign(call()).gets(status(429).header("retry-after", "1")),
            foreign(legacy_call()).gets(refusal(404, -32001, "Session not found"))].set(listed);
    }
}
