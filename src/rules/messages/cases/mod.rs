mod envelopes;
mod official_schema;
mod promises;

pub fn all() -> Vec<crate::testing::scenario::Case> {
    [envelopes::all(), promises::all()].concat()
}
