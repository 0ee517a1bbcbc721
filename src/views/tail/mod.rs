//! Reads the violation log back, from a proxy or from lines of text.

mod affected;
mod feed;
mod filter;
mod line;
mod summary;

pub use feed::{Feed, FeedEvent};
pub use filter::Filter;
pub use summary::Summary;
