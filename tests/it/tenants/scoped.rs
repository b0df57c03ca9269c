//! Organizations on one route, each with a policy of its own.

use super::*;

/// `tc`, the default, is read-only. `tc2` shares its route.
fn production_and_test() -> Factory {
    let mut factory = Factory::new();
    let offered = ["queryStock", "deleteBin", "wipe"].map(|name| tenant_tool(name, "sku"));
    factory.gateway.offer("tc-mes-mcp-server", json!(offered));
    factory.org("tc")["readOnly"] = json!(true);
    factory.org("tc2")["excludeTools"] = json!(["wipe"]);
    factory.config["paths"] = json!(["tc-mes-mcp-server"]);
    factory
}

#[test]
fn production_is_read_only_and_test_writable_on_one_route() {
    let factory = production_and_test();
    let mut client = factory.serve(json!({"toolOverrides": {"query*": {"readOnly": true}}}));
    assert_eq!(choices(&mut client, "queryStock"), ["tc", "tc2"]);
    assert_eq!(choices(&mut client, "deleteBin"), ["tc2"]);
    let hits = client.ok_json("search_tools", json!({"query": "deleteBin"}));
    assert_eq!(hits["tools"][0]["orgKey"], json!(["tc2"]));
    for arguments in [json!({"orgKey": "tc"}), json!({})] {
        has(client.refused("deleteBin", arguments.clone()), &["does not allow", "readOnly", "tc2"]);
        client.refused("call_tool", json!({"name": "tc-mes__deleteBin", "arguments": arguments}));
    }
    let both = json!({"name": "deleteBin", "orgKey": ["tc2", "tc"]});
    has(client.refused("call_tool", both), &["does not allow", "readOnly"]);
    has(client.refused("wipe", json!({"orgKey": "tc2"})), &["no tool"]);
    assert_eq!(factory.gateway.calls(), 0);
    client.ok("deleteBin", json!({"orgKey": "tc2"}));
    client.ok("queryStock", json!({}));

    has(factory.world.run(&["list", "--all"]).exits(0), &["not for tc (readOnly)", "tc-mes__wipe"]);
    factory.world.run(&["snapshot", "saved"]).exits(0);
    let mut replay = Client::open(&mut factory.world.bare(&["saved/config.json"]));
    assert_eq!(choices(&mut replay, "deleteBin"), ["tc2"]);
    lacks(json!(replay.names()), &["wipe"]);
}

#[test]
fn an_organizations_read_only_rests_on_what_the_route_lists_today() {
    let factory = production_and_test();
    let offer = |tool| factory.gateway.offer("tc-mes-mcp-server", json!([tool]));
    let call = || Run::of(factory.command(json!({})).args(["call", "queryStock"]), "");
    offer(read_only(tenant_tool("queryStock", "sku")));
    call().exits(0);
    offer(tenant_tool("queryStock", "sku"));
    has(call().both(), &["does not allow"]);
    assert_eq!(factory.gateway.calls(), 1);
}

#[test]
fn a_route_without_marks_says_how_to_give_them() {
    let factory = production_and_test();
    let advice = ["no tool is marked read-only", "toolOverrides", "tc-mes__query*"];
    has(Run::of(factory.command(json!({})).arg("check"), "").stderr, &advice);
    has(&factory.serve(json!({})).status()["warnings"], &advice);
}

#[test]
fn an_organization_with_malformed_policy_is_unusable() {
    for (key, value) in
        [("includeTools", json!("query*")), ("readOnly", json!("yes")), ("readonly", json!(true))]
    {
        let mut factory = production_and_test();
        factory.org("tc2")[key] = value;
        let mut client = factory.serve(json!({"toolOverrides": {"query*": {"readOnly": true}}}));
        has(client.refused("queryStock", json!({"orgKey": "tc2"})), &[key]);
        assert_eq!(factory.gateway.calls(), 0);
    }
}
