//! Gathers the pages of one list.

use std::collections::HashSet;
use std::time::Duration;

use super::request::Request;
use crate::protocol::List;
use crate::protocol::json::{self, Object};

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
}

impl Listing {
    pub fn new(list: List) -> Listing {
        Listing { list, items: Vec::new(), ttl: None, cursors: HashSet::new(), bytes: 0 }
    }

    /// Takes a page, and returns the request for the next one.
    pub fn add(&mut self, page: &Object) -> Result<Option<Request>, String> {
        let (method, member) = (self.list.method(), self.list.member());
        let items = match page.get(member) {
            // Go writes an empty list as null.
            Some("null") => Vec::new(),
            raw => raw.and_then(json::items).ok_or(format!("its {method} result has no {member:?} array"))?,
        };
        // Some gateways end every list with an empty cursor, and some servers repeat one for ever.
        let cursor = page.get("nextCursor").filter(|&raw| !matches!(raw, "null" | r#""""#));
        let cursor = cursor.filter(|&raw| self.cursors.insert(raw.into()));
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
