//! Config files as written, then the resolved settings, with warnings.

mod settings;

pub use settings::*;
