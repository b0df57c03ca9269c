//! Which organization a call goes to, and with which headers.

use super::*;

#[test]
fn every_way_of_calling_reaches_the_chosen_organization() {
    let factory = Factory::new();
    let mut client = factory.serve(json!({}));
    for (tool, arguments, key) in [
        ("queryStock", json!({}), "tc"),
        ("tc-mes__queryStock", json!({}), "tc"),
        ("erp__queryStock", json!({"orgKey": "erp2"}), "erp2"),
        ("call_tool", json!({"name": "queryStock"}), "tc"),
        ("call_tool", json!({"name": "queryStock", "orgKey": "sz"}), "sz"),
        ("call_tool", json!({"name": "queryStock", "arguments": {"orgKey": "lab"}}), "lab"),
        ("call_tool", json!({"name": "queryStock", "arguments": r#"{"orgKey":"dev"}"#}), "dev"),
        ("call_tool", json!({"name": "queryStock", "orgKey": "wms", "arguments": {"orgKey": "wms"}}), "wms"),
        ("bridge_tool_request", json!({"tool": "queryStock", "arguments": {"orgKey": "sz2"}}), "sz2"),
    ] {
        client.ok(tool, arguments);
        let id = ORGS.iter().find(|org| org.0 == key).unwrap().1;
        assert_eq!(factory.gateway.last_arguments(), json!({"token": token(key), "orgId": id}));
        assert_eq!(factory.gateway.last_call().json()["params"]["name"], "queryStock");
    }
    factory.world.run(&["call", "queryStock", r#"{"orgKey":"test"}"#]).exits(0);
    assert_eq!(factory.gateway.last_arguments()["orgId"], 1);
}

#[test]
fn a_doubtful_organization_is_refused_with_the_choices_and_nothing_is_sent() {
    let factory = Factory::new();
    let mut client = factory.serve(json!({}));
    for (tool, arguments, words) in [
        ("createInvoice", json!({}), &["erp", "erp2"][..]),
        ("createInvoice", json!({"orgKey": "tc"}), &["erp", "erp2"]),
        ("erp__queryStock", json!({"orgKey": "tc"}), &["erp", "erp2"]),
        ("search", json!({"orgKey": "erp"}), &["erp__search", "sz-mes__search"]),
        ("queryStock", json!({"orgKey": ""}), &["sz2"]),
        ("queryStock", json!({"orgKey": "nobody"}), &["sz2"]),
        ("queryStock", json!({"orgKey": "SZ"}), &["sz2"]),
        ("queryStock", json!({"orgKey": 11}), &["sz2"]),
        ("queryStock", json!({"orgKey": ["sz"]}), &["sz2"]),
        ("queryStock", json!({"org_key": "sz"}), &["orgKey"]),
        ("queryStock", json!({"orgkey": "sz"}), &["orgKey"]),
        ("queryStock", json!({"Org-Key": "sz"}), &["orgKey"]),
        ("call_tool", json!({"name": "queryStock", "org_key": "sz"}), &["orgKey"]),
        ("call_tool", json!({"name": "queryStock", "orgKey": ""}), &["sz2"]),
        (
            "call_tool",
            json!({"name": "queryStock", "orgKey": "sz", "arguments": {"orgKey": "tc"}}),
            &["sz", "tc"],
        ),
    ] {
        has(client.refused(tool, arguments), words);
    }
    for (tool, arguments) in [
        ("queryStock", r#"{"orgKey":"sz","org\u004bey":"tc"}"#),
        ("call_tool", r#"{"name":"queryStock","orgKey":"sz","orgKey":"tc"}"#),
        ("call_tool", r#"{"name":"queryStock","arguments":{"orgKey":"sz"},"arguments":{}}"#),
    ] {
        assert_eq!(parse(&client.call_raw(tool, arguments))["result"]["isError"], true, "{arguments}");
    }
    for current in ["nobody", ""] {
        factory.log_in(current, &["tc", "nobody"]);
        has(client.refused("queryStock", json!({})), &["orgKey"]);
    }
    assert_eq!(factory.gateway.calls(), 0);
}

#[test]
fn a_shared_route_needs_an_id_from_each_organization() {
    let mut factory = Factory::new();
    for key in ["erp2", "wms"] {
        factory.org(key).as_object_mut().unwrap().remove("orgId");
    }
    let mut client = factory.serve(json!({}));
    has(client.refused("queryStock", json!({"orgKey": "erp2", "orgId": 22})), &["orgId"]);
    assert_eq!(factory.gateway.calls(), 0);
    client.ok("queryStock", json!({"orgKey": "wms", "orgId": 22}));
    assert_eq!(factory.gateway.last_arguments(), json!({"token": token("wms")}));
}

#[test]
fn headers_come_from_three_sources_and_the_later_wins() {
    let (mut factory, outsider) = (Factory::new(), Gateway::start(Generation::Stepping));
    outsider.offer("plain", tools(&["act"]));
    factory.org("sz2")["headers"] = json!({"X-THIRD": "org"});
    let more = json!({"headers": {"X-First": "file", "X-Second": "file", "X-Third": "file"},
        "servers": {"plain": {"url": outsider.url() + "/plain"}}});
    for (variable, key, expected) in [
        (r#"{"x-second":"env","x-third":"env"}"#, "sz2", ["file", "env", "org"]),
        (r#"{"x-second":"env","x-third":"env"}"#, "sz", ["file", "env", "env"]),
        ("X-Second: env", "sz", ["file", "file", "file"]),
    ] {
        let mut client = Client::open(factory.command(more.clone()).env("MCP_BRIDGE_HEADERS", variable));
        client.ok("queryStock", json!({"orgKey": key}));
        let custom = |request: Request| {
            sorted(request.headers.iter().filter(|h| h.0.starts_with("x-")).map(|(k, v)| format!("{k} {v}")))
        };
        let names = ["x-first", "x-second", "x-third"];
        assert_eq!(
            custom(factory.gateway.last_call()),
            [0, 1, 2].map(|at| format!("{} {}", names[at], expected[at]))
        );
        assert_eq!(
            client.listed("login").to_string().contains("MCP_BRIDGE_HEADERS"),
            !variable.starts_with('{')
        );
        client.ok("plain__act", json!({}));
        assert_eq!(custom(outsider.last_call()), [] as [&str; 0]);
        assert_eq!(outsider.last_arguments(), json!({}), "a server gets no tenant's token");
    }
}

#[test]
fn a_refused_gateway_key_is_reported_as_that_and_the_next_key_lists_the_route() {
    let mut factory = Factory::new();
    factory.gateway.demand(&["right-gateway-key"]);
    factory.org("erp")["headers"] = json!({"X-Api-Key": "wrong-gateway-key"});
    factory.org("erp2")["headers"] = json!({"X-Api-Key": "right-gateway-key"});
    let mut client = factory.serve(json!({}));
    client.ok("createInvoice", json!({"orgKey": "erp2"}));
    let refusal = client.refused("createInvoice", json!({"orgKey": "erp"}));
    has(&refusal, &["key", "refused", "403"]);
    lacks(&refusal, &["mcp-multi-login", "-gateway-key"]);
    let last = factory.gateway.last_call();
    assert_eq!(last.header("x-api-key"), Some("wrong-gateway-key"), "no call borrows another's key");
    has(client.last_error("wms"), &["key", "refused", "401"]);
}

#[test]
fn a_route_that_wants_a_session_gets_one_for_each_set_of_headers() {
    let world = World::new();
    let route = world.backend("route", Wire::Stream, json!({}));
    let gateway = route.entry["url"].as_str().unwrap().trim_end_matches("/mcp");
    let org = |key: &str| json!({"key": key, "orgId": key, "path": "/mcp", "requiresLogin": false, "headers": {"X-Who": key}});
    let mut client = world.serve(json!({"gateway": gateway, "orgs": [org("a"), org("b")]}));
    for key in ["a", "b", "a", "b"] {
        assert_eq!(client.ok_json("act", json!({"orgKey": key}))["arguments"], json!({"orgId": key}));
    }
    let calls = route.posts("tools/call");
    let sessions = |key| {
        calls
            .iter()
            .filter(move |call| call.header("x-who") == Some(key))
            .filter_map(|call| call.header("mcp-session-id"))
    };
    assert!(sessions("a").all(|session| sessions("b").all(|other| other != session)));
}

#[test]
fn fixed_arguments_are_forced_on_their_own_route_only() {
    let factory = Factory::new();
    let overrides = json!({"wms__queryStock": {"arguments": {"plant": "P1", "orgKey": "wms", "orgId": 99}}});
    let mut client = factory.serve(json!({"toolOverrides": overrides, "hiddenArgs": ["plant"]}));
    client.ok("wms__queryStock", json!({"plant": "P2"}));
    assert_eq!(factory.gateway.last_arguments(), json!({"plant": "P1", "token": token("wms"), "orgId": 31}));
    client.ok("tc-mes__queryStock", json!({"plant": "P2"}));
    assert_eq!(factory.gateway.last_arguments(), json!({"token": token("tc"), "orgId": 7}));
    has(client.refused("queryStock", json!({})), &["wms__queryStock", "tc-mes__queryStock"]);
}

#[test]
fn a_choice_beside_the_arguments_never_falls_to_the_default() {
    let factory = Factory::new();
    let mut client = factory.serve(json!({}));
    for call in
        [json!({"name": "queryStock"}), json!({"name": "call_tool", "arguments": {"name": "queryStock"}})]
    {
        let before = factory.gateway.calls();
        for stray in
            [json!({"org_key": "sz"}), json!({"Arguments": {"orgId": 11}}), json!({"NAME": "deleteBin"})]
        {
            assert_eq!(client.result("tools/call", merged(call.clone(), stray))["isError"], true);
        }
        assert_eq!(factory.gateway.calls(), before);
        client.result("tools/call", merged(call, json!({"orgKey": "sz"})));
        assert_eq!(factory.gateway.last_arguments()["orgId"], 11);
    }
}

#[test]
fn a_recording_keeps_organizations_apart_and_skips_an_expired_login() {
    let factory = Factory::new();
    factory.world.configure(factory.config.clone());
    let call = |key: &str| ["call".into(), "queryStock".into(), json!({"orgKey": key}).to_string()];
    for (key, answer, status) in [("sz", "for sz", 0), ("sz2", "for sz2", 0), ("sz", r#"{"code":401}"#, 1)] {
        factory.gateway.answer(text_result(answer));
        Run::of(factory.world.bridge().args(["--record", "tape"]).args(call(key)), "").exits(status);
    }
    for key in ["sz", "sz2"] {
        let replay = Run::of(factory.world.bare(&["--config", "tape/config.json"]).args(call(key)), "");
        assert_eq!(replay.exits(0), format!("for {key}\n"));
    }
    lacks(factory.world.dump("tape"), &["token-of"]);
}
