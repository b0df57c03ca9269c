//! The files of `--demo`, built into the binary.

use super::JsonFile;

macro_rules! built_in {
    ($name:literal) => {
        JsonFile::BuiltIn { name: $name, text: include_str!(concat!("../../fixtures/demo/", $name)) }
    };
}

pub const CONFIG: JsonFile = built_in!("config.json");

const FILES: &[JsonFile] = &[
    built_in!("calendar.json"),
    built_in!("mes.json"),
    built_in!("tokens.json"),
    built_in!("tracker.json"),
    built_in!("wiki.json"),
    built_in!("wms.json"),
];

pub fn file(wanted: &str) -> Option<JsonFile> {
    FILES.iter().find(|file| matches!(file, JsonFile::BuiltIn { name, .. } if *name == wanted)).cloned()
}
