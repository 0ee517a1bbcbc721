//! Reads the violation log back, from a proxy, a data folder or lines of text.

mod affected;
mod feed;
mod file;
mod line;
mod proxy;
mod summary;

pub use feed::{Feed, FeedEvent};
pub use summary::Summary;
