//! What policy has decided about one tool of one source.

/// From least to most visible.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Access {
    Unreachable,
    /// Only for its server's MCP App. The model cannot find it, or call it through the call tools.
    AppOnly,
    /// Reachable, and kept out of the list, where its parameter names would make a model API refuse it all.
    HeldBack,
    Reachable,
    /// Listed in flat mode, and in layered mode if resident.
    ByMode,
    Listed,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Verdict {
    pub access: Access,
    /// What decided `access`, for a person: the config's key, if there is one.
    pub rule: &'static str,
    pub is_read_only: bool,
    /// Whether the call tools refuse it, so that the client's own rules apply to it.
    pub is_direct: bool,
    /// Whether it is unreachable only because it differs from the pin.
    pub is_unpinned: bool,
    /// A hash of the arguments that `toolOverrides` forces on it. Copies merge only if these are the same.
    pub(super) fixed: u64,
}

impl Verdict {
    pub fn is_for_model(self) -> bool {
        self.access > Access::AppOnly
    }
}
