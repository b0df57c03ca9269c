use std::time::Duration;

use super::*;

#[test]
fn a_child_gets_the_base_then_pass_env_then_its_file_then_its_env() {
    let world = World::new(&[
        ("PATH", "/bin"),
        ("https_proxy", "p"),
        ("AWS_A", "1"),
        ("AWS_B", "1"),
        ("TEAM", "t"),
        ("OTHER_TOKEN", "x"),
    ]);
    world.disk.write("etc/.env", "AWS_B=2\nC=2\nD=2");
    let settings = world.load(
        r#"{"passEnv":["TEAM"],"servers":{"plain":{"command":"x"},"s":{"command":"x","passEnv":["AWS_*"],
            "envFile":".env","env":{"C":3,"E":"${D}","PATH":"${PATH}:/opt","F":null}}}}"#,
    );
    assert_eq!(variables(settings.program("plain")), [("PATH", "/bin"), ("TEAM", "t"), ("https_proxy", "p")]);
    let expected =
        [("AWS_A", "1"), ("AWS_B", "2"), ("C", "3"), ("D", "2"), ("E", "2"), ("PATH", "/bin:/opt")];
    assert_eq!(variables(settings.program("s"))[..6], expected);
    assert_eq!(variables(settings.program("s")).len(), 8);
}

#[test]
fn variable_names_ignore_case_only_on_windows() {
    let given = [("Path", "a"), ("SystemRoot", "r"), ("Aws_Region", "eu")];
    let entry = r#""command":"x","passEnv":["aws_*"],"env":{"PATH":"${PATH};b"}"#;
    let settings = World::on(Platform::Windows, &given).server(entry).clean();
    assert_eq!(
        variables(settings.program("s")),
        [("Aws_Region", "eu"), ("PATH", "a;b"), ("SystemRoot", "r")]
    );
    World::new(&given).server(entry).assert_broken("s", "the variable PATH");
}

#[test]
fn timeouts_come_from_the_server_then_the_top_then_its_kind() {
    let servers = r#""servers":{"a":{"command":"x"},"b":{"url":"http://h"},
        "c":{"command":"x","listTimeoutMs":1000,"callTimeoutMs":2000,"start":"eager","idleTimeoutMs":3000}}"#;
    let seconds = |settings: &Settings| -> Vec<_> {
        let connections = settings.servers.iter().map(|server| &server.connection);
        connections
            .map(|connection| (connection.list_timeout.as_secs(), connection.call_timeout.as_secs()))
            .collect()
    };
    let world = World::new(&[]);
    assert_eq!(seconds(&world.top(servers).clean()), [(120, 300), (10, 300), (1, 2)]);
    let settings = world.top(&format!(r#"{servers},"listTimeoutMs":7000,"callTimeoutMs":8000"#)).clean();
    assert_eq!(seconds(&settings), [(7, 8), (7, 8), (1, 2)]);
    let Endpoint::Process(child) = settings.endpoint("c") else { panic!() };
    assert_eq!((child.eager, child.idle_timeout), (true, Some(Duration::from_secs(3))));
}

#[test]
fn http_settings_are_inherited_and_paths_start_from_the_file() {
    let world = World::new(&[]);
    let settings = world.load(
        r#"{"caFile":"ca.pem","proxy":"proxy.test:3128","servers":{"a":{"url":"https://[::1]:8443/mcp"},
            "b":{"url":"https://h","caFile":"own.pem","proxy":false,"clientCert":"c.pem","clientKey":"k.pem",
                 "headersCommand":["print","--json"],"env":{"SITE":"n"},"headers":{"b":" 2\n","A":1}}}}"#,
    );
    let (a, b, beside) = (settings.http("a"), settings.http("b"), |name| world.disk.path("etc").join(name));
    assert_eq!(
        (&a.ca_file, &a.proxy),
        (&Some(beside("ca.pem")), &ProxyChoice::Url("http://proxy.test:3128".into()))
    );
    assert_eq!((&b.ca_file, &b.proxy), (&Some(beside("own.pem")), &ProxyChoice::Direct));
    assert_eq!(b.client_identity, Some((beside("c.pem"), beside("k.pem"))));
    assert_eq!(pairs(&b.headers), [("A", "1"), ("b", "2")]);
    let printer = b.headers_command.as_ref().unwrap();
    assert!(
        printer.command == "print" && printer.args == ["--json"] && variables(printer) == [("SITE", "n")]
    );
}

