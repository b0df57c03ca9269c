//! Collects the config's secrets as its values are read.

use std::cell::RefCell;
use std::path::Path;

use crate::secrets::Secrets;

#[derive(Default)]
pub struct Collector(RefCell<Secrets>);

impl Collector {
    pub fn take(&self) -> Secrets {
        self.0.take()
    }

    pub fn is_credential(&self, value: &str) -> bool {
        self.0.borrow().is_credential(value)
    }

    /// A header or a variable.
    pub fn note_named(&self, name: &str, value: &str) {
        // `KEY_FILE` only says where the secret is, and errors must be able to name that file.
        if !(Path::new(value).is_absolute() && Path::new(value).exists()) {
            self.0.borrow_mut().note_named(name, value);
        }
    }

    /// Knows `--token VALUE`, `--token=VALUE` and `X-Api-Key: VALUE`.
    pub fn note_arguments(&self, arguments: &[String]) {
        let mut option = "";
        for argument in arguments {
            let is_option = argument.starts_with('-');
            let pair = argument.split_once(['=', ':']);
            if !is_option {
                self.note_named(option, argument);
            }
            if let Some((name, value)) = pair.filter(|(name, _)| !name.contains([' ', '/'])) {
                self.note_named(name, value.trim());
            }
            option = if is_option && pair.is_none() { argument } else { "" };
        }
    }

    pub fn note_url(&self, url: &str) {
        self.0.borrow_mut().note_url(url);
    }
}
