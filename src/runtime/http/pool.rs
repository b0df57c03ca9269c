//! The threads and idle connections that all HTTP backends share.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use super::cancel::CancelToken;
use super::origin::{MAX_IDLE, Origin};
use super::queue::{LANES, Owner, Queue, Ticket};
use super::tls::{Trust, TrustFiles};
use super::wire::Lease;
use crate::config::Http;
use crate::link::Lane;
use crate::os;
use crate::threads::{self, lock};
use crate::url::Url;

const MAX_IDLE_CONNECTIONS: usize = 96;

pub struct Job {
    pub lane: Lane,
    pub token: Arc<CancelToken>,
    /// Called on a worker, or at once with the reason why no worker can be had.
    pub run: Box<dyn FnOnce(Result<(), String>) + Send>,
}

type Worker = Arc<SyncSender<(Ticket, Job)>>;

#[derive(Clone)]
pub struct Pool(Arc<Inner>);

struct Inner {
    max_message_bytes: usize,
    /// Whether any job waits for a place. The loop reads this without taking the lock.
    has_backlog: AtomicBool,
    state: Mutex<State>,
    /// The most recently used last.
    idle_connections: Mutex<VecDeque<(Instant, Lease)>>,
}

struct State {
    queues: [Queue<Job>; LANES.len()],
    /// A stack, so that light work stays on one warm thread and the others can end.
    idle_workers: Vec<Worker>,
    origins: HashMap<String, Arc<Origin>>,
    trusts: HashMap<TrustFiles, Arc<Trust>>,
}

impl Pool {
    pub fn new(fetch_concurrency: usize, max_message_bytes: usize) -> Pool {
        let queues = LANES.map(|lane| Queue::new(lane, fetch_concurrency.max(1)));
        let (idle_workers, origins, trusts) = Default::default();
        Pool(Arc::new(Inner {
            max_message_bytes,
            has_backlog: AtomicBool::new(false),
            state: Mutex::new(State { queues, idle_workers, origins, trusts }),
            idle_connections: Mutex::default(),
        }))
    }

    /// Starts the jobs for which slow ones have made room, and returns when to do so again.
    pub fn start_waiting(&self, now: Instant) -> Option<Instant> {
        if !self.0.has_backlog.load(SeqCst) {
            return None;
        }
        for lane in LANES {
            self.dispatch(lock(&self.0.state), lane);
        }
        lock(&self.0.state).queues.iter().filter_map(|queue| queue.next_release(now)).min()
    }

    pub(super) fn max_message_bytes(&self) -> usize {
        self.0.max_message_bytes
    }

    /// Backends share connections only if they would have made the same one.
    pub(super) fn origin(&self, url: &Url, config: &Http) -> Arc<Origin> {
        let files = TrustFiles::of(config);
        let key = format!("{} {:?} {files:?}", url.origin(), config.proxy);
        let State { origins, trusts, .. } = &mut *lock(&self.0.state);
        let origin = origins.entry(key).or_insert_with(|| {
            let trust = trusts.entry(files.clone()).or_insert_with(|| Arc::new(Trust::new(files)));
            Arc::new(Origin::new(url, &config.proxy, trust.clone()))
        });
        origin.clone()
    }

    pub(super) fn submit(&self, owner: Owner, job: Job) {
        let (mut state, lane) = (lock(&self.0.state), job.lane);
        state.queues[lane as usize].push(owner, job);
        self.dispatch(state, lane);
    }

    pub(super) fn drop_cancelled(&self) {
        for queue in &mut lock(&self.0.state).queues {
            queue.retain(|job| !job.token.is_cancelled());
        }
    }

    pub(super) fn lease(&self, origin: &Arc<Origin>) -> Lease {
        let mut idle = lock(&self.0.idle_connections);
        let place = idle.iter().rposition(|(_, lease)| lease.leads_to(origin));
        place.and_then(|place| idle.remove(place)).map_or_else(|| Lease::new(origin), |(_, lease)| lease)
    }

    pub(super) fn give_back(&self, lease: Lease) {
        let mut idle = lock(&self.0.idle_connections);
        idle.push_back((Instant::now(), lease));
        if idle.len() > MAX_IDLE_CONNECTIONS {
            idle.pop_front();
        }
    }

    fn dispatch(&self, mut state: MutexGuard<State>, lane: Lane) {
        let (now, has_several_hosts) = (Instant::now(), state.origins.len() > 1);
        let (mut refused, mut has_started) = (Vec::new(), false);
        while let Some((ticket, job)) = state.queues[lane as usize].start(now, has_several_hosts) {
            has_started = true;
            match state.idle_workers.pop().map_or_else(|| self.start_worker(), Ok) {
                // A worker that is not on the idle stack waits for exactly one job.
                Ok(worker) => _ = worker.send((ticket, job)),
                Err(cause) => {
                    state.queues[lane as usize].finish(ticket);
                    refused.push((job, cause));
                }
            }
        }
        let has_backlog = state.queues.iter().any(|queue| !queue.is_empty());
        let had_backlog = self.0.has_backlog.swap(has_backlog, SeqCst);
        drop(state);
        // The loop times the next `start_waiting` by what runs and waits.
        if has_backlog && (has_started || !had_backlog) {
            os::wake();
        }
        for (job, cause) in refused {
            (job.run)(Err(cause));
        }
    }

    fn start_worker(&self) -> Result<Worker, String> {
        let (sender, jobs) = mpsc::sync_channel(1);
        let worker = Arc::new(sender);
        let (pool, own) = (self.clone(), worker.clone());
        threads::start("http", move || pool.work(&own, &jobs))?;
        Ok(worker)
    }

    fn work(&self, own: &Worker, jobs: &Receiver<(Ticket, Job)>) {
        while let Some((ticket, Job { lane, run, .. })) = self.next_job(own, jobs) {
            run(Ok(()));
            let mut state = lock(&self.0.state);
            state.queues[lane as usize].finish(ticket);
            state.idle_workers.push(own.clone());
            self.dispatch(state, lane);
        }
        // The last worker to end leaves no connection open.
        lock(&self.0.idle_connections).retain(|(since, _)| since.elapsed() < MAX_IDLE);
    }

    fn next_job(&self, own: &Worker, jobs: &Receiver<(Ticket, Job)>) -> Option<(Ticket, Job)> {
        jobs.recv_timeout(MAX_IDLE).ok().or_else(|| {
            let mut state = lock(&self.0.state);
            state.idle_workers.retain(|worker| !Arc::ptr_eq(worker, own));
            // Jobs are handed over under this lock, so none can come after this look.
            jobs.try_recv().ok()
        })
    }
}
