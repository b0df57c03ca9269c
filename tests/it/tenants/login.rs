//! The token file, login guidance, expiry, and where the home folder is.

use std::fs;

use super::*;

#[test]
fn the_token_file_is_read_at_each_call_and_never_written() {
    let factory = Factory::new();
    fs::remove_file(factory.world.path("tokens.json")).unwrap();
    let mut client = factory.serve(json!({}));
    let guidance = client.refused("queryStock", json!({"orgKey": "sz"}));
    let home = factory.world.path("config.json").parent().unwrap().display().to_string();
    let home = if cfg!(windows) { home.replace('\\', "/") } else { home };
    has(guidance, &[&format!("mcp-multi-login --home \"{home}\" --org sz"), "captcha"]);
    assert!(!factory.world.path("tokens.json").exists());
    for key in ["sz", "tc"] {
        factory.log_in(key, &[key]);
        let before = ["tokens.json", "config.json"].map(|name| factory.world.read(name));
        client.ok("queryStock", if key == "sz" { json!({}) } else { json!({"orgKey": key}) });
        assert_eq!(factory.gateway.last_arguments()["token"], token(key));
        assert_eq!(["tokens.json", "config.json"].map(|name| factory.world.read(name)), before);
    }
    has(client.refused("queryStock", json!({"orgKey": "sz"})), &["--org sz"]);
    assert_eq!(factory.gateway.calls(), 2);
}

