//! The threads and idle connections that all HTTP backends share, and whose turn it is.

use std::collections::{HashMap, VecDeque};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::Task;
use super::origin::Origin;
use super::tls::{Trust, TrustFiles};
use super::wire::{Lease, MOST_IDLE};
use crate::config::Http;
use crate::link::{Failure, Lane, Reach};
use crate::threads::{self, lock};
use crate::url::Url;

const LANES: [Lane; 4] = [Lane::Catalog, Lane::Call, Lane::Control, Lane::Standing];
const MOST_IDLE_CONNECTIONS: usize = 96;

/// Running tasks by lane. Changed only under the pool's lock.
#[derive(Default)]
pub struct Counts([AtomicUsize; LANES.len()]);

impl Counts {
    fn get(&self, lane: Lane) -> usize {
        self.0[lane as usize].load(Relaxed)
    }
}

#[derive(Clone)]
pub struct Pool(Arc<Shared>);

struct Shared {
    fetch_concurrency: usize,
    max_message_bytes: usize,
    running: Counts,
    state: Mutex<State>,
    /// The most recently used last.
    idle_connections: Mutex<VecDeque<(Instant, Lease)>>,
}

#[derive(Default)]
struct State {
    queues: [VecDeque<Task>; LANES.len()],
    /// A stack, so that light work stays on one warm thread and the others can end.
    idle_workers: Vec<Arc<SyncSender<Task>>>,
    origins: HashMap<String, Arc<Origin>>,
    trusts: HashMap<TrustFiles, Arc<Trust>>,
}

impl Pool {
    pub fn new(fetch_concurrency: usize, max_message_bytes: usize) -> Pool {
        Pool(Arc::new(Shared {
            fetch_concurrency: fetch_concurrency.max(1),
            max_message_bytes,
            running: Counts::default(),
            state: Mutex::default(),
            idle_connections: Mutex::default(),
        }))
    }

    pub(super) fn max_message_bytes(&self) -> usize {
        self.0.max_message_bytes
    }

    /// Backends share connections only if they would have made the same one.
    pub(super) fn origin(&self, url: &Url, config: &Http) -> Arc<Origin> {
        let files = TrustFiles { ca_file: config.ca_file.clone(), identity: config.client_identity.clone() };
        let key = format!("{} {:?} {files:?}", url.origin(), config.proxy);
        let State { origins, trusts, .. } = &mut *lock(&self.0.state);
        let origin = origins.entry(key).or_insert_with(|| {
            let trust = trusts.entry(files.clone()).or_insert_with(|| Arc::new(Trust::new(files)));
            let pool = Arc::downgrade(&self.0);
            let on_reached = move || pool.upgrade().into_iter().for_each(|pool| Pool(pool).dispatch_all());
            Arc::new(Origin::new(url, &config.proxy, trust.clone(), Box::new(on_reached)))
        });
        origin.clone()
    }

    pub(super) fn submit(&self, task: Task) {
        let (mut state, lane) = (lock(&self.0.state), task.lane);
        state.queues[lane as usize].push_back(task);
        self.dispatch(&mut state, lane);
    }

    pub(super) fn withdraw(&self, is_unwanted: impl Fn(&Task) -> bool) {
        lock(&self.0.state).queues.iter_mut().for_each(|queue| queue.retain(|task| !is_unwanted(task)));
    }

    pub(super) fn lease(&self, origin: &Arc<Origin>) -> Lease {
        let mut idle = lock(&self.0.idle_connections);
        let place = idle.iter().rposition(|(_, lease)| lease.leads_to(origin));
        place.and_then(|place| idle.remove(place)).map_or_else(|| Lease::new(origin), |(_, lease)| lease)
    }

    pub(super) fn give_back(&self, lease: Lease) {
        let mut idle = lock(&self.0.idle_connections);
        idle.push_back((Instant::now(), lease));
        if idle.len() > MOST_IDLE_CONNECTIONS {
            idle.pop_front();
        }
    }

