//! Gathers the pages of one list.

use std::collections::HashSet;
use std::time::Duration;

use super::request::Request;
use crate::protocol::List;
use crate::protocol::json::{self, Object};

const EMPTY_CURSOR: &str = r#""""#;
const MAX_RESTARTS: u32 = 2;
const MAX_ITEMS: usize = 100_000;
const MAX_PAGES: usize = 1_000;
const MAX_BYTES: usize = 256 << 20;

pub struct Listing {
    pub list: List,
    /// Raw JSON.
    pub items: Vec<Box<str>>,
    /// The shortest positive `ttlMs` of any page.
    pub ttl: Option<Duration>,
    cursors: HashSet<String>,
    bytes: usize,
    restarts: u32,
    /// Whether the last request was for the empty cursor, which some servers mean as the end.
    pub(super) may_be_complete: bool,
}

impl Listing {
    pub fn new(list: List) -> Listing {
        Listing {
            list,
            items: Vec::new(),
            ttl: None,
            cursors: HashSet::new(),
            bytes: 0,
            restarts: 0,
            may_be_complete: false,
        }
    }

    pub(super) fn is_at_start(&self) -> bool {
        self.cursors.is_empty()
    }

    /// For a new session: a cursor, and the pages before it, belong to the one that gave them. Returns the
    /// request for the first page, unless the list has started again too often.
    pub(super) fn restart(&mut self) -> Option<Request> {
        if self.restarts >= MAX_RESTARTS {
            return None;
        }
        *self = Listing { restarts: self.restarts + 1, ..Listing::new(self.list) };
        Some(Request::new(self.list.method(), Object::new()))
    }

    /// Takes a page, and returns the request for the next one.
    pub(super) fn add(&mut self, page: &Object, is_route: bool) -> Result<Option<Request>, String> {
        let (method, member) = (self.list.method(), self.list.member());
        let mut items = match page.get(member) {
            // Go writes an empty list as null.
            Some("null") => Vec::new(),
            raw => raw.and_then(json::items).ok_or(format!("its {method} result has no {member:?} array"))?,
        };
        if self.may_be_complete {
            // Such a server takes the empty cursor for none, and starts again.
            let key = |raw: &str| Object::parse(raw)?.get(self.list.key()).map(String::from);
            let known: HashSet<_> = self.items.iter().map(|raw| key(raw)).collect();
            items.retain(|raw| !known.contains(&key(raw)));
        }
        // Gateways end every list with an empty cursor, and some servers repeat a cursor for ever.
        let cursor =
            page.get("nextCursor").filter(|&raw| raw != "null" && !(is_route && raw == EMPTY_CURSOR));
        let cursor = cursor.filter(|&raw| self.cursors.insert(raw.into()));
        self.may_be_complete = cursor == Some(EMPTY_CURSOR);
        self.bytes += items.iter().chain(&cursor).map(|raw| raw.len()).sum::<usize>();
        let limits = [
            (self.items.len() + items.len() > MAX_ITEMS, "100,000 items"),
            (self.cursors.len() >= MAX_PAGES, "1,000 pages"),
            (self.bytes > MAX_BYTES, "256 MiB"),
        ];
        if let Some((_, limit)) = limits.iter().find(|(passed, _)| *passed) {
            return Err(format!("its {method} is past the limit of {limit}; make the server list less"));
        }
        self.items.extend(items.into_iter().map(Box::from));
        let ttl = page.get("ttlMs").and_then(|raw| raw.parse().ok()).filter(|&ms| ms > 0);
        self.ttl = self.ttl.into_iter().chain(ttl.map(Duration::from_millis)).min();
        Ok(cursor.map(|cursor| Request::new(method, Object::new().with("cursor", cursor))))
    }
}
