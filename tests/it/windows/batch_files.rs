//! `npx`, which is `npx.cmd`.

use super::install_node;
use crate::prelude::*;

fn serve(world: &World, config: Value) -> Client {
    world.configure(config);
    Client::open(world.bridge().env("PATH", install_node(world)))
}

/// With `commands__show`, which prints the arguments that `npx` passes on.
fn serve_show(world: &World) -> Client {
    let show = json!({"command": "npx", "args": ["--print", "{word}", "last"]});
    serve(world, json!({"commands": {"show": show}, "exposeTools": ["*"]}))
}

#[test]
fn npx_starts_a_server_however_a_config_names_it() {
    let world = World::new();
    let mock = world.child("查询 & co", json!({}));
    let (script, journal) = (&mock.entry["args"][0], &mock.entry["args"][1]);
    let servers = json!({
        "bare": {"command": "npx", "args": [script, journal]},
        "named": {"command": "npx.cmd", "args": [script, journal]},
        "absolute": {"command": world.path("Program Files/节点/npx"), "args": [script, journal]},
        "wrapped": {"command": "cmd", "args": ["/c", "npx", script, journal]},
    });
    let mut client = serve(&world, json!({"servers": servers}));
    for name in ["bare", "named", "absolute", "wrapped"] {
        let seen = client.ok_json(&format!("{name}__act"), json!({"text": "中文"}));
        assert_eq!(seen["arguments"]["text"], "中文");
    }
    assert!(client.finish().success());
    assert_eq!(mock.received("end").len(), 4, "each saw the end of its input");
}

#[test]
fn an_argument_of_a_batch_file_stays_text() {
    let world = World::new();
    let mut client = serve_show(&world);
    for word in [
        "two words",
        "中文 参数",
        "",
        r"C:\a b\",
        r#"say "hi" twice"#,
        r#"{"a":"b c"}"#,
        "http://127.0.0.1/?a=1&b=2",
        "a | b > out",
        "pkg@^1",
        r#"" & echo x > out & ""#,
    ] {
        assert_eq!(client.ok_json("commands__show", json!({"word": word})), json!([word, "last"]));
    }
    has(client.refused("commands__show", json!({"word": "a\necho x > out"})), &["line break"]);
    assert!(!world.path("out").exists());
}

#[test]
fn a_percent_sign_reaches_a_batch_file() {
    let world = World::new();
    let mut client = serve_show(&world);
    for word in ["100%", "%PATH%", "a%20b"] {
        assert_eq!(client.ok_json("commands__show", json!({"word": word})), json!([word, "last"]));
    }
}

#[test]
fn a_script_that_only_a_shell_can_start_is_passed_over_or_explained() {
    let world = World::new();
    let (mock, script) = (world.child("m", json!({})), world.write("project/npx.js", "// not a program"));
    let env = json!({"PATH": format!("{};{}", world.path("project").display(), install_node(&world)),
        "PATHEXT": ".COM;.EXE;.BAT;.CMD;.VBS;.JS"});
    let servers = json!({"m": mock.with(json!({"command": "npx", "env": env})), "js": {"command": script}});
    let mut client = world.serve(json!({"servers": servers}));
    client.ok("m__act", json!({}));
    has(client.last_error("js"), &["npx.js", "a script goes in `args`"]);
}
