//! Under default settings, no call reaches an organization that was not meant, or passes for another's.

use super::*;

fn last_block(result: &Value) -> &Value {
    items(&result["content"]).last().unwrap()
}

#[test]
fn once_a_used_default_changes_every_call_needs_an_org_key() {
    let factory = Factory::new();
    let mut client = factory.serve(json!({}));
    // Neither of these goes to the default, so the next login still counts.
    client.ok("queryStock", json!({"orgKey": "sz"}));
    client.refused("deleteBin", json!({}));
    factory.log_in("test", &["test"]);
    client.ok("queryStock", json!({}));
    assert_eq!(factory.gateway.last_arguments()["orgId"], 1);
    for current in ["erp2", "test"] {
        factory.log_in(current, &["test", "erp2"]);
        let refusal = client.refused("queryStock", json!({}));
        has(refusal.lines().next().unwrap(), &["test", "erp2", "orgKey"]);
    }
    assert_eq!(factory.gateway.calls(), 2);
    client.ok("queryStock", json!({"orgKey": "erp2"}));
}

#[test]
fn a_last_block_names_the_default_that_answered() {
    let mut factory = Factory::new();
    factory.org("tc")["name"] = json!("Taicang");
    let answer = text_result(&"row ".repeat(1_000));
    factory.gateway.answer(answer.clone());
    let mut client = factory.serve(json!({}));
    let result = client.call("queryStock", json!({}));
    assert_eq!(items(&result["content"])[..1], *items(&answer["content"]));
    has(&result["content"][1]["text"], &["tc (Taicang)"]);
    assert_eq!(client.call("queryStock", json!({"orgKey": "tc"})), answer);

    let cut = factory.serve(json!({"maxResultChars": 1_000})).call("queryStock", json!({}));
    has(text(&cut), &["read_result"]);
    assert_eq!(last_block(&cut), last_block(&result));

    factory.world.configure(factory.config.clone());
    let run = factory.world.run(&["--record", "tape", "call", "queryStock"]);
    assert_eq!(run.exits(0), text(&answer) + "\n");
    has(&run.stderr, &["tc (Taicang)"]);
    assert_eq!(parse(factory.world.run(&["call", "queryStock", "--json"]).exits(0)), answer);
    let mut replay = Client::open(&mut factory.world.bare(&["tape/config.json"]));
    assert_eq!(replay.call("queryStock", json!({})), result);

    factory.log_in("wms", &["wms"]);
    assert_eq!(factory.serve(json!({})).call("deleteBin", json!({})), answer, "nobody else offers it");
}

#[test]
fn another_organizations_id_is_not_answered_by_the_default() {
    let factory = Factory::new();
    let mut client = factory.serve(json!({}));
    for arguments in [
        json!({"orgId": 12}),
        json!({"orgId": "12"}),
        json!({"ORG_ID": 12.0}),
        json!({"tenant_id": "sz"}),
        json!({"orgIds": [7, 12]}),
        json!({"filter": {"orgId": 12}}),
        json!({"orgKey": "tc", "rows": [{"orgId": 7}, {"orgId": 12}]}),
    ] {
        has(client.refused("queryStock", arguments), &["orgKey"]);
    }
    let beside = client.result("tools/call", json!({"name": "queryStock", "orgId": 12}));
    assert_eq!(beside["isError"], true);
    factory.serve(json!({"paths": ["wms"]})).refused("queryStock", json!({"orgId": 12}));
    assert_eq!(factory.gateway.calls(), 0);
    for arguments in [
        json!({"orgId": 7}),
        json!({"orgId": 999}),
        json!({"tenant_id": "tc"}),
        json!({"orgKey": "tc", "orgId": 12, "tenant_id": "sz"}),
    ] {
        client.ok("queryStock", arguments);
        assert_eq!(factory.gateway.last_arguments(), json!({"token": token("tc"), "orgId": 7}));
    }
}

