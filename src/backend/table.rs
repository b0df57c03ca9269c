//! All backends, and the events that they have for the rest of the core.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use super::event::BackendEvent;
use super::state::Backend;
use crate::ids::{BackendId, IdVec};

#[derive(Default)]
pub struct Backends {
    all: IdVec<BackendId, Backend>,
    /// Those that were handed out for changing, and so may have events.
    touched: VecDeque<BackendId>,
}

impl Backends {
    pub fn add(&mut self, make: impl FnOnce(BackendId) -> Backend) -> BackendId {
        self.all.push(make(self.all.next_id()))
    }

    pub fn ids(&self) -> impl Iterator<Item = BackendId> + use<> {
        self.all.ids()
    }

    pub fn next_event(&mut self) -> Option<(BackendId, BackendEvent)> {
        while let Some(&id) = self.touched.front() {
            if let Some(event) = self.all[id].events.pop_front() {
                return Some((id, event));
            }
            self.touched.pop_front();
        }
        None
    }
}

impl Index<BackendId> for Backends {
    type Output = Backend;

    fn index(&self, id: BackendId) -> &Backend {
        &self.all[id]
    }
}

impl IndexMut<BackendId> for Backends {
    fn index_mut(&mut self, id: BackendId) -> &mut Backend {
        self.touched.push_back(id);
        &mut self.all[id]
    }
}
