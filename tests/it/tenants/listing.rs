//! Fetching the routes, and merging what they offer.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::*;
use crate::support::http::Server;

const ALL_TOOLS: [&str; 7] =
    ["createInvoice", "deleteBin", "erp__search", "login", "queryStock", "searchRidReport", "sz-mes__search"];

#[test]
fn every_generation_is_listed_once_for_each_route_and_called_for_each_organization() {
    for generation in [Generation::Refusing, Generation::Stepping, Generation::Newest] {
        for version in [OLDER[0], OLDER[3], MODERN] {
            let (factory, case) = (Factory::behind(generation), format!("{generation:?} for {version}"));
            let mut client = Client::open_as(version, &mut factory.command(json!({})));
            assert_eq!(client.names(), ALL_TOOLS, "{case}");
            for (key, id, route) in ORGS {
                client.ok("queryStock", json!({"sku": "A", "orgKey": key}));
                assert_eq!(factory.gateway.last_call().path, format!("/mcp-servers/{route}"), "{case}");
                assert_eq!(
                    factory.gateway.last_arguments(),
                    json!({"sku": "A", "token": token(key), "orgId": sent_id(id)})
                );
                assert_eq!(factory.gateway.last_call().header("authorization"), None);
            }
            assert_eq!(factory.gateway.calls(), 10, "{case}");
            if generation != Generation::Newest || version != OLDER[0] {
                assert_eq!(factory.gateway.requests("tools/list").len(), 5, "{case}");
                assert_eq!(factory.gateway.requests("initialize").len(), 0, "{case}");
            }
        }
    }
}

#[test]
fn a_tool_offers_just_its_organizations_and_hides_the_injected_fields() {
    let factory = Factory::new();
    let mut client = factory.serve(json!({}));
    assert_eq!(choices(&mut client, "queryStock"), sorted(ORGS.map(|org| org.0)));
    assert_eq!(choices(&mut client, "searchRidReport"), ["dev", "lab", "sz", "sz2", "tc", "tc2", "test"]);
    assert_eq!(choices(&mut client, "erp__search"), ["erp", "erp2"]);
    for definition in [client.listed("queryStock"), client.describe("queryStock")] {
        let schema = &definition["inputSchema"];
        assert_eq!(sorted(schema["properties"].as_object().unwrap().keys()), ["orgKey", "sku"]);
        assert_eq!(schema["required"], json!(["sku"]));
    }
    lacks(client.listed("login"), &["password"]);
    lacks(client.ok("search_tools", json!({"query": "stock"})), &["token", "orgId"]);
}

#[test]
fn tools_merge_by_structure_and_not_by_prose_or_order() {
    let schema = |properties: Value, required: Value| json!({"type": "object", "properties": properties, "required": required});
    let (a, b) = (json!({"enum": ["x", "y"]}), json!({"type": "string"}));
    let base = schema(json!({"a": a, "b": b}), json!(["a", "b"]));
    for (other, merges) in [
        (
            schema(
                json!({"a": {"enum": ["y", "x"], "description": "Other words"}, "b": b}),
                json!(["b", "a"]),
            ),
            true,
        ),
        (merged(base.clone(), json!({"title": "Another title"})), true),
        (schema(json!({"a": a, "b": {"type": "number"}}), json!(["a", "b"])), false),
        (schema(json!({"a": a, "b": b}), json!(["a"])), false),
        (schema(json!({"a": {"enum": ["x", "z"]}, "b": b}), json!(["a", "b"])), false),
        // A parameter that is merely named like prose is structure.
        (schema(json!({"a": a, "b": b, "description": b}), json!(["a", "b"])), false),
    ] {
        let factory = Factory::new();
        factory.gateway.offer("erp-api", json!([{"name": "t", "description": "One", "inputSchema": base}]));
        factory.gateway.offer("wms", json!([{"name": "t", "description": "Two", "inputSchema": other}]));
        let names = factory.serve(json!({"paths": ["erp-api", "wms"]})).names();
        assert_eq!(
            names,
            if merges { &["login", "t"][..] } else { &["erp__t", "login", "wms__t"] },
            "{other}"
        );
    }
}

