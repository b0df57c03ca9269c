//! The workloads that have targets, beside the peers.

use std::cmp::Ordering::Greater;
use std::fs;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use serde_json::json;

use crate::report::Unit::{Bytes, Seconds};
use crate::report::{Table, Unit, median, ratio};
use crate::scene::{Http, Scene};
use crate::session::Session;
use crate::session::Who::{self, Bridge, Compressor, Floor, Mcpzip};
use crate::support::client::eventually;
use crate::support::scratch::Scratch;
use crate::{tools, usage};

pub const COLUMNS: &[&str] =
    &["Workload", "Bridge", "mcpzip", "mcp-compressor", "Floor", "Ratio", "Target", "Met"];
const FETCH_CONCURRENCY: usize = 16;
const NONE: f64 = f64::NAN;

const ALL: &[Who] = &[Bridge, Mcpzip, Compressor, Floor];
/// mcp-compressor has no search.
const SEARCHERS: &[Who] = &[Bridge, Mcpzip, Floor];

#[derive(Clone, Copy)]
enum Target {
    /// At most this many times the best peer's figure.
    Ratio(f64),
    /// The same, for what each adds to the floor.
    Added(f64),
    AtMost(f64),
}
use Target::{Added, AtMost, Ratio};

struct Workload {
    name: &'static str,
    rows: &'static [(&'static str, Unit, Target)],
    contestants: &'static [Who],
    rounds: usize,
    scene: fn() -> Scene,
    /// One figure for each row.
    sample: fn(&mut Session) -> Vec<f64>,
}

const ROUTE_ROWS: &[(&str, Unit, Target)] = &[
    ("until searchable", Seconds, Ratio(0.17)),
    ("one search", Seconds, Ratio(0.005)),
    ("peak memory", Bytes, Ratio(0.07)),
];

#[rustfmt::skip]
const WORKLOADS: &[Workload] = &[
    Workload { name: "Process start, 6 HTTP backends", rows: &[("until `initialize` is answered", Seconds, Ratio(0.75))],
        contestants: ALL, rounds: 31, scene: fleet, sample: |session| vec![session.initialized_after] },
    Workload { name: "6 HTTP backends × 200 tools",
        rows: &[("until searchable", Seconds, Ratio(0.25)), ("one search", Seconds, Ratio(0.06)), ("peak memory", Bytes, Ratio(0.22))],
        contestants: SEARCHERS, rounds: 11, scene: fleet, sample: |session| load(session, NONE) },
    Workload { name: "Second start, 10 slow children × 120 tools", rows: &[("until searchable", Seconds, Ratio(0.15))],
        contestants: &[Bridge, Mcpzip], rounds: 5, scene: || Scene::children(10, 120, 1000, 0), sample: second_start },
    Workload { name: "Small stdio call", rows: &[("time added", Seconds, Added(0.5))],
        contestants: ALL, rounds: 11, scene: Scene::child, sample: |session| vec![session.small_call()] },
    Workload { name: "Small stdio call, 2 ms after the last", rows: &[("time added", Seconds, Added(0.5))],
        contestants: ALL, rounds: 7, scene: Scene::child, sample: |session| vec![session.lone_call()] },
    Workload { name: "Small HTTP call", rows: &[("whole", Seconds, Ratio(0.6))],
        contestants: ALL, rounds: 11, scene: || Scene::http(1, 20, Http::Json), sample: http_call },
    Workload { name: "10 MB result", rows: &[("time added", Seconds, Added(0.4))],
        contestants: ALL, rounds: 5, scene: Scene::child, sample: |session| vec![session.large_result("log", 10_000_000)] },
    Workload { name: "32 concurrent stdio calls of 100 ms", rows: &[("whole", Seconds, Ratio(1.05))],
        contestants: ALL, rounds: 3, scene: Scene::child, sample: |session| vec![session.concurrent_calls(32)] },
    Workload { name: "32 concurrent HTTP calls of 100 ms", rows: &[("whole", Seconds, Ratio(1.05))],
        contestants: &[Bridge, Mcpzip, Compressor], rounds: 3, scene: || Scene::http(1, 20, Http::Json),
        sample: |session| vec![session.concurrent_calls(32)] },
    Workload { name: "200 routes × 200 distinct tools", rows: ROUTE_ROWS,
        contestants: SEARCHERS, rounds: 3, scene: || Scene::http(200, 200, Http::Routes(30)), sample: routes },
    Workload { name: "200 routes × the same 200 tools", rows: ROUTE_ROWS,
        contestants: SEARCHERS, rounds: 3, scene: || Scene::http(200, 200, Http::TwinRoutes(30)), sample: routes },
    Workload { name: "Static binary with TLS", rows: &[("size", Bytes, AtMost(5e6))],
        contestants: &[Bridge, Mcpzip], rounds: 1, scene: Scene::child, sample: binary },
    Workload { name: "`tools/list` for 1,200 tools", rows: &[("no residents", Bytes, AtMost(2500.0))],
        contestants: &[Bridge, Mcpzip, Compressor], rounds: 1, scene: fleet, sample: |session| list_size(session, 4) },
    Workload { name: "`tools/list` for 1,200 gateway tools", rows: &[("20 residents", Bytes, AtMost(14_000.0))],
        contestants: &[Bridge], rounds: 1, scene: || Scene::http(6, 200, Http::Routes(0)), sample: |session| list_size(session, 24) },
];

