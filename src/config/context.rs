//! What resolving a config reads from, and what it collects on the way.

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;

use super::environment::{Environment, Variables};
use super::sensitive::Collector;

pub struct Context<'a> {
    pub environment: &'a Environment,
    pub secrets: Collector,
    /// The config file's real path; `None` for the demo.
    pub config: Option<PathBuf>,
    /// Worked out for the first child.
    pub child_base: OnceCell<Variables>,
    pub variable_names: OnceCell<Arc<[String]>>,
    pub warnings: RefCell<Vec<String>>,
}

impl Context<'_> {
    pub fn warn(&self, warning: String) {
        self.warnings.borrow_mut().push(warning);
    }

    /// For a setting that has a default: a wrong value costs only a warning.
    pub fn tolerate<T>(&self, setting: Result<Option<T>, String>) -> Option<T> {
        setting.unwrap_or_else(|problem| {
            self.warn(format!("{problem}; it is ignored"));
            None
        })
    }
}

/// Where a value was written.
pub struct Source<'a> {
    pub context: &'a Context<'a>,
    /// Where its relative paths start.
    pub folder: PathBuf,
    pub kind: SourceKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SourceKind {
    Config,
    UserBase,
    Environment,
    Demo,
}
