//! All that passes between the core and the runtime: events in, actions out.

use crate::audit::Record;
use crate::catalog::cache::{About, Key, Saved, Unsaved};
use crate::ids::{CallId, LinkId, SourceId};
use crate::link::{Command, Report};
use crate::log::Level;
use crate::protocol::message::Frame;
use crate::protocol::revision::Identity;
use crate::snapshot::{Inventory, RecordedCall};
use crate::tenant::Tokens;

pub enum Event {
    Client(Frame),
    InputEnded,
    Link(LinkId, Report),
    /// What the cache knows of a source, for the reply to `initialize`.
    Preview(SourceId, Box<About>),
    /// The answer to `Action::LoadCatalog`.
    Cached(SourceId, Option<Box<Saved>>),
    /// The answer to `Action::ReadFiles`.
    Files(CallId, Files),
    /// The answer to an `Action::Audit` that names a call.
    Audited(CallId, Result<(), String>),
    /// Every source is to be loaded in this client's name, whether or not a request needs it.
    LoadAll(Identity),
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
    LoadCatalog(SourceId, Key),
    SaveCatalog(Key, Box<Unsaved>),
    /// `checks_config` also asks whether the config has changed.
    ReadFiles {
        call: CallId,
        checks_config: bool,
    },
    /// The call, if one is named, is not sent until the line is written.
    Audit(Box<Record>, Option<CallId>),
    Record(RecordedCall),
    UpdateRecording(Inventory),
}

/// What the disk held a moment ago.
pub struct Files {
    /// With tenants.
    pub tokens: Option<Tokens>,
    pub has_config_changed: bool,
}
