//! The ways to log in, and what is stored.

use super::provider::SECRET;
use super::*;

#[test]
fn from_login_to_logout() {
    let scene = Scene::new(json!({"tokenStatus": 201, "token": {"expires_in": null}}));
    let refused = scene.run(&["token", "hosted"]);
    assert_eq!(refused.exits(3), "");
    has(refused.stderr, &["not logged in; run: ", "config.json", " login hosted"]);

    lacks(scene.log_in(&["hosted"]).exits(0), &[SECRET]);
    scene.world.assert_private(".mcp-multi-auth");
    has(scene.world.run(&["call", "hosted__act"]).exits(0), &["done"]);
    let status =
        format!("hosted: logged in at {} for read; the login renews itself\n", scene.provider.url(""));
    assert_eq!(scene.run(&["status"]).exits(0), status);
    assert_eq!(scene.provider.state().issued, 1);

    assert_eq!(scene.run(&["logout", "hosted"]).exits(0), "hosted: logged out\n");
    assert_eq!(field(&scene.provider.requests("/revoke")[0].body, "token"), format!("{SECRET}-refresh-1"));
    lacks(scene.world.dump(".mcp-multi-auth"), &[SECRET]);
    scene.run(&["token", "hosted"]).exits(3);
}

#[test]
fn only_the_redirect_of_this_login_ends_the_wait() {
    let scene = Scene::new(json!({}));
    let mut login = scene.begin_login(&["hosted"]);
    let link = login.link().unwrap();
    let stray = format!("{}?code=other&state=other", field(&link, "redirect_uri"));
    has(visit(&stray), &["400 Bad Request"]);
    login.paste(&stray);
    login.line_starting("That address is not from this login").unwrap();
    login.paste(&scene.provider.approve(&link));
    login.finish().exits(0);
    assert_eq!(field(&scene.provider.requests("/token")[0].body, "code"), format!("{SECRET}-code"));
}

#[test]
fn a_denied_login_keeps_the_earlier_one() {
    let scene = Scene::logged_in(json!({}));
    let before = scene.stored();
    let mut login = scene.begin_login(&["hosted", "--scope", "write"]);
    let link = login.link().unwrap();
    login.paste(&format!("/?state={}&error=access_denied&error_description=no%1B[2J", field(&link, "state")));
    let run = login.finish();
    run.exits(1);
    has(run.stderr, &["(access_denied: no [2J)"]);
    assert_eq!(scene.stored(), before);
}

#[test]
fn scopes_add_up() {
    let scene = Scene::new(json!({}));
    scene.log_in(&["hosted", "--scope", "write"]).exits(0);
    let link = scene.begin_login(&["hosted", "--scope", "admin read"]).link().unwrap();
    assert_eq!(field(&link, "scope"), "read write admin");
}

#[cfg(unix)]
#[test]
fn the_opener_gets_the_link_as_one_argument() {
    use std::os::unix::fs::PermissionsExt;

    let scene = Scene::new(json!({}));
    for opener in ["bin/xdg-open", "bin/open"] {
        let path = scene.world.write(opener, "#!/bin/sh\nprintf '%s %s\\n' $# \"$1\" > opened\n");
        fs::set_permissions(path, fs::Permissions::from_mode(0o700)).unwrap();
    }
    let mut login = Waiting::start(scene.command(&["login", "hosted"]).env("PATH", scene.world.path("bin")));
    let link = login.link().unwrap();
    let opened = || fs::read_to_string(scene.world.path("opened")).ok().filter(|text| text.ends_with('\n'));
    assert_eq!(eventually("the opener", opened), format!("1 {link}\n"));
}

#[test]
fn without_a_name_each_server_that_needs_it_gets_a_login_of_its_own() {
    let (scene, open) = (Scene::new(json!({})), Server::start(list_act));
    let url = scene.provider.url("/mcp");
    scene.world.configure(json!({"servers": {"home": {"url": url}, "work": {"url": url},
        "open": {"url": open.url("/mcp")}, "keyed": {"url": url, "headers": {"Authorization": "Bearer key"}},
        "off": {"url": url, "oauth": {"enabled": false}}}}));
    for _ in 0..2 {
        has(scene.log_in(&[]).exits(0), &["home: logged in", "open: asks for no login", "work: logged in"]);
        assert_eq!(scene.provider.state().issued, 2);
    }
    assert_ne!(scene.token("home"), scene.token("work"));
    scene.run(&["token", "keyed"]).exits(2);
}

