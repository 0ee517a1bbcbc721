//! Tasks: part of 2025-11-25, and an extension with other shapes from 2026-07-28 on.

use super::{
    Field,
    Shape::{self, *},
    content::OBJECT,
    flaws,
    messages::{INPUT_REQUESTS, INPUT_RESPONSES, TOOL_RESULT},
    optional, required,
};
use crate::protocol::revision::Revision::*;

const ID: Field = required("taskId", &Text);
const TIME: Shape = Usable(&Text, flaws::task_time);
const LIFETIME: Shape = Either(&[Number, Null]);

pub const NAMED: Shape = Object(&[ID]);
pub const UPDATE: Shape = Object(&[ID, required("inputResponses", &INPUT_RESPONSES)]);
pub const TASK: Shape = Object(&[
    ID,
    required("status", &Word(&["working", "input_required", "completed", "failed", "cancelled"])),
    optional("statusMessage", &Text),
    required("createdAt", &TIME),
    required("lastUpdatedAt", &TIME),
    required("ttl", &LIFETIME).legacy(),
    optional("pollInterval", &Number).legacy(),
    required("ttlMs", &LIFETIME).modern(),
    optional("pollIntervalMs", &Number).modern(),
]);
const ERROR: Shape = Object(&[required("code", &Integer), required("message", &Text)]);
/// In the extension, a task carries what its status calls for.
const DETAILS: Shape = Tagged(
    "status",
    &[
        optional("working", &OBJECT),
        optional("input_required", &Object(&[required("inputRequests", &INPUT_REQUESTS)])),
        optional("completed", &Object(&[required("result", &TOOL_RESULT)])),
        optional("failed", &Object(&[required("error", &ERROR)])),
        optional("cancelled", &OBJECT),
    ],
);
pub const STATUS: Shape = Changed(&TASK, V2026_07_28, &All(&[TASK, DETAILS]));
pub const CREATED: Shape = Changed(&Object(&[required("task", &TASK)]), V2026_07_28, &TASK);
pub const CANCELLED: Shape = Changed(&TASK, V2026_07_28, &OBJECT);
pub const LIST: Shape = Object(&[required("tasks", &List(&TASK)), optional("nextCursor", &Text)]);