#[test]
fn an_unusable_token_file_is_explained_without_its_values() {
    let factory = Factory::new();
    let mut client = factory.serve(json!({}));
    for (content, words) in [
        (r#"{"current":"tc","orgs":{"tc":{"token":"private-val"#, &["tokens.json"][..]),
        ("", &["tokens.json"]),
        (r#"{"sessions":{"tc":{"jwt":"private-value"}}}"#, &["sessions", "tokenPointer"]),
        (r#"{"orgs":{"tc":{"token":{"inner":"private-value"}}}}"#, &["--org tc"]),
        (r#"{"orgs":{"tc":{"token":""}}}"#, &["--org tc"]),
    ] {
        factory.world.write("tokens.json", content);
        let refusal = client.refused("queryStock", json!({"orgKey": "tc"}));
        has(&refusal, words);
        lacks(refusal + &client.ok("login", json!({})), &["private-val"]);
    }
    assert_eq!(factory.gateway.calls(), 0);
}

#[test]
fn pointers_read_any_login_programs_file() {
    let mut factory = Factory::new();
    factory.org("wms")["key"] = json!("仓/库~1");
    let file = "\u{feff}{\r\n// saved by hand\r\n\"last\": [\"仓/库~1\"],\r\n\"by\": {\"仓/库~1\": {\"jwt\": \"令牌-0123456789\",},},}";
    factory.world.write("登录 文件/state.json", file);
    let more = json!({"tokenFile": "登录 文件/state.json", "tokenPointer": "/by/{key}/jwt", "currentOrgPointer": "/last/0"});
    factory.serve(more).ok("queryStock", json!({}));
    assert_eq!(factory.gateway.last_arguments(), json!({"token": "令牌-0123456789", "orgId": 31}));
}

#[test]
fn an_expired_login_gets_guidance_followed_by_the_backends_text() {
    let factory = Factory::new();
    let custom = json!({"codeField": "errno", "invalidCodes": [40101, "E_AUTH"], "loginCommand": "erp-login",
        "invalidCodeReasons": {"40101": "signed in elsewhere"}});
    let mut clients = [factory.serve(json!({})), factory.serve(custom)];
    let (usual, other) = (&["mcp-multi-login --home", "--org tc"][..], &["erp-login --home"][..]);
    for (customised, result, guidance) in [
        (0, text_result(r#"{"code":401,"msg":"expired"}"#), usual),
        (0, text_result(r#"{"msg":"expired","code":"401"}"#), usual),
        (
            0,
            text_result("# API Response\n\n- **code**: {status}\n\n## Original\n\n{\"code\": 401}\n\nEnd."),
            usual,
        ),
        (0, json!({"content": [], "structuredContent": {"code": 401}}), usual),
        (0, merged(text_result("call failed, status: 401, response: no"), json!({"isError": true})), usual),
        (0, text_result(r#"{"code":200,"data":{"code":401}}"#), &[]),
        (0, text_result(r#"{"data":[{"code":401}]}"#), &[]),
        (0, text_result(r#"[{"code":401}]"#), &[]),
        (0, text_result(r#"{"code":4010,"msg":"room 401"}"#), &[]),
        (0, text_result("call failed, status: 4015"), &[]),
        (1, text_result(r#"{"errno":40101}"#), &["erp-login --home", "signed in elsewhere"]),
        (1, text_result(r#"{"errno":"E_AUTH"}"#), other),
        (1, text_result(r#"{"code":40101,"errno":401}"#), &[]),
    ] {
        factory.gateway.answer(result.clone());
        let got = clients[customised].call("queryStock", json!({"orgKey": "tc"}));
        if guidance.is_empty() {
            assert_eq!(got, result);
        } else {
            assert_eq!(got["isError"], true, "{result}");
            has(text(&got), guidance);
            assert!(text(&got).contains(&text(&result)), "{got}");
        }
    }
}

#[cfg(unix)]
#[test]
fn the_login_command_can_be_pasted_into_a_shell() {
    let mut factory = Factory::new();
    let (folder, key) = ("a \"b\" $HOME `c` 文!", "k; d");
    factory.org("wms")["key"] = json!(key);
    factory.config["loginCommand"] = json!("show");
    factory.world.write(format!("{folder}/config.json"), factory.config.to_string());
    let mut client = Client::open(factory.world.bare(&["--home"]).arg(factory.world.path(folder)));
    let guidance = client.refused("deleteBin", json!({"orgKey": key}));
    let command = guidance[guidance.find("show --home").unwrap()..].lines().next().unwrap();
    let script = format!("show() {{ printf '%s\\n' \"$@\"; }}; {command}");
    let run = Run::of(factory.world.command("sh").args(["-c", &script]), "");
    assert_eq!(run.exits(0), format!("--home\n{}\n--org\n{key}\n", factory.world.path(folder).display()));
}

#[cfg(windows)]
#[test]
fn the_login_command_can_be_pasted_into_cmd() {
    for (folder, key) in [("a & b 文", "k; d"), ("$a “文”", "k")] {
        let mut factory = Factory::new();
        factory.org("wms")["key"] = json!(key);
        factory.config["loginCommand"] = json!("npx --print");
        factory.world.write(format!("{folder}/config.json"), factory.config.to_string());
        let mut client = Client::open(factory.world.bare(&["--home"]).arg(factory.world.path(folder)));
        let guidance = client.refused("deleteBin", json!({"orgKey": key}));
        assert_eq!(guidance.contains("[PowerShell] "), folder.contains('$'), "{guidance}");
        let line = guidance[guidance.rfind("npx --print").unwrap()..].lines().next().unwrap();
        let path = crate::windows::install_node(&factory.world);
        let run = Run::of(crate::windows::cmd(&factory.world, line).env("PATH", path), "");
        let home = factory.world.path(folder).display().to_string().replace('\\', "/");
        assert_eq!(parse(run.exits(0)), json!(["--home", home, "--org", key]));
    }
}

#[test]
fn texts_are_chinese_when_the_config_is() {
    let factory = Factory::new();
    factory.log_in("tc", &[]);
    for (more, description, guidance) in [
        (json!({}), "organization", "captcha"),
        (json!({"language": "zh"}), "查询 MES 的组织", "验证码"),
        (json!({"systemName": "ERP 中台", "tenantLabel": "租户"}), "查询 ERP 中台的租户", "验证码"),
        (json!({"systemName": "ERP 中台", "language": "en"}), "organization", "captcha"),
    ] {
        let mut client = factory.serve(more);
        has(&client.listed("login")["description"], &[description]);
        has(client.refused("queryStock", json!({})), &[guidance]);
    }
}

#[test]
fn login_and_status_show_who_is_logged_in_and_no_token() {
    let factory = Factory::new();
    factory.log_in("tc", &["tc", "sz"]);
    let mut command = factory.command(json!({"headers": {"Authorization": "Bearer gateway-secret"}}));
    let run = factory.world.run(&["--status"]);
    has(run.exits(0), &[env!("CARGO_PKG_VERSION"), "config.json", &factory.gateway.url(), "tc-mes", "erp2"]);
    assert_eq!(factory.gateway.requests("tools/list").len(), 0, "--status contacts nothing");
    let status = Client::open(&mut command).ok_json("login", json!({"password": "x"}));
    let printed = parse(factory.world.run(&["--status", "--json"]).exits(0));
    for organizations in [&status["organizations"], &printed["organizations"]].map(items) {
        assert_eq!(column(organizations, "key"), ORGS.map(|org| org.0));
        let logged_in = organizations.iter().filter(|org| org["state"] == "logged in");
        assert_eq!(column(&logged_in.cloned().collect::<Vec<_>>(), "key"), ["tc", "sz"]);
    }
    lacks(format!("{status}{printed}{}", run.both()), &["token-of", "gateway-secret"]);
    assert_eq!(factory.gateway.calls(), 0, "the route's own login is never called");
}

#[test]
fn an_echoed_token_is_masked_and_kept_out_of_every_file() {
    let factory = Factory::new();
    let mut command = factory.command(json!({"auditLog": "out/audit.jsonl", "logLevel": "debug"}));
    factory.world.write("out/audit.jsonl", "");
    let mut client = Client::open(command.args(["--record", "out/recorded"]));
    factory.gateway.answer(text_result(&json!({"you sent": token("sz"), "rows": 3}).to_string()));
    let result = client.ok_json("queryStock", json!({"orgKey": "sz", "sku": "A"}));
    assert_eq!(result["rows"], 3);
    client.finish();
    has(factory.world.read("out/audit.jsonl"), &["\"sz\""]);
    lacks(
        format!("{result}{}{}{}", client.stderr(), factory.world.dump("out"), factory.world.dump("cache")),
        &["token-of"],
    );

    let mut replay = Client::open(&mut factory.world.bare(&["out/recorded/config.json"]));
    assert_eq!(replay.names(), factory.serve(json!({})).names());
    assert_eq!(replay.ok_json("queryStock", json!({"orgKey": "sz", "sku": "A"})), result);
    replay.refused("queryStock", json!({"orgKey": "sz2", "sku": "A"}));
    assert_eq!(factory.gateway.calls(), 1);
}

#[test]
fn the_home_is_the_first_that_was_named() {
    let world = World::new();
    for (folder, key) in [
        ("flag", "flag"),
        ("multi", "multi"),
        ("old", "old"),
        (".erp-mcp-login", "named"),
        (".mes-mcp-login", "default"),
    ] {
        let org = merged(world.fixture("f", tools(&["t"])), json!({"key": key}));
        world.write(format!("{folder}/config.json"), json!({"orgs": [org]}).to_string());
    }
    world.write(".mcp-funnel.json", r#"{"servers":{}}"#);
    let variables = [("MCP_BRIDGE_HOME", "old"), ("MCP_MULTI_HOME", "multi")];
    for (arguments, set, key) in [
        (&["--home", "flag", "--name", "erp"][..], 2, "flag"),
        (&["--name", "erp"], 2, "multi"),
        (&["--name", "erp"], 1, "old"),
        (&["--name", "erp"], 0, "named"),
        (&[], 0, "default"),
    ] {
        let mut client = Client::open(world.bare(arguments).envs(variables[..set].iter().copied()));
        assert_eq!(choices(&mut client, "t"), [key]);
        assert_eq!(client.listed("login").to_string().contains(".mcp-funnel.json"), key == "default");
    }
    let tools = Client::open(&mut world.bare(&["--name", "absent"])).tools();
    assert_eq!(tools.len(), 1, "nothing else is tried");
    has(&tools[0]["description"], &[".absent-mcp-login"]);
}

#[test]
fn a_token_is_masked_in_whatever_a_route_says() {
    let mut factory = Factory::new();
    let route = factory.world.backend("route", Wire::Stream, json!({}));
    factory.org("wms")["gateway"] = route.entry["url"].clone();
    let mut client = factory.serve(json!({"paths": ["wms"]}));
    let said = format!("got {}", token("wms"));
    let steps = json!([
        ["notify", "notifications/message", {"level": "error", "data": said}],
        ["notify", "notifications/progress", {"progressToken": 1, "progress": 1, "message": said}],
        ["line", said],
        ["error", {"code": -32000, "message": said, "data": {"detail": said}}],
    ]);
    let reply = client.request(
        "tools/call",
        json!({"name": "act", "arguments": {"do": steps}, "_meta": {"progressToken": 1}}),
    );
    let status = client.ok("login", json!({}));
    client.finish();
    has(&reply, &["got ***"]);
    lacks(format!("{reply}{status}{}{}", json!(client.inbox), client.stderr()), &["token-of"]);
}
