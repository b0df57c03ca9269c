//! What a handler is given, and what it gives back.

use std::rc::Rc;
use std::time::Instant;

use crate::action::Files;
use crate::audit::{Outcome, Record};
use crate::backend;
use crate::client::{Filter, ShownTools, Watch};
use crate::ids::{BackendId, SourceId};
use crate::memory::tasks::Task;
use crate::memory::{Kept, ToolNotes};
use crate::protocol::message::{Message, Reply};
use crate::protocol::revision::Identity;
use crate::protocol::{List, Severity};
use crate::snapshot::RecordedCall;
use crate::tenant::Note;

/// One request of the client.
pub struct Request {
    pub message: Message,
    /// Present in 2026-07-28, where each request says who is asking.
    pub sender: Option<Identity>,
    pub waited: Vec<Reason>,
    /// Read for this request, since it last waited for anything else.
    pub files: Option<Files>,
    /// For one part of a call for several organizations: its result's id, should that be kept.
    pub result_id: Option<String>,
}

impl Request {
    pub fn new(message: Message, sender: Option<Identity>) -> Request {
        Request { message, sender, waited: Vec::new(), files: None, result_id: None }
    }

    pub fn is_modern(&self) -> bool {
        self.sender.is_some()
    }
}

pub struct Plan {
    pub step: Step,
    /// Carried out before the step.
    pub effects: Vec<Effect>,
    /// What the audit log is to say of the request, if it is of a kind that is logged.
    pub audit: Option<Record>,
}

pub type Step = Result<Done, Halt>;

pub enum Done {
    /// A raw result of the bridge's own.
    Result(String),
    ToolList(ToolList),
    Forward(Box<Forward>),
    Listen(Filter),
    /// Calls of their own, whose results are joined in this order.
    Parts(Vec<Part>),
}

pub struct Part {
    pub label: String,
    pub request: Request,
}

pub enum Halt {
    /// The handler runs again from its start when the wait is over.
    Wait(Wait),
    /// The request is sound, but cannot be carried out. Holds the cause and the remedy.
    Refuse(String),
    Error(Reply<'static>),
}

impl<T: Into<String>> From<T> for Halt {
    fn from(text: T) -> Halt {
        Halt::Refuse(text.into())
    }
}

pub struct Wait {
    pub reason: Reason,
    /// The lists that are to be read from the disk, or fetched.
    pub lists: Vec<(SourceId, List)>,
    pub until: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    /// Saved catalogs are being read.
    Cache,
    /// Backends are loading for the first time.
    Startup,
    /// The same, but only until the catalog's version is no longer this.
    NextCatalog(u64),
    /// The name may be new, or the list may have changed.
    Refresh,
    /// Policy has to see the tools that the backend has now.
    Confirm,
    /// The same, after a fetch that may have begun before the backend announced a change.
    Reconfirm,
    /// A person may have logged in since the backend refused.
    Login,
    /// The index is built a little at a time, between events.
    Index,
    Files {
        checks_config: bool,
    },
}

/// A `tools/list` result in the making. A long one is written a little at a time, between events.
pub struct ToolList {
    /// The rows hold only for this version of the catalog.
    pub(super) version: u64,
    pub(super) rows: std::vec::IntoIter<Row>,
    pub(super) is_modern: bool,
    /// The result so far, without its closing bracket and brace.
    pub(super) json: String,
}

/// A backend's tool in `tools/list`.
#[derive(Clone, Copy, Hash)]
pub struct Row {
    pub entry: usize,
    pub is_resident: bool,
    /// Whether this is the copy that its server's MCP App calls, under the name that the server gave it.
    pub is_app_copy: bool,
}

pub struct Forward {
    pub backend: BackendId,
    pub request: backend::Request,
    pub purpose: Purpose,
}

/// What has to be done to the answer.
#[derive(Clone)]
pub enum Purpose {
    Plain,
    Tool(Rc<ToolNotes>),
    /// The client asked under a URI that names this source, and the contents are named so too.
    Qualified(SourceId),
    /// Holds the task's id as the client knows it.
    Task(String),
}

/// A change that a handler wants made.
pub enum Effect {
    /// Starts on a source that nothing has needed so far.
    Load(SourceId),
    Fetch(SourceId),
    FetchList(SourceId, List),
    /// A fetch for the sake of an unknown name, unless there was one a moment ago.
    Force(SourceId),
    RefreshIfStale(SourceId),

    ShowTools(ShownTools),
    ShowItems(List),
    LoadPatterns(Vec<String>),
    Watch(Watch),
    Unwatch(String),
    SetLogLevel(Severity),

    Tenant(Note),
    Keep(Kept),
    ReserveResultId,
    /// Holds their hash.
    GaveInstructions(u64),
    Link(SourceId, String),
    Record(RecordedCall),
    UpdateTask {
        id: String,
        status: String,
        expires: Instant,
    },
    EndTask {
        id: String,
        outcome: Outcome,
        response_bytes: usize,
    },
}

/// A backend's answer, ready for the client.
pub struct Finished {
    pub reply: Reply<'static>,
    pub outcome: Outcome,
    pub effects: Vec<Effect>,
    /// Present if the answer is only that the call goes on as a task.
    pub task: Option<Task>,
}
