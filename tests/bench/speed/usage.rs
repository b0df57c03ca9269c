//! What a process and its descendants use, from Linux's `/proc`.

use std::fs;
use std::path::PathBuf;

fn read(pid: u32, file: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default()
}

fn threads(pid: u32) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn field(text: &str, name: &str) -> Option<f64> {
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

fn family(root: u32) -> Vec<u32> {
    let pids = fs::read_dir("/proc")
        .expect("Linux")
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let parents: Vec<_> =
        pids.filter_map(|pid| Some((pid, field(&read(pid, "status"), "PPid:")? as u32))).collect();
    let (mut family, mut next) = (vec![root], 0);
    while let Some(&member) = family.get(next) {
        family.extend(parents.iter().filter(|(_, parent)| *parent == member).map(|(pid, _)| pid));
        next += 1;
    }
    family
}

/// The proxy with any helper that runs the same program, and without its backends.
fn own(root: u32) -> Vec<u32> {
    let program = |pid: u32| fs::read_link(format!("/proc/{pid}/exe")).ok();
    family(root).into_iter().filter(|&pid| program(pid) == program(root)).collect()
}

pub fn peak_bytes(root: u32) -> f64 {
    own(root).into_iter().filter_map(|pid| field(&read(pid, "status"), "VmHWM:")).sum::<f64>() * 1024.0
}

pub fn running_backends(root: u32) -> usize {
    family(root).len().saturating_sub(own(root).len())
}

pub fn thread_count(root: u32) -> usize {
    own(root).into_iter().flat_map(threads).count()
}

/// For each living thread.
pub fn cpu_seconds(root: u32) -> Vec<(PathBuf, f64)> {
    let seconds = |thread: PathBuf| {
        let nanoseconds = field(&fs::read_to_string(thread.join("schedstat")).ok()?, "")?;
        Some((thread, nanoseconds / 1e9))
    };
    own(root).into_iter().flat_map(threads).filter_map(seconds).collect()
}

pub fn is_static(pid: u32) -> bool {
    !read(pid, "maps").contains("/ld-")
}

pub fn machine() -> String {
    let cpus = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split(": ").nth(1));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let load = field(&fs::read_to_string("/proc/loadavg").unwrap_or_default(), "").unwrap_or(f64::NAN);
    format!("{cores} cores of {}, Linux, load average {load} at the start", model.unwrap_or("an unnamed CPU"))
}