#[test]
fn a_registered_client_in_each_spelling_proves_itself_in_one_way() {
    let (id, secret) = ("my app", "pass:word+1");
    for (entry, methods) in [
        (json!({"oauth": {"clientId": id, "clientSecret": secret, "scopes": "a b"}}), json!(null)),
        (
            json!({"auth": {"CLIENT_ID": id, "CLIENT_SECRET": secret, "scopes": ["a", "b"]}}),
            json!(["client_secret_basic"]),
        ),
        (
            json!({"oauth": {"enabled": true, "clientId": id, "clientSecret": secret, "scopes": ["a", "b"]}}),
            json!(["client_secret_basic", "client_secret_post"]),
        ),
    ] {
        let scene = Scene::new(json!({"metadata": {"token_endpoint_auth_methods_supported": methods}}));
        scene.configure(entry);
        assert_eq!(scene.log_in(&["hosted"]).stderr, "");
        assert_eq!(scene.stored()["scopes"], json!(["a", "b"]));
        lacks(scene.stored(), &[secret]);
        scene.expire();
        scene.token("hosted");
        for request in scene.provider.requests("/token") {
            let sent = [
                request.header("authorization").unwrap_or_default().into(),
                field(&request.body, "client_secret"),
            ];
            let basic = "Basic bXklMjBhcHA6cGFzcyUzQXdvcmQlMkIx";
            assert_eq!(sent, if methods[1].is_null() { [basic, ""] } else { ["", secret] });
        }
        assert!(scene.provider.requests("/register").is_empty());
    }
}

#[test]
fn a_callback_port_that_is_taken_is_named() {
    let scene = Scene::new(json!({}));
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    scene.configure(json!({"oauth": {"callbackPort": port}}));
    has(
        scene.log_in(&["hosted"]).stderr,
        &[&format!("cannot listen at http://localhost:{port}"), "callbackPort"],
    );
}

#[test]
fn client_credentials_need_no_login() {
    let scene = Scene::new(json!({}));
    scene.configure(json!({"oauth": {"grantType": "client_credentials", "clientId": "ci", "clientSecret": "ci-password"}}));
    has(scene.world.run(&["call", "hosted__act"]).exits(0), &["done"]);
    scene.expire();
    assert_eq!(scene.token("hosted"), format!("Bearer {SECRET}-access-2"));
    assert_eq!(field(&scene.provider.requests("/token")[1].body, "grant_type"), "client_credentials");

    scene.expire();
    scene
        .provider
        .set("tokenError", json!({"error": "invalid_client", "error_description": "not ci-password"}));
    let run = scene.run(&["token", "hosted"]);
    run.exits(1);
    has(&run.stderr, &["invalid_client"]);
    lacks(&run.stderr, &["ci-password"]);
}

#[test]
fn a_login_of_format_1_opens_and_a_later_one_is_left_alone() {
    let world = World::new();
    // Nothing is sent to this URL: the token has no end, and the other cases stop at the file.
    world.configure(json!({"servers": {"wiki": {"url": "https://wiki.invalid/mcp"}}}));
    let run =
        |command| Run::of(world.command(program()).args(["--config", "config.json", command, "wiki"]), "");
    let (file, login) =
        (".mcp-multi-auth/ac4a1b799216da3e77810a7849475937.json", include_str!("format-1.json"));
    world.write(file, login);
    assert_eq!(run("token").exits(0), "{\"Authorization\":\"Bearer stored-access\"}\n");
    world.write(file, &login[..40]);
    run("token").exits(3);
    world.write(file, r#"{"format":2}"#);
    has(run("logout").stderr, &["from a later release"]);
    assert_eq!(world.read(file), r#"{"format":2}"#);
}