#[test]
fn copies_that_are_described_differently_show_each_description_and_need_an_org_key() {
    let factory = Factory::new();
    for (route, things) in [("tc-mes-mcp-server", "orders"), ("erp-api", "materials"), ("wms", "warehouses")]
    {
        let mut delete = tenant_tool("deleteBatch", "ids");
        delete["description"] = json!(format!("Delete {things}"));
        delete["inputSchema"]["properties"]["ids"]["description"] = json!(format!("Ids of {things}"));
        delete["annotations"] = json!({"destructiveHint": route == "wms", "openWorldHint": false});
        delete["outputSchema"] = json!({"type": "object", "required": [things]});
        let mut alike = tenant_tool("alike", "sku");
        alike["inputSchema"]["properties"]["orgId"]["description"] = json!(route);
        factory.gateway.offer(route, json!([delete, alike]));
    }
    let mut client = factory.serve(json!({}));
    for definition in [client.listed("deleteBatch"), client.describe("deleteBatch")] {
        assert_eq!(
            definition["description"],
            "[orgKey tc, tc2] Delete orders\n[orgKey erp, erp2] Delete materials\n[orgKey wms] Delete warehouses"
        );
        has(
            &definition["inputSchema"]["properties"]["ids"],
            &["tc2] Ids of orders", "wms] Ids of warehouses"],
        );
        assert_eq!(definition["inputSchema"]["required"], json!(["ids", "orgKey"]));
        assert_eq!(definition["annotations"], json!({"openWorldHint": false}));
        assert_eq!(definition.get("outputSchema"), None);
    }
    for search in [json!({"query": "delete materials"}), json!({"query": "erp__deleteBatch"})] {
        let hit = client.ok_json("search_tools", search)["tools"][0].take();
        has(&hit["summary"], &["materials"]);
        assert_eq!(hit["orgKey"], json!(["erp", "erp2"]));
    }
    has(factory.world.run(&["search", "delete", "warehouses"]).exits(0), &["[orgKey wms] Delete warehouses"]);
    has(client.refused("deleteBatch", json!({"ids": "1"})), &["orgKey", "Delete warehouses"]);
    assert_eq!(factory.gateway.calls(), 0);
    client.ok("deleteBatch", json!({"ids": "1", "orgKey": "wms"}));
    client.ok("tc-mes__deleteBatch", json!({"ids": "1"}));
    client.ok("alike", json!({}));
}

#[test]
fn an_id_that_a_float_would_damage_is_sent_as_a_string_and_still_replays() {
    for (id, schema, is_quoted) in [
        (1834567890123456789_u64, json!({"type": "integer"}), true),
        (1 << 53, json!({"type": "integer"}), true),
        ((1 << 53) - 1, json!({"type": "integer"}), false),
        (1_000_000, json!({}), true),
        (1_234_567, json!({"type": "string"}), true),
        (999_999, json!({}), false),
    ] {
        let mut factory = Factory::new();
        factory.org("wms")["orgId"] = json!(id);
        let tool = json!({"name": "t", "inputSchema": {"type": "object", "properties": {"orgId": schema}}});
        factory.gateway.offer("wms", json!([tool]));
        Run::of(factory.command(json!({"paths": ["wms"]})).args(["--record", "tape", "call", "t"]), "")
            .exits(0);
        let expected = if is_quoted { json!(id.to_string()) } else { json!(id) };
        assert_eq!(factory.gateway.last_arguments()["orgId"], expected);
        assert_eq!(parse(&factory.world.read("tape/wms.json"))["calls"][0]["arguments"]["orgId"], id);
        Run::of(&mut factory.world.bare(&["--config", "tape/config.json", "call", "t"]), "").exits(0);
    }
}

