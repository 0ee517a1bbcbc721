//! Values of the right type that a client still cannot use.

use super::{Checked, Harm, Mismatch};
use crate::{
    protocol::{formats, json::Json},
    util::text::quoted,
};

/// What goes wrong for a client, and how to avoid it.
#[derive(Debug)]
pub struct Flaw {
    pub harm: Harm,
    pub effect: &'static str,
    pub fix: &'static str,
}

const REFUSED_BY_TYPESCRIPT: &str = "The TypeScript SDK throws the whole message away";

fn found(flaw: &'static Flaw, problem: String) -> Checked {
    Err(Box::new(Mismatch { pointer: String::new(), problem, flaw: Some(flaw), is_masked: false }))
}

fn require(holds: bool, flaw: &'static Flaw, json: Json, wanted: &str) -> Checked {
    if holds { Ok(()) } else { found(flaw, format!("is {}, expected {wanted}", json.describe())) }
}

pub fn base64(json: Json) -> Checked {
    const FLAW: Flaw = Flaw {
        harm: Harm::Fatal,
        effect: REFUSED_BY_TYPESCRIPT,
        fix: "Send the bytes themselves in standard Base64, with nothing before or after them.",
    };
    match formats::base64_fault(&json.text().unwrap_or_default()) {
        Some(fault) => found(&FLAW, format!("is not Base64: it {fault}")),
        None => Ok(()),
    }
}

const MISLABELLED: Flaw = Flaw {
    harm: Harm::Partial,
    effect: "A client that passes it on to a model has its request refused, or drops the block",
    fix: "Send the data with the media type that it really has, such as image/png. Other files belong in an embedded resource.",
};

/// An image or audio block.
pub fn media(block: Json) -> Checked {
    let [kind, data, label] = block.pick(["type", "data", "mimeType"]);
    let (kind, data) = (kind.str().unwrap_or_default(), data.text().unwrap_or_default());
    if data.is_empty() {
        return found(&MISLABELLED, "is empty".into()).map_err(|mismatch| mismatch.under("data"));
    }
    let lowercase = label.str().unwrap_or_default().to_ascii_lowercase();
    let essence = formats::media_essence(&lowercase).unwrap_or_default();
    let checked = match formats::image_type(&data) {
        // An animated PNG starts as any other does.
        Some(actual) if kind == "image" && essence != actual && essence != "image/apng" => {
            found(&MISLABELLED, format!("is {}, but the data is {actual}", label.describe()))
        }
        _ => {
            let is_of_its_kind = essence.split_once('/').is_some_and(|(family, _)| family == kind);
            // Containers such as video/webm hold audio too.
            let fits = is_of_its_kind || (kind == "audio" && !essence.is_empty());
            require(fits, &MISLABELLED, label, "the MIME type of such a block")
        }
    };
    checked.map_err(|mismatch| mismatch.under("mimeType"))
}

pub fn mime_type(json: Json) -> Checked {
    const FLAW: Flaw = Flaw {
        harm: Harm::Slight,
        effect: "Clients cannot tell how to show it",
        fix: "Give a MIME type such as text/markdown, or leave the field out.",
    };
    let is_valid = formats::media_essence(&json.str().unwrap_or_default()).is_some();
    require(is_valid, &FLAW, json, "a MIME type of the form type/subtype")
}

pub fn uri(json: Json) -> Checked {
    const FLAW: Flaw = Flaw {
        harm: Harm::Partial,
        effect: "The Python SDK 1.x, and what is built on it, throws the whole message away",
        fix: "Give an absolute URI, such as file:///notes/a.md or notes://shelf/1, with spaces percent-encoded.",
    };
    any_uri(json, &FLAW)
}

/// The address that a URL elicitation sends the user to.
pub fn url(json: Json) -> Checked {
    const FLAW: Flaw =
        Flaw { harm: Harm::Fatal, effect: REFUSED_BY_TYPESCRIPT, fix: "Give a whole URL that starts with https://." };
    any_uri(json, &FLAW)
}

