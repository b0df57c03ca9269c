//! Clients' own files, read in place and through `import`.

use crate::prelude::*;

const SECRET: &str = "ghp_a1B2c3D4e5F6g7H8i9J0k1L2";
const IN_VARIABLE: &str = "only-in-the-variable-93";

fn run(world: &World, arguments: &[&str]) -> Run {
    Run::of(world.bare(arguments).env("KEY", IN_VARIABLE), "")
}

fn import(world: &World, file: &str, content: Value) -> (Value, String) {
    world.write(file, content.to_string());
    let before = world.dump("");
    let run = run(world, &["import", file]);
    assert_eq!(world.dump(""), before, "it changes no file");
    lacks(run.both(), &[IN_VARIABLE]);
    lacks(&run.stderr, &[SECRET]);
    world.write("elsewhere/bridge.json", run.exits(0));
    (parse(&run.stdout), run.stderr)
}

/// The JSON between the first line and the notes.
fn entry(advice: &str) -> Value {
    parse(advice.split("\n\n").nth(1).unwrap())
}

/// The tools of a config, which must load without a warning.
fn reachable(world: &World, config: &str) -> Vec<String> {
    let status = parse(run(world, &["--config", config, "--status", "--json"]).exits(0));
    assert_eq!(items(&status["warnings"]), &[] as &[Value], "{config}");
    let mut command = world.bare(&["--no-cache", "--config", config, "list"]);
    let list = Run::of(command.env("KEY", IN_VARIABLE).env("MCP_BRIDGE_TOOL_MODE", "flat"), "");
    sorted(list.exits(0).split_whitespace().filter(|word| word.contains("__")))
}

#[test]
fn each_clients_file_and_its_import_give_the_same_tools() {
    let world = World::new();
    let child = world.child("a", json!({"tools": tools(&["get", "rm"])}));
    let (command, args) = (&child.entry["command"], &child.entry["args"]);
    let argv = json!([command, args[0], args[1]]);
    let filtered = child.with(json!({"disabledTools": ["rm"], "env": {"K": "${KEY}"}}));
    let (off, bridge) = (child.with(json!({"disabled": true})), "/mcpServers/bridge/args/1");
    let stdio = child.with(json!({"type": "stdio", "env_vars": ["KEY"]}));
    for (file, content, mode, target_at) in [
        (".claude.json", json!({"userID": "u", "mcpServers": {"a": filtered, "b": off}}), "flat", bridge),
        ("plugin/.mcp.json", json!({"a": filtered, "b": off}), "flat", "/bridge/args/1"),
        (
            ".kiro/settings/mcp.json",
            json!({"powers": {"mcpServers": {"a": filtered, "b": off}}}),
            "auto",
            bridge,
        ),
        (
            ".gemini/settings.json",
            json!({"mcp": {"excluded": ["b"]}, "excludeTools": ["a__rm"], "hooks": {},
                "mcpServers": {"a": child.with(json!({"env": {"K": "x$KEY"}, "timeout": 60000})), "b": child.entry}}),
            "auto",
            bridge,
        ),
        (
            "opencode.json",
            json!({"tools": {"a_rm": false}, "mcp": {"b": {"type": "local", "command": argv, "enabled": false},
                "a": {"type": "local", "command": argv, "environment": {"K": "{env:KEY}"}}}}),
            "auto",
            "/mcp/bridge/command/2",
        ),
        (
            "zed/settings.json",
            json!({"context_servers": {"a": {"command": {"path": command, "args": args}}},
                "agent": {"profiles": {"write": {"context_servers": {"a": {"tools": {"rm": false}}}}}}}),
            "auto",
            "/context_servers/bridge/args/1",
        ),
        (
            "codex.json",
            json!([{"name": "a", "transport": stdio, "disabled_tools": ["rm"]},
                {"name": "b", "enabled": false, "transport": stdio}]),
            "flat",
            "",
        ),
    ] {
        let (config, advice) = import(&world, file, content);
        assert_eq!(config["toolMode"], mode, "{file}");
        for config in [file, "elsewhere/bridge.json"] {
            assert_eq!(reachable(&world, config), ["a__get"], "{file}");
        }
        if target_at.is_empty() {
            has(&advice, &["[mcp_servers.bridge]\ncommand = \"", "env_vars = [\"KEY\"]"]);
        } else {
            let entry = entry(&advice);
            let target = std::path::Path::new(entry.pointer(target_at).unwrap().as_str().unwrap());
            assert!(target.is_absolute() && target.ends_with("bridge.json"), "{advice}");
        }
    }
}

