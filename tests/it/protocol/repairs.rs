//! One server never spoils a merged list.

use super::*;

/// A client of one server `m`, whose lists are this raw JSON.
fn serve_raw(world: &World, lists: &[(&str, &str, &str)]) -> Client {
    let on: Value = lists
        .iter()
        .map(|(method, member, raw)| (*method, json!([["result", format!(r#"{{"{member}":{raw}}}"#)]])))
        .collect();
    world.serve(json!({"servers": {"m": world.child("m", json!({"on": on})).entry}, "toolMode": "flat"}))
}

#[test]
fn an_output_schema_stays_only_where_it_is_sure_to_compile() {
    let sound = json!([
        {"type": "string", "pattern": r"^(?:\d{4}|[a-z\-_\u4e00-\u9fa5]+?)\.x$", "format": "date"},
        {"type": ["integer", "null"], "exclusiveMinimum": 0, "x-unit": {"of": "time"}},
        {"type": "string", "nullable": true, "default": null},
        {"anyOf": [{"$ref": "#/$defs/row"}, {"$ref": "#"}]},
    ]);
    let unsound = json!([
        {"pattern": r"(?P<y>\d+)"}, {"pattern": "(?i)a"}, {"pattern": r"a\-b"}, {"pattern": r"[\w-.]"},
        {"type": "long"}, {"minimum": 0, "exclusiveMinimum": true}, {"required": true}, {"nullable": true},
        {"$ref": "#/$defs/gone"}, {"$ref": "#/properties/a"}, {"enum": []}, {"id": "a"},
        {"x-more": {"$anchor": "?"}},
    ]);
    let schema = |a: &Value| json!({"type": "object", "properties": {"a": a}, "$defs": {"row": {}}});
    let all = || items(&sound).iter().chain(items(&unsound)).enumerate();
    let tools: Value =
        all().map(|(at, a)| json!({"name": format!("t{at}"), "outputSchema": schema(a)})).collect();
    let world = World::new();
    let mut client = serve_raw(&world, &[("tools/list", "tools", &tools.to_string())]);
    for (at, a) in all() {
        let (name, expected) = (format!("m__t{at}"), items(&sound).contains(a).then(|| schema(a)));
        assert_eq!(client.listed(&name).get("outputSchema"), expected.as_ref(), "{a}");
        assert_eq!(client.describe(&name)["outputSchema"], schema(a));
    }
}

#[test]
fn a_tool_loses_its_nulls_broken_text_and_references_to_nowhere() {
    let deep = format!("{}{}", "[".repeat(300), "]".repeat(300));
    let tools = format!(
        r##"[{{"name":"a","title":null,"description":"cut \ud83d","icons":[{{"src":"i","sizes":"48x48"}},{{}}],
        "execution":{{"taskSupport":null}},"outputSchema":{{"$id":"shared","type":"object"}},"x-deep":{deep},
        "inputSchema":{{"$schema":null,"required":null,"$defs":{{"a b":{{}}}},"properties":{{
            "p":{{"$ref":"#/$defs/gone","title":"P"}},"q":{{"$ref":"#/$defs/a%20b"}},
            "r":{{"type":"array","items":null,"enum":null,"default":null}}}}}}}},
        {{"name":"b","inputSchema":{{"properties":{{"p":{{"maximum":1e999}},"q":{{"type":"string"}}}}}}}},
        {{"name":"cut\ud83d"}}]"##
    );
    let world = World::new();
    let mut client = serve_raw(&world, &[("tools/list", "tools", &tools.replace('\n', ""))]);
    let properties = json!({"p": {"title": "P"}, "q": {"$ref": "#/$defs/a%20b"},
        "r": {"type": "array", "items": {}, "default": null}});
    let expected = json!({"name": "m__a", "description": "cut \u{fffd}\u{fffd}\u{fffd}", "icons": [{"src": "i"}],
        "execution": {}, "outputSchema": {"type": "object"},
        "inputSchema": {"type": "object", "$defs": {"a b": {}}, "properties": properties}});
    assert_eq!(client.listed("m__a"), expected);
    assert_eq!(client.listed("m__b")["inputSchema"]["properties"], json!({"p": {}, "q": {"type": "string"}}));
    assert_eq!(client.names(), ["bridge_status", "m__a", "m__b"]);
    has(client.status(), &["its name is not valid Unicode"]);
}

#[test]
fn prompts_resources_and_templates_are_repaired_or_left_out() {
    let prompts = r#"[{"name":"p","description":null,"arguments":[{"name":"a","required":"yes"},{}]},
        {"name":"q","arguments":null},{"name":"\udc00"},7]"#;
    let resources = r#"[{"uri":"x://a","name":null,"size":1.5,"mimeType":null,"_meta":[],
        "annotations":{"audience":["user","robot"],"priority":5,"lastModified":"2025-02-29T10:00:00Z"}},
        {"uri":"x://b","name":"b","size":3,"annotations":{"lastModified":"2024-02-29T10:00:00.5+08:00"}},
        {"name":"nowhere"}]"#;
    let templates = r#"[{"uriTemplate":"x://{id}","name":"t\ud83d","title":7}]"#;
    let world = World::new();
    let (prompts, resources) = (prompts.replace('\n', ""), resources.replace('\n', ""));
    let lists = [
        ("prompts/list", "prompts", &*prompts),
        ("resources/list", "resources", &*resources),
        ("resources/templates/list", "resourceTemplates", templates),
    ];
    let expected = [
        json!([{"name": "m__p", "arguments": [{"name": "a"}]}, {"name": "m__q"}]),
        json!([{"uri": "x://a", "name": "x://a", "annotations": {"audience": ["user"]}}, parse(&resources)[1]]),
        json!([{"uriTemplate": "x://{id}", "name": "t\u{fffd}\u{fffd}\u{fffd}"}]),
    ];
    let mut client = serve_raw(&world, &lists);
    for ((method, member, _), expected) in lists.into_iter().zip(expected) {
        assert_eq!(client.result(method, json!({}))[member], expected);
    }
    client.finish();
    has(client.stderr(), &["prompts: item 3 (its name is not valid Unicode)", "item 3 (it has no uri)"]);
}

