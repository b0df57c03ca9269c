//! The files of `--demo`, built into the binary.

use super::JsonFile;

macro_rules! built_in {
    ($name:literal) => {
        JsonFile::BuiltIn { name: $name, text: include_str!(concat!("../../fixtures/demo/", $name)) }
    };
}

pub const CONFIG: JsonFile = built_in!("config.json");

const FILES: &[JsonFile] = &[];

pub fn file(wanted: &str) -> Option<JsonFile> {
    FILES.iter().find(|file| matches!(file, JsonFile::BuiltIn { name, .. } if *name == wanted)).cloned()
}
