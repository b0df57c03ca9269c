//! The core tools' names. MCP Funnel's are names only: each tool has one implementation.

use crate::config::Settings;
use crate::pattern;

const STATUS: &str = "bridge_status";

#[derive(Clone, Copy, PartialEq)]
pub enum Core {
    Status,
    Search,
    Describe,
    Call,
    CallRead,
    LoadToolset,
    ReadResult,
}

#[derive(Clone, Copy)]
pub(super) struct Name {
    pub name: &'static str,
    pub core: Core,
    pub is_funnels: bool,
}

/// How a reader who has no tools is told to search, to learn why a backend is down, and to give an option.
#[derive(Clone, Copy)]
pub struct Wording {
    pub search: &'static str,
    pub status: &'static str,
    pub option_prefix: &'static str,
}

pub struct CoreTools {
    pub(super) names: Vec<Name>,
    /// The names that `exposeCoreTools` picks, if it is set.
    pub(super) chosen: Option<Vec<Name>>,
    wording: Option<Wording>,
    is_funnel: bool,
}

impl CoreTools {
    pub fn new(settings: &Settings, wording: Option<Wording>) -> CoreTools {
        let names = [
            (if settings.tenancy.is_some() { "login" } else { STATUS }, Core::Status, false),
            ("search_tools", Core::Search, false),
            ("discover_tools_by_words", Core::Search, true),
            ("describe_tool", Core::Describe, false),
            ("get_tool_schema", Core::Describe, true),
            ("call_tool", Core::Call, false),
            ("bridge_tool_request", Core::Call, true),
            ("call_read_tool", Core::CallRead, false),
            ("load_toolset", Core::LoadToolset, false),
            ("read_result", Core::ReadResult, false),
        ];
        let names = names.map(|(name, core, is_funnels)| Name { name, core, is_funnels });
        let picks = |patterns: &Vec<String>, known: &Name| {
            pattern::any_matches(patterns, known.name)
                || known.core == Core::Status && pattern::any_matches(patterns, STATUS)
        };
        let chosen = settings
            .policy
            .expose_core
            .as_ref()
            .map(|patterns| names.into_iter().filter(|known| picks(patterns, known)).collect());
        CoreTools { names: names.into(), chosen, wording, is_funnel: settings.funnel }
    }

    pub fn reserved_names(&self) -> Vec<&'static str> {
        self.names.iter().map(|known| known.name).chain([STATUS]).collect()
    }

    pub(super) fn callable(&self, name: &str) -> Option<Core> {
        let known = self.names.iter().find(|known| known.name == name);
        let core = known.map(|known| known.core).or((name == STATUS).then_some(Core::Status))?;
        self.name_of(core).map(|_| core)
    }

    /// The name to tell the model, if it may call this tool.
    pub(super) fn name_of(&self, core: Core) -> Option<&'static str> {
        let names = self.chosen.as_ref().unwrap_or(&self.names).iter().filter(|known| known.core == core);
        names.min_by_key(|known| known.is_funnels != self.is_funnel).map(|known| known.name)
    }

    /// How to search, if the reader has been shown a way.
    pub(super) fn search_name(&self, is_listed_by_need: bool) -> Option<&'static str> {
        let is_listed = is_listed_by_need || self.is_funnel || self.chosen.is_some();
        self.wording.map(|wording| wording.search).or(self.name_of(Core::Search).filter(|_| is_listed))
    }

    pub(super) fn status_name(&self) -> Option<&'static str> {
        self.wording.map(|wording| wording.status).or(self.name_of(Core::Status))
    }

    pub(super) fn option_prefix(&self) -> &'static str {
        self.wording.map_or("", |wording| wording.option_prefix)
    }
}
