use serde_json::json;

use super::super::clients::{literal, map_strings, members, rules};
use super::*;
use crate::pattern;
use crate::protocol::json::Object;
use crate::random::Random;

impl Settings {
    fn filters(&self, name: &str) -> serde_json::Value {
        let scope = &self.servers.iter().find(|server| server.name == name).unwrap().scope;
        json!([scope.include, scope.exclude])
    }
}

#[test]
fn claude_code_has_the_users_servers_and_the_projects() {
    let mut world = World::new(&[]);
    world.disk.write("repo/.git/HEAD", "");
    world
        .disk
        .write("tree/.git", format!("gitdir: {}/.git/worktrees/tree\n", world.disk.path("repo").display()));
    let state = json!({"numStartups": 3, "tipsHistory": {}, "language": "fr",
        "mcpServers": {"both": {"command": "user"}, "off": {"command": "x"}, "user": {"command": "x", "timeout": 9000}},
        "projects": {
            world.disk.path("repo").to_str().unwrap(): {"allowedTools": [], "disabledMcpServers": ["off"],
                "mcpServers": {"both": {"command": "local"}}},
            "/elsewhere": {"mcpServers": {"other": {"command": "x"}}}}});
    for folder in ["repo", "repo/src", "tree"] {
        world.environment.cwd = world.disk.path(folder);
        let settings = world.load_as("home/.claude.json", &state.to_string()).clean();
        assert_eq!((settings.names(), &*settings.program("both").command), (vec!["both", "user"], "local"));
        assert_eq!(settings.servers[1].connection.call_timeout.as_secs(), 9);
    }
    world.environment.cwd = world.disk.path("cwd");
    assert_eq!(world.load(&state.to_string()).clean().names(), ["both", "off", "user"]);
    let elsewhere = r#"{"projects":{"/elsewhere":{"mcpServers":{"other":{"command":"x"}}}}}"#;
    world.load(elsewhere).assert_warns("/elsewhere");
}

