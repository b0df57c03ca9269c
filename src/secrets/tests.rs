use serde_json::{Value, json};

use super::classify::{Kind, classify};
use super::*;
use crate::protocol::message::Reply;
use crate::random::Random;

fn secrets(values: &[&str]) -> Secrets {
    let mut secrets = Secrets::default();
    for value in values {
        secrets.add(value);
    }
    secrets
}

impl Secrets {
    pub fn mask_error<'a>(&self, text: &'a str) -> Cow<'a, str> {
        Masker::for_text(text, self.in_errors()).text(text)
    }
}

#[test]
fn masks_a_secret_in_every_encoding() {
    let secrets = secrets(&["Bearer ab/cd+ef=密"]);
    for echo in
        ["Bearer ab/cd+ef=密", r"ab\/cd\u002Bef\u003d\u5bc6", r"ab\\\/cd+ef=密", "ab%2Fcd%2bef%3D%E5%AF%86"]
    {
        assert_eq!(secrets.mask(&format!("<{echo}>")), "<***>", "{echo}");
    }
    assert_eq!(secrets.mask("ab/cd+ef"), "ab/cd+ef");
}

#[test]
fn overlapping_secrets_leave_nothing_in_an_error() {
    assert_eq!(secrets(&["abcdef", "defghi", "aa-b"]).mask_error("xabcdefghix aaa-b"), "x***x a***");
}

#[test]
fn data_loses_only_whole_words() {
    let masked = secrets(&["t0k3n"]).mask(r"At0k3n t0k3n1 t0k3n 令牌t0k3n无效 %3Dt0k3n \nt0k3n \u003dt0k3n");
    assert_eq!(masked, r"At0k3n t0k3n1 *** 令牌***无效 %3D*** \n*** \u003d***");
}

#[test]
fn json_keeps_its_numbers_escapes_and_layout() {
    let raw = r#"{"a": "\nabc nabc", "b": 1234, "c": "[ 1234, \"\\nabc 1234\" ]"}"#;
    let masked = secrets(&["nabc", "1234"]).mask_json(raw.into());
    assert_eq!(masked, r#"{"a": "\nabc ***", "b": 1234, "c": "[ 1234, \"\\nabc ***\" ]"}"#);
}

#[test]
fn json_in_a_text_block_stays_valid_whatever_the_secret() {
    let pieces = ["1234", "null", "n", "u0001", "\"", "\\", ",", ":", "\n", "\u{1}", "密", " ", "]"];
    let mut random = Random(7);
    for _ in 0..3000 {
        let secret = random.text(&pieces, 4);
        let [a, b] = [(); 2].map(|()| random.text(&pieces, 3) + &secret + &random.text(&pieces, 3));
        let result =
            json!({"text": json!([1234, null, a, {"b": b}]).to_string(), "isError": random.one_in(2)});
        let reply = mask_reply(Reply::Result(result.to_string().into()), &secrets(&[&secret]), &secrets(&[]));
        let Reply::Result(raw) = reply else { panic!() };
        let outer: Value = serde_json::from_str(&raw).unwrap();
        let inner: Value = serde_json::from_str(outer["text"].as_str().unwrap()).expect(&secret);
        assert_eq!(inner[0], 1234);
    }
}

#[test]
fn values_are_told_by_name_and_shape() {
    let (credential, suspect) = (Some(Kind::Credential), Some(Kind::Suspect));
    let (uuid, hex) = ("550e8400-e29b-41d4-a716-446655440000", "9f86d081884c7d659a2feaa0c55ad015");
    for (name, value, expected) in [
        ("GITHUB_PAT", "ghp_aaaaaaaaaaaaaaaaaaaa", credential),
        ("", "Zk3vQ9xLm2Pw7RtY5uBn8c", credential),
        ("AMAP", hex, credential),
        ("X-App-Key", uuid, credential),
        ("DB_PASSWORD", "Summer2024", credential),
        ("Authorization", "sunshine", credential),
        ("POSTGRES_PASSWORD", "postgres", suspect),
        ("JIRA_PROJECT_KEY", "PLATFORM", suspect),
        ("X-Auth-User", "zhangsan", suspect),
        ("X-App-Key", "20240115", suspect),
        ("X-Tenant", uuid, suspect),
        ("NOTION_DATABASE_ID", hex, suspect),
        ("", "@modelcontextprotocol/server-memory", None),
        ("", "/nix/store/9f86d081884c7d659a2feaa0c55ad015-node", None),
        ("MODEL", "Qwen2.5-72B-Instruct", None),
        ("", "getUserProfileSettingsByName", None),
    ] {
        assert_eq!(classify(name, value), expected, "{name}={value}");
    }
}

#[test]
fn old_tokens_are_forgotten_but_not_the_configs_or_one_in_use() {
    let mut secrets = secrets(&["from-config"]);
    for number in 0..2 * set::MAX_ROTATING {
        secrets.add_rotating(&format!("token-{number}"));
        secrets.add_rotating("in-use");
    }
    assert_eq!(secrets.in_errors().count(), set::MAX_ROTATING + 1);
    assert_eq!(secrets.mask("from-config in-use token-0 token-2047"), "*** *** token-0 ***");
}
