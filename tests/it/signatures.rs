//! One search is enough to call: typed hits, further names, lean definitions and forgiving arguments.

use crate::prelude::*;

fn with_schema(name: &str, schema: Value) -> Value {
    json!({"name": name, "inputSchema": merged(json!({"type": "object"}), schema)})
}

fn edit() -> Value {
    let change = json!({"type": "object", "required": ["newText", "oldText"],
        "properties": {"newText": {"type": "string"}, "oldText": {"type": "string"}, "line": {"type": "integer"}}});
    with_schema(
        "edit",
        json!({"required": ["edits", "path"], "$defs": {"change": change, "idle": {"$ref": "#/$defs/other"}, "other": {}},
            "properties": {
                "dryRun": {"type": "boolean", "default": false},
                "edits": {"type": "array", "items": {"$ref": "#/$defs/change"}},
                "mode": {"anyOf": [{"enum": ["fast", "safe"]}, {"type": "null"}], "default": null},
                "path": {"type": "string"},
                "since": {"type": "string", "description": "The first day, as YYYY-MM-DD. Optional."}}}),
    )
}

const EDIT: [&str; 5] = [
    "edits: {line?: integer, newText: string, oldText: string}[]",
    "path: string",
    "dryRun?: boolean = false",
    "mode?: 'fast'|'safe'",
    "since?: string (YYYY-MM-DD)",
];

fn serve(world: &World, tools: Value) -> (Backend, Client) {
    let mock = world.child("m", json!({"tools": tools, "instructions": "Take care."}));
    let client = world.serve(json!({"servers": {"m": mock.entry}, "toolMode": "layered"}));
    (mock, client)
}

fn params(client: &mut Client, name: &str) -> Value {
    client.ok_json("search_tools", json!({"query": name}))["tools"][0]["params"].take()
}

#[test]
fn a_hit_types_its_parameters_and_marks_what_it_leaves_out() {
    let world = World::new();
    let names: Vec<_> = (0..60).map(|number| format!("option{number:02}")).collect();
    let wide = tool("wide", &names.iter().map(String::as_str).collect::<Vec<_>>());
    let tree = json!({"required": ["node"], "properties": {"node": {"$ref": "#"}, "pick": {"enum": names}}});
    let (_mock, mut client) = serve(&world, json!([edit(), wide, with_schema("tree", tree)]));
    assert_eq!(params(&mut client, "m__edit"), json!(EDIT));
    let wide = params(&mut client, "m__wide");
    let (last, shown) = items(&wide).split_last().unwrap();
    assert_eq!(*last, format!("… {} more", 60 - shown.len()));
    let tree = params(&mut client, "m__tree");
    has(&tree[0], &["node: {node: ", "…"]);
    has(&tree[1], &["pick?: 'option00'|", "|…"]);
}

