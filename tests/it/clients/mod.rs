//! What a server can do in a client directly, it can do through the bridge.

mod apps;
mod catalogs;
mod children;
mod listing;
mod questions;
mod tasks;

use crate::prelude::*;

fn marked(name: &str, meta: Value) -> Value {
    merged(tool(name, &[]), json!({"_meta": meta}))
}

/// A script for a server that asks this as soon as it is listed, outside any call. The question's id is `early`.
fn asking_early(method: &str, params: Value) -> Value {
    let question = json!({"jsonrpc": "2.0", "id": "early", "method": method, "params": params});
    json!({"capabilities": {"tools": {}}, "on": {"tools/list": [["line", question.to_string()]]}})
}

#[track_caller]
fn assert_answered_before_the_call(mock: &Backend, answer: &str) {
    let journal = mock.journal();
    has(journal.split_once("tools/call").expect("no call came").0, &[answer]);
}

/// The call again, with the answer to the one question of an `input_required`.
#[track_caller]
fn retry(call: &Value, asked: &Value, answer: Value) -> Value {
    assert_eq!(asked["resultType"], "input_required", "{asked}");
    let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
    let mut retry = merged(call.clone(), json!({"inputResponses": {key: answer}}));
    if let Some(state) = asked.get("requestState") {
        retry["requestState"] = state.clone();
    }
    retry
}
