//! What resolving a config reads from, and what it collects on the way.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::environment::{Environment, Variables};
use super::file;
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
    /// `import` is trying the config out, so a variable need not be set yet.
    pub is_trial: bool,
    /// The variables that placeholders ask the bridge's environment for, beyond those that any program has.
    pub needed: RefCell<BTreeSet<String>>,
}

impl Context<'_> {
    pub fn warn(&self, warning: String) {
        self.warnings.borrow_mut().push(warning);
    }

    /// A file that an entry names. For `import` it need not exist yet, as a variable need not be set.
    pub fn read_named(&self, path: &Path) -> Result<String, String> {
        match file::read_text(path, 1) {
            Err(error) if error.missing && self.is_trial => {
                self.warn(format!("A server needs the file {}, which does not exist yet.", path.display()));
                // Not empty, and a valid env file.
                Ok("#".to_owned())
            }
            read => read.map_err(|error| error.text),
        }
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
