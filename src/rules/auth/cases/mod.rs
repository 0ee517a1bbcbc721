mod discovery;
mod endpoints;
mod steps;
mod tokens;

pub fn all() -> Vec<crate::testing::scenario::Case> {
    [discovery::all(), endpoints::all(), tokens::all()].concat()
}