#[test]
fn a_system_is_named_by_its_path_or_by_the_only_routes_instance() {
    let mut factory = Factory::new();
    let named =
        |paths: &[&str]| Client::open(factory.command(json!({"paths": paths})).args(["--name", "warehouse"]));
    named(&["erp-api"]).ok("warehouse__search", json!({"orgKey": "erp"}));
    named(&["erp-api", "wms"]).ok("erp__search", json!({"orgKey": "erp"}));

    factory.gateway.offer("erp-mcp-server", json!([tenant_tool("search", "other")]));
    factory.org("wms")["path"] = json!("/mcp-servers/erp-mcp-server");
    let names = factory.serve(json!({"paths": ["erp-api", "erp-mcp-server"]})).names();
    let searches: Vec<_> = names.iter().filter(|name| name.ends_with("__search")).collect();
    assert_eq!(searches.len(), 2, "{names:?}");
    assert!(searches.iter().any(|name| name.contains("erp") && name.contains("wms")), "{names:?}");
}

#[test]
fn paths_select_routes_and_fail_closed() {
    let wms = &["deleteBin", "login", "queryStock"][..];
    for (config, variables, names) in [
        (json!({"paths": ["/mcp-servers/wms"]}), &[][..], wms),
        (json!({"paths": ["erp-api", "wms"]}), &[("MCP_BRIDGE_PATHS", " wms , nowhere")], wms),
        (json!({}), &[("MES_MCP_PATHS", "wms")], wms),
        (json!({}), &[("MCP_BRIDGE_PATHS", "wms"), ("MES_MCP_PATHS", "erp-api")], wms),
        (json!({"paths": ["mes"]}), &[], &["login"]),
        (json!({"paths": 7}), &[], &["login"]),
    ] {
        let factory = Factory::new();
        let mut client = Client::open(factory.command(config).envs(variables.iter().copied()));
        assert_eq!(client.names(), names, "{variables:?}");
        client.refused("queryStock", json!({"orgKey": "tc"}));
        assert!(factory.gateway.requests("tools/list").iter().all(|request| request.path.ends_with("/wms")));
        if names == wms {
            client.ok("queryStock", json!({}));
            assert_eq!(factory.gateway.last_arguments()["orgId"], 31, "the only one left is the default");
        }
    }
}

#[test]
fn a_failed_route_or_malformed_organization_costs_only_itself() {
    for (key, value) in [
        ("path", json!("/mcp-servers/nowhere")),
        ("path", json!(7)),
        ("gateway", json!("not a url")),
        ("orgId", json!({"id": 31})),
        ("headers", json!(["X-Api-Key"])),
        ("headers", json!({"X-Api-Key": "a\r\nX-Other: b"})),
        ("fixture", json!(false)),
    ] {
        let mut factory = Factory::new();
        factory.org("wms")[key] = value.clone();
        let mut client = factory.serve(json!({}));
        lacks(client.names().join(" "), &["deleteBin"]);
        client.refused("queryStock", json!({"orgKey": "wms"}));
        assert_eq!(factory.gateway.calls(), 0);
        client.ok("queryStock", json!({"orgKey": "erp"}));
        has(client.ok("login", json!({})), &[if value == "/mcp-servers/nowhere" { "404" } else { key }]);
    }
}

#[test]
fn an_organization_may_have_its_own_gateway_or_a_fixture() {
    let (mut factory, second) = (Factory::new(), Gateway::start(Generation::Refusing));
    second.offer("erp-api", catalog("erp-api"));
    factory.org("erp2")["gateway"] = json!(second.url() + "/");
    let fixture = factory.world.fixture("offline", catalog("wms"));
    *factory.org("wms") = merged(fixture, json!({"key": "wms", "orgId": 31, "requiresLogin": false}));
    factory.log_in("tc", &["erp2"]);
    let mut client = factory.serve(json!({}));
    client.ok("createInvoice", json!({"orgKey": "erp2"}));
    assert_eq!(second.last_call().path, "/mcp-servers/erp-api");
    assert_eq!(client.ok("deleteBin", json!({"orgKey": "wms"})), "offline:deleteBin");
    assert_eq!(factory.gateway.calls(), 0);
}

