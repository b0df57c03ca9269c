//! Tokens, index and ranking. Knows nothing of MCP.

mod builder;
mod field;
mod group;
mod index;
mod language;
mod plan;
mod rank;
mod segment;
mod summary;
#[cfg(test)]
mod tests;
mod top_hits;
mod types;
mod vocabulary;
mod words;

pub use index::Index;
pub use language::reads;
pub use summary::summary;
pub use types::{DocId, Document, Found, Hit, Query};
