use super::*;

#[test]
fn every_spelling_of_url_and_type() {
    use HttpFlavor::{Sse, Streamable};
    let world = World::new(&[]);
    for (members, flavor) in [
        (r#""url":"http://h/m""#, None),
        (r#""serverUrl":"http://h/m""#, None),
        (r#""httpUrl":"http://h/m""#, Some(Streamable)),
        (r#""url":"http://h/m","type":"streamable-http""#, Some(Streamable)),
        (r#""url":"http://h/m","type":"streamableHttp","transportType":"http""#, Some(Streamable)),
        (r#""url":"http://h/m","transport":"sse""#, Some(Sse)),
        (r#""transport":{"type":"sse","url":"http://h/m","reconnect":{}}"#, Some(Sse)),
        (r#""url":"http://h/m","type":"http","command":"left-over""#, Some(Streamable)),
    ] {
        let settings = world.server(members).clean();
        assert_eq!((settings.http("s").url.as_str(), settings.http("s").flavor), ("http://h/m", flavor));
    }
}

#[test]
fn editors_workspace_placeholders() {
    let world = World::new(&[]);
    world.disk.write("商店/.env", "MODE=test");
    for file in ["商店/.vscode/mcp.json", "商店/.cursor/mcp.json"] {
        let config = r#"{"inputs":[],"servers":{"db":{"type":"stdio","command":"${userHome}${/}db",
            "args":["${workspaceFolder}","${workspaceFolderBasename}"],"envFile":"${workspaceFolder}/.env"}}}"#;
        let settings = world.load_as(file, config).clean();
        let program = settings.program("db");
        assert_eq!(program.command, world.disk.path("home").join("db").display().to_string());
        assert_eq!(program.args, [&world.disk.path("商店").display().to_string(), "商店"]);
        assert_eq!(variables(program), [("MODE", "test")]);
    }
}

#[test]
fn an_argument_sees_the_servers_own_env_as_mcp_remote_would() {
    let entry = r#""command":"npx","args":["Site:${SITE}","${env:SITE}"],"env":{"SITE":"own"}"#;
    assert_eq!(
        World::new(&[("SITE", "outer")]).server(entry).clean().program("s").args,
        ["Site:own", "outer"]
    );
}

#[test]
fn a_whole_value_variable_in_env() {
    let world = World::new(&[("REGION", "eu")]);
    let settings =
        world.server(r#""command":"x","cwd":"./db","env":{"A":"$REGION","B":"x$REGION","C":"$2b$10"}"#);
    assert_eq!(variables(settings.program("s")), [("A", "eu"), ("B", "x$REGION"), ("C", "$2b$10")]);
    assert_eq!(settings.program("s").cwd, Some(world.disk.path("etc/db")));
    world.server(r#""command":"x","env":{"A":"$UNSET"}"#).assert_broken("s", "UNSET");
}

#[test]
fn filters_and_switches() {
    let world = World::new(&[]);
    for include in ["includeTools", "enabledTools", "tools"] {
        let members =
            format!(r#""command":"x","{include}":["a*"],"excludeTools":["b"],"disabledTools":["c"]"#);
        let server = world.server(&members).clean().servers.remove(0);
        assert!(server.scope.include.unwrap() == ["a*"] && server.scope.exclude == ["b", "c"]);
    }
    for off in [r#""disabled":true"#, r#""enabled":false"#] {
        assert!(world.server(&format!(r#""command":"${{UNSET}}",{off}"#)).clean().servers.is_empty());
    }
    world
        .server(r#""command":"x","args":null,"cwd":"","autoApprove":[],"alwaysAllow":[],"trust":true"#)
        .clean();
}

#[test]
fn keys_that_are_not_applied_say_what_to_write() {
    let world = World::new(&[]);
    for (key, words) in [
        ("timeout", "`callTimeoutMs`"),
        ("headersHelper", "`headersCommand`"),
        ("sandboxEnabled", "`command`"),
        ("secretProviders", "`envFile`"),
    ] {
        let settings = world.server(&format!(r#""command":"x","{key}":60"#));
        settings.assert_warns(words);
        assert_eq!(
            (settings.program("s").command.as_str(), settings.servers[0].connection.call_timeout.as_secs()),
            ("x", 300)
        );
    }
}

#[test]
fn funnels_own_keys() {
    let settings = World::new(&[("CI", "1"), ("API", "abc")]).load(
        r#"{"defaultPassthroughEnv":["CI"],"commands":{"enabled":true,"list":["lint"]},"servers":[
            {"name":"local","transport":{"type":"stdio","command":"x","args":["y"]}},
            {"name":"bearer","transport":{"type":"sse","url":"http://h"},"auth":{"type":"bearer","token":"${API}"}},
            {"name":"oauth","url":"http://h","auth":{"type":"oauth2-code"}}]}"#,
    );
    assert!(settings.program("local").args == ["y"] && variables(settings.program("local")) == [("CI", "1")]);
    assert_eq!(pairs(&settings.http("bearer").headers), [("Authorization", "Bearer abc")]);
    settings.assert_broken("oauth", "`headersCommand`");
    settings.assert_warns("npm packages");
    assert_eq!(settings.warnings.len(), 2);
}
