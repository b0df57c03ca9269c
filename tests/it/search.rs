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
