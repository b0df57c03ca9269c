//! What the backend receives in the credential and tenant fields.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::*;

/// An object's members in order, with the repeated keys that `Value` would hide.
fn members(object: &str) -> Vec<(String, Box<RawValue>)> {
    struct All;
    impl<'de> Visitor<'de> for All {
        type Value = Vec<(String, Box<RawValue>)>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    serde_json::Deserializer::from_str(object).deserialize_map(All).unwrap()
}

fn only_member(object: &str, name: &str) -> String {
    let mut found = members(object).into_iter().filter(|(key, _)| key == name);
    let value = found.next().unwrap().1.get().to_owned();
    assert!(found.next().is_none(), "{name} is repeated in {object}");
    value
}

/// A JSON string for the name, with some letters escaped and, perhaps, in the other case.
fn disguise(random: &mut Random, name: &str, recase: bool) -> String {
    let spell = |letter: char| {
        let letter = match recase && random.one_in(3) {
            true => (letter as u8 ^ 0x20) as char,
            false => letter,
        };
        if random.one_in(5) { format!("\\u{:04x}", letter as u32) } else { letter.to_string() }
    };
    format!("\"{}\"", name.chars().map(spell).collect::<String>())
}

#[test]
fn whatever_the_client_sends_the_backend_gets_only_the_chosen_organizations_token_and_id() {
    let factory = Factory::new();
    let mut client = factory.serve(json!({"hiddenArgs": ["token", "orgId", "userId"]}));
    let forged = [
        r#""FORGED""#,
        "666",
        "null",
        r#"{"token":"FORGED"}"#,
        r#"["FORGED"]"#,
        r#""\",\"orgId\":\"FORGED""#,
    ];
    let honest = [r#""a\"b\\""#, "1917043659912705297", "1.50", r#"{"z":1,"orgId":5}"#, r#""料号""#];
    let mut sent = 0;
    for seed in 0..400 {
        let random = &mut Random(seed);
        let (mut fields, mut keys, mut misspelt) = (Vec::new(), Vec::new(), false);
        let chosen = random.pick(&ORGS).0;
        for _ in 0..random.below(7) {
            let (name, recase) = (*random.pick(&["token", "orgId", "userId", "orgKey"]), random.one_in(3));
            let spelt = disguise(random, name, recase);
            let value = if name == "orgKey" {
                let key = if random.one_in(6) { random.pick(&ORGS).0 } else { chosen };
                misspelt |= parse(&spelt) != name;
                keys.push(key);
                disguise(random, key, false)
            } else {
                random.pick(&forged).to_string()
            };
            fields.push(format!("{spelt}{}:{value}", random.text(&[" ", "\t"], 1)));
        }
        let sku = *random.pick(&honest);
        fields.insert(random.below(fields.len() + 1), format!(r#""sku":{sku}"#));
        let arguments = format!("{{{}}}", fields.join(","));
        let reply = match random.below(4) {
            0 => client.call_raw("call_tool", &format!(r#"{{"name":"queryStock","arguments":{arguments}}}"#)),
            1 => client
                .call_raw("call_tool", &json!({"name": "queryStock", "arguments": arguments}).to_string()),
            _ => client.call_raw("queryStock", &arguments),
        };
        let (refused, case) =
            (parse(&reply)["result"]["isError"] == true, format!("seed {seed}: {arguments}"));
        assert_eq!(refused, misspelt || keys.iter().any(|key| *key != keys[0]), "{case}: {reply}");
        if refused {
            continue;
        }
        sent += 1;
        let (key, id, route) = *ORGS.iter().find(|org| org.0 == *keys.first().unwrap_or(&"tc")).unwrap();
        let request = factory.gateway.last_call();
        let arrived = members(&only_member(&only_member(&request.body, "params"), "arguments"));
        let expected =
            [format!("orgId {}", sent_id(id)), format!("sku {sku}"), format!("token \"{}\"", token(key))];
        assert_eq!(sorted(arrived.iter().map(|(key, value)| format!("{key} {value}"))), expected, "{case}");
        assert_eq!(request.path, format!("/mcp-servers/{route}"), "{case}");
    }
    assert_eq!(factory.gateway.calls(), sent);
    assert!(sent > 200, "too few cases got through to prove anything: {sent}");
}

#[test]
fn a_repeated_arguments_key_smuggles_nothing() {
    let factory = Factory::new();
    let mut client = factory.serve(json!({}));
    let forged = r#"{"token":"FORGED","orgId":666}"#;
    for arguments in [
        format!(r#"{{}},"arguments":{forged}"#),
        format!(r#"{forged},"\u0061rguments":{{}}"#),
        format!(r#"{{}},"Arguments":{forged}"#),
    ] {
        client.call_raw("queryStock", &arguments);
    }
    client.ok("queryStock", json!({}));
    for request in factory.gateway.requests("tools/call") {
        lacks(request.body, &["FORGED", "666"]);
    }
}

#[test]
fn the_schema_decides_which_fields_are_set_and_which_are_the_clients() {
    let factory = Factory::new();
    let closed = |name: &str, parameters: &[&str]| {
        let mut tool = tool(name, parameters);
        tool["inputSchema"]["additionalProperties"] = json!(false);
        tool
    };
    let declared = tool("declared", &["TOKEN", "org_key"]);
    factory
        .gateway
        .offer("wms", json!([tool("open", &[]), closed("shut", &[]), closed("half", &["token"]), declared]));
    let mut client = factory.serve(json!({"paths": ["wms"]}));
    let token = token("wms");
    for (tool, given, arrives) in [
        ("open", json!({}), json!({"token": token, "orgId": 31})),
        ("shut", json!({"token": "FORGED", "orgId": 31}), json!({})),
        ("half", json!({"orgKey": "wms", "orgId": 1}), json!({"token": token})),
        (
            "declared",
            json!({"TOKEN": "a", "org_key": "b"}),
            json!({"TOKEN": "a", "org_key": "b", "token": token, "orgId": 31}),
        ),
    ] {
        client.ok(tool, given);
        assert_eq!(factory.gateway.last_arguments(), arrives);
    }
}

#[test]
fn the_fields_can_be_renamed_and_a_wrong_value_closes_every_route() {
    let factory = Factory::new();
    factory.gateway.offer("wms", json!([tool("t", &["authToken", "tenantId", "token"])]));
    let mut client =
        factory.serve(json!({"paths": ["wms"], "credentialField": "authToken", "tenantIdField": "tenantId"}));
    lacks(client.listed("t"), &["authToken", "tenantId"]);
    client.ok("t", json!({"token": "mine", "tenantId": 1, "orgKey": "wms"}));
    assert_eq!(
        factory.gateway.last_arguments(),
        json!({"token": "mine", "authToken": token("wms"), "tenantId": 31})
    );

    factory.serve(json!({"hiddenArgs": []})).ok("queryStock", json!({"token": "FORGED", "orgId": 666}));
    assert_eq!(factory.gateway.last_arguments(), json!({"token": token("tc"), "orgId": 7}));

    let sent = factory.gateway.calls();
    for (key, wrong) in [
        ("credentialField", json!("")),
        ("tenantIdField", json!(["companyId"])),
        ("hiddenArgs", json!("token")),
        ("tokenFile", json!("${UNSET}/tokens.json")),
        ("tokenPointer", json!("orgs/{key}/token")),
        ("currentOrgPointer", json!(1)),
    ] {
        let mut client = factory.serve(json!({key: wrong}));
        client.refused("queryStock", json!({"orgKey": "tc"}));
        has(&client.status()["warnings"], &[key, "no route is reachable"]);
    }
    assert_eq!(factory.gateway.calls(), sent);
}

#[test]
fn a_header_parameter_is_mirrored_after_injection() {
    let mut factory = Factory::new();
    let mut tool = tenant_tool("t", "sku");
    tool["inputSchema"]["properties"]["orgId"] = json!({"type": "integer", "x-mcp-header": "Org"});
    let route = factory.world.backend("route", Wire::Json, json!({"versions": [MODERN], "tools": [tool]}));
    factory.org("wms")["gateway"] = route.entry["url"].clone();
    factory.serve(json!({})).ok("t", json!({"orgKey": "wms", "orgId": 1}));
    assert_eq!(route.posts("tools/call")[0].header("mcp-param-org"), Some("31"));
}

#[test]
fn arguments_that_are_hard_to_read_neither_vanish_nor_change_the_organization() {
    let factory = Factory::new();
    let mut client = factory.serve(json!({}));
    let deep = format!(r#""deep":{}{}"#, "[".repeat(500), "]".repeat(500));
    // Go's decoder takes the Kelvin sign for a k.
    for odd in [r#""\ud800":1"#, r#""a":"\udc00""#, r#""a":1e999"#, &deep, r#""to\u212aen":"FORGED""#] {
        let arguments = format!(r#"{{{odd},"sku":"kept","orgKey":"sz","token":"FORGED"}}"#);
        let wrapped = format!(r#"{{"name":"queryStock","arguments":{arguments}}}"#);
        for (tool, arguments) in [("queryStock", &arguments), ("call_tool", &wrapped)] {
            let before = factory.gateway.calls();
            if client.call_raw(tool, arguments).contains(r#""isError":true"#) {
                assert_eq!(factory.gateway.calls(), before);
            } else {
                has(factory.gateway.last_call().body, &[r#""sku":"kept""#, &token("sz"), r#""orgId":11"#]);
                lacks(factory.gateway.last_call().body, &["FORGED"]);
            }
        }
    }
}
