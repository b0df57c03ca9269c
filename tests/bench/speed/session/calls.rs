//! Timed tool calls, each with its reply checked.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Session, Who, text};
use crate::report::median;
use crate::scene::TOKEN;
use crate::tools;

impl Session<'_> {
    /// A call to the first backend's heartbeat tool, through the contestant's call tool.
    fn call_params(&self, arguments: &Value) -> Value {
        let tool = tools::heartbeat(0);
        let full = json!({"name": format!("site0__{tool}"), "arguments": arguments});
        match self.who {
            Who::Bridge => json!({"name": "call_tool", "arguments": full}),
            Who::Mcpzip => json!({"name": "execute_tool", "arguments": full}),
            Who::Compressor => {
                json!({"name": "invoke_tool", "arguments": {"tool_name": tool, "tool_input": arguments}})
            }
            Who::Floor => json!({"name": tool, "arguments": arguments}),
        }
    }

    fn check(&self, result: &Value, expected: &str) {
        let right = match self.who {
            // It encodes the text, or the whole result, as JSON once more.
            Who::Mcpzip => text(result).contains(&json!(expected).to_string()),
            _ => text(result) == expected,
        };
        assert!(right, "{:?} answered {:.300}", self.who, result.to_string());
        if self.scene.has_tenants() {
            let echo = result["content"][1]["text"].as_str().unwrap_or_default();
            assert!(echo.starts_with("signed "), "the backend got no token");
            assert!(!echo.contains(TOKEN), "the token was not masked");
        }
    }

    /// The median of `count` calls, after a tenth as many to warm up.
    pub fn calls(&mut self, count: usize, arguments: &Value, expected: &str) -> f64 {
        self.calls_apart(Duration::ZERO, count, arguments, expected)
    }

    fn calls_apart(&mut self, pause: Duration, count: usize, arguments: &Value, expected: &str) -> f64 {
        let params = self.warm().call_params(arguments);
        let call = |_| {
            thread::sleep(pause);
            let (time, result) = self.request("tools/call", &params);
            self.check(&result, expected);
            time
        };
        let warm_up = count.div_ceil(10);
        median((0..warm_up + count).map(call).collect::<Vec<_>>().split_off(warm_up))
    }

    pub fn small_call(&mut self) -> f64 {
        self.calls(500, &json!({"text": "order 1917 is on its way"}), "order 1917 is on its way")
    }

    /// After a pause in which every thread has gone to sleep.
    pub fn lone_call(&mut self) -> f64 {
        self.calls_apart(
            Duration::from_millis(15),
            40,
            &json!({"text": "is it there yet"}),
            "is it there yet",
        )
    }

    pub fn large_result(&mut self, style: &str, bytes: usize) -> f64 {
        self.calls(3, &json!({"text": "", "style": style, "bytes": bytes}), &tools::text(style, bytes))
    }

    /// Until the last reply to `count` calls of 100 ms, all sent at once.
    pub fn concurrent_calls(&mut self, count: u64) -> f64 {
        self.calls(1, &json!({"text": "awake"}), "awake");
        let ids = self.last_id + 1..=self.last_id + count;
        let line = |id: u64| {
            self.encode(
                "tools/call",
                &self.call_params(&json!({"text": format!("call {id}"), "sleepMs": 100})),
            )
        };
        let lines: String = ids.clone().map(line).collect();
        let sent = Instant::now();
        self.client.write(lines);
        let mut replies: Vec<_> = ids.clone().map(|_| self.next_reply()).collect();
        replies.sort_by_key(|reply| reply["id"].as_u64());
        for (id, reply) in ids.zip(replies) {
            self.check(&reply["result"], &format!("call {id}"));
        }
        (self.replied - sent).as_secs_f64()
    }
}
