//! The workloads and their targets.

use crate::measure;
use crate::report::Unit::{Bytes, Count, Seconds};
use crate::scene::{Http, REAL, Scene};
use crate::session::Who::{self, Bridge, Compressor, Floor, Mcpzip};
use crate::workload::Target::{Added, AtMost, TimesFloor, TimesPeer};
use crate::workload::Workload;

pub const GROUP: &str = "targets";

const ALL: &[Who] = &[Bridge, Mcpzip, Compressor, Floor];
const PROXIES: &[Who] = &[Bridge, Mcpzip, Compressor];
/// mcp-compressor has no search.
const SEARCHERS: &[Who] = &[Bridge, Mcpzip, Floor];

#[rustfmt::skip]
pub const WORKLOADS: &[Workload] = &[
    Workload {
        word: "folder", name: "11 npm servers",
        rows: &[("first `tools/list` in a new folder", Seconds, TimesFloor(2.0))],
        contestants: &[Bridge], rounds: 3, scene: || Some(Scene::npm(11)?.flat()), sample: measure::new_folder,
    },
    Workload {
        word: "check", name: "11 npm servers",
        rows: &[("first `tools/list` after `check`", Seconds, TimesFloor(2.0))],
        contestants: &[Bridge], rounds: 3, scene: || Some(Scene::npm(11)?.flat()), sample: measure::after_check,
    },
    Workload {
        word: "wake", name: "Sleeping npm server",
        rows: &[("first call, 2 s after the search", Seconds, TimesFloor(2.0))],
        contestants: &[Bridge], rounds: 5, scene: || Scene::npm(3), sample: measure::wake,
    },
    Workload {
        word: "lone", name: "Small stdio call, 15 ms after the last",
        rows: &[("time added", Seconds, Added(0.75))],
        contestants: ALL, rounds: 7, scene: child, sample: |session| vec![session.lone_call()],
    },
    Workload {
        word: "threads", name: "30 children",
        rows: &[("threads", Count, AtMost(8.0))],
        contestants: &[Bridge], rounds: 3, scene: || Some(Scene::children(30, 20, 0)), sample: measure::threads,
    },
    Workload {
        word: "twins", name: "200 routes × the same 200 tools",
        rows: &[("peak memory", Bytes, AtMost(15e6))],
        contestants: &[Bridge, Floor], rounds: 3, scene: || Some(Scene::http(200, 200, Http::TwinRoutes(ROUTE_MS))),
        sample: |session| vec![measure::load(session)[2]],
    },
    Workload {
        word: "shell", name: "60 cached backends × 200 tools",
        rows: &[("shell `call`", Seconds, TimesFloor(3.0))],
        contestants: &[Bridge], rounds: 3, scene: || Some(Scene::http(60, 200, Http::Json)), sample: measure::shell_call,
    },
    Workload {
        word: "ping", name: "Longest `ping`, 60 HTTP backends × 200 tools",
        rows: &[("loading", Seconds, AtMost(0.010)), ("listing", Seconds, AtMost(0.010)),
            ("loading from the cache", Seconds, AtMost(0.010))],
        contestants: &[Bridge], rounds: 5, scene: || Some(Scene::http(60, 200, Http::Json).flat()),
        sample: measure::pings_with_cache,
    },
    Workload {
        word: "ping-real", name: "Longest `ping`, 11,990 real tools in fixtures",
        rows: &[("loading", Seconds, AtMost(0.010)), ("listing", Seconds, AtMost(0.010))],
        contestants: &[Bridge], rounds: 5, scene: || Some(Scene::fixtures(REAL, 10)?.flat()), sample: measure::pings,
    },
    Workload {
        word: "large", name: "10 MB result",
        rows: &[("time added", Seconds, Added(0.35))],
        contestants: ALL, rounds: 5, scene: child, sample: |session| vec![session.large_result("log", 10_000_000)],
    },
    Workload {
        word: "start", name: "Process start, 6 HTTP backends",
        rows: &[("until `initialize` is answered", Seconds, TimesPeer(0.7))],
        contestants: ALL, rounds: 31, scene: fleet, sample: |session| vec![session.initialized_after],
    },
    Workload {
        word: "search", name: "6 HTTP backends × 200 tools",
        rows: &[("until searchable", Seconds, TimesPeer(0.2)), ("one search", Seconds, TimesPeer(0.05)),
            ("peak memory", Bytes, TimesPeer(0.18))],
        contestants: SEARCHERS, rounds: 11, scene: fleet, sample: measure::load,
    },
    Workload {
        word: "restart", name: "Second start, 10 slow children × 120 tools",
        rows: &[("until searchable", Seconds, TimesPeer(0.12))],
        contestants: &[Bridge, Mcpzip], rounds: 3, scene: || Some(Scene::children(10, 120, 1000)),
        sample: measure::second_start,
    },
    Workload {
        word: "stdio", name: "Small stdio calls, back to back",
        rows: &[("time added", Seconds, Added(0.5))],
        contestants: ALL, rounds: 11, scene: child, sample: |session| vec![session.small_call()],
    },
    Workload {
        word: "http", name: "Small HTTP calls, back to back",
        rows: &[("whole", Seconds, TimesPeer(0.6))],
        contestants: ALL, rounds: 11, scene: remote, sample: measure::http_call,
    },
    Workload {
        word: "concurrent", name: "32 stdio calls of 100 ms at once",
        rows: &[("whole", Seconds, TimesPeer(1.05))],
        contestants: ALL, rounds: 3, scene: child, sample: |session| vec![session.concurrent_calls(32)],
    },
    Workload {
        word: "routes", name: "200 routes × 200 distinct tools",
        rows: &[("until searchable", Seconds, TimesFloor(1.15)), ("one search", Seconds, TimesPeer(0.003)),
            ("peak memory", Bytes, TimesPeer(0.05))],
        contestants: SEARCHERS, rounds: 3, scene: || Some(Scene::http(200, 200, Http::Routes(ROUTE_MS))),
        sample: |session| measure::routes(session, ROUTE_MS),
    },
    Workload {
        word: "list", name: "`tools/list` for 1,200 tools",
        rows: &[("no residents", Bytes, AtMost(4e3))],
        contestants: PROXIES, rounds: 1, scene: fleet, sample: |session| measure::list_size(session, 0),
    },
    Workload {
        word: "residents", name: "`tools/list` for 1,200 gateway tools",
        rows: &[("20 residents", Bytes, AtMost(16e3))],
        contestants: &[Bridge], rounds: 1, scene: || Some(Scene::http(6, 200, Http::Routes(0))),
        sample: |session| measure::list_size(session, 20),
    },
    Workload {
        word: "binary", name: "Static binary with TLS",
        rows: &[("size", Bytes, AtMost(6.5e6))],
        contestants: &[Bridge, Mcpzip], rounds: 1, scene: child, sample: measure::binary,
    },
    Workload {
        word: "idle", name: "6 HTTP backends and a child",
        rows: &[("CPU in an idle second", Seconds, AtMost(0.0))],
        contestants: &[Bridge], rounds: 3, scene: || Some(fleet()?.with_child()), sample: measure::idle,
    },
];

/// How long each request to one of the 200 routes takes.
const ROUTE_MS: u64 = 30;

pub fn child() -> Option<Scene> {
    Some(Scene::children(1, 20, 0))
}

pub fn remote() -> Option<Scene> {
    Some(Scene::http(1, 20, Http::Json))
}

fn fleet() -> Option<Scene> {
    Some(Scene::http(6, 200, Http::Json))
}
