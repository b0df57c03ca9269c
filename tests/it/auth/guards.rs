//! What is refused. No case here leads to a connection with anything but the test's own servers.

use super::*;

#[test]
fn unfit_metadata_ends_the_login_before_there_is_a_link() {
    for (script, cause) in [
        (json!({"metadata": {"authorization_endpoint": "javascript:void(0)"}}), "not a plain http(s) URL"),
        (json!({"metadata": {"authorization_endpoint": "file:///nowhere"}}), "not a plain http(s) URL"),
        (json!({"metadata": {"token_endpoint": "http://login.invalid/token"}}), "needs HTTPS or loopback"),
        (json!({"metadata": {"registration_endpoint": "http://login.invalid/"}}), "needs HTTPS or loopback"),
        (json!({"metadata": {"code_challenge_methods_supported": ["plain"]}}), "PKCE"),
        (json!({"metadata": {"issuer": "https://login.invalid"}}), "another issuer"),
        (json!({"resource": {"authorization_servers": ["http://login.invalid"]}}), "needs HTTPS or loopback"),
        (json!({"resource": {"resource": "https://other.invalid/mcp"}}), "another resource"),
    ] {
        let run = Scene::new(script).begin_login(&["hosted"]).finish();
        assert_eq!(run.exits(1), "");
        has(run.stderr, &[cause]);
    }
}

#[test]
fn a_resource_must_cover_whole_segments_of_the_url() {
    let scene = Scene::new(json!({}));
    for (path, code) in [("/m", 1), ("/mcp/more", 1), ("/", 0)] {
        scene.provider.set("resource", json!({"resource": scene.provider.url(path)}));
        scene.log_in(&["hosted"]).exits(code);
    }
}

#[test]
fn secrets_follow_no_redirect_and_headers_stay_with_their_server() {
    let (scene, other) = (Scene::new(json!({})), Provider::start(json!({})));
    let target = other.url("/token");
    let redirecting = Server::start(move |_, response| response.header("Location", &target).status(307));
    let endpoints =
        json!({"token_endpoint": redirecting.url("/"), "registration_endpoint": other.url("/register")});
    scene.provider.set("metadata", endpoints);
    scene.configure(json!({"headers": {"X-Key": "gateway-key"}}));
    has(scene.log_in(&["hosted"]).stderr, &["HTTP 307"]);
    assert!(other.requests("/token").is_empty());
    assert_eq!(other.requests("/register")[0].header("x-key"), None);
    assert_eq!(scene.provider.requests("/mcp")[0].header("x-key"), Some("gateway-key"));
}

#[test]
fn a_configured_client_stays_with_its_issuer() {
    let (scene, other) = (Scene::new(json!({})), Provider::start(json!({})));
    let oauth = json!({"grantType": "client_credentials", "clientId": "ci", "clientSecret": "ci-password"});
    scene.configure(json!({"oauth": oauth}));
    scene.token("hosted");
    scene.expire();
    scene.provider.set("resource", json!({"authorization_servers": [other.url("")]}));
    has(scene.run(&["token", "hosted"]).stderr, &["its client belongs to"]);

    scene.run(&["logout", "hosted"]).exits(0);
    scene.configure(json!({"oauth": merged(oauth, json!({"issuer": scene.provider.url("")}))}));
    scene.token("hosted");
    assert!(other.requests("/token").is_empty());
}

#[test]
fn a_token_is_given_only_for_the_url_that_it_is_from() {
    let scene = Scene::logged_in(json!({}));
    let file = scene.file();
    let arguments = ["token", "hosted", "--login-id", file.file_stem().unwrap().to_str().unwrap()];
    scene.run(&arguments).exits(0);
    scene.configure(json!({"url": scene.provider.url("/mcp?project=other")}));
    scene.run(&arguments[..2]).exits(3);
    scene.run(&arguments).exits(2);
}

#[test]
fn a_token_that_no_header_can_hold_is_not_stored() {
    let scene = Scene::new(json!({"token": {"access_token": "a\r\nX-More: b"}}));
    has(scene.log_in(&["hosted"]).stderr, &["no bearer token"]);
    scene.run(&["token", "hosted"]).exits(3);
}

#[test]
fn a_wrong_entry_or_command_names_its_remedy() {
    let scene = Scene::new(json!({}));
    for (oauth, remedy) in [
        (json!({"clientSecret": "password"}), "needs `clientId`"),
        (json!({"clientId": "a", "grantType": "client_credentials"}), "and `clientSecret`"),
        (json!({"scoeps": ["read"]}), "did you mean `scopes`"),
        (json!({"callbackPort": 70_000}), "from 1 to 65535"),
        (json!({"redirectUri": "https://app.invalid/callback"}), "must start with http://localhost"),
    ] {
        scene.configure(json!({"oauth": oauth}));
        has(scene.log_in(&["hosted"]).stderr, &[remedy]);
    }
    for arguments in
        [&[][..], &["token"], &["token", "missing"], &["status", "--scope", "a"], &["status", "--x"]]
    {
        assert_eq!(scene.run(arguments).exits(2), "");
    }
}
