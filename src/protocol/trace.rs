//! W3C trace context, as a `traceparent` header or `_meta` key carries it.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TraceContext {
    trace_id: u128,
    parent_span_id: Option<u64>,
    /// The caller keeps this trace. True too where it does not say.
    pub is_sampled: bool,
}

impl TraceContext {
    /// It asks only for a well-formed trace id, which is worth showing whatever follows it.
    pub fn parse(traceparent: &str) -> Option<Self> {
        let mut fields = traceparent.split('-').skip(1);
        let trace_id = hex(fields.next()?, 32)?;
        let parent_span_id = fields.next().and_then(|field| hex(field, 16)?.try_into().ok());
        let is_sampled = fields.next().and_then(|flags| hex(flags, 2)).is_none_or(|flags| flags & 1 == 1);
        Some(Self { trace_id, parent_span_id, is_sampled })
    }

    pub fn trace_id(self) -> Box<str> {
        format!("{:032x}", self.trace_id).into()
    }

    pub fn parent_span_id(self) -> Option<String> {
        self.parent_span_id.map(|id| format!("{id:016x}"))
    }
}

fn hex(field: &str, digits: usize) -> Option<u128> {
    if field.len() != digits || !field.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    u128::from_str_radix(field, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ids_keep_their_leading_zeros() {
        let trace = TraceContext::parse("00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01").unwrap();
        assert_eq!(&*trace.trace_id(), "0af7651916cd43dd8448eb211c80319c");
        assert_eq!(trace.parent_span_id().unwrap(), "00f067aa0ba902b7");
    }

    #[test]
    fn a_damaged_parent_costs_only_the_parent() {
        let trace = TraceContext::parse("00-0af7651916cd43dd8448eb211c80319c-+0f067aa0ba902b7-01").unwrap();
        assert_eq!(trace.parent_span_id(), None);
        assert_eq!(TraceContext::parse("00-0af7-00f067aa0ba902b7-01"), None);
    }
}
