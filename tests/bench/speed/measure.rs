//! The workloads' samples. Each gets a contestant's first start, and returns one figure for each row, then the
//! floor if a target needs the bridge's own.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::json;

use crate::report::median;
use crate::session::Who::{Bridge, Floor};
use crate::session::{Session, shell, text};
use crate::support::scratch::Scratch;
use crate::{tools, usage};

const FETCH_CONCURRENCY: usize = 16;

/// From the start of the process to a flat list that has tools of every server.
fn first_list(mut session: Session) -> f64 {
    let (_, names) = session.list();
    for server in session.scene.servers.as_object().unwrap().keys() {
        let prefix = format!("{server}__");
        assert!(names.iter().any(|name| name.starts_with(&prefix)), "no tool of {server} is listed");
    }
    session.since_start()
}

/// The same, where the same client has been before.
fn warm_list(first: &mut Session) -> f64 {
    first.fill_cache();
    let here = env::current_dir().unwrap();
    // Naming a folder changes how the process is started, so every start that is compared names one.
    let start = |_| first_list(Session::start_in(Some(&here), Bridge, first.scene, first.home));
    median((0..5).map(start).collect())
}

pub fn new_folder(first: &mut Session) -> Vec<f64> {
    let warm = warm_list(first);
    let start = |_| {
        let project = Scratch::new();
        first_list(Session::start_in(Some(&project.path("")), Bridge, first.scene, first.home))
    };
    vec![median((0..3).map(start).collect()), warm]
}

pub fn after_check(first: &mut Session) -> Vec<f64> {
    let warm = warm_list(first);
    let (home, here) = (Scratch::new(), env::current_dir().unwrap());
    shell(first.scene, &home, &["check"], "memory2");
    vec![first_list(Session::start_in(Some(&here), Bridge, first.scene, &home)), warm]
}

/// The floor is a first call too, after the same pause, because a server is slower at its first call.
pub fn wake(first: &mut Session) -> Vec<f64> {
    let search_then_call = |session: &mut Session, running: usize| {
        let tool = "memory2__read_graph";
        session.list();
        assert_eq!(usage::running_backends(session.client.pid), running, "running children");
        let (_, found) = session.search("read the entire knowledge graph", 1);
        assert!(found.contains(tool), "the search found {found}");
        // A model's turn.
        thread::sleep(Duration::from_secs(2));
        let params = json!({"name": "call_tool", "arguments": {"name": tool, "arguments": {}}});
        let (time, result) = session.request("tools/call", &params);
        assert!(text(&result).contains("entities"), "the call answered {result}");
        time
    };
    let running = search_then_call(first.warm(), 3);
    first.fill_cache();
    vec![search_then_call(&mut Session::start(Bridge, first.scene, first.home), 0), running]
}

pub fn threads(session: &mut Session) -> Vec<f64> {
    session.calls(1, &json!({"text": "awake"}), "awake");
    assert_eq!(usage::running_backends(session.client.pid), session.scene.heartbeats, "running children");
    vec![usage::thread_count(session.client.pid) as f64]
}

pub fn shell_call(first: &mut Session) -> Vec<f64> {
    first.fill_cache();
    let call = ["call", "site0__get_heartbeat_0", r#"{"text":"from the shell"}"#];
    let (mut calls, mut statuses) = (Vec::new(), Vec::new());
    for _ in 0..11 {
        calls.push(shell(first.scene, first.home, &call, "from the shell"));
        statuses.push(shell(first.scene, first.home, &["--status"], "site59"));
    }
    vec![median(calls), median(statuses)]
}

pub fn pings(session: &mut Session) -> Vec<f64> {
    vec![
        session.longest_ping_during(Session::until_searchable),
        session.longest_ping_during(Session::flat_list),
    ]
}

pub fn pings_with_cache(first: &mut Session) -> Vec<f64> {
    let mut figures = pings(first);
    first.fill_cache();
    let mut second = Session::start(Bridge, first.scene, first.home);
    // `until_searchable` would wait for the gateway to give out its lists again.
    figures.push(second.longest_ping_during(Session::one_search));
    figures
}

/// Until searchable, one search, and peak memory.
pub fn load(session: &mut Session) -> Vec<f64> {
    match session.who {
        Floor => vec![f64::NAN, session.one_search(), session.scene.json_bytes as f64],
        _ => vec![session.until_searchable(), session.one_search(), usage::peak_bytes(session.client.pid)],
    }
}

pub fn routes(session: &mut Session, request_ms: u64) -> Vec<f64> {
    let mut figures = load(session);
    let peak = session.scene.gateway.as_ref().unwrap().counts.peak_at_once.load(SeqCst);
    assert!(session.who != Bridge || peak <= FETCH_CONCURRENCY, "{peak} fetches at once");
    let waves = session.scene.routes.div_ceil(FETCH_CONCURRENCY);
    figures.push(waves as f64 * request_ms as f64 / 1e3);
    figures
}

pub fn second_start(first: &mut Session) -> Vec<f64> {
    first.fill_cache();
    let start = |_| {
        let mut session = Session::start(first.who, first.scene, first.home);
        let time = session.until_searchable();
        assert!(time < 1.0, "{:?} did not use its cache", first.who);
        // A search may wake the child of its best hit.
        let running = usage::running_backends(session.client.pid);
        assert!(first.who != Bridge || running <= 1, "{running} children were started");
        time
    };
    vec![median((0..5).map(start).collect())]
}

pub fn http_call(session: &mut Session) -> Vec<f64> {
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

pub fn list_size(session: &mut Session, residents: usize) -> Vec<f64> {
    let (_, names) = session.warm().list();
    assert!(session.who != Bridge || names.len() == residents, "the residents are {names:?}");
    vec![session.reply.len() as f64]
}

pub fn binary(session: &mut Session) -> Vec<f64> {
    let pid = session.client.pid;
    assert!(session.who != Bridge || usage::is_static(pid), "the binary is linked dynamically");
    vec![fs::metadata(format!("/proc/{pid}/exe")).unwrap().len() as f64]
}

pub fn idle(session: &mut Session) -> Vec<f64> {
    let pid = session.warm().client.pid;
    // Long enough for the cache to be written.
    thread::sleep(Duration::from_millis(500));
    let before = usage::cpu_seconds(pid);
    assert!(!before.is_empty(), "the kernel gives no CPU times");
    thread::sleep(Duration::from_secs(1));
    let earlier = |thread| before.iter().find(|(same, _)| *same == thread).map_or(0.0, |(_, time)| *time);
    vec![usage::cpu_seconds(pid).into_iter().map(|(thread, time)| time - earlier(thread)).sum()]
}
