//! What kind of failure a text tells of. It decides how much evidence is needed, and never is the evidence.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::protocol::secrets::ascii_pattern;

/// In rising order of what it says against the tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The tool says no to what was asked, as a healthy one may.
    Refusal,
    Other,
    /// Something that the tool needs is away.
    Outage,
    /// The tool's own code broke.
    Crash,
}

const CRASH: &str = concat!(
    r"\b(?:Key|Index|Attribute|Type|Name|UnboundLocal|ZeroDivision|Reference|Import|ModuleNotFound|Recursion|",
    r"NoMethod|NotImplemented|Programming|Assertion)Error\b|",
    r"\b(?:NullPointer|NullReference|ClassCast|KeyNotFound|\w*IndexOutOf\w+)Exception\b|",
    // All that Python prints of a KeyError is the key, which is a name from the code.
    r"^'[A-Za-z_]+'$|",
    r"(?i:traceback \(most recent|has no attribute|object is not (?:subscriptable|iterable|callable)|",
    r"index out of (?:range|bounds)|division by zero|unsupported operand|unexpected keyword argument|",
    r"not JSON serializable|name '\w+' is not defined|^\w+ is not defined|no module named|cannot find module|",
    r"cannot (?:read|set|destructure) propert|is not a function|is not iterable|nil pointer|nil:NilClass|",
    r"object reference not set|\bpanic(?:ked at|:)|segmentation fault|output validation error)",
);
const OUTAGE: &str = concat!(
    r"\bE(?:CONN[A-Z]+|TIMEDOUT|NOTFOUND|AI_AGAIN|HOSTUNREACH|PIPE|NOSPC|MFILE)\b|",
    r"(?i:timed? ?out|deadline exceeded|connect(?:ion)? ?(?:refused|reset|error|failed|closed|attempts)|",
    r"(?:not|cannot|failed to|unable to) connect|fetch failed|socket hang up|getaddrinfo|name resolution|",
    r"service (?:is )?unavailable|unreachable|bad gateway|internal (?:server )?error|\b(?:http|status|code):? 5\d\d\b|",
    r"\b(?:is|are) (?:down|offline)|out of memory|no space left|too many connections|database is locked)",
);
const REFUSAL: &str = concat!(
    r"(?i:\bno\b.{0,60}\b(?:match|found|result|such|exist|available|named|with|for)|^no \w+s\b|not ?found|\bnothing\b|",
    r"(?:not|n't|cannot|unable to) (?:be )?(?:find|found|match|exist|locate)|\bunknown (?:[^e]|e[^r])|\b(?:0|zero) (?:result|match)|",
    r"invalid|not (?:a )?valid|validation|must |required|missing|already|too (?:long|short|large|many|broad)|",
    r"not (?:allowed|supported|permitted)|unsupported|out of stock|sold out|insufficient|ambiguous|\bENOENT\b)|",
    r"(?u:未找到|找不到|不存在|没有|无效|無效|見つかりません)",
);

impl Cause {
    pub const ALL: [Self; 4] = [Self::Refusal, Self::Other, Self::Outage, Self::Crash];

    pub fn of(text: &str) -> Self {
        static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| [CRASH, OUTAGE, REFUSAL].map(ascii_pattern));
        let [crash, outage, refusal] = &*PATTERNS;
        let text = text.as_bytes();
        if crash.is_match(text) {
            return Self::Crash;
        }
        // "No results for 'timeout'" is a refusal, and "Timed out: no host found" is an outage.
        match (outage.find(text), refusal.find(text)) {
            (Some(outage), Some(refusal)) if refusal.start() < outage.start() => Self::Refusal,
            (Some(_), _) => Self::Outage,
            (None, Some(_)) => Self::Refusal,
            (None, None) => Self::Other,
        }
    }

    /// The share of calls beyond which this is a fault even in a tool that has always had it.
    pub fn tolerated_share(self) -> Option<f64> {
        match self {
            Self::Refusal | Self::Other => None,
            Self::Outage => Some(0.1),
            Self::Crash => Some(0.02),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_of_common_runtimes_are_told_apart() {
        let table: [(Cause, &[&str]); 4] = [
            (
                Cause::Crash,
                &[
                    "'warehouse_id'",
                    "Order 7: KeyError 'warehouse_id'",
                    "'NoneType' object has no attribute 'get'",
                    "Cannot read properties of undefined (reading 'id')",
                    "runtime error: invalid memory address or nil pointer dereference",
                ],
            ),
            (Cause::Outage, &["connect ECONNREFUSED 10.0.0.7:5432", "Read timed out: no host found", "HTTP 503"]),
            (
                Cause::Refusal,
                &[
                    "No course matches k7",
                    "No results for 'timeout'",
                    "Order 7 not found",
                    "Unknown city",
                    "未找到课程",
                ],
            ),
            (Cause::Other, &["The backend refused request 7919", "Unknown error", "Something went wrong"]),
        ];
        for (cause, texts) in table {
            for text in texts {
                assert_eq!(Cause::of(text), cause, "{text}");
            }
        }
    }
}
