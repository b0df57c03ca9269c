//! The lines of the audit log. They hold no arguments and no results.

use serde::{Deserialize, Serialize};

pub const FORMAT: u32 = 2;

/// A call that is sent has two lines with one `id`: `Outcome::Started` before it is sent, and its outcome.
#[derive(Serialize, Deserialize, Clone, Default)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub format: u32,
    pub time: String,
    /// Format 1 has none.
    #[serde(default)]
    pub id: String,
    /// Format 1 has none, and only calls of tools.
    #[serde(default)]
    pub method: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uri: Option<String>,
    /// `None` for a name that reaches no backend.
    pub backend: Option<String>,
    pub org: Option<String>,
    pub duration_ms: f64,
    pub request_bytes: usize,
    pub response_bytes: usize,
    pub outcome: Outcome,
}

#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Default, Debug)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Started,
    Ok,
    ToolError,
    Error,
    LoginExpired,
    /// No answer came.
    Failed,
    /// The bridge did not send it.
    Refused,
    /// The backend asked for input, which the client brings in a new call.
    InputRequired,
    Cancelled,
    Interrupted,
}

impl Outcome {
    pub fn is_error(self) -> bool {
        !matches!(self, Outcome::Ok | Outcome::Cancelled | Outcome::InputRequired)
    }
}
