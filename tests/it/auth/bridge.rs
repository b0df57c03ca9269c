//! The bridge with a stored login, and without one.

use super::provider::SECRET;
use super::*;

const ACT: &str = "hosted__act";

impl Scene {
    fn open(&self) -> Client {
        Client::open(&mut self.world.bridge())
    }

    fn hint(&self) -> String {
        let program = if cfg!(windows) { program() } else { program().canonicalize().unwrap() };
        format!("{} --config {} login hosted", program.display(), self.world.path("config.json").display())
    }

    fn calls(&self) -> usize {
        self.provider.requests("/mcp").iter().filter(|request| request.body.contains("tools/call")).count()
    }

    fn refreshes(&self) -> usize {
        self.provider
            .requests("/token")
            .iter()
            .filter(|request| request.body.contains("refresh_token"))
            .count()
    }
}

#[test]
fn without_a_login_every_way_in_gives_the_command() {
    let scene = Scene::new(json!({}));
    let (mut client, hint) = (scene.open(), scene.hint());
    has(client.refused(ACT, json!({})), &["needs a login", &hint]);
    has(client.ok_json("search_tools", json!({"query": "act"}))["note"].as_str().unwrap(), &[&hint]);
    assert_eq!(client.health("hosted")["loginCommand"], hint);
    has(scene.world.run(&["check"]).exits(1), &[&hint]);
}

#[test]
fn after_a_login_the_server_joins_without_a_restart() {
    let scene = Scene::new(json!({}));
    let mut clients = [(); 4].map(|()| scene.open());
    for client in &mut clients {
        // Enough failures to use up the forced refreshes, and to make a backoff long.
        for _ in 0..12 {
            client.refused(ACT, json!({}));
        }
    }
    scene.log_in(&["hosted"]).exits(0);
    let [calling, searching, asking, listing] = &mut clients;
    assert_eq!(calling.ok(ACT, json!({})), "done");
    assert_eq!(searching.search(json!({"query": "act"})), [ACT]);
    assert_eq!(asking.health("hosted")["state"], "ready");
    has(listing.names().join(" "), &[ACT]);
}

#[test]
fn a_logout_stops_the_token_and_a_login_brings_the_server_back() {
    let scene = Scene::logged_in(json!({}));
    let mut client = scene.open();
    client.ok(ACT, json!({}));
    // The provider goes on taking the token.
    scene.run(&["logout", "hosted"]).exits(0);
    has(client.refused(ACT, json!({})), &[&scene.hint()]);
    scene.log_in(&["hosted"]).exits(0);
    client.ok(ACT, json!({}));
}

#[test]
fn another_login_is_used_at_once_and_listed_again() {
    let scene = Scene::logged_in(json!({}));
    let mut client = scene.open();
    client.ok(ACT, json!({}));
    scene.log_in(&["hosted"]).exits(0);
    client.ok(ACT, json!({}));
    assert_eq!(scene.calls(), 2);
    eventually("a list with the new token", || {
        scene.provider.requests("/mcp").into_iter().find(|request| {
            request.body.contains("tools/list")
                && request.header("authorization").is_some_and(|token| token.ends_with("-2"))
        })
    });
}

#[test]
fn a_token_that_is_revoked_early_is_renewed() {
    let scene = Scene::logged_in(json!({}));
    let mut client = scene.open();
    client.ok(ACT, json!({}));
    for round in 1..=2 {
        scene.provider.state().access = None;
        client.ok(ACT, json!({}));
        assert_eq!(scene.refreshes(), round);
    }
}

#[test]
fn a_server_that_refuses_every_token_costs_one_refresh_and_shows_none() {
    let scene = Scene::logged_in(json!({"refusal": {"status": 401}}));
    let mut client = scene.open();
    for _ in 0..4 {
        let refusal = client.refused(ACT, json!({}));
        has(&refusal, &[&scene.hint()]);
        lacks(refusal + &client.status().to_string() + &client.stderr(), &[SECRET]);
    }
    assert_eq!((scene.refreshes(), scene.calls()), (1, 5));
}

#[test]
fn a_call_that_may_have_run_is_not_repeated() {
    let scene = Scene::logged_in(json!({"refusal": {"status": 401, "underId": true}}));
    scene.open().refused(ACT, json!({}));
    assert_eq!((scene.refreshes(), scene.calls()), (1, 1));
}

#[test]
fn missing_scopes_are_in_the_command() {
    let challenge = r#"Bearer error="insufficient_scope", scope="write $(x)""#;
    let scene = Scene::logged_in(json!({"refusal": {"status": 403, "challenge": challenge}}));
    // No quoting keeps that scope from running in both cmd and PowerShell.
    let command = if cfg!(windows) {
        "login --scope write hosted"
    } else {
        "login --scope write --scope '$(x)' hosted"
    };
    has(scene.open().refused(ACT, json!({})), &["more scope", command]);
    assert_eq!((scene.refreshes(), scene.calls()), (0, 1));
}

