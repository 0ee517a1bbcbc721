//! The data types that messages are built from.

use super::{
    Field,
    Shape::{self, *},
    flaws, optional, required,
};
use crate::protocol::revision::Revision::*;

pub const OBJECT: Shape = Object(&[]);
pub const TEXTS: Shape = List(&Text);
pub const ROLE: Shape = Word(&["user", "assistant"]);
pub const LOG_LEVEL: Shape = Word(&["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]);
pub const STRUCTURED: Shape = Changed(&OBJECT, V2026_07_28, &Any);

const NAME: Field = required("name", &Usable(&Text, flaws::name));
/// A name that is only shown, since the thing goes by another key.
const LABEL: Field = required("name", &Usable(&Text, flaws::label));
/// `tool-name-invalid` judges its value.
const TOOL_NAME: Field = required("name", &Text);
const URI: Field = required("uri", &Usable(&Text, flaws::uri));
const BASE64: Shape = Usable(&Text, flaws::base64);
const TITLE: Field = optional("title", &Text).since(V2025_06_18);
const DESCRIPTION: Field = optional("description", &Text);
const MIME_TYPE: Field = optional("mimeType", &Usable(&Text, flaws::mime_type));
const META: Field = optional("_meta", &OBJECT).since(V2025_06_18);
const ICON: Shape = Object(&[
    required("src", &Usable(&Text, flaws::icon_source)),
    MIME_TYPE,
    optional("sizes", &TEXTS),
    optional("theme", &Word(&["dark", "light"])),
]);
const ICONS: Field = optional("icons", &List(&ICON)).since(V2025_11_25);
const ANNOTATIONS: Field = optional(
    "annotations",
    &Object(&[
        optional("audience", &List(&ROLE)),
        optional("priority", &Fraction),
        optional("lastModified", &Usable(&Text, flaws::last_modified)).since(V2025_06_18),
    ]),
);

pub const IMPLEMENTATION: Shape = Object(&[
    LABEL,
    required("version", &Text),
    TITLE,
    ICONS,
    DESCRIPTION.since(V2025_11_25),
    optional("websiteUrl", &Text).since(V2025_11_25),
]);

const LIST_CHANGED: Shape = Object(&[optional("listChanged", &Flag)]);
const EXPERIMENTAL: Field = optional("experimental", &Map(&OBJECT));
const EXTENSIONS: Field = optional("extensions", &Map(&OBJECT)).modern();
pub const CLIENT_CAPABILITIES: Shape = Object(&[
    EXPERIMENTAL,
    EXTENSIONS,
    optional("roots", &Changed(&LIST_CHANGED, V2026_07_28, &OBJECT)),
    optional(
        "sampling",
        &Object(&[optional("context", &OBJECT).since(V2025_11_25), optional("tools", &OBJECT).since(V2025_11_25)]),
    ),
    optional(
        "elicitation",
        &Object(&[optional("form", &OBJECT).since(V2025_11_25), optional("url", &OBJECT).since(V2025_11_25)]),
    )
    .since(V2025_06_18),
]);
pub const SERVER_CAPABILITIES: Shape = Object(&[
    EXPERIMENTAL,
    EXTENSIONS,
    optional("completions", &OBJECT).since(V2025_03_26),
    optional("logging", &OBJECT),
    optional("prompts", &LIST_CHANGED),
    optional("tools", &LIST_CHANGED),
    optional("resources", &Object(&[optional("listChanged", &Flag), optional("subscribe", &Flag)])),
]);

pub const RESOURCE: Shape =
    Object(&[URI, LABEL, TITLE, DESCRIPTION, MIME_TYPE, optional("size", &Integer), ANNOTATIONS, ICONS, META]);
pub const TEMPLATE: Shape = Object(&[
    required("uriTemplate", &Usable(&Text, flaws::uri_template)),
    LABEL,
    TITLE,
    DESCRIPTION,
    MIME_TYPE,
    ANNOTATIONS,
    ICONS,
    META,
]);
pub const RESOURCE_CONTENTS: Shape = All(&[
    Object(&[URI, MIME_TYPE, META]),
    Either(&[Object(&[required("text", &Text)]), Object(&[required("blob", &BASE64)])]),
]);
pub const PROMPT: Shape = Object(&[
    NAME,
    TITLE,
    DESCRIPTION,
    optional("arguments", &List(&Object(&[NAME, TITLE, DESCRIPTION, optional("required", &Flag)]))),
    ICONS,
    META,
]);
pub const ROOT: Shape = Object(&[required("uri", &Usable(&Text, flaws::root_uri)), optional("name", &Text), META]);

const DIALECT: Field = optional("$schema", &Text).since(V2025_11_25);
const OBJECT_SCHEMA: Shape = Object(&[
    required("type", &Word(&["object"])),
    DIALECT,
    optional("properties", &Map(&OBJECT)).legacy(),
    optional("required", &TEXTS).legacy(),
]);
pub const TOOL: Shape = Object(&[
    TOOL_NAME,
    TITLE,
    DESCRIPTION,
    required("inputSchema", &OBJECT_SCHEMA),
    optional("outputSchema", &Changed(&OBJECT_SCHEMA, V2026_07_28, &Object(&[DIALECT]))).since(V2025_06_18),
    optional(
        "annotations",
        &Object(&[
            optional("title", &Text),
            optional("readOnlyHint", &Flag),
            optional("destructiveHint", &Flag),
            optional("idempotentHint", &Flag),
            optional("openWorldHint", &Flag),
        ]),
    )
    .since(V2025_03_26),
    optional("execution", &Object(&[optional("taskSupport", &Word(&["forbidden", "optional", "required"]))]))
        .since(V2025_11_25)
        .legacy(),
    ICONS,
    META,
]);

const MEDIA: Shape =
    Usable(&Object(&[required("data", &BASE64), required("mimeType", &Text), ANNOTATIONS, META]), flaws::media);
const TEXT_BLOCK: Field = optional("text", &Object(&[required("text", &Text), ANNOTATIONS, META]));
const IMAGE_BLOCK: Field = optional("image", &MEDIA);
const AUDIO_BLOCK: Field = optional("audio", &MEDIA).since(V2025_03_26);
pub const CONTENT: Shape = Tagged(
    "type",
    &[
        TEXT_BLOCK,
        IMAGE_BLOCK,
        AUDIO_BLOCK,
        optional("resource_link", &RESOURCE).since(V2025_06_18),
        optional("resource", &Object(&[required("resource", &RESOURCE_CONTENTS), ANNOTATIONS, META])),
    ],
);

const SAMPLING_BLOCK: Shape = Tagged(
    "type",
    &[
        TEXT_BLOCK,
        IMAGE_BLOCK,
        AUDIO_BLOCK,
        optional("tool_use", &Object(&[required("id", &Text), NAME, required("input", &OBJECT), META]))
            .since(V2025_11_25),
        optional(
            "tool_result",
            &Object(&[
                required("toolUseId", &Text),
                required("content", &List(&CONTENT)),
                optional("isError", &Flag),
                optional("structuredContent", &STRUCTURED),
                META,
            ]),
        )
        .since(V2025_11_25),
    ],
);
pub const SAMPLING_MESSAGE: Shape = Object(&[
    required("role", &ROLE),
    required("content", &Changed(&SAMPLING_BLOCK, V2025_11_25, &Either(&[SAMPLING_BLOCK, List(&SAMPLING_BLOCK)]))),
    META.since(V2025_11_25),
]);

const LABELLED_CHOICES: Shape = List(&Object(&[required("const", &Text), required("title", &Text)]));
const NUMBER_INPUT: Shape = Object(&[
    optional("minimum", &Number),
    optional("maximum", &Number),
    optional("default", &Number).since(V2025_11_25),
]);
const TEXT_INPUT: Shape = All(&[
    Object(&[optional("default", &Text).since(V2025_11_25)]),
    Either(&[
        Object(&[
            optional("format", &Word(&["date", "date-time", "email", "uri"])),
            optional("minLength", &Integer),
            optional("maxLength", &Integer),
        ]),
        Object(&[required("enum", &TEXTS)]),
        Object(&[required("oneOf", &LABELLED_CHOICES)]),
    ]),
]);
const CHOICES_INPUT: Shape = Object(&[
    required(
        "items",
        &Either(&[
            Object(&[required("type", &Word(&["string"])), required("enum", &TEXTS)]),
            Object(&[required("anyOf", &LABELLED_CHOICES)]),
        ]),
    ),
    optional("minItems", &Integer),
    optional("maxItems", &Integer),
    optional("default", &TEXTS),
]);
const FORM_INPUT: Shape = All(&[
    Object(&[TITLE, DESCRIPTION]),
    Tagged(
        "type",
        &[
            optional("string", &TEXT_INPUT),
            optional("number", &NUMBER_INPUT),
            optional("integer", &NUMBER_INPUT),
            optional("boolean", &Object(&[optional("default", &Flag)])),
            optional("array", &CHOICES_INPUT).since(V2025_11_25),
        ],
    ),
]);
pub const FORM: Shape = Object(&[
    required("type", &Word(&["object"])),
    required("properties", &Map(&FORM_INPUT)),
    optional("required", &TEXTS),
    DIALECT,
]);
