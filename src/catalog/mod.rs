//! What the backends offer: merged, named, filtered and indexed.

pub mod cache;
mod definition;
mod freshness;
mod hiding;
mod indexer;
mod marks;
mod names;
pub mod policy;
mod shown;
mod source;
mod store;
mod tool;
mod verdict;

pub use names::{Entry, Lookup, Place, Target};
pub use source::{Item, Role, Source, Stage, legal};
pub use store::{Catalog, Fetched};
pub use tool::Tool;
pub use verdict::{Access, Verdict};