fn fleet() -> Scene {
    Scene::http(6, 200, Http::Json)
}

fn load(session: &mut Session, least_time: f64) -> Vec<f64> {
    match session.who {
        Floor => vec![least_time, session.one_search(), session.scene.json_bytes as f64],
        _ => vec![session.until_searchable(), session.one_search(), usage::peak_bytes(session.client.pid)],
    }
}

fn routes(session: &mut Session) -> Vec<f64> {
    let figures = load(session, session.scene.routes.div_ceil(FETCH_CONCURRENCY) as f64 * 0.030);
    let most = session.scene.gateway.as_ref().unwrap().counts.most_at_once.load(SeqCst);
    assert!(session.who != Bridge || most <= FETCH_CONCURRENCY, "{most} fetches at once");
    figures
}

/// The given session is the first start, which fills the cache.
fn second_start(first: &mut Session) -> Vec<f64> {
    first.until_searchable();
    if first.who == Mcpzip {
        // It saves its cache after it starts to answer, and does not wait for that at its end.
        eventually("mcpzip's cache", || first.client.stderr().contains("catalog refreshed").then_some(()));
    }
    first.client.finish();
    let start = |_| {
        let mut session = Session::start(first.who, first.scene, first.home);
        let (time, pid) = (session.until_searchable(), session.client.pid);
        assert!(time < 1.0, "{:?} did not use its cache", first.who);
        assert!(first.who != Bridge || usage::family(pid) == usage::own(pid), "a child was started");
        time
    };
    vec![median((0..5).map(start).collect())]
}

fn http_call(session: &mut Session) -> Vec<f64> {
    if session.who != Floor {
        return vec![session.small_call()];
    }
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let url = session.scene.servers["site0"]["url"].as_str().unwrap();
    let params = json!({"name": tools::heartbeat(0), "arguments": {"text": "direct"}});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
    let call = |_| {
        let sent = Instant::now();
        assert!(agent.post(url).send(&body).unwrap().body_mut().read_to_string().unwrap().contains("direct"));
        sent.elapsed().as_secs_f64()
    };
    vec![median((0..500).map(call).collect())]
}

fn binary(session: &mut Session) -> Vec<f64> {
    let pid = session.client.pid;
    assert!(session.who != Bridge || usage::is_static(pid), "the binary is linked dynamically");
    vec![fs::metadata(format!("/proc/{pid}/exe")).unwrap().len() as f64]
}

fn list_size(session: &mut Session, expected: usize) -> Vec<f64> {
    let (_, listed) = session.list();
    assert!(session.who != Bridge || listed == expected, "{listed} tools are listed");
    vec![session.reply.len() as f64]
}

impl Workload {
    fn measure(&self, peers: bool) -> Vec<Vec<String>> {
        let scene = (self.scene)();
        let mut contestants = self.contestants.to_vec();
        contestants.retain(|who| peers || matches!(who, Bridge | Floor));
        let mut samples = Vec::new();
        for _ in 0..self.rounds {
            for &who in &contestants {
                samples.push((who, (self.sample)(&mut Session::start(who, &scene, &Scratch::new()))));
            }
            // Nobody always runs in the wake of the same other.
            contestants.reverse();
        }
        let row = |(place, &(label, unit, target)): (usize, &(&str, Unit, Target))| {
            let figure = |who| {
                median(
                    samples
                        .iter()
                        .filter(|(of, _)| *of == who)
                        .map(|(_, all): &(Who, Vec<f64>)| all[place])
                        .collect(),
                )
            };
            let base = if let Added(_) = target { figure(Floor) } else { 0.0 };
            let [ours, mcpzip, compressor] = [Bridge, Mcpzip, Compressor].map(|who| figure(who) - base);
            let (to_best, limit, goal) = match target {
                Ratio(limit) | Added(limit) => {
                    let best = mcpzip.min(compressor);
                    (ours / best, limit * best, format!("≤ {limit}×"))
                }
                AtMost(limit) => (NONE, limit, format!("≤ {}", unit.show(limit))),
            };
            let met = match ours.partial_cmp(&limit) {
                None => "–",
                Some(Greater) if limit < figure(Floor) - base => "no; the floor is higher",
                Some(Greater) => "no",
                Some(_) => "yes",
            };
            let mut cells = vec![format!("{}: {label}", self.name)];
            cells.extend([ours, mcpzip, compressor, figure(Floor)].map(|figure| unit.show(figure)));
            cells.extend([ratio(to_best), goal, met.into()]);
            cells
        };
        self.rows.iter().enumerate().map(row).collect()
    }
}

pub fn run(table: &mut Table, peers: bool) {
    for workload in WORKLOADS {
        table.add(&format!("targets: {}", workload.name), || workload.measure(peers));
    }
}