#[test]
fn a_plugins_root_is_its_folder() {
    let world = World::new(&[]);
    let servers = r#"{"proxy":{"command":"x","args":["${CLAUDE_PLUGIN_ROOT}/a"]}}"#;
    let manifest = format!(r#"{{"name":"p","commands":["./c.md"],"mcpServers":{servers}}}"#);
    let root = world.disk.path("$p").display().to_string();
    for (file, text) in [("$p/.claude-plugin/plugin.json", &*manifest), ("$p/.mcp.json", servers)] {
        let settings = world.load_as(file, text).clean();
        assert_eq!(settings.program("proxy").args, [format!("{root}/a")]);
        assert_eq!(variables(settings.program("proxy")), [("CLAUDE_PLUGIN_ROOT", &*root)]);
    }
    world.load(servers).assert_broken("proxy", "CLAUDE_PLUGIN_ROOT");
}

#[test]
fn opencodes_servers_and_tool_rules() {
    let world = World::new(&[("KEY", "k")]);
    world.disk.write("etc/t.txt", "t\n");
    let servers = r#"{
        "db":{"type":"local","command":["x","{file:t.txt}"],"environment":{"A":"<{env:KEY}>"},"enabled":true},
        "web":{"type":"remote","url":"http://h","headers":{"K":"{env:KEY}"},"oauth":{"clientId":"c"}},
        "off":{"enabled":false}}"#;
    for mcp in [servers.to_owned(), format!(r#"{{"servers":{servers}}}"#)] {
        let rest = r#""tools":{"bash":false,"web*":false,"web_get":true},"permission":{"db_drop?":"deny"},
            "logLevel":"DEBUG","commands":{"a":{"template":"t"}},"enterprise":{"url":"http://h"}"#;
        let settings = world.load(&format!(r#"{{"mcp":{mcp},{rest}}}"#)).clean();
        assert_eq!(settings.names(), ["db", "web"]);
        assert!(settings.program("db").args == ["t"] && variables(settings.program("db")) == [("A", "<k>")]);
        assert_eq!(pairs(&settings.http("web").headers), [("K", "k")]);
        let redirect = settings.http("web").oauth.as_ref().unwrap().redirect_uri.as_deref();
        assert_eq!(redirect, Some("http://127.0.0.1:19876/mcp/oauth/callback"));
        assert_eq!(settings.filters("db"), json!([null, ["drop*"]]));
        assert_eq!(settings.filters("web"), json!([["get"], []]));
    }
}

#[test]
fn zeds_two_shapes_and_its_extensions() {
    let settings = World::new(&[]).load(
        r#"{"vim_mode":true,"proxy":null,"languages":{},"context_servers":{
            "new":{"source":"custom","command":"x","args":["a"],"env":null,"timeout":"7"},
            "old":{"command":{"path":"y","args":["b"],"env":{"A":"1"}},"settings":{}},
            "web":{"url":"http://h"},"ext":{"settings":{"key":"v"}},"off":{"enabled":false,"settings":{}}},
          "agent":{"default_profile":"p","tool_permissions":{"tools":{"mcp:new:b":{"default":"deny"}}},
            "profiles":{"p":{"context_servers":{"new":{"tools":{"a":true,"b":true,"c":false}}}}}}}"#,
    );
    assert_eq!((settings.names(), settings.warnings.len()), (vec!["new", "old", "web"], 1));
    settings.assert_warns("ext is left out, because it belongs to a Zed extension");
    assert!(settings.program("old").args == ["b"] && variables(settings.program("old")) == [("A", "1")]);
    assert_eq!(settings.servers[0].connection.call_timeout.as_secs(), 7);
    assert_eq!(settings.filters("new"), json!([["a", "b"], ["c", "b"]]));
    assert_eq!(settings.filters("old"), json!([[], []]));
}

#[test]
fn kiros_powers_and_vs_codes_settings() {
    let world = World::new(&[]);
    let kiro = r#"{"mcpServers":{"a":{"command":"x"}},
        "powers":{"mcpServers":{"power-b":{"url":"http://h"},"power-c":{"disabled":true}}}}"#;
    assert_eq!(world.load(kiro).clean().names(), ["a", "power-b"]);
    let code = r#"{"editor.tabSize":2,"mcp":{"inputs":[],"servers":{"a":{"command":"x"}}}}"#;
    assert_eq!(world.load(code).clean().names(), ["a"]);
}

