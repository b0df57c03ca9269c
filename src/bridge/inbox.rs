//! The loop's end of its one channel.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::Event;

/// Waking a sleeping thread costs more than the rest of a small call. So while events follow each other
/// this closely, the loop stays awake for the next.
const BURST_GAP: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: u32 = 1_023;

pub struct Inbox {
    events: Receiver<Event>,
    /// How many waits go straight to sleep after staying awake was in vain. It doubles each time, so
    /// slow backends and a busy machine cost next to no CPU.
    pause: u32,
    pause_left: u32,
}

impl Inbox {
    pub fn new(events: Receiver<Event>) -> Inbox {
        Inbox { events, pause: 0, pause_left: 0 }
    }

    pub fn take(&self) -> Option<Event> {
        self.events.try_recv().ok()
    }

    pub fn wait(&mut self, until: Option<Instant>) -> Option<Event> {
        self.stay_awake().or_else(|| match until {
            Some(until) => self.events.recv_timeout(until.saturating_duration_since(Instant::now())).ok(),
            None => self.events.recv().ok(),
        })
    }

    fn stay_awake(&mut self) -> Option<Event> {
        if self.pause_left > 0 {
            self.pause_left -= 1;
            return None;
        }
        let started = Instant::now();
        while started.elapsed() < BURST_GAP {
            if let Some(event) = self.take() {
                self.pause /= 2;
                return Some(event);
            }
            std::thread::yield_now();
        }
        self.pause = (2 * self.pause + 1).min(LONGEST_PAUSE);
        self.pause_left = self.pause;
        None
    }
}
