//! The bridge alone, with ten times the tools, backends or bytes. No figure may grow more than that.

use serde_json::json;

use crate::report::Unit::{Bytes, Seconds};
use crate::report::{Rows, Unit, median, ratio, verdict};
use crate::scene::{Http, REAL, Scene};
use crate::session::{Session, Who};
use crate::support::scratch::Scratch;
use crate::targets::{child, remote};
use crate::{tools, usage};

pub const GROUP: &str = "growth";
pub const COLUMNS: &[&str] = &["Workload, at its usual size", "Usual", "Ten times", "Growth", "Met"];
const ROUNDS: usize = 3;
const MB: usize = 1_000_000;

/// Its function takes the scale, 1 or 10.
type Measure = (&'static str, Unit, fn(&mut Session, usize) -> f64);

pub struct Series {
    /// Selects it on the command line.
    pub word: &'static str,
    name: &'static str,
    /// Takes the scale too.
    scene: fn(usize) -> Option<Scene>,
    measures: &'static [Measure],
}

const START: Measure = ("until searchable", Seconds, |session, _| session.until_searchable());
const SEARCH: Measure = ("one search", Seconds, |session, _| session.warm().one_search());
const MEMORY: Measure = ("peak memory", Bytes, |session, _| usage::peak_bytes(session.warm().client.pid));
const LIST: Measure = ("flat `tools/list`", Seconds, |session, _| session.warm().flat_list());
const RESULT: Measure = ("1 MB result", Seconds, |session, n| session.large_result("log", n * MB));
const RESULT_MEMORY: Measure = ("peak memory with a 1 MB result", Bytes, |session, n| {
    session.large_result("log", n * MB);
    usage::peak_bytes(session.client.pid)
});
const ROWS: Measure =
    ("1 MB of JSON rows, masked", Seconds, |session, n| session.large_result("json", n * MB));
const UPLOAD: Measure = ("1 MB of arguments", Seconds, |session, n| {
    let arguments = json!({"text": "", "upload": tools::text("log", n * MB)});
    session.calls(3, &arguments, &arguments["upload"].to_string().len().to_string())
});

#[rustfmt::skip]
pub const SERIES: &[Series] = &[
    Series { word: "tools", name: "200 tools on each of 6 backends",
        scene: |n| Some(Scene::http(6, 200 * n, Http::Json)), measures: &[START, SEARCH, MEMORY] },
    Series { word: "backends", name: "6 backends of 200 tools",
        scene: |n| Some(Scene::http(6 * n, 200, Http::Json)), measures: &[START, SEARCH, MEMORY] },
    Series { word: "real", name: "1,199 real tools",
        scene: |n| Some(Scene::fixtures(REAL, n)?.flat()), measures: &[START, SEARCH, MEMORY, LIST] },
    Series { word: "stdio-bytes", name: "Child", scene: |_| child(), measures: &[RESULT, RESULT_MEMORY, UPLOAD] },
    Series { word: "http-bytes", name: "HTTP", scene: |_| remote(), measures: &[RESULT, UPLOAD] },
    Series { word: "sse-bytes", name: "SSE", scene: |_| Some(Scene::http(1, 20, Http::Sse)), measures: &[RESULT] },
    Series { word: "tenant-bytes", name: "Tenant",
        scene: |_| Some(Scene::http(1, 20, Http::Routes(0))), measures: &[ROWS, UPLOAD] },
];

impl Series {
    pub fn measure(&self) -> Rows {
        let scenes = [(1, (self.scene)(1)?), (10, (self.scene)(10)?)];
        let mut rows = Vec::new();
        for &(label, unit, measure) in self.measures {
            let mut samples = [Vec::new(), Vec::new()];
            for _ in 0..ROUNDS {
                for ((scale, scene), figures) in scenes.iter().zip(&mut samples) {
                    figures.push(measure(&mut Session::start(Who::Bridge, scene, &Scratch::new()), *scale));
                }
            }
            let [usual, large] = samples.map(median);
            let (name, met) = (format!("{}: {label}", self.name), verdict(large, 10.0 * usual));
            rows.push(vec![name, unit.show(usual), unit.show(large), ratio(large / usual), met]);
        }
        Some(rows)
    }
}