#[test]
fn paths_and_inputs_work_from_another_folder() {
    let world = World::new();
    world.write("店 $a/.env", "FROM_FILE=1");
    world.write("店 $a/.vscode/key.txt", "2");
    let child = world.child("a", json!({}));
    let env = json!({"A": "${input:api-key}", "B": "${input:api_key}", "C": "${file:key.txt}", "D": "${workspaceFolderBasename}"});
    let server = child.with(json!({"env": env, "envFile": "${workspaceFolder}/.env", "cwd": "${UNSET:-..}"}));
    let (_, advice) =
        import(&world, "店 $a/.vscode/mcp.json", json!({"inputs": [], "servers": {"a": server}}));
    let passed = json!({"INPUT_API_KEY": "${input:api-key}", "INPUT_API_KEY_2": "${input:api_key}"});
    assert_eq!(entry(&advice)["servers"]["bridge"]["env"], passed);

    let mut check = world.bare(&["--config", "elsewhere/bridge.json", "check"]);
    Run::of(check.env("INPUT_API_KEY", "3").env("INPUT_API_KEY_2", "4"), "").exits(0);
    let start = &child.received("start")[0];
    assert_eq!(
        ["FROM_FILE", "C", "A", "B", "D"].map(|name| &start["env"][name]),
        ["1", "2", "3", "4", "店 $a"]
    );
    assert!(start["cwd"].as_str().unwrap().ends_with("店 $a"));
}

#[test]
fn cursors_own_file_gets_its_workspace_through_the_entry() {
    let servers = json!({"mcpServers": {"a": {"command": "x", "args": ["${workspaceFolder}"]}}});
    let (config, advice) = import(&World::new(), ".cursor/mcp.json", servers.clone());
    assert_eq!(config["mcpServers"], servers["mcpServers"]);
    assert_eq!(
        entry(&advice)["mcpServers"]["bridge"]["env"],
        json!({"MCP_BRIDGE_WORKSPACE": "${workspaceFolder}"})
    );
}

#[test]
fn what_needs_attention_is_named_without_its_value() {
    let world = World::new();
    let servers = json!({"mcpServers": {
        "env": {"command": "docker", "args": ["run", "-e", "REGION"], "env": {"GH": SECRET}, "autoApprove": ["get"]},
        "args": {"command": "x", "args": ["--token", SECRET], "colour": 1, "env": {"API_KEY": "${KEY}"}},
        "web": {"url": format!("https://h.example/?key={SECRET}"), "headers": {"Accept": "*/*"}},
        "dollar": {"command": "x", "env": {"PASSWORD": "$hunter2"}},
        "typo": {"command": "x", "excludeTool": ["rm"]},
        "boxed": {"command": "x", "sandboxEnabled": true},
        "\u{1b}[2J": {"command": "x"},
        "self": {"command": "/opt/mcp-multi-bridge", "args": ["--config", "/opt/bridge.json"]}}});
    let (config, advice) = import(&world, "client.json", servers);
    has(
        &advice,
        &["args.args, ", "env.env.GH", "web.url", "login web", "such as REGION", "env__get", "colour"],
    );
    lacks(&advice, &["hunter2", "API_KEY", "\u{1b}"]);
    let servers = config["mcpServers"].as_object().unwrap();
    assert_eq!(sorted(servers.keys()), ["args", "boxed", "dollar", "env", "typo", "web"]);
    let off = servers.iter().filter(|(_, server)| server["disabled"] == true).map(|(name, _)| name);
    assert_eq!(sorted(off), ["boxed", "dollar", "typo"]);
    lacks(run(&world, &["--config", "elsewhere/bridge.json", "--status"]).exits(0), &["Warning"]);
}

