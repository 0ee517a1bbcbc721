mod content;
mod envelopes;
mod follow_ups;
mod official_schema;
mod promises;

pub fn all() -> Vec<crate::testing::scenario::Case> {
    [envelopes::all(), promises::all(), content::all(), follow_ups::all()].concat()
}
