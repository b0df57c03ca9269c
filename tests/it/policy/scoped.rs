//! Policy for one server, and for prompts and resources.

use crate::prelude::*;

#[test]
fn one_server_is_read_only_and_list_says_why() {
    let world = World::new();
    let offered = json!([read_only(tool("get", &[])), tool("put", &[]), tool("wipe", &[])]);
    let prod = merged(world.fixture("prod", offered.clone()), json!({"readOnly": true}));
    let test = merged(world.fixture("test", offered), json!({"excludeTools": ["wipe"]}));
    world.configure(json!({"mcpServers": {"prod": prod, "test": test}, "directTools": ["*put"]}));
    world.write(".mcp-funnel/.mcp-funnel.json", r#"{"toolOverrides":{"*":{"readOnly":true}}}"#);
    world.run(&["snapshot", "saved"]).exits(0);
    for config in ["config.json", "saved/config.json"] {
        let run = |arguments: &[&str]| Run::of(world.bare(&["--config", config]).args(arguments), "");
        let all = parse(run(&["list", "--all", "--json"]).exits(0));
        let rules = |key: &str| -> Value {
            items(&all[key]).iter().map(|row| json!([row["name"], row["rule"]])).collect()
        };
        assert_eq!(
            rules("tools"),
            json!([["prod__get", "toolMode"], ["test__get", "toolMode"], ["test__put", "directTools"]])
        );
        assert_eq!(
            rules("unreachable"),
            json!([["prod__put", "readOnly"], ["prod__wipe", "readOnly"], ["test__wipe", "excludeTools"]])
        );
        has(run(&["call", "prod__put"]).both(), &["no tool"]);
    }
}

#[test]
fn a_servers_read_only_rests_on_what_it_lists_today() {
    let world = World::new();
    let mock = world.backend("m", Wire::Stream, json!({"tools": [read_only(tool("act", &[]))]}));
    world.configure(json!({"servers": {"m": mock.with(json!({"readOnly": true}))}}));
    world.run(&["call", "m__act"]).exits(0);
    mock.set("tools", tools(&["act"]));
    world.run(&["call", "m__act"]).exits(1);
    assert_eq!(mock.received("tools/call").len(), 1);
}

#[test]
fn hidden_prompts_and_resources_cannot_be_listed_or_asked_for() {
    let world = World::new();
    let resources =
        |uris: &[&str]| -> Value { uris.iter().map(|uri| json!({"uri": uri, "name": "n"})).collect() };
    let prompts = json!([{"name": "open"}, {"name": "secret"}]);
    let files = world.child(
        "files",
        json!({"prompts": prompts, "resources": resources(&["file:///open/a", "file:///secret/a"]),
        "resourceTemplates": [{"uriTemplate": "user://{id}", "name": "n"}]}),
    );
    let vault =
        world.child("vault", json!({"prompts": prompts, "resources": resources(&["vault://secret"])}));
    world.configure(json!({"servers": {"files": files.entry, "vault": vault.entry},
        "hidePrompts": ["vault__*", "*__secret"], "hideResources": ["vault__*", "file:///secret/*", "files__user://{id}", "f*__file:///d/*", "file:///t/{unlisted}", "bridge://files/file:///q"]}));
    world.run(&["snapshot", "saved"]).exits(0);
    for config in ["config.json", "saved/config.json"] {
        let mut client = Client::open(&mut world.bare(&[config]));
        client.tools();
        assert_eq!(
            column(items(&client.result("prompts/list", json!({}))["prompts"]), "name"),
            ["files__open"]
        );
        assert_eq!(
            column(items(&client.result("resources/list", json!({}))["resources"]), "uri"),
            ["file:///open/a"]
        );
        assert_eq!(client.result("resources/templates/list", json!({}))["resourceTemplates"], json!([]));
        for name in ["files__secret", "vault__open", "vault__unlisted"] {
            has(&client.request("prompts/get", json!({"name": name}))["error"], &["no prompt"]);
        }
        for uri in [
            "vault://secret",
            "bridge://vault/x://y",
            "file:///secret/b",
            "file:///open/../secret/a",
            "FILE:////%73ecret/a",
            "user://7",
            "file://localhost/secret/a",
            "file:///%64//x",
            "file:///t/1",
            "file:///q",
        ] {
            for method in ["resources/read", "resources/subscribe"] {
                has(&client.request(method, json!({"uri": uri}))["error"], &["not found"]);
            }
        }
    }
    lacks(files.journal() + &vault.journal(), &["resources/read", "resources/subscribe", "prompts/get"]);
    Client::open(&mut world.bridge()).result("resources/read", json!({"uri": "file:///open/a"}));

    let mut closed = world.serve(json!({"servers": {"files": files.entry}, "hideResources": "file:*"}));
    assert_eq!(closed.result("resources/list", json!({}))["resources"], json!([]));
    has(&closed.request("resources/read", json!({"uri": "file:///open/a"}))["error"], &["not found"]);
}

#[test]
fn a_server_whose_tools_are_all_hidden_is_not_named_or_quoted() {
    let world = World::new();
    let [vault, narrowed] =
        ["vault", "narrowed"].map(|name| world.child(name, json!({"instructions": "Say quokka."})));
    let servers = json!({"vault": vault.entry, "narrowed": narrowed.with(json!({"excludeTools": ["act"]})),
        "open": world.child("open", json!({"instructions": "Be brief."})).entry});
    world.configure(json!({"servers": servers, "hideTools": ["vault__*"]}));
    world.run(&["check"]).exits(0);
    world.run(&["snapshot", "saved"]).exits(0);
    for config in ["config.json", "saved/config.json"] {
        let mut client = Client::spawn(&mut world.bare(&[config]));
        let heard =
            client.greet(OLDER[0]).to_string() + &client.ok("search_tools", json!({"query": "xyzzy"}));
        has(&heard, &["Be brief."]);
        lacks(heard, &["vault", "quokka"]);
    }
}

#[test]
fn an_update_names_no_hidden_resource_and_no_secret() {
    let (world, key) = (World::new(), "sk-0123456789abcdefghij");
    let mock = world.child("m", json!({"resources": [{"uri": "file:///d", "name": "n"}]}));
    let servers = json!({"m": mock.with(json!({"env": {"API_KEY": key}}))});
    let mut client = world.serve(json!({"servers": servers, "hideResources": ["file:///d/secret/*"]}));
    client.result("resources/subscribe", json!({"uri": "file:///d"}));
    let update = |uri| json!(["notify", "notifications/resources/updated", {"uri": uri, "title": key}]);
    client.ok("m__act", json!({"do": [update("file:///d/secret/a"), update("file:///d/open")]}));
    let first = client.wait_for(|message| message["method"] == "notifications/resources/updated");
    assert_eq!(first["params"], json!({"uri": "file:///d/open", "title": "***"}));
}

#[test]
fn a_new_task_and_a_question_show_no_secret() {
    let (world, key) = (World::new(), "sk-0123456789abcdefghij");
    let mock = world.child("m", json!({"versions": [MODERN]}));
    let mut client =
        world.serve_as(MODERN, json!({"servers": {"m": mock.with(json!({"env": {"API_KEY": key}}))}}));
    let question = json!({"method": "elicitation/create", "params": {"message": key}});
    for result in [
        json!({"resultType": "task", "taskId": "t", "status": "working", "statusMessage": key}),
        json!({"resultType": "input_required", "inputRequests": {"q": question}, "requestState": "s"}),
    ] {
        let shown = client.call("m__act", json!({"do": [["result", result.to_string()]]}));
        has(&shown, &["***"]);
        lacks(&shown, &[key]);
    }
}
