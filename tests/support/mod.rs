//! What the tests and benchmarks share. Each file stands alone, so a benchmark can include just one.

pub mod client;
pub mod http;
pub mod scratch;
