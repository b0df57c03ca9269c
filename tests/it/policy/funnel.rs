//! MCP Funnel's files, and files as editors save them.

use crate::prelude::*;

const FUNNEL_TOOLS: [&str; 4] =
    ["bridge_tool_request", "discover_tools_by_words", "get_tool_schema", "load_toolset"];

#[test]
fn a_funnel_file_is_flat_and_lists_that_projects_core_tools() {
    let world = World::new();
    let servers = json!({"memory": world.fixture("memory", numbered_tools(50))});
    world.write(".mcp-funnel.json", json!({"servers": servers}).to_string());
    let names = Client::open(&mut world.bare(&[])).names();
    assert_eq!((names.len(), &names[..4]), (54, &FUNNEL_TOOLS.map(String::from)[..]));

    for (keys, more) in [
        (json!({"exposeTools": []}), &[][..]),
        (
            json!({"exposeTools": ["*01"], "alwaysVisibleTools": ["*02"], "hideTools": ["*item00*"]}),
            &["memory__item002"],
        ),
        (json!({"exposeTools": ["nothing*"]}), &["bridge_status"]),
    ] {
        let names = world.serve(merged(json!({"servers": servers}), keys)).names();
        assert_eq!(names, sorted([&FUNNEL_TOOLS, more].concat()));
    }
}

#[test]
fn dynamic_discovery_goes_as_that_project_describes_it() {
    let world = World::new();
    let servers =
        json!({"context7": world.fixture("context7", tools(&["resolve_library_id", "get-library-docs"]))});
    let core = ["discover_*", "get_tool_schema", "load_toolset", "bridge_tool_request"];
    let mut client = world.serve(
        json!({"servers": servers, "exposeTools": [], "alwaysVisibleTools": [], "exposeCoreTools": core}),
    );
    assert_eq!(client.names(), FUNNEL_TOOLS);
    for (tool, argument) in
        [("discover_tools_by_words", "words"), ("get_tool_schema", "tool"), ("bridge_tool_request", "tool")]
    {
        assert!(client.listed(tool)["inputSchema"]["properties"].get(argument).is_some(), "{tool}");
    }
    let names = ["context7__get-library-docs", "context7__resolve_library_id"];
    has(client.ok("discover_tools_by_words", json!({"words": "context7"})), &names);
    client.ok("load_toolset", json!({"tools": names}));
    client.hears(TOOLS_CHANGED);
    assert_eq!(client.names(), sorted([&FUNNEL_TOOLS[..], &names].concat()));
}

#[test]
fn the_user_base_lies_under_a_project_but_not_under_tenants() {
    let world = World::new();
    let [base, project, tenant] =
        ["base", "project", "tenant"].map(|name| world.fixture(name, tools(&["x", "y"])));
    let user = json!({"servers": {"mine": base, "both": merged(base.clone(), json!({"excludeTools": ["y"]}))}, "hideTools": ["*__x"]});
    world.write(".mcp-funnel/.mcp-funnel.json", user.to_string());
    let served = |client: &mut Client| sorted(client.names().iter().filter(|name| name.contains("__")));
    assert_eq!(served(&mut Client::open(&mut world.bare(&[]))), ["mine__y"]);
    let mut client = world.serve(json!({"servers": {"both": project}, "hideTools": ["mine__y"]}));
    assert_eq!(served(&mut client), ["both__x", "both__y", "mine__x"]);
    assert_eq!(client.ok("both__x", json!({})), "project:x");
    assert_eq!(served(&mut Client::open(world.bridge().arg("--no-user-config"))), ["both__x", "both__y"]);
    assert_eq!(
        world.serve(json!({"orgs": [merged(tenant, json!({"key": "k"}))]})).names(),
        ["login", "x", "y"]
    );
}

#[cfg(unix)]
#[test]
fn a_config_that_anyone_may_write_is_not_picked_up_by_chance() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new();
    let mock = world.child("m", json!({}));
    let path = world.write(".mcp-funnel.json", json!({"servers": {"m": mock.entry}}).to_string());
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o666)).unwrap();
    has(&Client::open(&mut world.bare(&[])).listed("bridge_status")["description"], &[".mcp-funnel.json"]);
    assert_eq!(mock.received("start").len(), 0);
    Client::open(&mut world.bare(&[".mcp-funnel.json"])).ok("m__act", json!({}));
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let styles: [fn(&str) -> String; 4] = [
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| text.replace("{\n", "{ // 注释 \"x\n /* } */"),
        |text| format!("\u{feff}{},\n}}", text.trim_end_matches(['}', '\n'])).replace('\n', "\r\n"),
    ];
    for style in styles {
        let world = World::new();
        let description = "查询 // not a comment, /* nor this */ ,}";
        let fixture = json!({"calls": [{"tool": "q", "result": text_result("好")}],
            "tools": [merged(tool("q", &[]), json!({"description": description}))]});
        let config = json!({"mcpServers": {"s": {"fixture": "数据/工具 é.json"}}, "toolMode": "flat"});
        for (name, content) in [("配置 夹/数据/工具 é.json", fixture), ("配置 夹/c.json", config)]
        {
            world.write(name, style(&format!("{content:#}")));
        }
        let mut client = Client::open(&mut world.bare(&["配置 夹/c.json"]));
        assert_eq!(client.listed("s__q")["description"], description);
        assert_eq!(client.ok("s__q", json!({})), "好");
        assert_eq!(items(&client.status()["warnings"]), [] as [Value; 0]);
    }
}

#[test]
fn a_core_pattern_that_matches_nothing_gets_a_warning() {
    let world = World::new();
    let servers = json!({"a": world.fixture("a", tools(&["act"]))});
    let mut client =
        world.serve(json!({"servers": servers, "exposeCoreTools": ["bridge_status", "serch_*"]}));
    has(&client.listed("bridge_status")["description"], &["exposeCoreTools", "serch_*"]);
}
