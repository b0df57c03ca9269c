//! Tasks, as the extension of 2026-07-28 has them.

use super::*;
use crate::audit::logged;

const TASKS: &str = "io.modelcontextprotocol/tasks";

/// A step that answers with the state of the task `1`.
fn task(result_type: &str, status: &str, more: Value) -> Value {
    let time = "2026-08-01T00:00:00Z";
    let task = json!({"resultType": result_type, "taskId": "1", "status": status, "createdAt": time,
        "lastUpdatedAt": time, "ttlMs": 600_000});
    json!(["result", merged(task, more).to_string()])
}

/// A server whose every call becomes the task `1`, which ends with this result.
fn script(result: Value) -> Value {
    json!({"versions": [MODERN], "capabilities": {"tools": {}, "extensions": {TASKS: {}}}, "on": {
        "tools/call": [task("task", "working", json!({}))],
        "tasks/get": [task("complete", "completed", json!({"result": result}))],
    }})
}

fn serve(world: &World, config: Value) -> Client {
    world.configure(config);
    let mut client = Client::spawn(&mut world.bridge());
    client.meta.insert(VERSION.into(), json!(MODERN));
    client
        .meta
        .insert("io.modelcontextprotocol/clientCapabilities".into(), json!({"extensions": {TASKS: {}}}));
    assert!(client.result("server/discover", json!({}))["capabilities"]["extensions"][TASKS].is_object());
    client
}

fn begin(client: &mut Client, tool: &str) -> Value {
    let created = client.call(tool, json!({}));
    assert_eq!(created["resultType"], "task", "{created}");
    json!({"taskId": created["taskId"]})
}

#[test]
fn two_backends_tasks_with_the_same_id_stay_apart() {
    let world = World::new();
    let [a, b] = ["a", "b"].map(|name| world.child(name, script(text_result(name))));
    let mut client = serve(&world, json!({"servers": {"a": a.entry, "b": b.entry}}));
    let tasks = ["a__act", "b__act"].map(|tool| begin(&mut client, tool));
    assert_ne!(tasks[0], tasks[1]);
    has(&client.request("tasks/get", json!({"taskId": "1"}))["error"], &["no task"]);
    for (task, (name, mock)) in tasks.iter().zip([("a", a), ("b", b)]) {
        let state = client.result("tasks/get", task.clone());
        assert_eq!((&state["taskId"], text(&state["result"])), (&task["taskId"], name.into()));
        assert_eq!(mock.received("tasks/get")[0]["params"]["taskId"], "1");
        has(&mock.received("tools/call")[0]["params"]["_meta"], &[TASKS]);
    }
}

#[test]
fn a_child_stays_awake_until_its_task_has_ended() {
    let world = World::new();
    let (busy, idle) = (world.child("busy", script(text_result("done"))), world.child("idle", json!({})));
    let servers = json!({"busy": busy.with(json!({"idleTimeoutMs": 200})), "idle": idle.with(json!({"idleTimeoutMs": 600}))});
    let mut client = serve(&world, json!({"servers": servers}));
    let is_awake = |mock: &Backend| mock.received("start").len() > mock.received("end").len();
    let task = begin(&mut client, "busy__act");
    client.ok("idle__act", json!({}));
    eventually("the idle child to sleep", || (!is_awake(&idle)).then_some(()));
    assert!(is_awake(&busy));
    assert_eq!(text(&client.result("tasks/get", task)["result"]), "done");
    eventually("the other to sleep", || (!is_awake(&busy)).then_some(()));
}

#[test]
fn a_tasks_result_is_masked_and_audited_once() {
    const TOKEN: &str = "tk-4f9a1c7e2b8d6035a1f4";
    for (is_error, outcome) in [(false, "ok"), (true, "tool_error")] {
        let world = World::new();
        let result = merged(text_result(&format!("sent {TOKEN} along")), json!({"isError": is_error}));
        let mock = world.backend("m", Wire::Json, script(result));
        let entry = mock.with(json!({"headers": {"Authorization": format!("Bearer {TOKEN}")}}));
        let mut client = serve(&world, json!({"servers": {"m": entry}, "auditLog": "calls.jsonl"}));
        let task = begin(&mut client, "m__act");
        for _ in 0..2 {
            assert_eq!(text(&client.result("tasks/get", task.clone())["result"]), "sent *** along");
        }
        client.finish();
        let lines = logged(&world, "calls.jsonl", &["tool", "outcome"]);
        assert_eq!(lines, json!([["m__act", "started"], ["m__act", outcome]]));
    }
}

#[test]
fn a_failed_tasks_result_loses_all_of_its_backends_secrets() {
    const KEY: &str = "pk-91c3e07d5ab2468f0c77";
    let world = World::new();
    let mock =
        world.child("m", script(merged(text_result(&format!("bad key {KEY}")), json!({"isError": true}))));
    let mut client = serve(&world, json!({"servers": {"m": mock.with(json!({"env": {"API_KEY": KEY}}))}}));
    let task = begin(&mut client, "m__act");
    assert_eq!(text(&client.result("tasks/get", task)["result"]), "bad key ***");
}

#[test]
fn a_task_that_an_older_client_cannot_follow_is_no_success() {
    let world = World::new();
    let child = world.child("a", script(text_result("done")));
    let mut client = world.serve(json!({"servers": {"a": child.entry}}));
    has(client.refused("a__act", json!({})), &["started a task", "may still run"]);
}
