//! Config files as written, then the resolved settings, with warnings.

mod clients;
mod commands;
mod context;
mod defaults;
mod demo;
mod env_file;
mod environment;
mod expand;
mod file;
mod http;
mod import;
mod jsonc;
mod keys;
mod layers;
mod load;
mod locate;
mod oauth;
mod orgs;
mod overrides;
mod policy;
mod program;
mod recursion;
mod resolve;
mod routes;
mod section;
mod selection;
mod sensitive;
mod servers;
mod settings;
mod tenancy;
#[cfg(test)]
mod tests;
mod user_base;
mod value;

pub use file::ReadError;
pub use import::import;
pub use load::load;
pub use selection::Selection;
pub use settings::*;
