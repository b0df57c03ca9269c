//! Whose turn it is in one lane, so that backends which hang leave room for the others.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::link::Lane;

pub const LANES: [Lane; 4] = [Lane::Catalog, Lane::Call, Lane::Control, Lane::Standing];
/// A request that has run this long gives up its place in the lane.
const SLOW_AFTER: Duration = Duration::from_secs(1);
/// How many of a lane may have done so. Each still holds a thread.
const MAX_SLOW: usize = 256;

/// The running requests of a backend or a host, by lane. Changed only under the pool's lock.
#[derive(Default)]
pub struct Load([AtomicUsize; LANES.len()]);

/// Whom a request counts against.
#[derive(Clone)]
pub struct Owner {
    pub backend: Arc<Load>,
    pub host: Arc<Load>,
}

pub struct Queue<T> {
    lane: Lane,
    places: usize,
    places_per_backend: usize,
    waiting: VecDeque<(Owner, T)>,
    /// In the order in which they started.
    running: Vec<(Ticket, Instant, Owner)>,
    last_ticket: Ticket,
}

pub type Ticket = u64;

impl<T> Queue<T> {
    pub fn new(lane: Lane, fetch_concurrency: usize) -> Self {
        let (places, places_per_backend) = match lane {
            Lane::Catalog => (fetch_concurrency, fetch_concurrency.div_ceil(4)),
            Lane::Call => (64, 32),
            Lane::Control => (16, 4),
            Lane::Standing => (usize::MAX, usize::MAX),
        };
        let (waiting, running) = Default::default();
        Queue { lane, places, places_per_backend, waiting, running, last_ticket: 0 }
    }

    pub fn push(&mut self, owner: Owner, item: T) {
        self.waiting.push_back((owner, item));
    }

    pub fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        self.waiting.retain(|(_, item)| keep(item));
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// The next request that may run. It counts as running until `finish`.
    pub fn start(&mut self, now: Instant, has_several_hosts: bool) -> Option<(Ticket, T)> {
        let (owner, item) = self.waiting.remove(self.choose(now, has_several_hosts)?)?;
        self.count(&owner.backend).fetch_add(1, Relaxed);
        self.count(&owner.host).fetch_add(1, Relaxed);
        self.last_ticket += 1;
        self.running.push((self.last_ticket, now, owner));
        Some((self.last_ticket, item))
    }

    pub fn finish(&mut self, ticket: Ticket) {
        if let Ok(index) = self.running.binary_search_by_key(&ticket, |(ticket, ..)| *ticket) {
            let (.., owner) = self.running.remove(index);
            self.count(&owner.backend).fetch_sub(1, Relaxed);
            self.count(&owner.host).fetch_sub(1, Relaxed);
        }
    }

    /// When a running request next gives up its place, if anything waits.
    pub fn next_release(&self, now: Instant) -> Option<Instant> {
        let (_, started, _) = self.running.get(self.slow(now)).filter(|_| !self.is_empty())?;
        Some(*started + SLOW_AFTER)
    }

    fn slow(&self, now: Instant) -> usize {
        self.running.partition_point(|(_, started, _)| *started + SLOW_AFTER <= now)
    }

    fn count<'a>(&self, load: &'a Load) -> &'a AtomicUsize {
        &load.0[self.lane as usize]
    }

    /// The index of the oldest request of the least busy host, among those that may run.
    fn choose(&self, now: Instant, has_several_hosts: bool) -> Option<usize> {
        let free = self.places.saturating_sub(self.running.len() - self.slow(now).min(MAX_SLOW));
        if free == 0 && self.lane != Lane::Call {
            return None;
        }
        let mut best: Option<(usize, usize)> = None;
        for (index, (owner, _)) in self.waiting.iter().enumerate() {
            let of_backend = self.count(&owner.backend).load(Relaxed);
            let of_host = self.count(&owner.host).load(Relaxed);
            let has_place = match self.lane {
                Lane::Call => free > 0 || of_backend == 0,
                // The many routes of one gateway die together, so the last place is kept for another host.
                _ => free > 1 || of_host == 0 || !has_several_hosts,
            };
            if has_place
                && of_backend < self.places_per_backend
                && best.is_none_or(|(_, least)| of_host < least)
            {
                best = Some((index, of_host));
                if of_host == 0 || !has_several_hosts {
                    break;
                }
            }
        }
        best.map(|(index, _)| index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_requests_give_up_their_places_up_to_a_cap() {
        let (mut queue, host, mut now) = (Queue::new(Lane::Catalog, 16), Arc::default(), Instant::now());
        for _ in 0..1000 {
            queue.push(Owner { backend: Arc::default(), host: Arc::clone(&host) }, ());
        }
        let mut start_all = |now| std::iter::from_fn(|| queue.start(now, false)).count();
        assert_eq!([start_all(now), start_all(now + SLOW_AFTER / 2)], [16, 0]);
        let mut later = 0;
        for _ in 0..100 {
            now += SLOW_AFTER;
            later += start_all(now);
        }
        assert_eq!(later, MAX_SLOW);
    }

    #[test]
    fn a_backend_with_nothing_running_starts_one_call_in_a_full_lane() {
        let (mut queue, host, now) = (Queue::new(Lane::Call, 16), Arc::default(), Instant::now());
        let mut start_all = || {
            let owner = Owner { backend: Arc::default(), host: Arc::clone(&host) };
            for _ in 0..40 {
                queue.push(owner.clone(), ());
            }
            std::iter::from_fn(|| queue.start(now, false)).count()
        };
        assert_eq!([start_all(), start_all(), start_all()], [32, 32, 1]);
    }
}