#[test]
fn the_protocols_own_headers_cannot_be_set() {
    let headers =
        r#"{"Accept":"a","MCP-Session-Id":"b","Mcp-Param-Org":"c","content-length":"1","X-Site":"d"}"#;
    let settings = World::new(&[]).server(&format!(r#""url":"http://h","headers":{headers}"#));
    assert_eq!((pairs(&settings.http("s").headers), settings.warnings.len()), (vec![("X-Site", "d")], 4));
}

#[test]
fn a_malformed_entry_stays_as_broken() {
    let world = World::new(&[]);
    world.disk.write("etc/bad.env", "A=1\nwhat");
    for (members, words) in [
        ("", "exactly one of"),
        (r#""command":"x","url":"http://h""#, "exactly one of"),
        (r#""command":"x","command":"y""#, "given twice"),
        (r#""command":" ""#, "must not be empty"),
        (r#""command":"x","args":"--read-only""#, "must be a list"),
        (r#""command":"x","args":["a\u0000"]"#, "NUL"),
        (r#""command":"x","env":{"A":"1","A":"2"}"#, "more than once"),
        (r#""command":"x","env":{"A=B":"1"}"#, "`=`"),
        (r#""command":"x","envFile":"absent""#, "does not exist"),
        (r#""command":"x","envFile":"bad.env""#, "line 2"),
        (r#""fixture":7"#, "must be a string"),
        (r#""url":"wss://h""#, "must be a URL"),
        (r#""url":"http://h:port/""#, "must be a URL"),
        (r#""url":"http:///mcp""#, "must be a URL"),
        (r#""url":"http://a","serverUrl":"http://b""#, "contradicts"),
        (r#""url":"http://h","type":"sse","transportType":"http""#, "two types"),
        (r#""url":"http://h","proxy":7"#, "proxy"),
        (r#""url":"http://h","clientKey":"k""#, "`clientCert`"),
        (r#""url":"http://h","headersCommand":"a b""#, "must be a list"),
        (r#""url":"http://h","headers":["A: b"]"#, "must be an object"),
        (r#""url":"http://h","headers":{"A":"b\r\nC: d"}"#, "control characters"),
        (r#""url":"http://h","headers":{"A b":"c"}"#, "HTTP does not allow"),
        (r#""url":"http://h","headers":{"Key":"1","key":"2"}"#, "given twice"),
        (r#""url":"http://h","headers":{"Authorization":"Bearer <密钥>"}"#, "must be ASCII"),
        (r#""url":"http://h","header":{}"#, "did you mean `headers`?"),
    ] {
        world.server(members).assert_broken("s", words);
    }
}

#[test]
fn both_collections_are_read_and_one_name_means_one_server() {
    let settings = World::new(&[]).load(
        r#"{"servers":[{"name":"b","command":"x"},{"name":"two","command":"x"},{"command":"x"}],
            "mcpServers":{"a":{"command":"x"},"a":{"command":"x"},"two":{"command":"y"},"\u001b[2J":{}}}"#,
    );
    assert_eq!(settings.names(), ["a", "b", "two"]);
    assert_eq!(settings.program("a").command, "x");
    settings.assert_broken("two", "more than once");
    settings.assert_warns("`servers[2]` needs a `name`");
    assert!(!settings.warnings.concat().contains('\u{1b}'));
}

#[test]
fn commands_are_one_more_server() {
    let settings = World::new(&[("DIR", "/logs")]).load(
        r#"{"servers":{"commands":{"command":"x"}},"commands":{"bad":{"args":[]},"off":{"disabled":true},
            "grep":{"command":"grep","args":["{word}","${DIR}"],"inputSchema":{"type":"object","default":1.0}}}}"#,
    );
    let Endpoint::Commands(commands) = settings.endpoint("commands") else { panic!() };
    assert_eq!((settings.servers.len(), commands.len()), (1, 1));
    assert_eq!(commands[0].program.args, ["{word}", "/logs"]);
    assert_eq!(commands[0].input_schema.as_deref(), Some(r#"{"type":"object","default":1.0}"#));
    settings.assert_warns("command bad is left out");
    settings.assert_warns("server commands is left out");
}

#[test]
fn a_failure_that_names_a_withheld_variable_gets_a_hint() {
    let variables = [("API_HOST", "hush"), ("REGION", "eu"), ("PASSED", "1"), ("DEBUG", "1"), ("HOME", "/h")];
    let settings = World::new(&variables).server(r#""command":"x","passEnv":["PASSED"]"#);
    let hint = |text| settings.program("s").withheld_hint(text);
    assert_eq!(
        hint("KeyError: 'API_HOST'; 请设置API_HOST").unwrap(),
        "The bridge has API_HOST but did not pass it on; add it to `passEnv`."
    );
    assert!(hint("set $REGION and API_HOST").unwrap().contains("API_HOST, REGION"));
    assert_eq!(hint("DEBUG PASSED HOME UNSET API_HOST_2 region"), None);
}

#[test]
fn withheld_and_desktop_variables_do_not_change_a_programs_hash() {
    use std::hash::{BuildHasher, RandomState};
    let (mut world, state) = (World::new(&[]), RandomState::new());
    let hashes = ["PATH", "REGION", "DISPLAY", "LANG"].map(|name| {
        world.environment.variables.extend([(name.to_owned(), "set".to_owned())]);
        let server = world.server(r#""command":"x""#);
        let program = server.program("s");
        state.hash_one((program.identity(), program.surroundings()))
    });
    assert_eq!(hashes.map(|hash| hash == hashes[0]), [true, true, true, false]);
}
