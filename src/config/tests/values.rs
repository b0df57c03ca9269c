use std::path::PathBuf;

use super::*;
use crate::log::{Format, Level};

fn numbers(settings: &Settings) -> [u128; 5] {
    let sizes = [settings.fetch_concurrency, settings.max_message_bytes, settings.max_name_length];
    let [concurrency, bytes, length] = sizes.map(|size| size as u128);
    [settings.tools_ttl.as_millis(), settings.startup_wait.as_millis(), concurrency, bytes, length]
}

#[test]
fn a_wrong_value_warns_and_leaves_the_default() {
    let world = World::new(&[]);
    let keys = [
        "toolMode",
        "toolsTtlMs",
        "startupWaitMs",
        "fetchConcurrency",
        "maxMessageBytes",
        "maxNameLength",
        "residentCount",
        "resident",
        "logLevel",
        "maxResultChars",
        "exposeTools",
    ];
    for wrong in ["null", "\"\"", "\"soon\"", "-1", "1.5", "1e99", "true", "{}", "[1]"] {
        let settings = world.top(&keys.map(|key| format!(r#""{key}":{wrong}"#)).join(","));
        assert_eq!(settings.warnings.len(), keys.len(), "{wrong}: {:?}", settings.warnings);
        assert_eq!(numbers(&settings), [300_000, 5_000, 16, 64 << 20, 64]);
        assert_eq!((settings.tool_mode, settings.log_level), (ToolMode::Auto, Level::Info));
        assert_eq!(
            (settings.resident_count, settings.resident, settings.max_result_chars),
            (None, None, None)
        );
        assert!(!settings.policy.closed && settings.policy.expose.is_none());
    }
}

#[test]
fn variables_override_the_file_unless_they_are_wrong() {
    let file = r#""toolMode":"flat","toolsTtlMs":6e4,"startupWaitMs":"0","fetchConcurrency":4,"resident":["x"],
        "logFormat":"json","cacheDir":"cache","auditLog":"~/audit.jsonl","maxResultChars":900"#;
    let world = World::new(&[
        ("MCP_BRIDGE_TOOL_MODE", "Layered"),
        ("MCP_BRIDGE_RESIDENT", "a, b，c,"),
        ("MCP_BRIDGE_RESIDENT_COUNT", "0"),
        ("MCP_BRIDGE_TOOLS_TTL_MS", " 10 "),
        ("MCP_BRIDGE_FETCH_CONCURRENCY", "0"),
        ("MCP_BRIDGE_LOG", "debug"),
        ("MCP_BRIDGE_CACHE_DIR", "mine"),
    ]);
    let settings = world.top(file);
    settings.assert_warns("`MCP_BRIDGE_FETCH_CONCURRENCY` must be a whole number");
    assert_eq!(numbers(&settings)[..3], [10, 0, 4]);
    assert_eq!(
        (settings.tool_mode, settings.log_level, settings.log_format),
        (ToolMode::Layered, Level::Debug, Format::Json)
    );
    assert_eq!((settings.resident_count, settings.max_result_chars), (Some(0), Some(900)));
    assert_eq!(settings.resident.unwrap(), ["a", "b", "c"]);
    assert_eq!(settings.cache_dir, Some(world.disk.path("cwd/mine")));
    assert_eq!(settings.audit_log, Some(Ok(world.disk.path("home/audit.jsonl"))));
}

#[test]
fn the_cache_folder_is_the_platforms() {
    let variables = [("XDG_CACHE_HOME", "/xdg"), ("LocalAppData", "/local")];
    for (platform, variables, expected) in [
        (Platform::Unix, &variables[..], "/xdg"),
        (Platform::Unix, &[("XDG_CACHE_HOME", "relative")][..], "home/.cache"),
        (Platform::MacOs, &[][..], "home/Library/Caches"),
        (Platform::Windows, &variables[..], "/local"),
        (Platform::Windows, &[][..], "home/AppData/Local"),
    ] {
        let world = World::on(platform, variables);
        let folder =
            if expected.starts_with('/') { PathBuf::from(expected) } else { world.disk.path(expected) };
        assert_eq!(world.load("{}").cache_dir, Some(folder.join("mcp-multi-bridge")));
        assert_eq!(world.select(Selection { no_cache: true, ..Selection::default() }).cache_dir, None);
    }
    let mut homeless = World::new(&[]);
    homeless.environment.home = None;
    assert_eq!(homeless.load("{}").cache_dir, None);
}

#[test]
fn an_unknown_key_gets_the_nearest_known_one() {
    let world = World::new(&[]);
    world.top(r#""toolmode":"flat""#).assert_warns("did you mean `toolMode`?");
    world
        .server(r#""command":"x","arg":[]"#)
        .assert_warns("`servers.s.arg` is not a known key; did you mean `args`?");
    world.top(r#""colour":1"#).assert_warns("`colour` is not a known key");
    world.top(r#""headers":{}"#).assert_warns("applies only to `orgs`");
    world.top(r#""$schema":"x","_note":1,"//":2"#).clean();
}

#[test]
fn placeholders_expand_once() {
    let world = World::new(&[("A", "1"), ("EMPTY", ""), ("LOOP", "${A}")]);
    world.disk.write("etc/key.txt", "\u{feff}from-file\r\n");
    for (written, expected) in [
        ("${A}-${env:A}", "1-1"),
        ("${EMPTY:-}|${EMPTY:-d}|${UNSET:-}|${A:-d}", "|d||1"),
        ("${UNSET:-${A}/{x}}", "1/{x}"),
        ("${LOOP}", "${A}"),
        ("$A $${A} $ {}", "$A ${A} $ {}"),
        ("${file:key.txt}", "from-file"),
    ] {
        let settings = world.server(&format!(r#""command":"x","args":["{written}"]"#)).clean();
        assert_eq!(settings.program("s").args, [expected]);
    }
    let settings = world.server(r#""command":"x","args":["${EMPTY}"]"#);
    assert_eq!(settings.program("s").args, [""]);
    assert_eq!(settings.warnings, ["${EMPTY} is empty; set it, or write ${EMPTY:-} if that is meant"]);
}

#[test]
fn a_placeholder_that_cannot_be_resolved_fails_only_its_server() {
    let world = World::new(&[]);
    let endless = "${A:-".repeat(5000) + &"}".repeat(5000);
    for (written, words) in [
        ("${UNSET}", "the variable UNSET"),
        ("${env:UNSET}", "the variable UNSET"),
        ("${input:key}", "write ${env:NAME}"),
        ("${workspaceFolder}", ".vscode or .cursor"),
        ("${file:absent}", "does not exist"),
        ("${A", "not closed"),
        ("${a b}", "write $${"),
        (&endless, "write $${"),
    ] {
        let settings = world
            .load(&format!(r#"{{"servers":{{"bad":{{"command":"{written}"}},"good":{{"command":"x"}}}}}}"#));
        settings.assert_broken("bad", words);
        assert_eq!(settings.program("good").command, "x");
    }
}