#[test]
fn fetches_run_in_parallel_up_to_the_limit() {
    let (world, running, most) = (World::new(), AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let (seen, paths) = (Arc::clone(&most), Arc::new(Mutex::new(Vec::new())));
    let listed = Arc::clone(&paths);
    let server = Server::start(move |request, response| {
        seen.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
        eventually("five fetches at once", || (seen.load(SeqCst) >= 5).then_some(()));
        std::thread::sleep(Duration::from_millis(10));
        listed.lock().unwrap().push(request.path.clone());
        running.fetch_sub(1, SeqCst);
        list_act(request, response);
    });
    let org = |number: u32| json!({"key": format!("o{number}"), "orgId": number, "path": format!("/r{}", number / 2)});
    world.configure(json!({"gateway": server.url(""), "orgs": (0..120).map(org).collect::<Value>(), "fetchConcurrency": 40}));
    let mut client = Client::open(world.bridge().env("MCP_BRIDGE_FETCH_CONCURRENCY", "5"));
    assert_eq!(choices(&mut client, "act").len(), 120);
    assert_eq!(most.load(SeqCst), 5);
    assert_eq!(sorted(paths.lock().unwrap().iter()), sorted((0..60).map(|number| format!("/r{number}"))));
}

#[test]
fn an_unknown_tool_forces_one_shared_refresh() {
    let factory = Factory::new();
    let mut client = factory.serve(json!({}));
    client.names();
    factory.gateway.offer("wms", json!([tenant_tool("countBins", "zone")]));
    client.ok("countBins", json!({"orgKey": "wms"}));
    client.hears(TOOLS_CHANGED);
    let ids: Vec<_> =
        (0..30).map(|number| client.begin_call(&format!("absent{number}"), json!({}))).collect();
    for id in ids {
        assert_eq!(client.reply(id)["result"]["isError"], true);
    }
    assert!(factory.gateway.requests("tools/list").len() <= 20);
}

#[test]
fn residents_are_the_most_widely_offered_and_reads_win_ties() {
    let core = ["call_tool", "describe_tool", "login", "search_tools"];
    for (variable, value, residents) in [
        ("MCP_BRIDGE_RESIDENT_COUNT", "0", &[][..]),
        ("MCP_BRIDGE_RESIDENT_COUNT", "2", &["queryStock", "searchRidReport"]),
        ("MCP_BRIDGE_RESIDENT_COUNT", "3", &["queryStock", "searchRidReport", "erp__search"]),
        ("MCP_BRIDGE_RESIDENT", "deleteBin, createInvoice", &["deleteBin", "createInvoice"]),
    ] {
        let factory = Factory::new();
        let mut client = Client::open(factory.command(json!({"toolMode": "layered"})).env(variable, value));
        assert_eq!(client.names(), sorted([&core, residents].concat()));
    }
    let factory = Factory::new();
    factory.gateway.offer("wms", numbered_tools(60));
    assert_eq!(factory.serve(json!({})).names().len(), 1 + 3 + 20);
}

#[test]
fn policy_applies_to_each_routes_copy_before_merging() {
    let factory = Factory::new();
    let mut client = factory.serve(json!({"hideTools": ["erp__queryStock", "searchRid*", "sz-mes__search"]}));
    lacks(choices(&mut client, "queryStock").join(" "), &["erp"]);
    for (tool, key) in [
        ("queryStock", "erp"),
        ("erp__queryStock", "erp"),
        ("tc-mes__searchRidReport", "tc"),
        ("search", "sz"),
    ] {
        client.refused(tool, json!({"orgKey": key}));
    }
    assert_eq!(factory.gateway.calls(), 0);

    let vouched = |pattern: &str| factory.serve(json!({"toolOverrides": {pattern: {"readOnly": true}}}));
    let call = json!({"name": "queryStock", "orgKey": "tc"});
    vouched("erp__queryStock").refused("call_read_tool", call.clone());
    vouched("queryStock").ok("call_read_tool", call);
}

#[test]
fn a_routes_tool_takes_over_no_core_tool_and_no_servers_tool() {
    let factory = Factory::new();
    factory.gateway.offer("wms", tools(&["call_tool", "search_tools", "local__x"]));
    let servers = json!({"local": factory.world.fixture("local", tools(&["x"]))});
    let mut client = factory.serve(json!({"paths": ["wms"], "servers": servers, "toolMode": "layered"}));
    let names = client.names();
    assert!(names.windows(2).all(|pair| pair[0] != pair[1]), "{names:?}");
    assert_eq!(client.ok("call_tool", json!({"name": "local__x"})), "local:x");
    assert_eq!(factory.gateway.calls(), 0);
    for name in ["call_tool", "local__x"] {
        client.ok(&format!("wms__{name}"), json!({}));
        assert_eq!(factory.gateway.last_call().json()["params"]["name"], name);
    }
}

#[test]
fn a_second_start_uses_the_cached_routes_under_the_new_config() {
    let mut factory = Factory::new();
    let mut first = factory.serve(json!({}));
    first.names();
    first.finish();
    *factory.org("erp2") =
        merged(factory.org("erp2").take(), json!({"key": "renamed", "orgId": 99, "requiresLogin": false}));
    let mut client = factory.serve(json!({}));
    assert_eq!(choices(&mut client, "createInvoice"), ["erp", "renamed"]);
    client.ok("createInvoice", json!({"orgKey": "renamed"}));
    assert_eq!(factory.gateway.last_arguments(), json!({"orgId": 99}));
    assert_eq!(factory.gateway.requests("tools/list").len(), 5);
}
