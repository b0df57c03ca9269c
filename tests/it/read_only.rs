//! `readOnly` and `call_read_tool` go by what a backend says now, not by what it once said.

use std::thread;
use std::time::Duration;

use crate::prelude::*;

#[derive(Clone, Copy, Debug)]
enum Guard {
    Setting,
    CallReadTool,
}

const GUARDS: [Guard; 2] = [Guard::Setting, Guard::CallReadTool];

impl Guard {
    fn config(self, mock: &Backend) -> Value {
        json!({"servers": {"m": mock.entry}, "toolMode": "layered", "readOnly": matches!(self, Guard::Setting)})
    }

    fn runs(self, client: &mut Client, name: &str) -> bool {
        let via = if matches!(self, Guard::Setting) { "call_tool" } else { "call_read_tool" };
        client.call(via, json!({"name": name}))["isError"] != true
    }

    #[track_caller]
    fn assert_holds(self, client: &mut Client, mock: &Backend) {
        let before = mock.received("tools/call").len();
        assert!(!self.runs(client, "m__turns"), "{self:?}");
        assert_eq!(mock.received("tools/call").len(), before, "{self:?}");
        assert!(self.runs(client, "m__stays"), "{self:?}");
    }
}

fn before() -> Value {
    json!({"tools": [read_only(tool("turns", &[])), read_only(tool("stays", &[]))]})
}

fn after() -> Value {
    json!({"tools": [tool("turns", &[]), read_only(tool("stays", &[]))]})
}

#[test]
fn past_the_ttl() {
    for guard in GUARDS {
        let world = World::new();
        let mock = world.backend("m", Wire::Json, before());
        let mut client = world.serve(merged(guard.config(&mock), json!({"toolsTtlMs": 50})));
        assert!(guard.runs(&mut client, "m__turns"));
        mock.set("tools", after()["tools"].take());
        thread::sleep(Duration::from_millis(100));
        guard.assert_holds(&mut client, &mock);
    }
}

#[test]
fn past_the_ttl_nothing_runs_while_the_list_cannot_be_had() {
    for guard in GUARDS {
        let world = World::new();
        let mock = world.backend("m", Wire::Json, before());
        let mut client = world.serve(merged(guard.config(&mock), json!({"toolsTtlMs": 50})));
        assert!(guard.runs(&mut client, "m__turns"));
        mock.set("on", json!({"tools/list": [["error", {"code": -32603, "message": "out of order"}]]}));
        thread::sleep(Duration::from_millis(100));
        for _ in 0..2 {
            assert!(!guard.runs(&mut client, "m__turns"), "{guard:?}");
        }
        assert_eq!(mock.received("tools/call").len(), 1);
    }
}

#[test]
fn from_the_disk_cache() {
    for guard in GUARDS {
        for wire in [Wire::Stdio, Wire::Json] {
            let world = World::new();
            let mock = world.backend("m", wire, before());
            let mut client = world.serve(guard.config(&mock));
            assert!(guard.runs(&mut client, "m__turns"));
            client.finish();
            match wire {
                Wire::Stdio => drop(world.child("m", after())),
                _ => mock.set("tools", after()["tools"].take()),
            }
            let mut client = world.serve(guard.config(&mock));
            assert_eq!(client.describe("m__turns")["annotations"]["readOnlyHint"], true, "it is cached");
            guard.assert_holds(&mut client, &mock);
        }
    }
}

#[test]
fn after_a_lost_session() {
    for guard in GUARDS {
        let world = World::new();
        let mock = world.backend("m", Wire::Stream, before());
        let mut client = world.serve(guard.config(&mock));
        assert!(guard.runs(&mut client, "m__turns"));
        mock.set("tools", after()["tools"].take());
        mock.forget_session();
        guard.assert_holds(&mut client, &mock);
    }
}

#[test]
fn after_a_child_has_restarted() {
    for guard in GUARDS {
        let world = World::new();
        let mock = world.child("m", before());
        let mut client = world.serve(guard.config(&mock));
        assert!(guard.runs(&mut client, "m__turns"));
        world.child("m", after());
        client.refused("m__stays", json!({"do": [["exit", 1]]}));
        guard.assert_holds(&mut client, &mock);
    }
}
