//! Paths with spaces and Chinese, and the `\\?\` that some clients put before them.

use super::install;
use crate::prelude::*;
use crate::world::BRIDGE;

#[test]
fn every_file_may_have_spaces_and_chinese_in_its_path() {
    let world = World::new();
    let bridge = install(&BRIDGE, &world.path("我的 工具"));
    let program = install(&MOCK, &world.path("我的 服务"));
    let mock = world.child("脚本 一", json!({}));
    let gateway = world.backend("gateway", Wire::Json, json!({"tools": [tool("stock", &["token"])]}));
    world.write(
        "配置 夹/登录 信息/令牌.json",
        r#"{"current":"tc","orgs":{"tc":{"token":"token-0123456789"}}}"#,
    );
    let config = json!({"servers": {"m": mock.with(json!({"command": program, "cwd": "登录 信息"}))},
        "orgs": [{"key": "tc", "path": "/mcp"}], "gateway": gateway.entry["url"].as_str().unwrap().strip_suffix("/mcp"),
        "tokenFile": r"登录 信息\令牌.json",
        "auditLog": "审计 日志.jsonl", "startupWaitMs": 50_000});
    let config = world.write("配置 夹/桥 接.json", config.to_string());

    let mut client =
        Client::open(world.command(bridge).arg(config).env("LOCALAPPDATA", world.path("缓存 夹")));
    client.ok("m__act", json!({}));
    client.ok("stock", json!({}));
    assert!(client.finish().success());
    assert_eq!(mock.received("start")[0]["cwd"], json!(world.path(r"配置 夹\登录 信息")));
    assert_eq!(gateway.received("tools/call")[0]["params"]["arguments"]["token"], "token-0123456789");
    has(world.read("配置 夹/审计 日志.jsonl"), &["m__act", "stock"]);
    has(world.dump("缓存 夹"), &["\"act\""]);
}

#[test]
fn neither_people_nor_children_are_given_a_verbatim_path() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let entry = json!({"command": MOCK.canonicalize().unwrap(), "cwd": "."});
    let locked = Server::start(|_, response| response.status(401));
    world.configure(json!({"servers": {"m": mock.with(entry), "locked": {"url": locked.url("/mcp")}}}));
    let config = world.path("config.json");
    let [bridge, verbatim] = [&*BRIDGE, &config].map(|path| path.canonicalize().unwrap());
    has(verbatim.display(), &[r"\\?\"]);

    let run = |argument| Run::of(world.command(&bridge).arg("--config").arg(&verbatim).arg(argument), "");
    let (status, check) = (run("--status"), run("check"));
    has(status.exits(0), &[config.to_str().unwrap(), "mcp-multi-bridge.exe"]);
    has(check.exits(1), &["mcp-multi-auth.exe"]);
    let start = &mock.received("start")[0];
    for shown in [
        &*status.both(),
        &check.both(),
        start["cwd"].as_str().unwrap(),
        start["env"]["PATH"].as_str().unwrap(),
    ] {
        lacks(shown, &[r"\\?\"]);
    }
}

#[test]
fn an_import_has_no_verbatim_path() {
    let world = World::new();
    world.write("client/mcp.json", r#"{"mcpServers":{"m":{"command":"x","cwd":"data"}}}"#);
    let mut command = world.command(BRIDGE.canonicalize().unwrap());
    let run = Run::of(command.args(["import", "client/../client/mcp.json"]), "");
    has(run.exits(0), &["data"]);
    has(&run.stderr, &["mcp-multi-bridge.exe"]);
    lacks(run.both(), &[r"?\", "?/"]);
}