#[test]
fn no_schema_makes_a_signature_or_a_check_run_away() {
    let world = World::new();
    let mut definitions = json!({});
    for number in 0..300 {
        let next = json!({"$ref": format!("#/$defs/d{}", (number + 1) % 300)});
        let fields: Value = (0..20).map(|field| (format!("f{field}"), next.clone())).collect();
        definitions[format!("d{number}")] = json!({"anyOf": [next, next, {"type": "array", "items": next},
            {"type": "object", "properties": fields}], "allOf": [next, next]});
    }
    let knot =
        json!({"$defs": definitions, "required": ["x", "y"], "properties": {"x": {"$ref": "#/$defs/d0"}}});
    let (_mock, mut client) = serve(&world, json!([with_schema("knot", knot)]));
    assert!(params(&mut client, "m__knot").to_string().len() < 1_000);
    let x = (0..40).fold(json!("1"), |inner, _| json!({"f0": [inner]}));
    let arguments = json!({"x": x, "y": 1, "do": [["result", r#"{"content":[],"isError":true}"#]]});
    client.refused("call_tool", json!({"name": "m__knot", "arguments": arguments}));
}

#[test]
fn more_names_the_next_hits_and_then_the_rest_of_their_backends() {
    let world = World::new();
    let orders: Vec<_> = (0..7).map(|number| format!("order{number}")).chain(["refund".into()]).collect();
    let shop = world.fixture("shop", tools(&orders.iter().map(String::as_str).collect::<Vec<_>>()));
    let servers = json!({"shop": shop, "bulk": world.fixture("bulk", numbered_tools(600))});
    let mut client = world.serve(json!({"servers": servers, "hideTools": ["shop__order6"]}));
    let found = client.ok_json("search_tools", json!({"query": "order"}));
    assert_eq!(found["more"], json!(["shop__order5", "shop__refund"]));
    assert!(client.ok("search_tools", json!({"query": "item"})).len() <= 2_048);

    let (mut names, mut replies) = (Vec::new(), 0);
    loop {
        let page = client.ok_json("search_tools", json!({"system": "bulk", "offset": names.len()}));
        names.extend(
            items(&page["tools"]).iter().map(|hit| &hit["name"]).chain(items(&page["more"])).cloned(),
        );
        replies += 1;
        let Some(note) = page.get("note") else { break };
        has(note, &[&format!("offset {}", names.len())]);
    }
    assert_eq!(
        (json!(names), replies),
        ((0..600).map(|number| format!("bulk__item{number:03}")).collect(), 2)
    );
}

#[test]
fn describe_takes_a_list_drops_unused_definitions_and_instructs_once() {
    let world = World::new();
    let (_mock, mut client) = serve(&world, json!([edit(), tool("other", &[])]));
    let result = client.call("describe_tool", json!({"name": ["m__edit", "m__othr", "m__other"]}));
    let blocks = column(items(&result["content"]), "text");
    assert_eq!((blocks.len(), result.get("isError")), (4, None));
    let used = json!({"change": edit()["inputSchema"]["$defs"]["change"]});
    assert_eq!(parse(&blocks[0])["inputSchema"]["$defs"], used);
    has(&blocks[1], &["no tool", "m__other"]);
    assert_eq!(parse(&blocks[2])["name"], "m__other");
    has(&blocks[3], &["Take care."]);
    lacks(client.ok("describe_tool", json!({"name": "m__other"})), &["Take care."]);
    client.refused("describe_tool", json!({"name": []}));
}

#[test]
fn a_value_is_converted_only_where_the_schema_forbids_it_and_nothing_is_lost() {
    let of = |kind: &str| json!({"type": kind});
    let rows = json!({"type": "array", "items": {"type": "object", "properties": {"n": of("integer")}}});
    let converted = [
        (of("integer"), json!("2"), json!(2)),
        (of("number"), json!("-2.5"), json!(-2.5)),
        (of("boolean"), json!("false"), json!(false)),
        (of("object"), json!("{}"), json!({})),
        (of("string"), json!(42), json!("42")),
        (json!({"anyOf": [of("integer"), of("null")]}), json!("7"), json!(7)),
        (rows, json!("[\n{\"n\": \"1\"}]"), json!([{"n": 1}])),
    ];
    let untouched = [
        (of("integer"), json!("007")),
        (of("integer"), json!("2.5")),
        (of("integer"), json!("1917043659912705297")),
        (of("number"), json!("1e5")),
        (of("object"), json!("[]")),
        (of("string"), json!("2")),
        (of("string"), json!(1.1)),
        (of("string"), json!({})),
        (json!({"type": ["integer", "string"]}), json!("2")),
        (json!({"anyOf": [of("integer"), {"minLength": 1}]}), json!("2")),
        (json!({"anyOf": [{"type": "array", "items": of("integer")}, {}]}), json!(["2"])),
        (json!({"type": "array", "prefixItems": [of("string")], "items": of("integer")}), json!(["2"])),
        (json!({"properties": {"a": of("string")}}), json!("{}")),
    ];
    let cases: Vec<_> = converted
        .into_iter()
        .chain(untouched.map(|(schema, value)| (schema, value.clone(), value)))
        .collect();
    let case_tool = |(number, case): (usize, &(Value, Value, Value))| {
        with_schema(&format!("t{number}"), json!({"properties": {"x": case.0}}))
    };
    let world = World::new();
    let (_mock, mut client) = serve(&world, cases.iter().enumerate().map(case_tool).collect());
    for (number, (schema, given, sent)) in cases.iter().enumerate() {
        let seen =
            client.ok_json("call_tool", json!({"name": format!("m__t{number}"), "arguments": {"x": given}}));
        assert_eq!(seen["arguments"]["x"], *sent, "{schema}");
    }
    assert_eq!(
        client.ok_json("m__t0", json!({"x": "2"}))["arguments"]["x"],
        "2",
        "a direct call is left alone"
    );
    assert_eq!(
        client.ok_json("call_tool", json!({"name": "m__t0", "arguments": ""}))["arguments"],
        json!({})
    );
}

#[test]
fn a_failure_with_a_missing_or_mistyped_field_brings_the_signature() {
    let world = World::new();
    let (_mock, mut client) = serve(&world, json!([edit()]));
    let mut fail = |more| {
        let arguments =
            json!({"path": "a", "edits": [], "do": [["result", r#"{"content":[],"isError":true}"#]]});
        client.refused("call_tool", json!({"name": "m__edit", "arguments": merged(arguments, more)}))
    };
    for (more, fault) in [
        (json!({"edits": [{"oldText": "a"}]}), "edits[0].newText is missing"),
        (json!({"edits": [{"oldText": "a", "newText": []}]}), "edits[0].newText cannot be of type array"),
        (json!({"mode": "slow"}), "mode is not one of"),
    ] {
        has(fail(more), &[fault, &EDIT.join(", ")]);
    }
    assert_eq!(fail(json!({})), "");
}

#[test]
fn a_search_or_a_description_wakes_the_child_and_a_cold_miss_gets_suggestions() {
    let world = World::new();
    let [found, described, idle] = ["found", "described", "idle"].map(|name| world.child(name, json!({})));
    let config = json!({"servers": {"found": found.entry, "described": described.entry, "idle": idle.entry}});
    let mut client = world.serve(config.clone());
    has(client.refused("call_tool", json!({"name": "fuond__act"})), &["found__act"]);
    client.tools();
    client.finish();

    let mut client = world.serve(config);
    client.search(json!({"query": "found__act"}));
    found.awaits(2, "start");
    client.describe("described__act");
    described.awaits(2, "start");
    client.finish();
    assert_eq!(idle.received("start").len(), 1);
}

#[test]
fn the_default_layered_list_fits_4_kb_however_many_backends() {
    let world = World::new();
    let entry = world.fixture("f", json!([read_only(tool("one", &[]))]));
    for count in [1, 8, 14, 33, 300] {
        let entry = merged(entry.clone(), json!({"description": "Does many things. ".repeat(20)}));
        let servers: Value = (0..count).map(|number| (format!("server-{number}"), entry.clone())).collect();
        let bytes =
            json!(world.serve(json!({"servers": servers, "toolMode": "layered"})).tools()).to_string().len();
        assert!(bytes <= 4_096, "{bytes} bytes with {count} backends");
    }
}