#[test]
fn a_tenant_id_that_the_bridge_does_not_set_is_refused_and_reported() {
    for (parameters, more, is_refused) in [
        (&["tenantId"][..], json!({}), true),
        (&["ORG_ID"], json!({}), true),
        (&["orgId", "tenantId"], json!({}), true),
        (&["tenantId"], json!({"hiddenArgs": ["tenantId"]}), true),
        (&["orgId", "tenantId"], json!({"hiddenArgs": ["tenantId"]}), false),
        (&["tenantId"], json!({"tenantIdField": "tenantId"}), false),
        (&["tenantId", "orgId"], json!({"tenantIdField": "tenantId"}), false),
    ] {
        let factory = Factory::new();
        factory.gateway.offer("erp-api", json!([tool("t", parameters)]));
        let mut client = factory.serve(merged(more, json!({"paths": ["erp-api"]})));
        let result = client.call("t", json!({"orgKey": "erp"}));
        let check = factory.world.run(&["check"]);
        check.exits(is_refused.into());
        assert_eq!(factory.gateway.calls(), usize::from(!is_refused), "{parameters:?}");
        if is_refused {
            for said in [text(&result), check.both()] {
                has(said, &[&format!("tenantIdField to {:?}", parameters.last().unwrap())]);
            }
        }
    }
}

#[test]
fn check_reports_a_missing_id_and_gives_a_malformed_organization_a_row() {
    let mut factory = Factory::new();
    factory.org("wms").as_object_mut().unwrap().remove("orgId");
    factory.org("lab")["disabled"] = json!(true);
    let run = Run::of(factory.command(json!({})).arg("check"), "");
    lacks(run.exits(0), &["lab"]);
    has(&run.stderr, &["no orgId is set for wms", "deleteBin"]);

    factory.org("sz2")["orgId"] = json!([12]);
    let run = Run::of(factory.command(json!({})).arg("check"), "");
    has(run.exits(1).lines().last().unwrap(), &["sz2", "malformed", "orgId"]);
    let report = parse(factory.world.run(&["check", "--json"]).exits(1));
    assert_eq!(column(items(&report["malformedOrganizations"]), "key"), ["sz2"]);
}

#[test]
fn a_record_is_no_expired_login_and_a_real_one_shows_until_the_token_changes() {
    let factory = Factory::new();
    let mut client = factory.serve(json!({}));
    let state = |client: &mut Client| client.ok_json("login", json!({}))["organizations"][0]["state"].take();
    for record in [
        json!({"code": "401", "name": "Room 401"}),
        json!({"code": 401, "id": 5, "message": "Spindle too hot"}),
        json!({"code": "401", "status": "active"}),
        json!({"code": "401", "success": true, "msg": "created"}),
    ] {
        let result = merged(text_result(&record.to_string()), json!({"structuredContent": record}));
        factory.gateway.answer(result.clone());
        assert_eq!(client.call("queryStock", json!({"orgKey": "test"})), result);
    }
    assert_eq!(state(&mut client), "logged in");
    for envelope in [
        json!({"code": 401, "errMsg": "log in", "data": null, "traceId": "a1"}),
        json!({"code": 401, "success": false, "node": "b2"}),
    ] {
        factory.gateway.answer(text_result(&envelope.to_string()));
        has(client.refused("queryStock", json!({"orgKey": "test"})), &["--org test"]);
    }
    factory.log_in("sz", &["test", "sz"]);
    assert_eq!(state(&mut client), "expired");
    factory.world.write("tokens.json", r#"{"orgs":{"test":{"token":"a-fresh-token"}}}"#);
    assert_eq!(state(&mut client), "logged in");
}

#[test]
fn a_files_only_token_goes_to_the_organization_that_it_is_from() {
    let factory = Factory::new();
    factory.world.write("tokens.json", json!({"current": "tc", "token": token("tc")}).to_string());
    let mut client = factory.serve(json!({"tokenPointer": "/token"}));
    has(client.refused("queryStock", json!({"orgKey": "sz"})), &["{key}", "--org sz"]);
    assert_eq!(factory.gateway.calls(), 0);
    client.ok("queryStock", json!({"orgKey": "tc"}));
}