    /// How many tasks of a lane run at once: in all, and for one backend.
    fn bounds(&self, lane: Lane) -> (usize, usize) {
        match lane {
            Lane::Catalog => (self.0.fetch_concurrency, self.0.fetch_concurrency.div_ceil(4)),
            Lane::Call => (64, 32),
            Lane::Control => (16, 4),
            Lane::Standing => (usize::MAX, usize::MAX),
        }
    }

    /// The place in the queue of the next task to run: the oldest for the least busy host.
    fn choose(&self, state: &State, lane: Lane) -> Option<usize> {
        let (in_all, for_one) = self.bounds(lane);
        if self.0.running.get(lane) >= in_all {
            return None;
        }
        // The many routes of one gateway die together, and must leave room for other hosts.
        let for_host = |origin: &Origin| match lane {
            Lane::Call | Lane::Standing => in_all,
            _ if !origin.is_reached() => in_all.div_ceil(2),
            _ => (in_all - usize::from(state.origins.len() > 1)).max(1),
        };
        let mut best: Option<(usize, usize)> = None;
        for (place, task) in state.queues[lane as usize].iter().enumerate() {
            let (busy, most) =
                task.link.origin().map_or((0, 1), |origin| (origin.running.get(lane), for_host(origin)));
            if task.link.running.get(lane) < for_one && busy < best.map_or(most, |(_, least)| least.min(most))
            {
                best = Some((place, busy));
                if busy == 0 || state.origins.len() == 1 {
                    break;
                }
            }
        }
        best.map(|(place, _)| place)
    }

    fn dispatch_all(&self) {
        let mut state = lock(&self.0.state);
        LANES.into_iter().for_each(|lane| self.dispatch(&mut state, lane));
    }

    fn dispatch(&self, state: &mut State, lane: Lane) {
        while let Some(place) = self.choose(state, lane)
            && let Some(worker) = state.idle_workers.pop().or_else(|| self.start_worker())
            && let Some(task) = state.queues[lane as usize].remove(place)
        {
            self.counts(&task).for_each(|count| _ = count.fetch_add(1, Relaxed));
            // A worker that is not on the idle stack waits for exactly one task.
            let _ = worker.send(task);
        }
    }

    fn counts<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a AtomicUsize> {
        let of_origin = task.link.origin().map(|origin| &origin.running);
        [&self.0.running, &task.link.running]
            .into_iter()
            .chain(of_origin)
            .map(|counts| &counts.0[task.lane as usize])
    }

    fn start_worker(&self) -> Option<Arc<SyncSender<Task>>> {
        let (sender, tasks) = mpsc::sync_channel(1);
        let sender = Arc::new(sender);
        let (pool, own) = (self.clone(), sender.clone());
        threads::start("http", move || pool.work(&own, &tasks)).is_ok().then_some(sender)
    }

    fn work(&self, own: &Arc<SyncSender<Task>>, tasks: &Receiver<Task>) {
        while let Some(task) = self.next_task(own, tasks) {
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| task.run()));
            task.finish(outcome.unwrap_or_else(|_| {
                Err(Failure::new(Reach::Unknown, "the HTTP client failed; please report the panic on stderr"))
            }));
            let mut state = lock(&self.0.state);
            self.counts(&task).for_each(|count| _ = count.fetch_sub(1, Relaxed));
            state.idle_workers.push(own.clone());
            self.dispatch(&mut state, task.lane);
        }
        // The last worker to end leaves no connection open.
        lock(&self.0.idle_connections).retain(|(since, _)| since.elapsed() < MOST_IDLE);
    }

    fn next_task(&self, own: &Arc<SyncSender<Task>>, tasks: &Receiver<Task>) -> Option<Task> {
        tasks.recv_timeout(MOST_IDLE).ok().or_else(|| {
            let mut state = lock(&self.0.state);
            state.idle_workers.retain(|worker| !Arc::ptr_eq(worker, own));
            // Tasks are handed over under this lock, so none can come after this look.
            tasks.try_recv().ok()
        })
    }
}
