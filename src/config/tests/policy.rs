use super::*;

#[test]
fn policy_is_read_in_order_with_its_digits() {
    let settings = World::new(&[("SITE", "n\"1")]).top(
        r#""hideTools":["a"],"exposeTools":[],"alwaysVisibleTools":["b"],"exposeCoreTools":["search_*"],
           "toolsets":{"dev":["git__*"]},"toolOverrides":{"z*":{"readOnly":true,"keywords":["单"]},
           "a*":{"description":"${kept}","arguments":{"id":1917043659912705297,"at":{"site":"${SITE}"}}}}"#,
    );
    let Settings { policy, toolsets, .. } = settings.clean();
    assert!(!policy.closed && policy.hide == ["a"] && policy.always_visible == ["b"]);
    assert_eq!((policy.expose, policy.expose_core), (Some(vec![]), Some(vec!["search_*".to_owned()])));
    assert_eq!(toolsets, [("dev".to_owned(), vec!["git__*".to_owned()])]);
    let [first, second] = &policy.overrides[..] else { panic!() };
    assert!(first.pattern == "z*" && first.read_only == Some(true) && first.keywords == ["单"]);
    assert_eq!(second.description.as_deref(), Some("${kept}"));
    assert_eq!(pairs(&second.arguments), [("id", "1917043659912705297"), ("at", r#"{"site":"n\"1"}"#)]);
}

#[test]
fn malformed_misspelt_or_repeated_policy_closes_everything() {
    let world = World::new(&[]);
    for members in [
        r#""hideTools":"a__*""#,
        r#""hideTools":null"#,
        r#""hideTools":["a",1]"#,
        r#""hideTools":["${UNSET}"]"#,
        r#""hideTools":["a"],"hideTools":["b"]"#,
        r#""hideTool":["a"]"#,
        r#""hidden_tools":["a"]"#,
        r#""excludeTools":["a"]"#,
        r#""readOnly":"true""#,
        r#""readonly":true"#,
        r#""hideResources":"*""#,
        r#""hidePrompt":["a"]"#,
        r#""pinTo":true"#,
        r#""pinTo":"${UNSET}""#,
        r#""pinto":"a""#,
        r#""toolOverrides":[]"#,
        r#""toolOverrides":{"a":{"readOnly":1}}"#,
        r#""toolOverrides":{"a":{"arguments":[]}}"#,
        r#""toolOverrides":{"a":{"args":{"x":1}}}"#,
        r#""toolOverrides":{"a":{"arguments":{"x":"${UNSET}"}}}"#,
        r#""toolOverrides":{"a":{"arguments":{"x":1}},"a":{}}"#,
    ] {
        let settings = world.top(members);
        assert!(settings.policy.closed, "{members}");
        settings.assert_warns("no tool is reachable");
    }
}

#[test]
fn malformed_expose_core_tools_closes_only_the_core_tools() {
    for members in [r#""exposeCoreTools":"*""#, r#""exposeCoreTool":["x"]"#] {
        let policy = World::new(&[]).top(members).policy;
        assert_eq!((policy.closed, policy.expose_core), (false, Some(vec![])));
    }
}

#[test]
fn a_servers_malformed_policy_closes_only_that_server() {
    let world = World::new(&[]);
    for (key, value) in [
        ("includeTools", "\"a\""),
        ("excludeTools", "[null]"),
        ("disabledTools", "{}"),
        ("disabled", "\"yes\""),
        ("disable", "true"),
        ("exclude_tools", "[]"),
        ("blockedTools", "[]"),
        ("readOnly", "1"),
        ("readonly", "true"),
        ("hideResources", "[]"),
    ] {
        let settings = world.server(&format!(r#""command":"x","{key}":{value}"#));
        settings.assert_broken("s", key);
        assert!(!settings.policy.closed);
    }
}

#[test]
fn the_user_bases_direct_tools_are_added_to_the_configs() {
    let world = World::new(&[]);
    world.disk.write("home/.mcp-funnel/.mcp-funnel.json", r#"{"directTools":["a"]}"#);
    let settings = world.top(r#""directTools":["b"]"#).clean();
    assert_eq!(settings.policy.direct, ["a", "b"]);
    assert!(pairs(&settings.as_written).contains(&("directTools", r#"["a","b"]"#)));
}