#[test]
fn policy_added_to_a_clients_file_holds() {
    let world = World::new(&[]);
    let with = |more: &str| world.load(&format!(r#"{{"context_servers":{{"a":{{"command":"x"}}}},{more}}}"#));
    assert_eq!(with(r#""hideTools":["a__b"]"#).clean().policy.hide, ["a__b"]);
    assert!(with(r#""hideTool":["a__b"]"#).policy.closed);
}

#[test]
fn geminis_variables_and_lists() {
    let world = World::new(&[("T", "tok"), ("low", "l")]);
    let file = "home/.gemini/settings.json";
    let settings = world.load_as(
        file,
        r#"{"excludeTools":["write_file","a__rm"],"coreTools":[],"tools":{"exclude":["mcp_a_mv"]},
          "mcp":{"allowed":["a","web","unset","Out"],"excluded":["out"]},"mcpServers":{
            "a":{"command":"x","args":["$T/$low","$$T","$UNSET $f $1 $","${T}"],"env":{"E":"x$T"},"cwd":"sub"},
            "web":{"httpUrl":"http://h/$T","headers":{"Authorization":"Bearer $T"}},
            "unset":{"httpUrl":"http://h","headers":{"Authorization":"Bearer $UNSET"}},
            "Out":{"command":"x"},"unlisted":{"command":"x"}}}"#,
    );
    assert_eq!((settings.names(), settings.warnings.len()), (vec!["a", "unset", "web"], 1));
    settings.assert_broken("unset", "UNSET");
    assert_eq!(settings.program("a").args, ["tok/l", "$tok", "$UNSET $f $1 $", "tok"]);
    assert_eq!(variables(settings.program("a")), [("E", "xtok")]);
    assert_eq!(settings.program("a").cwd, Some(world.disk.path("cwd/sub")));
    assert_eq!(settings.http("web").url, "http://h/tok");
    assert_eq!(pairs(&settings.http("web").headers), [("Authorization", "Bearer tok")]);
    assert!(!settings.policy.closed && settings.filters("a") == json!([null, ["mv", "rm"]]));

    world
        .load_as(file, r#"{"mcp":{"excluded":"a"},"mcpServers":{}}"#)
        .assert_unusable("`excluded` must be a list");
    // The bridge's own config may lie beside Gemini's.
    let own = r#"{"mcpServers":{"a":{"command":"x","args":["$T"]}}}"#;
    assert_eq!(world.load_as("home/.gemini/bridge.json", own).program("a").args, ["$T"]);
}

#[test]
fn a_bare_variable_in_a_header_fails_its_server() {
    let world = World::new(&[("T", "a$b")]);
    let with = |value: &str| world.server(&format!(r#""url":"http://h","headers":{{"K":"{value}"}}"#));
    with("Bearer $T").assert_broken("s", "write ${NAME} for a variable, or ${$}");
    assert!(!with("$sword").warnings.concat().contains("sword"));
    world.server(r#""url":"http://h","auth":{"type":"bearer","token":"$T"}"#).assert_broken("s", "${NAME}");
    for (written, sent) in [("${T}", "a$b"), ("${$}T", "$T"), ("$2$ 5$", "$2$ 5$"), ("pa$sword", "pa$sword")]
    {
        assert_eq!(pairs(&with(written).clean().http("s").headers), [("K", sent)]);
    }
}

#[test]
fn cursors_own_file_is_in_no_project() {
    let config = r#"{"mcpServers":{"a":{"command":"x","args":["${workspaceFolder}"]}}}"#;
    let load = |variables| World::new(variables).load_as("home/.cursor/mcp.json", config);
    load(&[]).assert_broken("a", "MCP_BRIDGE_WORKSPACE");
    load(&[("MCP_BRIDGE_WORKSPACE", "${workspaceFolder}")]).assert_broken("a", "MCP_BRIDGE_WORKSPACE");
    assert_eq!(load(&[("MCP_BRIDGE_WORKSPACE", "/shop")]).clean().program("a").args, ["/shop"]);
}

const CODEX: &str = r#"[
    {"name":"a","enabled":true,"disabled_reason":null,"startup_timeout_sec":20.5,"tool_timeout_sec":null,
     "transport":{"type":"stdio","command":"x","args":["${T}"],"env":{"E":"$T"},"cwd":null,
       "env_vars":["T",{"name":"U","source":"local"},{"name":"V","source":"remote"}]},"auth_status":"unsupported"},
    {"name":"off","enabled":false,"transport":{"type":"stdio","command":"x"}},
    {"name":"web","enabled":true,"transport":{"type":"streamable_http","url":"http://h","bearer_token_env_var":"T",
       "http_headers":{"A":"1"},"env_http_headers":{"B":"U"},"http_headers_helper":null}}]"#;

#[test]
fn codexs_list() {
    let settings = World::new(&[("T", "t"), ("U", "u"), ("V", "v")]).load(CODEX).clean();
    assert_eq!(settings.names(), ["a", "web"]);
    assert_eq!(settings.program("a").args, ["${T}"]);
    assert_eq!(variables(settings.program("a")), [("E", "$T"), ("T", "t"), ("U", "u")]);
    assert_eq!(settings.servers[0].connection.list_timeout.as_millis(), 20_500);
    assert_eq!(pairs(&settings.http("web").headers), [("A", "1"), ("Authorization", "Bearer t"), ("B", "u")]);
}

#[test]
fn a_codex_server_whose_filters_the_list_hides_is_left_out() {
    let world = World::new(&[("T", "t"), ("U", "u")]);
    for (toml, left) in [
        ("[mcp_servers.a]\n# enabled_tools = []\n[mcp_servers.z]\nenabled_tools = []", &["a", "web"][..]),
        ("[mcp_servers.\"a\"]\ndisabled_tools = [\"rm\"]\n[mcp_servers.web]", &["web"]),
        ("[mcp_servers]\na = { command = \"x\", enabled_tools = [] }", &[]),
    ] {
        world.disk.write("home/.codex/config.toml", toml);
        assert_eq!(world.load(CODEX).names(), left, "{toml}");
    }
    world.load(CODEX).assert_warns("codex mcp get NAME --json");
    let one = r#"{"name":"a","transport":{"command":"x"},"enabled_tools":["a","b"],"disabled_tools":["b"]}"#;
    assert_eq!(world.load(one).clean().filters("a"), json!([["a", "b"], ["b"]]));
}

#[test]
fn tool_rules_never_allow_more_than_the_client_did() {
    let mut random = Random(4);
    for _ in 0..20_000 {
        let rule = |random: &mut Random| rules::Rule {
            pattern: random.text(&["a", "b", "_", "*", "*", "单"], 4),
            allows: random.one_in(3),
        };
        let all: Vec<_> = (0..random.below(4)).map(|_| rule(&mut random)).collect();
        let (prefix, tool) =
            (random.text(&["a", "b"], 2) + "_", random.text(&["a", "b", "_", "单"], 2) + "a");
        let mut server = Object::new();
        rules::apply(&mut server, &prefix, &all);
        let lists = |key| {
            server
                .get(key)
                .map(|raw| pattern::any_matches(&serde_json::from_str::<Vec<_>>(raw).unwrap(), &tool))
        };
        let here = lists("includeTools") != Some(false) && lists("excludeTools") != Some(true);
        let last = all.iter().rfind(|rule| pattern::matches(&rule.pattern, &format!("{prefix}{tool}")));
        let there = last.is_none_or(|rule| rule.allows);
        let has_exception = all.iter().any(|rule| rule.allows);
        assert!(here == there || there && has_exception, "{prefix}{tool} {}", server.to_json());
    }
}

#[test]
fn literal_text_and_geminis_variables_expand_as_meant() {
    let (world, mut random) = (World::new(&[("A", "$A")]), Random(5));
    let texts: Vec<_> =
        (0..2000).map(|_| random.text(&["$", "{", "}", "A", "B", ":-", "\"", "单"], 6)).collect();
    let args = map_strings(&json!({"$k": texts}).to_string(), &mut literal);
    let args = members(&args).unwrap().remove("$k").unwrap();
    let assert_args = |settings: Settings, texts: &[String]| {
        let args = settings.clean().program("s").args.clone();
        assert_eq!((args.len(), args.iter().zip(texts).find(|(arg, text)| arg != text)), (texts.len(), None));
    };
    assert_args(world.server(&format!(r#""command":"x","args":{args}"#)), &texts);

    // `A` is set to its own spelling and `B` is not set, so nothing may change.
    let texts: Vec<_> = (0..2000).map(|_| random.text(&["$", "$A", "$B", "}", "1", "-", "单"], 6)).collect();
    let config = json!({"ui": {}, "mcpServers": {"s": {"command": "x", "args": texts}}});
    assert_args(world.load(&config.to_string()), &texts);
}

#[test]
fn a_timeout_meant_in_seconds_is_not_taken_for_milliseconds() {
    let settings = World::new(&[]).load(r#"{"userID":"u","mcpServers":{"a":{"command":"x","timeout":60}}}"#);
    assert_eq!(settings.servers[0].connection.call_timeout.as_secs(), 300);
    assert!(settings.warnings[0].contains("callTimeoutMs"));
}
