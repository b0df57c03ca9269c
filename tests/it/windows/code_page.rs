//! A Chinese Windows, whose code page is 936, GBK.

use super::cmd;
use crate::prelude::*;
use crate::world::BRIDGE;

/// 找不到模块
const GBK: &[u8] = b"\xd5\xd2\xb2\xbb\xb5\xbd\xc4\xa3\xbf\xe9";

#[test]
#[ignore = "needs a Windows whose code page is 936, as in .ci/windows"]
fn what_a_child_writes_in_gbk_is_readable() {
    let world = World::new();
    let steps = json!([["stderr", GBK], ["stderr", "已是 UTF-8"], ["exit", 1]]);
    let mock = world.child("m", json!({"on": {"start": steps}}));
    let show = json!({"command": *MOCK, "args": ["--cat", world.write("gbk.txt", GBK)]});
    let mut client =
        world.serve(json!({"servers": {"m": mock.entry}, "commands": {"show": show}, "exposeTools": ["*"]}));
    has(client.last_error("m"), &["找不到模块", "已是 UTF-8"]);
    assert_eq!(client.ok("commands__show", json!({})), "找不到模块");
    client.finish();
    has(client.stderr(), &["[m] 找不到模块"]);
}

#[test]
fn half_a_character_before_a_secret_does_not_unmask_it() {
    let world = World::new();
    let line = [&GBK[..3], b"secret-0123456789"].concat();
    let mock = world.child("m", json!({"on": {"start": [["stderr", line], ["exit", 1]]}}));
    let entry = mock.with(json!({"env": {"API_TOKEN": "secret-0123456789"}}));
    let error = world.serve(json!({"servers": {"m": entry}})).last_error("m");
    has(&error, &["last on its stderr"]);
    lacks(error, &["0123456789"]);
}

#[test]
fn chinese_typed_in_cmd_arrives_whole_and_a_pipe_gets_utf_8() {
    let world = World::new();
    world.configure(json!({"servers": {"m": world.child("m", json!({})).entry}}));
    let arguments = r#""{\"name\":\"太仓工厂\"}""#;
    let line = format!(r#""{}" --config config.json call m__act {arguments}"#, BRIDGE.display());
    has(Run::of(&mut cmd(&world, &line), "").exits(0), &["太仓工厂"]);
}

#[test]
fn a_config_saved_as_gbk_is_refused_with_the_place_and_the_remedy() {
    let world = World::new();
    world.write("config.json", [b"{\n\"systemName\": \"", GBK, b"\"}"].concat());
    let run = world.run(&["check"]);
    assert_ne!(run.code, 0);
    has(run.both(), &["config.json", "line 2", "save it as UTF-8"]);
}
