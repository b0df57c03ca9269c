//! With `language: zh`, what the bridge says about tenants is Chinese throughout.

use std::fs;

use super::{Factory, ORGS};
use crate::prelude::*;

/// Lower-case words that Chinese texts use too: commands, keys of the config and names from these tests.
const NAMES: [&str; 15] = [
    "token", "home", "org", "mes", "erp", "wms", "test", "lab", "dev", "sku", "string", "headers", "path",
    "orgs", "search",
];

/// Has these parts, and no English but names, paths and what the backend said.
#[track_caller]
fn is_chinese(message: &str, parts: &[&str]) {
    has(message, parts);
    let own = parts.iter().fold(message.to_owned(), |message, part| message.replace(part, " "));
    for word in own.split(|letter: char| !letter.is_ascii_graphic() || ",;()`\"".contains(letter)) {
        let is_word = word.len() > 2 && word.bytes().all(|letter| letter.is_ascii_lowercase());
        assert!(!is_word || NAMES.contains(&word), "{word:?} is in: {message}");
    }
}

fn chinese_factory() -> Factory {
    let mut factory = Factory::new();
    factory.config["language"] = json!("zh");
    factory
}

fn for_org(key: &str) -> Value {
    json!({"orgKey": key, "sku": "A1"})
}

#[test]
fn faults_of_the_token_file() {
    let factory = chinese_factory();
    let mut client = factory.serve(json!({}));
    for (content, cause) in [
        (&b"not json"[..], "不是有效的 JSON（第 1 行第 2 列）：此处应有一个值"),
        (b"", "内容为空"),
        (b"{\"current\":", "内容不完整"),
        (b"{current:1}", "键必须是带双引号的字符串"),
        (b"{\"a\":1 \"b\":2}", "此处应有 `,` 或 `}`"),
        ("{“current”:1}".as_bytes(), "中文引号"),
        (br#"{"a":"C:\Users"}"#, "反斜杠"),
        (b"\xff\xfe{\0}\0", "不是 UTF-8 文本"),
        (b"[]", "没有找到字符串值"),
        (br#"{"orgs":{"sz":{}}}"#, r#""/" 下的键：orgs"#),
    ] {
        factory.world.write("tokens.json", content);
        is_chinese(&client.refused("queryStock", for_org("tc")), &[cause, "未登录"]);
        is_chinese(&client.refused("queryStock", json!({})), &[cause]);
        let org = client.ok_json("login", json!({}))["organizations"][0].take();
        assert_eq!(org["state"], "not logged in", "programs read this");
        is_chinese(org["cause"].as_str().unwrap(), &[cause]);
    }
    fs::remove_file(factory.world.path("tokens.json")).unwrap();
    is_chinese(&client.refused("queryStock", for_org("tc")), &["不存在"]);
    fs::create_dir(factory.world.path("tokens.json")).unwrap();
    is_chinese(&client.refused("queryStock", for_org("tc")), &["是文件夹"]);
}

#[test]
fn refusals_and_notes() {
    let mut factory = chinese_factory();
    factory.org("lab")["disabled"] = json!(true);
    factory.org("dev")["orgId"] = json!(1.5);
    factory.org("erp")["includeTools"] = json!(["search"]);
    let mut client = factory.serve(json!({}));
    is_chinese(&client.refused("queryStock", for_org("lab")), &["已在配置中停用"]);
    is_chinese(&client.refused("queryStock", for_org("dev")), &["必须是整数或字符串"]);
    is_chinese(&client.refused("queryStock", for_org("erp")), &["不在 includeTools 中"]);
    is_chinese(&client.refused("queryStok", json!({})), &["没有名为", "queryStock"]);
    for (more, part) in [
        (json!({"orgKey": []}), "必须有 1 到 100 项"),
        (json!({"orgKey": ["tc", "tc"]}), "重复了"),
        (json!({"arguments": 1}), r#""arguments" 必须是 JSON 对象。未执行。工具签名"#),
    ] {
        is_chinese(&client.refused("call_tool", merged(json!({"name": "queryStock"}), more)), &[part]);
    }
    is_chinese(&client.refused("call_read_tool", json!({"name": "queryStock"})), &["未标记为只读"]);
    is_chinese(&client.ok("queryStock", json!({})), &[r#"{"code":200}"#, "结果来自默认组织 tc"]);

    factory.gateway.answer(merged(text_result("it was stopped"), json!({"isError": true})));
    let failed = client.refused("call_tool", json!({"name": "queryStock", "orgKey": ["tc", "sz"]}));
    is_chinese(&failed, &["[orgKey sz：失败]", "it was stopped", "缺少参数 sku"]);
}

#[test]
fn an_expired_login_keeps_the_backends_words() {
    let factory = chinese_factory();
    let said = r#"{"code":401,"msg":"please log in again"}"#;
    factory.gateway.answer(text_result(said));
    let mut client = factory.serve(json!({}));
    is_chinese(&client.refused("queryStock", for_org("test")), &["登录已失效", said]);
    let org = client.ok_json("login", json!({}))["organizations"][0].take();
    assert_eq!((&org["state"], &org["cause"]), (&json!("expired"), &json!("后端已拒绝此 token")));
}

#[test]
fn a_call_that_fails_on_the_way() {
    let server =
        Server::start(|request, response| match request.json()["params"]["arguments"]["how"].as_str() {
            Some("busy") => response.send(503, "text/plain", "it was stopped; send less"),
            Some("key") => response.status(403),
            Some("page") => response.send(200, "application/json", "<html>"),
            Some("sql") => response.send(500, "text/plain", "relation foo does not exist"),
            Some("echo") => response.send(500, "text/plain", "redis answered HTTP 502 (x)"),
            Some("slow") => std::thread::sleep(std::time::Duration::from_secs(3)),
            _ => list_act(request, response),
        });
    let org = json!({"key": "tc", "path": "/mes", "requiresLogin": false});
    let world = World::new();
    let mut client = world
        .serve(json!({"language": "zh", "gateway": server.url(""), "orgs": [org], "callTimeoutMs": 1500}));
    for (how, parts) in [
        ("busy", &["返回了 HTTP 503", "（it was stopped; send less）；请稍后重试", "结果未知"][..]),
        ("key", &["返回了 HTTP 403", "没有带网关密钥", "请求被拒绝"]),
        ("page", &["不是 JSON（expected value at line 1 column 1）", "结果未知"]),
        // The backend's words stay as they are, even when they read like a message of the bridge's.
        ("sql", &["返回了 HTTP 500", "（relation foo does not exist）"]),
        ("echo", &["返回了 HTTP 500", "（redis answered HTTP 502 (x)）"]),
        ("slow", &["超时", "结果未知"]),
    ] {
        is_chinese(&client.refused("act", json!({"orgKey": "tc", "how": how})), parts);
    }
}

#[test]
fn a_route_that_is_down() {
    let mut factory = chinese_factory();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    factory.org("wms")["gateway"] = json!(format!("http://{closed}"));
    factory.org("test")["path"] = json!("/mcp-servers/mes");
    let mut client = factory.serve(json!({}));
    is_chinese(&client.refused("queryStock", for_org("wms")), &["wms 不可用：连接被", "请检查 URL"]);
    is_chinese(&client.refused("queryStock", for_org("test")), &["返回了 HTTP 404", "请检查 URL 的路径"]);
    is_chinese(&client.refused("wms__deleteBin", for_org("wms")), &["没有名为", "wms 不可用"]);
    let status = client.ok_json("login", json!({}));
    let wms = items(&status["backends"]).iter().find(|backend| backend["name"] == "wms").unwrap();
    assert_eq!(wms["state"], "down");
    is_chinese(wms["lastError"].as_str().unwrap(), &["连接被"]);
}

#[test]
fn a_message_without_a_translation_stays_whole() {
    let factory = chinese_factory();
    let steps = json!([["stderr", "/data does not exist"], ["exit", 1]]);
    let child = factory.world.child("files", json!({"on": {"start": steps}}));
    let mut client = factory.serve(json!({"mcpServers": {"files": child.entry}}));
    has(client.refused("files__read", json!({})), &["files is down: it ended", "/data does not exist"]);
}

#[test]
fn the_status_and_its_warnings() {
    let mut factory = chinese_factory();
    factory.log_in("tc", &["tc"]);
    factory.org("lab")["path"] = json!("mes");
    factory.org("erp").as_object_mut().unwrap().remove("orgId");
    let mut client = factory.serve(json!({"tenantLable": "租户", "invalidCodes": true}));
    let parts = ["组织 lab 不可用", "是未知的配置项", "必须是列表（用方括号）；已忽略"];
    is_chinese(&column(&[client.listed("login")], "description")[0], &parts);
    let status = client.ok_json("login", json!({}));
    is_chinese(&status["warnings"].to_string(), &["erp 没有配置 orgId"]);
    let run = factory.world.run(&["--status"]);
    is_chinese(
        run.exits(0),
        &[&parts[..], &["安装位置", "登录状态", "已登录（当前）", "未登录", "警告："]].concat(),
    );
}

#[test]
fn status_says_once_why_the_token_file_is_not_json() {
    let mut factory = Factory::new();
    factory.world.write("tokens.json", "{broken");
    for requires_login in [true, false] {
        for (key, ..) in ORGS {
            factory.org(key)["requiresLogin"] = json!(requires_login);
        }
        for (language, cause) in [("en", "is not valid JSON at line 1, column 2"), ("zh", "第 1 行第 2 列")]
        {
            let run = Run::of(factory.command(json!({"language": language})).arg("--status"), "");
            assert_eq!(run.exits(0).matches(cause).count(), 1, "{run:#?}");
            has(&parse(factory.world.run(&["--status", "--json"]).exits(0))["warnings"], &[cause]);
        }
    }
}

/// A message that is reworded in the source would silently lose its translation.
#[test]
fn every_template_is_of_a_message_in_the_source() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
    let files =
        World::new().files(folder).into_iter().filter(|path| path.extension().is_some_and(|end| end == "rs"));
    let source: String = files.map(|path| fs::read_to_string(path).unwrap().replace("\\\"", "\"")).collect();
    let templates = fs::read_to_string(format!("{folder}/language/chinese.txt")).unwrap();
    let (ours, _) = templates.split_once("# serde_json").unwrap();
    let mut missing = Vec::new();
    for (english, chinese) in ours.lines().filter_map(|line| line.split_once(" => ")) {
        assert_eq!(english.matches("{}").count(), chinese.matches("{}").count(), "{english}");
        // The source puts some messages together from clauses.
        let joints = ["{}", "the proxy", "it sent ", " as it "];
        let clauses = joints.iter().fold(english.to_owned(), |english, joint| english.replace(joint, ";"));
        for clause in clauses.split([';', ':', '.', ',', '(']) {
            let clause = clause.trim_matches(|letter: char| !letter.is_alphanumeric());
            if !source.contains(clause) {
                missing.push(clause.to_owned());
            }
        }
    }
    assert!(missing.is_empty(), "correct these in src/language/chinese.txt: {missing:#?}");
}
