use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::*;

/// Each level's place in the schema, its keys, and a config with `@` for more members at that level.
const LEVELS: [(&str, keys::Keys, &str); 6] = [
    ("", keys::TOP, r#"{"gateway":"http://h","orgs":[{"key":"k","path":"/p"}],@}"#),
    ("/definitions/server", keys::SERVER, r#"{"servers":{"a":{"command":"x",@},"b":{"url":"http://h",@}}}"#),
    ("/definitions/oauth", keys::OAUTH, r#"{"servers":{"a":{"url":"http://h","oauth":{@}}}}"#),
    ("/definitions/org", keys::ORG, r#"{"gateway":"http://h","orgs":[{"key":"k","path":"/p",@}]}"#),
    ("/definitions/override", keys::OVERRIDE, r#"{"servers":{},"toolOverrides":{"a":{@}}}"#),
    ("/definitions/command", keys::COMMAND, r#"{"commands":{"a":{"command":"x",@}}}"#),
];

fn level(pointer: &str) -> Json {
    let schema: Json = serde_json::from_str(include_str!("../../../docs/config.schema.json")).unwrap();
    schema.pointer(pointer).unwrap().clone()
}

#[test]
fn the_schema_and_the_reader_know_the_same_keys() {
    for (pointer, keys, _) in LEVELS {
        let level = level(pointer);
        let properties = level["properties"].as_object().unwrap();
        let described: BTreeSet<_> =
            properties.keys().map(String::as_str).filter(|key| *key != "$schema").collect();
        assert_eq!(described, keys.known().collect(), "{pointer}");
        for (key, property) in properties {
            assert!(property["description"].as_str().is_some_and(|text| text.ends_with('.')), "{key}");
        }
        let patterns = level["patternProperties"].as_object().unwrap().keys();
        let ignored: BTreeSet<_> = (patterns.filter(|pattern| !pattern.contains("comment")))
            .flat_map(|pattern| pattern.trim_matches(['^', '(', ')', '$']).split('|'))
            .collect();
        assert_eq!(ignored, keys.harmless.split_whitespace().collect(), "{pointer}");
        assert_eq!(level["additionalProperties"], false);
    }
}

#[test]
fn every_key_in_the_schema_is_read() {
    let world = World::new(&[]);
    for (pointer, keys, config) in LEVELS {
        world.load(&config.replace('@', r#""$schema":"x""#)).clean();
        // A `name` counts only in a list, and a snapshot's format only as a number.
        for key in keys.known().filter(|key| !matches!(*key, "name" | "snapshotFormat")) {
            let warnings = world.load(&config.replace('@', &format!(r#""{key}":[[]]"#))).warnings;
            assert!(warnings.iter().any(|warning| warning.contains(key)), "{pointer} {key}: {warnings:?}");
        }
    }
}