fn any_uri(json: Json, flaw: &'static Flaw) -> Checked {
    match formats::uri_fault(&json.str().unwrap_or_default()) {
        Some(fault) => found(flaw, format!("is {}, which is not a URI: {fault}", json.describe())),
        None => Ok(()),
    }
}

pub fn root_uri(json: Json) -> Checked {
    const FLAW: Flaw = Flaw {
        harm: Harm::Fatal,
        effect: REFUSED_BY_TYPESCRIPT,
        fix: "Give each root as a file:// URI, not as a path.",
    };
    require(json.str().is_some_and(|uri| uri.starts_with("file://")), &FLAW, json, "a file:// URI")
}

pub fn uri_template(json: Json) -> Checked {
    const FLAW: Flaw = Flaw {
        harm: Harm::Partial,
        effect: "Clients cannot fill it in",
        fix: "Write each variable as {name}, as RFC 6570 does.",
    };
    let template = json.str().unwrap_or_default();
    let mut pieces = template.split('{');
    let is_closed_once = |piece: &str| piece.matches('}').count() == 1 && !piece.starts_with('}');
    let is_valid = pieces.next().is_some_and(|start| !start.contains('}')) && pieces.all(is_closed_once);
    require(is_valid && !template.is_empty(), &FLAW, json, "a URI template")
}

pub fn icon_source(json: Json) -> Checked {
    const FLAW: Flaw = Flaw {
        harm: Harm::Slight,
        effect: "Clients must refuse to show the icon",
        fix: "Give the icon as an https: URL or a data: URI.",
    };
    let source = json.str().unwrap_or_default();
    let scheme = source.split_once(':').map_or("", |(scheme, _)| scheme);
    let is_safe = ["https", "http", "data"].iter().any(|safe| scheme.eq_ignore_ascii_case(safe));
    require(is_safe, &FLAW, json, "a web address or a data: URI")
}

const ZONED_TIME: &str = "Write the time as RFC 3339 does, with its zone: 2026-01-31T09:30:00Z.";

pub fn last_modified(json: Json) -> Checked {
    const FLAW: Flaw = Flaw { harm: Harm::Fatal, effect: REFUSED_BY_TYPESCRIPT, fix: ZONED_TIME };
    timestamp(json, &FLAW)
}

pub fn task_time(json: Json) -> Checked {
    const FLAW: Flaw =
        Flaw { harm: Harm::Slight, effect: "Clients cannot tell when the task expires", fix: ZONED_TIME };
    timestamp(json, &FLAW)
}

fn timestamp(json: Json, flaw: &'static Flaw) -> Checked {
    require(formats::is_date_time(&json.str().unwrap_or_default()), flaw, json, "a date and time with a zone")
}

pub fn name(json: Json) -> Checked {
    const FLAW: Flaw = Flaw { harm: Harm::Partial, effect: "Nobody can ask for it by name", fix: "Give it a name." };
    not_blank(json, &FLAW)
}

pub fn label(json: Json) -> Checked {
    const FLAW: Flaw = Flaw {
        harm: Harm::Slight,
        effect: "Clients and logs show a blank for it",
        fix: "Give it a name that people can read.",
    };
    not_blank(json, &FLAW)
}

fn not_blank(json: Json, flaw: &'static Flaw) -> Checked {
    if json.str().is_some_and(|name| name.trim().is_empty()) { found(flaw, "is empty".into()) } else { Ok(()) }
}

/// A legacy result that only acknowledges.
pub fn nothing(result: Json) -> Checked {
    const FLAW: Flaw =
        Flaw { harm: Harm::Partial, effect: REFUSED_BY_TYPESCRIPT, fix: "Answer this method with an empty object." };
    match result.members().find(|(key, _)| key != "_meta" && key != "resultType") {
        Some((key, _)) => found(&FLAW, format!("has the member {}, expected an empty object", quoted(&key))),
        None => Ok(()),
    }
}