#[test]
fn an_older_client_gets_only_an_object_as_structured_content() {
    each_pairing(&[Wire::Json], &json!({}), |pair| {
        let mut call = |content: Value, structured: Value| {
            let result = json!({"content": content, "structuredContent": structured}).to_string();
            pair.client.call("m__act", json!({"do": [["result", result]]}))
        };
        let rows = call(json!([]), json!([1, 2]));
        let both = call(text_result("two rows")["content"].clone(), json!([1, 2]));
        let nothing = call(json!([]), json!(null));
        if pair.modern_client {
            assert_eq!(rows["structuredContent"], json!([1, 2]));
        } else {
            assert_eq!(
                [rows, both, nothing],
                [text_result("[1,2]"), text_result("two rows"), json!({"content": []})]
            );
        }
    });
}

#[test]
fn a_tool_with_a_parameter_name_that_model_apis_refuse_is_listed_only_by_name() {
    let long = "p".repeat(65);
    let odd = ["ids[]", "$filter", "工单号", "first name", "", &long];
    let mut tools: Vec<_> =
        odd.iter().enumerate().map(|(at, name)| tool(&format!("odd{at}"), &[name])).collect();
    tools.push(tool("fine", &["a.b-c_9", &long[1..]]));
    for (config, listed) in [
        (json!({}), &["m__fine"][..]),
        (json!({"alwaysVisibleTools": ["m__*"]}), &["m__fine"]),
        (json!({"alwaysVisibleTools": ["m__odd0"]}), &["m__fine", "m__odd0"]),
        (json!({"exposeTools": ["m__odd*", "m__odd1"]}), &["m__odd1"]),
        (json!({"toolMode": "layered", "resident": ["m__odd2"]}), &["m__odd2"]),
        (json!({"toolOverrides": {"m__odd1": {"arguments": {"$filter": "x"}}}}), &["m__fine", "m__odd1"]),
    ] {
        let world = World::new();
        let servers = json!({"m": world.child("m", json!({"tools": tools})).entry});
        let mut client = world.serve(merged(json!({"servers": servers, "toolMode": "flat"}), config));
        client.call("load_toolset", json!({"tools": ["m__odd*"]}));
        let (own, core): (Vec<_>, Vec<_>) =
            client.names().into_iter().partition(|name| name.starts_with("m__"));
        assert_eq!(own, listed);
        has(core.join(" "), &["search_tools", "call_tool"]);
        assert_eq!(client.search(json!({"query": "odd3"}))[0], "m__odd3");
        has(client.ok("call_tool", json!({"name": "m__odd3", "arguments": {"first name": "Li"}})), &["Li"]);
        has(&client.status()["warnings"], &["odd3", "first name", "alwaysVisibleTools"]);
    }
}
