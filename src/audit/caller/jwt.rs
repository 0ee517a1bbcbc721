//! What a JWT's claims say about its holder. The signature is the server's to check.

use std::time::Duration;

use serde_json::Value;

use crate::audit::{HashKey, Key, Time, memory::Identity};
use crate::protocol::json::as_list;

/// Issuers differ in what they call these things. The first claim that is present counts.
const CLIENT: [&str; 4] = ["client_id", "azp", "cid", "appid"];
const TENANT: [&str; 5] = ["tid", "org_id", "tenant_id", "tenant", "organization_id"];
/// A server may choose a caller's tools by any of these, so all of them count.
const RIGHTS: [&str; 8] =
    ["/scope", "/scp", "/scopes", "/roles", "/role", "/permissions", "/groups", "/realm_access/roles"];

/// `None` for a token that names neither a subject nor a client.
pub fn identity(claims: &Value, key: &HashKey) -> Option<Identity> {
    let first = |names: &[&str]| names.iter().find_map(|name| claims.get(name));
    let subject = claims.get("sub");
    let client = first(&CLIENT);
    if subject.is_none() && client.is_none() {
        return None;
    }
    let holder = serde_json::json!([claims.get("iss"), subject, client, first(&TENANT)]);
    let rights = RIGHTS.iter().filter_map(|pointer| claims.pointer(pointer));
    let lists = rights.flat_map(as_list);
    let scope = scope_key(lists.filter_map(Value::as_str));
    Some(Identity { holder: key.of(holder.to_string().as_bytes()), scope })
}

/// The same for the same words in any order.
pub fn scope_key<'a>(lists: impl IntoIterator<Item = &'a str>) -> Key {
    let words = lists.into_iter().flat_map(str::split_whitespace);
    words.fold(Key::default(), |sum, word| sum.and(Key::default().with(word)))
}

pub fn expiry(claims: &Value) -> Option<Time> {
    let since_epoch = Duration::try_from_secs_f64(claims.get("exp")?.as_f64()?).ok()?;
    // Some issuers write 0 or -1 for "never".
    if since_epoch.is_zero() {
        return None;
    }
    Some(Time::default() + since_epoch)
}
