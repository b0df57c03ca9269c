//! What is carried between a client and a backend, in each pairing of eras and over each transport.

mod calls;
mod large;
mod lists;
mod questions;
mod repairs;
mod resources;
mod versions;

use std::thread;

use crate::prelude::*;

const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

/// The transports on which a backend can speak unasked.
const STREAMING: [Wire; 3] = [Wire::Stdio, Wire::Stream, Wire::OldSse];
const EVERY_WIRE: [Wire; 4] = [Wire::Stdio, Wire::Json, Wire::Stream, Wire::OldSse];

/// A client, and one backend named `m`.
struct Pair {
    client: Client,
    backend: Backend,
    world: World,
    modern_client: bool,
    modern_backend: bool,
}

/// Runs the pairings side by side, each on a thread whose name a failure shows.
fn each_pairing(wires: &[Wire], script: &Value, test: impl Fn(&mut Pair) + Sync) {
    let run = &|wire, ours, theirs| {
        let world = World::new();
        let backend = world.backend("m", wire, merged(script.clone(), json!({"versions": [theirs]})));
        let client = world.serve_as(ours, json!({"servers": {"m": backend.entry}}));
        test(&mut Pair {
            client,
            backend,
            world,
            modern_client: ours == MODERN,
            modern_backend: theirs == MODERN,
        });
    };
    thread::scope(|scope| {
        for &wire in wires {
            for (ours, theirs) in
                [(OLDER[0], OLDER[0]), (OLDER[0], MODERN), (MODERN, OLDER[0]), (MODERN, MODERN)]
            {
                if wire != Wire::OldSse || theirs != MODERN {
                    let named =
                        thread::Builder::new().name(format!("{ours} client, {theirs} backend, {wire:?}"));
                    named.spawn_scoped(scope, move || run(wire, ours, theirs)).unwrap();
                }
            }
        }
    });
}

impl Pair {
    /// A client of the older era hears of changes unasked, and has no subscription.
    fn listen(&mut self, filter: Value) -> Option<u64> {
        self.modern_client.then(|| {
            let id = self.client.begin("subscriptions/listen", json!({"notifications": filter}));
            let acknowledged = self.client.hears("notifications/subscriptions/acknowledged");
            assert_eq!(acknowledged["params"], json!({"_meta": {SUBSCRIPTION: id}, "notifications": filter}));
            id
        })
    }

    fn act(&mut self, steps: Value) -> Value {
        self.client.ok_json("m__act", json!({"do": steps}))
    }
}