#[test]
fn a_login_that_has_ended_is_not_tried_again_until_there_is_another() {
    let scene = Scene::logged_in(json!({}));
    let mut client = scene.open();
    client.ok(ACT, json!({}));
    scene.provider.set("tokenStatus", json!(400));
    scene.provider.set("tokenError", json!({"error": "invalid_grant"}));
    scene.expire();
    for _ in 0..3 {
        has(client.refused(ACT, json!({})), &["invalid_grant", &scene.hint(), "not sent"]);
    }
    assert_eq!(scene.refreshes(), 1);
    scene.provider.state().script = json!({});
    scene.log_in(&["hosted"]).exits(0);
    client.ok(ACT, json!({}));
}

#[test]
fn a_name_that_has_come_to_mean_another_url_gives_no_token_to_the_old_one() {
    let (scene, other) = (Scene::logged_in(json!({})), Provider::start(json!({})));
    let mut client = scene.open();
    client.ok(ACT, json!({}));
    scene.expire();
    scene.configure(json!({"url": other.url("/mcp")}));
    let mut login = scene.begin_login(&["hosted"]);
    visit(&other.approve(&login.link().unwrap()));
    login.finish().exits(0);
    has(client.refused(ACT, json!({})), &["restart the bridge"]);
    assert_eq!(scene.calls(), 1);
}

#[test]
fn client_credentials_need_no_login_and_see_the_bridges_variables() {
    let scene = Scene::new(json!({}));
    let oauth = json!({"grantType": "client_credentials", "clientId": "ci", "clientSecret": "${CI_SECRET}"});
    scene.configure(json!({"oauth": oauth}));
    Client::open(scene.world.bridge().env("CI_SECRET", "open-sesame")).ok(ACT, json!({}));
}

#[test]
fn a_headers_command_wins_and_may_be_token_itself() {
    let scene = Scene::logged_in(json!({}));
    let config = scene.world.path("config.json");
    scene.configure(json!({"headersCommand": [program(), "--config", config, "token", "hosted"]}));
    scene.open().ok(ACT, json!({}));
    scene.configure(json!({"headersCommand": [program(), "--version"]}));
    has(scene.open().refused(ACT, json!({})), &["`headersCommand` failed"]);
}

#[test]
fn a_bridge_alone_serves_open_servers_and_says_what_to_install() {
    let (scene, open) = (Scene::new(json!({})), Server::start(list_act));
    let servers = json!({"hosted": {"url": scene.provider.url("/mcp")}, "open": {"url": open.url("/mcp")}});
    scene.world.configure(json!({"servers": servers}));
    #[cfg(windows)]
    let alone = crate::windows::install(&BRIDGE, &scene.world.path("alone"));
    // A copy could not be run while a child of another test holds it open for writing.
    #[cfg(unix)]
    let alone = {
        let link = BRIDGE.with_file_name(format!("alone-{}/mcp-multi-bridge", std::process::id()));
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        fs::hard_link(&*BRIDGE, &link).unwrap();
        link
    };
    let run = |tool| {
        let mut command = scene.world.command(&alone);
        Run::of(command.arg("--config").arg(scene.world.path("config.json")).args(["call", tool]), "")
    };
    let (served, refused) = (run("open__act"), run(ACT));
    #[cfg(unix)]
    fs::remove_dir_all(alone.parent().unwrap()).unwrap();
    has(served.exits(0), &["done"]);
    has(refused.both(), &["install mcp-multi-auth", "login hosted"]);
}

#[cfg(windows)]
#[test]
fn the_login_command_can_be_pasted_into_cmd() {
    use crate::windows::{cmd, install};

    for (name, has_one_line) in [("知识 库 & it's", true), ("$wiki “新” \"x\"", false)] {
        let scene = Scene::new(json!({}));
        let folder = scene.world.path(r"Program Files (x86)\我的 工具");
        let bridge = install(&BRIDGE, &folder);
        install(&program(), &folder);
        let config = json!({"servers": {name: {"url": scene.provider.url("/mcp")}}});
        let config = scene.world.write(r"配置 & 夹\config.json", config.to_string());
        let mut client = Client::open(scene.world.command(bridge).arg(config));
        let hint =
            eventually("the command", || client.health(name)["loginCommand"].as_str().map(String::from));
        assert_eq!(!hint.starts_with("[PowerShell] "), has_one_line, "{hint}");

        let line = hint.rsplit(" [cmd] ").next().unwrap();
        let mut login = Waiting::start(&mut cmd(&scene.world, &format!("{line} --no-browser")));
        let Some(link) = login.link() else { panic!("{line}: {:#?}", login.finish()) };
        visit(&scene.provider.approve(&link));
        has(login.finish().exits(0), &["logged in"]);
        assert_eq!(client.health(name)["state"], "ready");
    }
}
