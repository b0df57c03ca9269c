//! Refreshing: once for all, and without ever losing the login.

use std::time::{SystemTime, UNIX_EPOCH};

use super::provider::SECRET;
use super::*;

/// The SHA-256 of the first header that the provider's tokens make.
const FIRST_FINGERPRINT: &str = "c64ffdbdf5750e5cdc72408f09ee48375aa140e3757e9eab1c6c08a1501c9877";

#[test]
fn many_who_saw_one_token_refused_cause_one_refresh() {
    let scene = Scene::logged_in(json!({}));
    let ask = |_| Waiting::start(&mut scene.command(&["token", "hosted", "--refused", FIRST_FINGERPRINT]));
    for asking in (0..16).map(ask).collect::<Vec<_>>() {
        has(asking.finish().exits(0), &["-access-2"]);
    }
    let requests = scene.provider.requests("/token");
    assert_eq!(requests.len(), 2);
    assert_eq!(field(&requests[1].body, "resource"), scene.provider.url("/mcp"));
}

#[test]
fn a_failed_refresh_deletes_nothing_and_shows_no_token() {
    let scene = Scene::logged_in(json!({}));
    scene.expire();
    let before = scene.stored();
    for (status, error, code) in [
        (503, "invalid_grant", 1),
        (429, "wait", 1),
        (400, "invalid_grant", 3),
        (200, "bad_refresh_token", 3),
    ] {
        scene.provider.set("tokenStatus", json!(status));
        scene
            .provider
            .set("tokenError", json!({"error": error, "error_description": before["tokens"]["refresh"]}));
        let run = scene.run(&["token", "hosted"]);
        run.exits(code);
        has(&run.stderr, &[error]);
        lacks(run.both(), &[SECRET]);
        assert_eq!(scene.stored(), before);
    }

    // A token that is about to end is still better than none.
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64;
    scene.set_expiry(0, now + 59_000);
    has(scene.token("hosted"), &["-access-1"]);
    scene.provider.set("tokenError", Value::Null);
    has(scene.token("hosted"), &["-access-2"]);
}

#[test]
fn a_refresh_token_that_does_not_rotate_is_kept() {
    let scene = Scene::logged_in(json!({}));
    scene.provider.set("token", json!({"refresh_token": null, "expires_in": "1e300"}));
    for number in ["-access-2", "-access-3"] {
        scene.expire();
        has(scene.token("hosted"), &[number]);
        has(scene.token("hosted"), &[number]);
    }
}

#[cfg(unix)]
#[test]
fn a_refresh_outlives_the_process_group_that_began_it() {
    use std::os::unix::process::CommandExt;

    let scene = Scene::logged_in(json!({}));
    scene.expire();
    scene.provider.set("hold", json!(true));
    let mut asking = Waiting::start(scene.command(&["token", "hosted"]).process_group(0));
    eventually("the rotation", || (scene.provider.state().issued == 2).then_some(()));
    let group = format!("-{}", asking.child.id());
    assert!(Command::new("sh").args(["-c", r#"kill -s KILL -- "$0""#, &group]).status().unwrap().success());
    asking.child.wait().unwrap();
    scene.provider.set("hold", json!(false));
    has(scene.token("hosted"), &["-access-2"]);
}

#[test]
fn sixteen_bridges_share_a_rotating_token_through_expiry_and_kills() {
    let scene = Scene::logged_in(json!({}));
    let open = || Client::open(&mut scene.world.bridge());
    let mut bridges: Vec<_> = (0..16).map(|_| open()).collect();
    let (mut random, mut output) = (Random(17), String::new());
    for round in 1..=6 {
        for bridge in &mut bridges {
            assert_eq!(bridge.ok("hosted__act", json!({})), "done");
        }
        scene.provider.set("hold", json!(true));
        scene.expire();
        let calls: Vec<_> =
            bridges.iter_mut().map(|bridge| bridge.begin_call("hosted__act", json!({}))).collect();
        eventually("the rotation", || (scene.provider.state().issued > round).then_some(()));
        let killed: Vec<_> = bridges.iter().map(|_| random.one_in(3)).collect();
        for (bridge, _) in bridges.iter_mut().zip(&killed).filter(|(_, killed)| **killed) {
            bridge.kill();
        }
        scene.provider.set("hold", json!(false));
        for ((bridge, call), killed) in bridges.iter_mut().zip(calls).zip(killed) {
            output += &bridge.stderr();
            if killed {
                *bridge = open();
            } else {
                assert_eq!(text(&bridge.reply(call)["result"]), "done");
                output += &bridge.status().to_string();
            }
        }
        assert_eq!(scene.provider.requests("/token").len(), round + 1);
    }
    lacks(output + &scene.world.dump("cache"), &[SECRET]);
}
