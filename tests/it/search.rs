//! What a search finds, and what it must not.

use crate::prelude::*;

fn serve(world: &World, tools: Value) -> Client {
    world.serve(json!({"servers": {"erp": world.fixture("erp", tools)}, "toolMode": "layered"}))
}

fn described(name: &str, description: &str) -> Value {
    merged(tool(name, &[]), json!({"description": description}))
}

fn find(client: &mut Client, query: &str) -> Vec<String> {
    client.search(json!({"query": query}))
}

#[test]
fn single_characters_only_rank_unless_the_query_is_one() {
    let world = World::new();
    let tools = json!([described("auditOrder", "审核采购订单"), described("closeOrder", "关闭采购订单")]);
    let mut client = serve(&world, tools);
    for absent in ["报关单", "报 关 单", "关 xylophone"] {
        assert!(find(&mut client, absent).is_empty(), "{absent}");
    }
    assert_eq!(find(&mut client, "关"), ["erp__closeOrder"]);
    assert_eq!(find(&mut client, "订单"), ["erp__auditOrder", "erp__closeOrder"]);
    assert_eq!(find(&mut client, "关掉订单"), ["erp__closeOrder", "erp__auditOrder"]);
    assert_eq!(client.search(json!({"query": {"and": ["关", "订单"]}})), ["erp__closeOrder"]);
}

#[test]
fn long_words_are_compared_whole() {
    let world = World::new();
    let tools =
        json!([described("terms", "Условия пользования"), described("users", "Список пользователей")]);
    let mut client = serve(&world, tools);
    assert_eq!(find(&mut client, "пользователей")[0], "erp__users");
    assert_eq!(client.search(json!({"query": {"and": ["пользования"]}})), ["erp__terms"]);
}

#[test]
fn parameter_descriptions_and_enum_values_are_found_last() {
    let world = World::new();
    let kind = json!({"description": "What to get, such as pods", "enum": ["ingress"]});
    let get = json!({"name": "kubectl", "inputSchema": {"type": "object", "properties": {"kind": kind}}});
    let mut client = serve(&world, json!([get, described("shell", "Opens a shell in a pod")]));
    assert_eq!(find(&mut client, "pods"), ["erp__shell", "erp__kubectl"]);
    assert_eq!(find(&mut client, "ingress"), ["erp__kubectl"]);
}

#[test]
fn a_server_without_tools_is_indexed_beside_one_that_is_down() {
    let world = World::new();
    let servers = json!({"a": world.fixture("a", json!([])), "z": {"fixture": "missing.json"}});
    let mut client = world.serve(json!({"servers": servers, "toolMode": "layered"}));
    assert!(client.search(json!({"query": "anything"})).is_empty());
}
