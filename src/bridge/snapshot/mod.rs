//! Snapshots and recordings: a folder with one fixture for each backend and a config that serves them.

mod drift;
mod folder;
mod offline_config;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

pub use drift::Change;
pub use folder::Folder;

use super::Bridge;
use crate::backend::Request as Call;
use crate::catalog::policy::Access;
use crate::catalog::{Role, Source};
use crate::ids::BackendId;
use crate::log::{self, Level};
use crate::protocol::json::{self, Object};
use crate::protocol::message::Reply;
use crate::secrets;

pub struct Recorder {
    folder: Folder,
    /// This run's, by source.
    calls: Vec<Vec<Recorded>>,
    unwritten: BTreeSet<usize>,
    pub write_at: Option<Instant>,
    /// Grows with the time that writing takes, so that a long recording costs a steady share.
    pause: Duration,
}

/// One entry of a fixture's `calls`.
struct Recorded {
    /// Equal for calls that the same entry would answer.
    question: String,
    raw: String,
}

impl Recorded {
    fn new(raw: String) -> Recorded {
        let part = |key| json::canonical(json::pointer(&raw, key).unwrap_or_default());
        Recorded { question: ["/tool", "/org", "/arguments"].map(part).join(" "), raw }
    }
}

impl Bridge {
    /// From now on keeps a snapshot in the folder, with the calls made. Calls recorded there before stay.
    pub fn record_into(&mut self, path: &Path, is_private: bool) -> Result<(), String> {
        let real = |path: &Path| path.canonicalize().ok();
        if real(&path.join(folder::CONFIG))
            .is_some_and(|config| self.settings.files.iter().any(|file| real(file).as_ref() == Some(&config)))
        {
            return Err(format!(
                "{} holds the config in use, which the bridge never writes; name another folder",
                path.display()
            ));
        }
        let folder = Folder::open_for_writing(path, is_private)?;
        let calls = self.catalog.sources.iter().map(|_| Vec::new()).collect();
        let unwritten = (0..self.catalog.sources.len()).collect();
        self.recorder =
            Some(Recorder { folder, calls, unwritten, write_at: None, pause: Duration::from_millis(200) });
        Ok(())
    }

    pub(super) fn record_call(&mut self, backend: BackendId, call: &Call, reply: &Reply) {
        let Some(recorder) = &mut self.recorder else { return };
        let params = Object::parse(&call.params).unwrap_or_default();
        let mut arguments = params.object("arguments").unwrap_or_default();
        let mut entry = Object::new().with("tool", params.get("name").unwrap_or_default());
        if let (Some(tenants), Some(org)) = (&self.tenants, &call.org) {
            arguments.remove(&tenants.settings.credential_field);
            entry = entry.with_string("org", org);
        }
        entry = entry.with("arguments", arguments.to_json()).with("exact", "true");
        let entry = match reply {
            Reply::Result(raw) => entry.with("result", &**raw),
            Reply::Error(raw) => entry.with("error", &**raw),
        };
        let (source, recorded) = (
            self.source_of[backend],
            Recorded::new(secrets::known().mask_json(entry.to_json().into()).into_owned()),
        );
        recorder.calls[source].push(recorded);
        recorder.unwritten.insert(source);
        recorder.write_at.get_or_insert_with(|| self.cx.wake_at(Instant::now() + recorder.pause));
    }

    /// Written as it goes, so that a killed bridge loses little.
    pub(super) fn write_recording(&mut self) {
        if let Err(cause) = self.write_folder() {
            log::write(Level::Error, None, &cause);
        }
    }

    pub fn finish_recording(&mut self) -> Result<(), String> {
        // Tools may have changed since a source's last call.
        self.recorder
            .iter_mut()
            .for_each(|recorder| recorder.unwritten.extend(0..self.catalog.sources.len()));
        let written = self.write_folder();
        self.recorder = None;
        written
    }

    fn write_folder(&mut self) -> Result<(), String> {
        let Some(mut recorder) = self.recorder.take() else { return Ok(()) };
        let started = Instant::now();
        let written = self.write_files(&mut recorder);
        (recorder.write_at, recorder.pause) = (None, recorder.pause.max(started.elapsed() * 10));
        self.recorder = Some(recorder);
        written
    }

    fn write_files(&self, recorder: &mut Recorder) -> Result<(), String> {
        let sources = &self.catalog.sources;
        // Another bridge may be recording here too, so its calls are read anew, under a lock.
        let _lock = recorder.folder.lock();
        // A backend that is down keeps what an earlier snapshot has of it.
        let is_there = |source: &&Source| source.has_catalog || recorder.folder.holds(&source.name);
        let present: Vec<&Source> = sources.iter().filter(is_there).collect();
        if present.is_empty() {
            return Ok(());
        }
        // The config first: it is what makes the folder a snapshot.
        offline_config::write(self, &present, &recorder.folder)?;
        for number in recorder.unwritten.clone().into_iter().filter(|&number| sources[number].has_catalog) {
            let mut fixture = Object::new().with("tools", json::array(saved_tools(&sources[number])));
            let calls =
                replayable(recorder.folder.read(&sources[number].name, "calls")?, &recorder.calls[number]);
            if !calls.is_empty() {
                fixture.set("calls", json::array(&calls));
            }
            recorder.folder.write(
                &folder::fixture_name(&sources[number].name),
                &secrets::known().mask_json(fixture.to_json().into()),
                !calls.is_empty(),
            )?;
            recorder.unwritten.remove(&number);
        }
        recorder.folder.remove_all_but(present.iter().map(|source| source.name.as_str()));
        Ok(())
    }
}

/// All of a source's tools, since the snapshot's config carries the policy. Only the rule for `commands`
/// cannot be carried, so that is applied here.
fn saved_tools(source: &Source) -> impl Iterator<Item = &str> {
    let kept = source
        .tools
        .iter()
        .filter(|tool| !matches!(source.role, Role::Commands) || tool.access != Access::Unreachable);
    kept.map(|tool| &*tool.raw)
}

/// This run's answers to a call replace earlier ones. If it got several, they are replayed in order.
fn replayable(saved: Vec<String>, calls: &[Recorded]) -> Vec<String> {
    let last: HashMap<&str, usize> =
        calls.iter().enumerate().map(|(place, call)| (&*call.question, place)).collect();
    let kept = saved.into_iter().map(Recorded::new).filter(|earlier| !last.contains_key(&*earlier.question));
    let new = calls.iter().enumerate().map(|(place, call)| match last[&*call.question] == place {
        true => call.raw.clone(),
        false => Object::parse(&call.raw).unwrap_or_default().with("once", "true").to_json(),
    });
    // Before the kept ones, among which one written by hand may answer any call.
    new.chain(kept.map(|earlier| earlier.raw)).collect()
}
