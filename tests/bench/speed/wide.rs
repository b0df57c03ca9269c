//! The bridge alone, on many kinds of work, each at its usual size and at ten times that.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::report::Unit::{Bytes, Seconds};
use crate::report::{Table, Unit, median, ratio};
use crate::scene::{Http, Scene};
use crate::session::{Session, Who, command};
use crate::support::scratch::Scratch;
use crate::{install, tools, usage};

pub const COLUMNS: &[&str] =
    &["Workload, at its usual size", "Usual", "Ten times", "Growth", "Longest ping", "At ten times"];
pub const SLEEP_COLUMNS: &[&str] = &["Memory with the backends", "Asleep", "Awake", "Saved"];
const ROUNDS: usize = 3;
const MB: usize = 1_000_000;
const REAL: &[&str] = &["popular", "livemcp", "more"];

/// Both functions take the scale, 1 or 10. There is no scene when something that it needs is missing.
type Measure = (&'static str, Unit, fn(&mut Session, usize) -> f64);
type Group = (&'static str, fn(usize) -> Option<Scene>, &'static [Measure]);

const START: Measure = ("until searchable", Seconds, |session, _| session.until_searchable());
const SEARCH: Measure = ("one search", Seconds, |session, _| session.warm().one_search());
const MEMORY: Measure = ("peak memory", Bytes, |session, _| usage::peak_bytes(session.warm().client.pid));
const RESULT: Measure = ("1 MB result", Seconds, |session, n| session.large_result("log", n * MB));
const UPLOAD: Measure = ("1 MB of arguments", Seconds, upload);
const CALLS: Measure = ("100 small calls", Seconds, |session, n| {
    session.calls(100 * n, &json!({"text": "ok"}), "ok") * 100.0 * n as f64
});

#[rustfmt::skip]
const GROUPS: &[Group] = &[
    ("200 tools on each of 6 backends", |n| Some(Scene::http(6, 200 * n, Http::Json)), &[START, SEARCH, MEMORY]),
    ("6 backends of 200 tools", |n| Some(Scene::http(6 * n, 200, Http::Json)), &[START, SEARCH, MEMORY,
        ("one small call", Seconds, |session, _| session.small_call()),
        ("CPU in an idle second", Seconds, idle)]),
    ("1,199 real tools", |n| Scene::fixtures(REAL, n), &[START, SEARCH, MEMORY]),
    ("1,199 real tools, flat", |n| Some(Scene::fixtures(REAL, n)?.with("toolMode", json!("flat"))), &[
        ("`tools/list`", Seconds, flat_list)]),
    ("242 Chinese tools", |n| Scene::fixtures(&["erp-zh"], n), &[START, SEARCH]),
    ("Child", |_| Some(Scene::child()), &[RESULT, UPLOAD,
        ("1 MB of Chinese", Seconds, |session, n| session.large_result("chinese", n * MB)),
        ("peak memory with a 1 MB result", Bytes, |session, n| {
            session.large_result("log", n * MB);
            usage::peak_bytes(session.client.pid)
        })]),
    ("HTTP", |_| Some(Scene::http(1, 20, Http::Json)), &[RESULT, UPLOAD]),
    ("SSE", |_| Some(Scene::http(1, 20, Http::Sse)), &[CALLS, RESULT]),
    ("HTTPS", |_| Scene::http(1, 20, Http::Json).behind_tls(), &[CALLS, RESULT]),
    ("HTTPS, 6 backends of 200 tools", |n| Scene::http(6 * n, 200, Http::Json).behind_tls(), &[START]),
    ("Tenant", |_| Some(Scene::http(1, 20, Http::Routes(0))), &[CALLS, UPLOAD,
        ("1 MB of JSON rows, masked", Seconds, |session, n| session.large_result("json", n * MB))]),
    ("Resources", |n| Some(Scene::children(1, 20, 0, 1000 * n)), &[
        ("list 1,000", Seconds, list_resources), ("read 1 MB", Seconds, read_resource)]),
    ("20 backends of 200 tools", |n| Some(Scene::http(20 * n, 200, Http::Json).with_child()), &[
        ("one announces a tool, until searchable", Seconds, refresh)]),
    ("Shell, 6 cached backends of 200 tools", |n| Some(Scene::http(6 * n, 200, Http::Json)), &[
        ("`--status`", Seconds, |session, _| shell(session, &["--status"], "site5")),
        ("`list`", Seconds, |session, _| shell(session, &["list"], "search_tools")),
        ("`list --all`", Seconds, |session, _| shell(session, &["list", "--all"], "site5__get_heartbeat_5")),
        ("`search`", Seconds, |session, _| shell(session, &["search", "heartbeat"], "get_heartbeat_")),
        ("`describe`", Seconds, |session, _| shell(session, &["describe", "site5__get_heartbeat_5"], "inputSchema")),
        ("`call`", Seconds, |session, _| shell(session, CALL, "from the shell")),
        ("`check`", Seconds, |session, _| shell(session, &["check"], "site5")),
        ("`snapshot`", Seconds, snapshot),
        ("`check --against`", Seconds, |session, n| {
            snapshot(session, n);
            shell(session, &["check", "--against", "~/saved"], "site5")
        })]),
    ("Shell, 10,000 audited calls", |_| Some(Scene::child().with("auditLog", json!("${HOME}/audit.jsonl"))), &[
        ("`stats`", Seconds, stats)]),
];

const CALL: &[&str] = &["call", "site0__get_heartbeat_0", r#"{"text":"from the shell"}"#];

fn upload(session: &mut Session, n: usize) -> f64 {
    let arguments = json!({"text": "", "upload": tools::text("log", n * MB)});
    session.calls(3, &arguments, &arguments["upload"].to_string().len().to_string())
}

fn idle(session: &mut Session, _: usize) -> f64 {
    let pid = session.warm().client.pid;
    // Long enough for the cache to be written.
    sleep(Duration::from_millis(500));
    let before = usage::cpu_seconds(pid);
    sleep(Duration::from_secs(1));
    let earlier = |thread| before.iter().find(|(same, _)| *same == thread).map_or(0.0, |(_, time)| *time);
    usage::cpu_seconds(pid).into_iter().map(|(thread, time)| time - earlier(thread)).sum()
}

fn flat_list(session: &mut Session, _: usize) -> f64 {
    let (time, listed) = session.list();
    assert_eq!(listed, 1 + session.scene.tool_count);
    time
}

fn list_resources(session: &mut Session, n: usize) -> f64 {
    let (time, result) = session.warm().request("resources/list", &json!({}));
    assert_eq!(result["resources"].as_array().map(Vec::len), Some(1000 * n));
    time
}

fn read_resource(session: &mut Session, n: usize) -> f64 {
    list_resources(session, n);
    let (params, expected) = (json!({"uri": format!("report:///{}", 1000 * n)}), tools::text("log", n * MB));
    let read = |_| {
        let (time, result) = session.warm().request("resources/read", &params);
        assert!(result["contents"][0]["text"] == expected.as_str());
        time
    };
    median((0..3).map(read).collect())
}

fn refresh(session: &mut Session, _: usize) -> f64 {
    let tool = format!("extra__{}", tools::heartbeat(session.scene.routes));
    session.warm();
    // Past the limit on how often one backend is listed.
    sleep(Duration::from_millis(1100));
    let since = Instant::now();
    session.request("tools/call", &json!({"name": tool, "arguments": {"text": "", "grow": true}}));
    session.search_until(since, "newcomer", |found| found.contains("greet_newcomer"))
}

/// Ends the session, which leaves its cache, and times a command in the same home.
fn shell(session: &mut Session, args: &[&str], expected: &str) -> f64 {
    if session.client.stdin.is_some() {
        session.warm().client.finish();
    }
    let mut command = command(session.home, install::bridge());
    let in_home = |arg: &&str| arg.strip_prefix("~/").map_or(arg.into(), |file| session.home.path(file));
    command.args(args.iter().chain(&["--config", "~/config.json"]).map(in_home));
    let start = Instant::now();
    let output = install::output(&mut command);
    let time = start.elapsed().as_secs_f64();
    assert!(output.contains(expected), "{args:?} printed {output:.300}");
    time
}

fn snapshot(session: &mut Session, _: usize) -> f64 {
    let time = shell(session, &["snapshot", "~/saved"], "saved");
    assert!(fs::read_dir(session.home.path("saved")).unwrap().count() > session.scene.routes);
    time
}

fn stats(session: &mut Session, n: usize) -> f64 {
    shell(session, CALL, "from the shell");
    let log = fs::read_to_string(session.home.path("audit.jsonl")).unwrap();
    let line = log.lines().last().unwrap();
    let calls =
        (0..10_000 * n).map(|call| line.replace("heartbeat_0", &format!("heartbeat_{}", call % 100)) + "\n");
    session.home.write("audit.jsonl", calls.collect::<String>());
    shell(session, &["stats"], "get_heartbeat_")
}

/// Pings disturb the timing, so they get a run of their own.
fn measure(name: &str, scenes: &[(usize, Scene); 2], &(_, unit, measure): &Measure) -> Vec<String> {
    let run = |(scale, scene): &(usize, Scene), longest_ping| {
        let home = Scratch::new();
        let mut session = Session::start(Who::Bridge, scene, &home);
        session.longest_ping = longest_ping;
        (measure(&mut session, *scale), session.longest_ping.filter(|&ping| ping > 0.0).unwrap_or(f64::NAN))
    };
    let rounds = [(); ROUNDS].map(|()| scenes.each_ref().map(|scene| run(scene, None).0));
    let [usual, large] = [0, 1].map(|size| median(rounds.iter().map(|round| round[size]).collect()));
    let pings = scenes.each_ref().map(|scene| Seconds.show(run(scene, Some(0.0)).1));
    [name.into(), unit.show(usual), unit.show(large), ratio(large / usual)].into_iter().chain(pings).collect()
}

pub fn run(table: &mut Table) {
    for (group, scene, measures) in GROUPS {
        let mut scenes = None;
        for one in *measures {
            let name = format!("{group}: {}", one.0);
            table.add(&format!("wide: {name}"), || {
                match scenes.get_or_insert_with(|| Some([(1, scene(1)?), (10, scene(10)?)])) {
                    Some(scenes) => vec![measure(&name, scenes, one)],
                    None => vec![vec![name, "skipped".into()]],
                }
            });
        }
    }
}

/// A second start with real servers, before and after one call to each.
pub fn run_asleep(table: &mut Table) {
    let name = "server-everything, server-filesystem and server-memory";
    table.add(&format!("wide: npm {name}"), || {
        let Some(scene) = Scene::npm() else { return vec![vec![name.into(), "skipped".into()]] };
        let home = Scratch::new();
        Session::start(Who::Bridge, &scene, &home).warm().client.finish();
        let mut session = Session::start(Who::Bridge, &scene, &home);
        assert!(session.warm().search("read graph", 5).1.contains("memory__read_graph"));
        let asleep = usage::family_bytes(session.client.pid);
        for tool in
            ["everything__get-tiny-image", "filesystem__list_allowed_directories", "memory__read_graph"]
        {
            session.request("tools/call", &json!({"name": tool, "arguments": {}}));
        }
        let awake = usage::family_bytes(session.client.pid);
        vec![
            [name.into()]
                .into_iter()
                .chain([asleep, awake, awake - asleep].map(|bytes| Bytes.show(bytes)))
                .collect(),
        ]
    });
}
