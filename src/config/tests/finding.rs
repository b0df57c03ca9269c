use super::*;

const BASE: &str = "home/.mcp-funnel/.mcp-funnel.json";
const PROJECT: &str = "cwd/.mcp-funnel.json";

fn named(server: &str) -> String {
    format!(r#"{{"servers":{{"{server}":{{"command":"x"}}}}}}"#)
}

#[test]
fn a_named_home_is_chosen_in_order_and_takes_no_user_base() {
    let all = [("MCP_MULTI_HOME", "~/multi"), ("MCP_BRIDGE_HOME", "bridge")];
    for (flag, variables, expected) in [
        (Some("flag"), &all[..], "flag"),
        (None, &all[..], "multi"),
        (None, &[("MCP_MULTI_HOME", ""), all[1]][..], "bridge"),
        (None, &[][..], "login"),
    ] {
        let world = World::new(variables);
        world.disk.write(BASE, named("base"));
        for folder in ["cwd/flag", "home/multi", "cwd/bridge", "home/.erp-mcp-login"] {
            world
                .disk
                .write(format!("{folder}/config.json"), named(folder.rsplit(['/', '-']).next().unwrap()));
        }
        let selection =
            Selection { home: flag.map(Into::into), name: Some("erp".into()), ..Selection::default() };
        assert_eq!(world.select(selection).clean().names(), [expected]);
    }
}

#[test]
fn nothing_else_is_tried_when_the_named_home_is_empty() {
    let world = World::new(&[]);
    world.disk.write("home/.mes-mcp-login/config.json", named("mes"));
    world
        .select(Selection { name: Some("erp".into()), ..Selection::default() })
        .assert_unusable(".erp-mcp-login");
}

#[test]
fn with_nothing_named_the_login_home_beats_the_project_which_lies_over_the_user_base() {
    let world = World::new(&[]);
    world.select(Selection::default()).assert_unusable("--demo");
    world.disk.write(BASE, named("base"));
    assert_eq!(world.select(Selection::default()).clean().files, [world.disk.path(BASE)]);
    world.disk.write(PROJECT, named("project"));
    assert_eq!(
        world.select(Selection::default()).clean().files,
        [BASE, PROJECT].map(|file| world.disk.path(file))
    );
    world.disk.write("home/.mes-mcp-login/config.json", named("mes"));
    let settings = world.select(Selection::default());
    assert_eq!(settings.names(), ["mes"]);
    settings.assert_warns("pass --config");
}

#[test]
fn the_project_wins_over_the_user_base() {
    let world = World::new(&[]);
    world.disk.write(
        BASE,
        r#"{"servers":{"a":{"command":"old","args":["x"]},"b":{"fixture":"b.json"},"c":{"command":"c"}},
            "hideTools":["a__*"],"readOnly":true,"toolsets":{"one":["1"],"two":["2"]}}"#,
    );
    let project = r#"{"mcpServers":{"a":{"command":"new"},"c":{"disabled":true}},
                      "hideTools":["b__*"],"toolsets":{"two":["II"]}}"#;
    let settings = world.load(project).clean();
    assert_eq!(settings.names(), ["a", "b"]);
    assert_eq!((settings.program("a").command.as_str(), settings.program("a").args.len()), ("new", 0));
    let beside_the_base = JsonFile::Path(world.disk.path("home/.mcp-funnel/b.json"));
    assert!(*settings.endpoint("b") == Endpoint::Fixture(beside_the_base));
    assert!(settings.policy.read_only && settings.policy.hide == ["b__*"]);
    let written = pairs(&settings.as_written);
    assert!(written.contains(&("toolsets", r#"{"one":["1"],"two":["II"]}"#)), "{written:?}");
    assert!(
        written.contains(&("hideTools", r#"["b__*"]"#)) && !written.contains(&("hideTools", r#"["a__*"]"#))
    );
}

#[test]
fn tenants_and_the_user_base_never_meet() {
    let world = World::new(&[]);
    world.disk.write(BASE, r#"{"servers":{"base":{"command":"x"}},"orgs":[{"key":"a","fixture":"f.json"}]}"#);
    assert!(world.load(r#"{"orgs":[]}"#).clean().servers.is_empty());
    assert!(world.top(r#""noUserConfig":true"#).clean().servers.is_empty());
    assert!(world.select(Selection::default()).clean().tenancy.is_some());
    world.select(Selection { no_user_config: true, ..Selection::default() }).assert_unusable("no config");

    let under_a_project = world.load(&named("project"));
    assert!(under_a_project.tenancy.is_none());
    under_a_project.assert_warns("`orgs` in the user base is ignored");
}

#[test]
fn an_unreadable_user_base_is_not_passed_over() {
    let world = World::new(&[]);
    world.disk.write(BASE, r#"{"hideTools": ["#);
    world.load(&named("project")).assert_unusable("--no-user-config");
}

#[cfg(unix)]
#[test]
fn a_found_config_that_others_control_is_refused_unless_it_is_named() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let world = World::new(&[]);
    let path = world.disk.write(PROJECT, named("project"));
    let set_mode = |mode| std::fs::set_permissions(&path, PermissionsExt::from_mode(mode)).unwrap();
    set_mode(0o666);
    world.select(Selection::default()).assert_unusable("anyone may write it");
    world.select(Selection { config: Some(path.clone()), ..Selection::default() }).clean();
    set_mode(0o664);
    world.select(Selection::default()).clean();
    // Only root can give a file away.
    if chown(&path, Some(path.metadata().unwrap().uid() + 1), None).is_ok() {
        world.select(Selection::default()).assert_unusable("another user owns it");
    }
}

#[test]
fn a_file_that_is_no_config_says_so() {
    let world = World::new(&[]);
    world.load("[]").assert_unusable("is not a config");
    world.load("{}").assert_warns("names no backend");
    world.top(r#""snapshotFormat":2"#).clean();
    world.top(r#""snapshotFormat":3"#).assert_unusable("newer release");
}

#[test]
fn funnel_files_are_known_by_name_or_keys() {
    let world = World::new(&[]);
    for (file, config, is_funnel) in [
        (PROJECT, r#"{"servers":{}}"#, true),
        (PROJECT, r#"{"servers":{},"toolMode":"auto"}"#, false),
        (PROJECT, r#"{"orgs":[]}"#, false),
        ("a.json", r#"{"servers":{},"exposeTools":[]}"#, true),
        ("a.json", r#"{"servers":[],"toolsets":{}}"#, true),
        ("a.json", r#"{"mcpServers":{},"hideTools":[]}"#, false),
        ("a.json", r#"{"servers":{}}"#, false),
    ] {
        let settings = world.load_as(file, config).clean();
        assert_eq!(
            (settings.funnel, settings.tool_mode == ToolMode::Flat),
            (is_funnel, is_funnel),
            "{config}"
        );
    }
}

#[test]
fn an_entry_that_starts_the_bridge_on_this_config_is_skipped() {
    let settings = World::new(&[]).load_as(
        "cwd/config.json",
        r#"{"mcpServers":{
            "path":{"command":"/opt/mcp-multi-bridge","args":["--no-cache","config.json"]},
            "flag":{"command":"C:\\bin\\mcp-multi-bridge.exe","args":["--config=./config.json"]},
            "home":{"command":"npx","args":["-y","mcp-multi-bridge@1"],"env":{"MCP_MULTI_HOME":"."}},
            "other":{"command":"mcp-multi-bridge","args":["--name","erp"]},
            "demo":{"command":"mcp-multi-bridge","args":["--demo"]},
            "files":{"command":"files","args":["/src/mcp-multi-bridge","config.json"]}}}"#,
    );
    assert_eq!(settings.names(), ["demo", "files", "other"]);
    settings.assert_warns("`mcpServers.path` is skipped");
}

#[test]
fn a_loop_through_a_script_or_another_config_ends() {
    let mut world = World::new(&[]);
    for file in ["a.json", "b.json"] {
        let child = world.load_as(file, &named("script")).clean().program("script").env.clone();
        world.environment.variables.extend(child);
    }
    world.load_as("a.json", &named("script")).assert_unusable("same config");
}