#[test]
fn switches_in_a_clients_other_files_carry_over() {
    let world = World::new();
    let servers =
        json!({"mcpServers": {"a": {"command": "x"}, "B": {"command": "x"}, "c": {"command": "x"}}});
    let settings = json!({"disabledMcpjsonServers": ["B"], "permissions": {"deny": ["Bash(rm:*)", "mcp__a__rm", "mcp__c"]}});
    world.write("shop/.claude/settings.local.json", settings.to_string());
    let expected = json!({"a": {"command": "x", "excludeTools": ["rm"]}, "B": {"command": "x", "disabled": true},
        "c": {"command": "x", "includeTools": []}});
    assert_eq!(import(&world, "shop/.mcp.json", servers.clone()).0["mcpServers"], expected);

    world.write(".gemini/mcp-server-enablement.json", r#"{"b":{"enabled":false}}"#);
    assert_eq!(import(&world, ".gemini/settings.json", servers).0["mcpServers"]["B"], expected["B"]);

    let asking = json!({"permission": {"a_rm": "ask"}, "mcp": {"a": {"type": "local", "command": ["x"]}}});
    assert_eq!(entry(&import(&world, "opencode.json", asking).1)["permission"], json!({"bridge_*": "ask"}));
}

#[test]
fn codexs_list_is_read_as_powershell_saves_it() {
    let world = World::new();
    let text =
        "\u{feff}[\r\n{\"name\": \"仓\", \"transport\": {\"type\": \"stdio\", \"command\": \"x\"}}\r\n]\r\n";
    world.write("codex.json", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(
        parse(run(&world, &["import", "codex.json"]).exits(0))["mcpServers"],
        json!({"仓": {"command": "x"}})
    );
}

#[test]
fn what_cannot_be_imported_says_what_to_do() {
    let world = World::new();
    for (file, content, words) in [
        ("config.toml", "model = \"m\"", "codex mcp list --json"),
        ("copy.txt", "[mcp_servers.a]\ncommand = \"x\"", "codex mcp list --json"),
        ("own.json", r#"{"mcpServers":{"a":{"command":"x"}},"hideTools":["*"]}"#, "--config"),
        ("typo.json", r#"{"mcpServers":{"a":{"command":"x"}},"hideTool":["*"]}"#, "`hideTools`"),
        ("zed.json", r#"{"context_servers":{"a":{"settings":{}}}}"#, "Zed extension"),
    ] {
        world.write(file, content);
        let run = run(&world, &["import", file]);
        assert_eq!(run.exits(2), "");
        has(&run.stderr, &[file, words]);
    }
    has(run(&world, &["list"]).stderr, &["mcp-multi-bridge import FILE"]);
    has(run(&world, &["import"]).stderr, &["usage: mcp-multi-bridge import FILE"]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_entry_names_the_file_that_stdout_goes_to() {
    let world = World::new();
    world.write("client.json", r#"{"mcpServers":{"a":{"command":"x"}}}"#);
    let target = world.write("kept/servers.json", "").canonicalize().unwrap();
    let mut command = world.bare(&["import", "client.json"]);
    let output = command.stdout(std::fs::File::create(&target).unwrap()).output().unwrap();
    assert_eq!(
        entry(&String::from_utf8(output.stderr).unwrap())["mcpServers"]["bridge"]["args"][1],
        json!(target)
    );
}

#[test]
fn bans_carry_over_however_the_client_spells_the_server() {
    let world = World::new();
    let plain = json!({"command": "x"});
    let deny = ["mcp__my__s", "mcp__prod__eu_", "mcp__plugin_tools_p__rm"];
    world.write(".claude/settings.json", json!({"permissions": {"deny": deny}}).to_string());
    let (config, _) = import(&world, "a/.mcp.json", json!({"my__s": plain, "prod (eu)": plain, "p": plain}));
    let servers = &config["mcpServers"];
    assert_eq!([&servers["my__s"]["includeTools"], &servers["prod (eu)"]["includeTools"]], [&json!([]); 2]);
    assert_eq!(servers["p"], json!({"command": "x", "excludeTools": ["rm"]}));

    let of_user = json!({"mcp": {"excluded": ["s"]}, "tools": {"exclude": ["mcp_my_db_rm"]}});
    world.write(".gemini/settings.json", of_user.to_string());
    let (config, _) =
        import(&world, "a/.gemini/settings.json", json!({"mcpServers": {"s": plain, "my db": plain}}));
    assert_eq!(config["mcpServers"]["s"]["disabled"], true);
    assert_eq!(config["mcpServers"]["my db"]["excludeTools"], json!(["rm"]));

    let permissions = json!({"default": "deny", "tools": {"mcp:s:get": {"default": "allow"}}});
    let zed = json!({"context_servers": {"s": plain}, "agent": {"tool_permissions": permissions}});
    assert_eq!(import(&world, "zed.json", zed).0["mcpServers"]["s"]["includeTools"], json!(["get"]));
}

#[test]
fn a_note_shows_no_variables_value_and_a_folder_is_not_the_bridge() {
    let server =
        json!({"command": "npx", "args": ["files", "/src/mcp-multi-bridge"], "envFile": "${KEY}/x.env"});
    let (config, _) = import(&World::new(), "client.json", json!({"mcpServers": {"a": server}}));
    assert_eq!(config["mcpServers"]["a"], server);
}

#[test]
fn the_bridges_own_config_is_not_loosened_by_its_name() {
    let world = World::new();
    let server = world.fixture("s", tools(&["get", "rm"]));
    for (file, more) in [
        ("settings.json", json!({"toolMode": "flat", "excludeTools": ["rm"]})),
        ("claude_desktop_config.json", json!({"hiddenTool": ["s__rm"]})),
    ] {
        world.write(file, merged(json!({"mcpServers": {"s": server}}), more).to_string());
        let list = run(&world, &["--config", file, "list"]);
        lacks(&list.stdout, &["s__rm"]);
        has(&list.stderr, &["no tool is reachable"]);
    }
    world.write("comment.json", r#"{"hideTools":["a"],"_old":{"command":"x"}}"#);
    lacks(run(&world, &["--config", "comment.json", "--status"]).stdout, &["_old"]);

    world.write(".mcp-funnel/.mcp-funnel.json", json!({"servers": {"b": {"command": "x"}}}).to_string());
    world.write("kiro.json", r#"{"powers":{},"mcpServers":{"b":{"disabled":true}}}"#);
    let status = parse(run(&world, &["--config", "kiro.json", "--status", "--json"]).exits(0));
    assert_eq!(status["backends"], json!([]));
}

#[test]
fn claude_codes_lists_of_servers_and_a_plugins_switches_carry_over() {
    let world = World::new();
    let (plain, off) = (json!({"command": "x"}), json!({"command": "x", "disabled": true}));
    let blocked =
        json!([{"serverName": "b"}, {"serverCommand": ["y", "1"]}, {"serverUrl": "https://*.example/mcp"}]);
    let settings = json!({"deniedMcpServers": blocked, "permissions": {"ask": ["mcp__a__pay", "Bash"]}});
    world.write(".claude/settings.json", settings.to_string());
    let servers = json!({"a": plain, "b": plain, "c": {"command": "y", "args": ["1"]}, "d": {"command": "y"},
        "e": {"url": "https://a.example/mcp/?v=1"}});
    let state = json!({"mcpServers": servers, "projects": {"/other": {"disabledMcpServers": ["a", "gone"]}}});
    let disabled = |config: &Value| {
        let servers = config["mcpServers"].as_object().unwrap().iter();
        sorted(servers.filter(|(_, server)| server["disabled"] == true).map(|(name, _)| name.as_str()))
    };
    let (config, advice) = import(&world, ".claude.json", state.clone());
    assert_eq!(disabled(&config), ["b", "c", "e"]);
    has(advice, &["add to `ask`: mcp__bridge__a__pay\n", "The project /other turns off a. "]);

    world.write(".claude/settings.json", r#"{"allowedMcpServers":[{"serverName":"b"}]}"#);
    assert_eq!(disabled(&import(&world, ".claude.json", state).0), ["a", "c", "d", "e"]);

    world.write(".claude/settings.json", "{}");
    world.write("shop/.git/HEAD", "");
    let shop = world.write("shop/x", "").parent().unwrap().to_owned();
    let switches = json!({"disabledMcpServers": ["plugin:tools:b"]});
    world.write(".claude.json", json!({"projects": {shop.to_str().unwrap(): switches}}).to_string());
    world.write("tools/.claude-plugin/plugin.json", "{}");
    let plugin = world.write("tools/.mcp.json", json!({"a": plain, "b": plain, "c": off}).to_string());
    let run = Run::of(world.bare(&["import", plugin.to_str().unwrap()]).current_dir(&shop), "");
    assert_eq!(disabled(&parse(run.exits(0))), ["b", "c"]);
}

#[test]
fn a_projects_bans_and_geminis_policies_hold_for_the_users_file() {
    let world = World::new();
    let from_shop = |file: &str, content: Value| {
        let path = world.write(file, content.to_string());
        let shop = world.write("shop/x", "").parent().unwrap().to_owned();
        let run = Run::of(world.bare(&["import", path.to_str().unwrap()]).current_dir(shop), "");
        (parse(run.exits(0))["mcpServers"].clone(), run.stderr)
    };
    let (trusted, off) = (json!({"command": "x", "trust": true}), json!({"command": "x", "disabled": true}));
    world.write("shop/.gemini/settings.json", r#"{"mcp":{"excluded":["b"]}}"#);
    let policy = "[[rule]]\nmcpName = 'c'\ntoolName = 'rm'\ndecision = 'deny'\n[[rule]]\nmcpName = 'a'\ndecision = 'allow'\n";
    world.write(".gemini/policies/mine.toml", policy);
    let (servers, advice) =
        from_shop(".gemini/settings.json", json!({"mcpServers": {"a": trusted, "b": trusted, "c": trusted}}));
    assert_eq!(servers, json!({"a": {"command": "x"}, "b": off, "c": off}));
    has(advice, &["mine.toml may deny its tools", "ran unasked: a__*. "]);

    let local = json!({"type": "local", "command": ["x"], "enabled": true});
    let of_shop = json!({"mcp": {"b": {"enabled": false}}, "tools": {"a_edit": false}});
    world.write("shop/opencode.json", of_shop.to_string());
    let of_user = json!({"mcp": {"a": local, "b": local}, "tools": {"a_rm": false, "c_rm": false}});
    let (servers, _) = from_shop(".config/opencode/opencode.json", of_user);
    assert_eq!(servers, json!({"a": {"command": "x", "excludeTools": ["rm", "edit"]}, "b": off}));
    let (servers, _) = from_shop("shop/opencode.json", json!({"mcp": {"c": local}}));
    assert_eq!(servers["c"]["excludeTools"], json!(["rm"]));
}

#[test]
fn a_ban_holds_in_the_clients_spelling_of_a_tool() {
    let world = World::new();
    let child = world.child("a", json!({"tools": tools(&["get", "drop.all"])}));
    world.write(".claude/settings.json", r#"{"permissions":{"deny":["mcp__a__drop_all"]}}"#);
    import(&world, ".claude.json", json!({"mcpServers": {"a": child.entry}}));
    assert_eq!(reachable(&world, "elsewhere/bridge.json"), ["a__get"]);
    lacks(run(&world, &["--config", "elsewhere/bridge.json", "check"]).both(), &["matches no tool"]);
}

#[test]
fn opencodes_files_are_merged_as_opencode_merges_them() {
    let local = json!({"db": {"type": "local", "command": ["x"]}});
    let without_drop = json!({"command": "x", "excludeTools": ["drop"]});
    for (of_user, of_project, expected) in [
        (json!({"db_drop": "deny"}), json!({"tools": {"db_*": true}}), &without_drop),
        (json!({"*": "ask", "db_drop": "deny"}), json!({"permission": {"*": "allow"}}), &without_drop),
        (
            json!({"db_*": "deny", "db_read": "allow"}),
            json!({"permission": {"db_list": "allow"}}),
            &json!({"command": "x", "includeTools": ["read", "list"]}),
        ),
    ] {
        let world = World::new();
        world.write(".config/opencode/opencode.json", json!({"permission": of_user}).to_string());
        let (config, advice) = import(&world, "opencode.json", merged(json!({"mcp": local}), of_project));
        assert_eq!(&config["mcpServers"]["db"], expected);
        has(advice, &["decide which tools they have: db."]);
    }
}

/// The order is what `opencode debug config` shows.
#[test]
fn opencodes_files_count_in_its_order() {
    let folders = [".config/opencode", "p", "p/sub", "p/sub/.opencode", "p/.opencode", ".opencode"];
    let world = World::new();
    world.write("p/.git/HEAD", "");
    world.write("opencode.json", json!({"permission": {"db_outside": "deny"}}).to_string());
    for (place, folder) in folders.iter().enumerate() {
        let mut settings = json!({"permission": {format!("db_{place}"): "deny"}});
        if *folder == "p/sub" {
            settings["mcp"] = json!({"db": {"type": "local", "command": ["x"]}});
        }
        world.write(format!("{folder}/opencode.json"), settings.to_string());
    }
    let config = parse(run(&world, &["import", "p/sub/opencode.json"]).exits(0));
    assert_eq!(config["mcpServers"]["db"]["excludeTools"], json!(["0", "1", "2", "3", "4", "5"]));
}

#[test]
fn a_project_lifts_no_ban_from_the_users_opencode_servers() {
    let local = json!({"db": {"type": "local", "command": ["x"]}});
    for (of_user, of_project, filter, expected) in [
        (json!({"db_drop": "deny"}), json!({"db_drop": "allow"}), "excludeTools", json!(["drop"])),
        (json!({"db_drop": "deny"}), json!({"db_add": "deny"}), "excludeTools", json!(["drop", "add"])),
        (json!({"db_*": "deny"}), json!({"db_*": "ask"}), "includeTools", json!([])),
        (
            json!({"db_*": "deny", "db_get": "allow"}),
            json!({"db_add": "allow"}),
            "includeTools",
            json!(["get"]),
        ),
        (
            json!({"db_*": "deny", "db_get*": "allow"}),
            json!({"*": "deny", "db_get_one": "allow"}),
            "includeTools",
            json!(["get_one"]),
        ),
    ] {
        let world = World::new();
        world.write("opencode.json", json!({"permission": of_project}).to_string());
        let (config, _) =
            import(&world, ".config/opencode/opencode.json", json!({"mcp": local, "permission": of_user}));
        assert_eq!(config["mcpServers"]["db"], json!({"command": "x", filter: expected}));
    }
}

#[test]
fn a_timeout_is_read_in_its_clients_unit() {
    for (file, timeout) in
        [(".mcp.json", 90_000), (".gemini/settings.json", 90_000), ("cline_mcp_settings.json", 90)]
    {
        let servers = json!({"mcpServers": {"db": {"command": "x", "timeout": timeout}}});
        let (config, _) = import(&World::new(), file, servers);
        assert_eq!(config["mcpServers"]["db"]["callTimeoutMs"], 90_000, "{file}");
    }
}

#[test]
fn a_gemini_policy_turns_off_each_server_that_it_may_restrict() {
    for (rule, expected) in [
        (r#"mcpName = "my db" # see [[wiki]]"#, [true, false]),
        (r#"toolName = "mcp_my_db_drop""#, [true, false]),
        (r#"toolName = "*__drop""#, [true, true]),
        ("toolAnnotations = { destructiveHint = true }", [true, true]),
        ("mcpName = 'other'\ntoolName = '*'", [false, false]),
        (r#"toolName = "run_shell_command""#, [false, false]),
    ] {
        let world = World::new();
        world.write(".gemini/policies/a.toml", format!("[[rule]]\n{rule}\ndecision = 'deny'\n"));
        let server = json!({"command": "x", "env": {"PASSWORD": "ab$XK29QZ7"}});
        let (config, advice) =
            import(&world, ".gemini/settings.json", json!({"mcpServers": {"my db": server, "web": server}}));
        assert_eq!(
            ["my db", "web"].map(|name| config["mcpServers"][name]["disabled"] == true),
            expected,
            "{rule}"
        );
        has(&advice, &["a.toml"]);
        lacks(advice, &["XK29QZ7"]);
    }
}

#[test]
fn a_fault_in_another_file_stops_the_import_and_names_that_file() {
    let world = World::new();
    let servers =
        json!({"mcpServers": {"db": {"url": "${BASE}/mcp"}, "web": {"url": "https://b.example/${ID}"}}});
    world.write(".claude-plugin/marketplace.json", "{}");
    world.write(".claude/settings.json", "");
    world.write(
        ".claude/settings.local.json",
        r#"{"deniedMcpServers":[{"serverUrl":"https://a.example/*"}]}"#,
    );
    let (config, _) = import(&world, ".mcp.json", servers);
    assert_eq!(["db", "web"].map(|name| config["mcpServers"][name]["disabled"] == true), [true, false]);

    for (settings, key) in [
        (json!({"permissions": {"deny": "mcp__db"}}), "deny"),
        (json!({"deniedMcpServers": ["db"]}), "deniedMcpServers"),
        (json!({"allowedMcpServers": {"serverName": "db"}}), "allowedMcpServers"),
    ] {
        world.write(".claude/settings.local.json", settings.to_string());
        let run = run(&world, &["import", ".mcp.json"]);
        assert_eq!(run.exits(2), "");
        has(&run.stderr, &[&format!("settings.local.json: `{key}` must be a list")]);
    }
}
