//! All that passes between the core and the runtime: events in, actions out.

use std::sync::Arc;

use crate::catalog::cache::{About, Saved};
use crate::catalog::{Item, Tool};
use crate::ids::{LinkId, SourceId};
use crate::link::{Command, Report};
use crate::log::Level;
use crate::protocol::message::Frame;

pub enum Event {
    Client(Frame),
    InputEnded,
    Link(LinkId, Report),
    /// The answer to `Action::LoadCatalog`.
    Cached(SourceId, Option<Box<Saved>>),
    /// The next deadline has come.
    Timeout,
    /// A turn for the core's own work, while `Bridge::has_work` says that there is some.
    Work,
    /// The run is over: what is open is ended, and every link closed.
    Shutdown,
}

pub enum Action {
    /// One message for the client, without the line break.
    Write(String),
    Link(LinkId, Command),
    Log {
        level: Level,
        backend: Option<String>,
        text: String,
    },
    LoadCatalog(SourceId, String),
    SaveCatalog(String, Box<About>, Arc<[Tool]>, [Arc<[Item]>; 4]),
}
