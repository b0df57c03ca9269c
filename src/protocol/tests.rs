use serde_json::{Value, json};

use super::json::{self, Object};
use super::message::{Frame, Kind, Message, guess_id};
use super::{headers, schema};
use crate::random::Random;

const PIECES: [&str; 12] = ["a", "id", "\"", "\\", "/", "{", "]", ",", " ", "\n", "查", "😀"];

fn random_value(random: &mut Random, depth: usize) -> Value {
    match random.below(if depth == 0 { 3 } else { 5 }) {
        0 => json!(random.next()),
        1 => json!(random.text(&PIECES, 6)),
        2 => json!(random.one_in(2).then_some(true)),
        3 => (0..random.below(4)).map(|_| random_value(random, depth - 1)).collect(),
        _ => random_object(random, depth - 1),
    }
}

fn random_object(random: &mut Random, depth: usize) -> Value {
    Value::Object(
        (0..random.below(5)).map(|_| (random.text(&PIECES, 3), random_value(random, depth))).collect(),
    )
}

#[test]
fn raw_objects_agree_with_serde() {
    let mut random = Random(1);
    for _ in 0..2_000 {
        let value = random_object(&mut random, 3);
        let (compact, pretty) = (value.to_string(), format!("{value:#}"));
        assert_eq!(json::compact(&pretty), compact);
        assert_eq!(json::pretty(&compact), pretty);
        let object = Object::parse(&compact).unwrap();
        assert_eq!(object.to_json(), compact);
        for (key, member) in value.as_object().unwrap() {
            assert_eq!(object.get(key), Some(&*member.to_string()), "{key:?} in {compact}");
        }
    }
}

#[test]
fn a_result_keeps_its_bytes_and_its_id_is_found_at_either_end() {
    let mut random = Random(2);
    for id in 0..2_000 {
        let result = format!("{{ \"x\" : {} }}", random_value(&mut random, 3));
        for text in
            [format!(r#"{{"id":{id},"result":{result}}}"#), format!(r#"{{"result":{result}, "id": {id}}}"#)]
        {
            assert_eq!(guess_id(text.as_bytes(), text.as_bytes()), Some(id.to_string()), "{text}");
            let message = Message::parse(text).unwrap();
            assert_eq!((message.answers(), message.raw_body()), (Some(id), &*result));
        }
    }
}

#[test]
fn damaged_messages_never_pass_for_json() {
    let mut random = Random(3);
    for _ in 0..5_000 {
        let mut bytes = json!({"id": 1, "method": "a/b", "params": random_object(&mut random, 2)})
            .to_string()
            .into_bytes();
        let at = random.below(bytes.len());
        bytes[at] = *random.pick(b"\"\\{}[],:\xff\n0");
        let valid = serde_json::from_slice::<&serde_json::value::RawValue>(&bytes).is_ok();
        for message in Frame::parse(bytes).into_messages().into_iter().flatten() {
            assert!(valid && Object::parse(message.raw_body()).is_some());
        }
    }
}

#[test]
fn escaped_and_repeated_keys_are_one_key() {
    let message =
        Message::parse(r#"{"id":"a","method":"tools\/list","params":{"k":1,"\u006b":2,"z":0}}"#.into())
            .unwrap();
    assert_eq!(
        (message.kind(), message.method(), message.body().get("k")),
        (Kind::Request, "tools/list", Some("2"))
    );
    assert_eq!(message.body().with("k", "3").to_json(), r#"{"k":3,"z":0}"#);
    assert_eq!(json::string(r#""a\ud83d""#).unwrap().chars().next(), Some('a'));
}

#[test]
fn structure_ignores_order_and_prose_but_not_parameters_named_like_prose() {
    let structure = |value: Value| schema::structure(&value.to_string());
    let tool = |prose, required: [&str; 2]| json!({"properties": {"description": {"type": "string", "description": prose}}, "required": required});
    assert_eq!(structure(tool("x", ["a", "b"])), structure(tool("y", ["b", "a"])));
    assert_ne!(structure(tool("x", ["a", "b"])), structure(json!({"required": ["a", "b"]})));
}

#[test]
fn repair_lifts_combinators_without_narrowing() {
    let branches = json!([{"properties": {"id": {"type": "integer"}, "tags": {"type": "array"}}, "required": ["id"]}, {"$ref": "#/$defs/b"}]);
    let defs = json!({"b": {"properties": {"id": {"type": "string"}}}});
    let raw = json!({"description": null, "inputSchema": {"anyOf": branches, "$defs": defs}, "outputSchema": {"type": "object", "$ref": "#/nowhere"}}).to_string();
    let mut tool = Object::parse(&raw).unwrap();
    schema::repair_tool(&mut tool, false);
    let properties = json!({"id": {"anyOf": [{"type": "integer"}, {"type": "string"}]}, "tags": {"anyOf": [{"type": "array", "items": {}}, {}]}});
    let repaired: Value = serde_json::from_str(&tool.to_json()).unwrap();
    assert_eq!(repaired, json!({"inputSchema": {"type": "object", "$defs": defs, "properties": properties}}));
}

#[test]
fn header_values_are_encoded_as_the_specification_shows() {
    assert_eq!(headers::encode("us-west1"), "us-west1");
    assert_eq!(headers::encode("Hello, 世界"), "=?base64?SGVsbG8sIOS4lueVjA==?=");
    assert_eq!(headers::encode(" padded "), "=?base64?IHBhZGRlZCA=?=");
    assert_eq!(headers::encode("=?base64?literal?="), "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?=");
}

#[test]
fn equal_values_may_differ_in_spelling_but_not_in_digits() {
    assert!(json::equal(r#"{"a":[7.0,"\u00e9"],"b":1}"#, r#"{ "b": 1, "a": [7, "é"] }"#));
    assert!(!json::equal("[123456789012345678901]", "[123456789012345678902]"));
}

#[test]
fn an_output_schema_stays_only_if_its_references_lead_somewhere() {
    for (reference, stays) in [
        ("#", true),
        ("#/$defs/a~1b", true),
        ("#/anyOf/0", true),
        ("#/$defs/c", false),
        ("other.json#/$defs/a~1b", false),
    ] {
        let output =
            json!({"type": "object", "$defs": {"a/b": {}}, "anyOf": [{"items": {"$ref": reference}}]});
        let raw = json!({"outputSchema": output}).to_string();
        let mut tool = Object::parse(&raw).unwrap();
        schema::repair_tool(&mut tool, false);
        assert_eq!(tool.get("outputSchema").is_some(), stays, "{reference}");
    }
}
