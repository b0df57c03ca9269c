//! What the command line says about the config.

use std::path::PathBuf;

use lexopt::{Parser, ValueExt};

#[derive(Default)]
pub struct Selection {
    pub config: Option<PathBuf>,
    pub home: Option<PathBuf>,
    pub name: Option<String>,
    pub demo: bool,
    pub no_user_config: bool,
    pub no_cache: bool,
    /// The reader cannot loop, so it may have the config of a bridge above it.
    pub starts_no_server: bool,
}

impl Selection {
    /// Takes a long option with its value, and says whether it was one of these.
    pub fn take_option(&mut self, option: &str, parser: &mut Parser) -> Result<bool, lexopt::Error> {
        match option {
            "config" => self.config = Some(parser.value()?.into()),
            "home" => self.home = Some(parser.value()?.into()),
            "name" => self.name = Some(parser.value()?.string()?),
            "demo" => self.demo = true,
            "no-user-config" => self.no_user_config = true,
            "no-cache" => self.no_cache = true,
            _ => return Ok(false),
        }
        Ok(true)
    }
}
