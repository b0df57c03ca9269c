//! The settings as resolved: variables expanded, paths absolute, defaults filled in.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::ids::{IdVec, OrgId, RouteId};
use crate::log;
use crate::pin::Pin;

pub struct Settings {
    /// The config files that were read, the user base first.
    pub files: Vec<PathBuf>,
    /// Why there is no usable config, with the remedy. Then there are no backends either.
    pub unusable: Option<String>,
    pub warnings: Vec<String>,
    /// The top-level keys in effect with their raw JSON, variables unexpanded, for a snapshot to copy from.
    pub as_written: Vec<(String, String)>,
    /// Sorted by name, without disabled ones. Local programs are the server `commands`.
    pub servers: Vec<Server>,
    /// Present when the config has `orgs`.
    pub tenancy: Option<Tenancy>,
    pub policy: Policy,
    /// An MCP Funnel file, whose core tools are listed under that project's names. Its mode is flat.
    pub funnel: bool,
    pub tool_mode: ToolMode,
    pub resident_count: Option<usize>,
    pub resident: Option<Vec<String>>,
    pub toolsets: Vec<(String, Vec<String>)>,
    pub max_name_length: usize,
    pub tools_ttl: Duration,
    pub fetch_concurrency: usize,
    pub startup_wait: Duration,
    /// `None` with `--no-cache`, `--demo`, or no home folder.
    pub cache_dir: Option<PathBuf>,
    pub log_level: log::Level,
    pub log_format: log::Format,
    /// `Err` says what is wrong with the value. Calls are then refused, as with a log that cannot be written.
    pub audit_log: Option<Result<PathBuf, String>>,
    pub max_message_bytes: usize,
    pub max_result_chars: Option<usize>,
    /// Patterns of the arguments that do not count when a fixture matches a call.
    pub ignored_arguments: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum ToolMode {
    Auto,
    Layered,
    Flat,
}

#[derive(Default)]
pub struct Policy {
    /// Some top-level policy was malformed, so no backend tool is reachable.
    pub closed: bool,
    pub hide: Vec<String>,
    pub hide_prompts: Vec<String>,
    pub hide_resources: Vec<String>,
    pub expose: Option<Vec<String>>,
    pub always_visible: Vec<String>,
    /// Patterns of tools that are always listed, and that the call tools refuse.
    pub direct: Vec<String>,
    /// Empty, not `None`, when it was malformed.
    pub expose_core: Option<Vec<String>>,
    pub read_only: bool,
    pub pin_to: Option<PathBuf>,
    /// With `pin_to`, it allows nothing until that folder has been read into it.
    pub pin: Option<Pin>,
    /// In the order written; of two that set one thing, the later wins.
    pub overrides: Vec<ToolOverride>,
    /// Those of the overrides' arguments that are credentials, which a result must not echo.
    pub fixed_credentials: Vec<String>,
}

/// The policy of one server or one organization. Its patterns match bare names.
#[derive(Clone, Default)]
pub struct Scope {
    pub include: Option<Vec<String>>,
    pub exclude: Vec<String>,
    pub read_only: bool,
}

pub struct ToolOverride {
    pub pattern: String,
    pub description: Option<String>,
    pub keywords: Vec<String>,
    pub read_only: Option<bool>,
    /// Names with raw JSON values.
    pub arguments: Vec<(String, String)>,
}

pub struct Server {
    pub name: String,
    pub description: Option<String>,
    pub scope: Scope,
    pub connection: Connection,
}

/// How one backend is reached.
#[derive(Clone, PartialEq)]
pub struct Connection {
    pub endpoint: Endpoint,
    pub list_timeout: Duration,
    pub call_timeout: Duration,
}

#[derive(Clone, PartialEq)]
pub enum Endpoint {
    Process(Process),
    Http(Http),
    Fixture(JsonFile),
    Commands(Vec<LocalCommand>),
    /// The entry is malformed or names a variable that is not set. Holds the cause and the remedy.
    Broken(String),
}

#[derive(Clone, PartialEq)]
pub struct Program {
    pub command: String,
    pub args: Vec<String>,
    /// The whole environment, sorted: the base, what `passEnv` names, `envFile`, then `env`.
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    /// The names of all the bridge's variables, sorted, and shared between programs.
    pub bridge_variables: Arc<[String]>,
}

#[derive(Clone, PartialEq)]
pub struct Process {
    pub program: Program,
    pub eager: bool,
    pub idle_timeout: Option<Duration>,
}

#[derive(Clone, PartialEq)]
pub struct Http {
    pub url: String,
    /// `None` tries Streamable HTTP, then HTTP+SSE.
    pub flavor: Option<HttpFlavor>,
    /// Valid names and values, no name twice, sorted by lower-case name.
    pub headers: Vec<(String, String)>,
    pub headers_command: Option<Program>,
    pub ca_file: Option<PathBuf>,
    /// The certificate and its key.
    pub client_identity: Option<(PathBuf, PathBuf)>,
    pub proxy: ProxyChoice,
    /// `None` where no login applies: it is turned off, or the config gives the `Authorization` header.
    pub oauth: Option<Box<OAuth>>,
}

#[cfg(test)]
impl Http {
    pub fn plain(url: String) -> Http {
        Http {
            url,
            flavor: None,
            headers: Vec::new(),
            headers_command: None,
            ca_file: None,
            client_identity: None,
            proxy: ProxyChoice::Direct,
            oauth: None,
        }
    }
}

/// What the config adds to what a server says about logging in.
#[derive(Clone, PartialEq, Hash, Default)]
pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_metadata_url: Option<String>,
    /// The client logs in as itself, with no person. Then it has an id and a secret.
    pub client_credentials: bool,
    pub scopes: Vec<String>,
    pub redirect_uri: Option<String>,
    pub issuer: Option<String>,
    pub authorization_url: Option<String>,
    pub token_url: Option<String>,
    /// Set where the bridge is to use a stored login.
    pub program: Option<AuthProgram>,
}

/// `mcp-multi-auth`, and what makes it read the bridge's config.
#[derive(Clone, PartialEq, Hash)]
pub struct AuthProgram {
    pub path: PathBuf,
    /// When the bridge started.
    pub was_installed: bool,
    pub config: PathBuf,
    pub has_user_base: bool,
}

#[derive(Clone, Copy, PartialEq, Debug, Hash)]
pub enum HttpFlavor {
    Streamable,
    Sse,
}

#[derive(Clone, PartialEq, Debug, Hash)]
pub enum ProxyChoice {
    FromEnvironment,
    Direct,
    Url(String),
}

/// A fixture or token file.
#[derive(Clone, PartialEq)]
pub enum JsonFile {
    Path(PathBuf),
    /// Part of `--demo`.
    BuiltIn {
        name: &'static str,
        text: &'static str,
    },
}

pub struct Tenancy {
    /// The folder that the login command is told to write to.
    pub home: PathBuf,
    /// The top-level gateway, for display.
    pub gateway: Option<String>,
    /// The routes that `paths` leaves, in the order of their first organizations.
    pub routes: IdVec<RouteId, Route>,
    /// The usable organizations on those routes, in the order written.
    pub orgs: IdVec<OrgId, Org>,
    /// The keys of organizations that are malformed or that `paths` leaves out, each with the reason.
    pub unavailable: Vec<(String, String)>,
    /// Whether `paths` leaves exactly one organization, counting those that are not usable.
    pub sole_org: bool,
    pub has_malformed_org: bool,
    pub token_file: JsonFile,
    pub token_pointer: String,
    pub current_org_pointer: String,
    pub language: Language,
    pub system_name: String,
    pub tenant_label: String,
    pub credential_field: String,
    pub tenant_id_field: String,
    pub hidden_args: Vec<String>,
    pub code_field: String,
    /// As text, so that `401` and `"401"` are one code.
    pub invalid_codes: Vec<String>,
    pub invalid_code_reasons: Vec<(String, String)>,
    pub login_command: String,
}

/// A gateway and a path, or a fixture in their place.
pub struct Route {
    /// The prefix of its tools. Unique among routes and servers.
    pub system: String,
    /// One for each distinct set of headers, in the order of their first organizations.
    pub connections: Vec<Connection>,
    /// Whether the config puts several organizations here, counting those that are not usable.
    pub shared: bool,
}

pub struct Org {
    pub key: String,
    pub name: Option<String>,
    /// Raw JSON: a number with all its digits, or a string.
    pub id: Option<String>,
    pub requires_login: bool,
    pub scope: Scope,
    pub route: RouteId,
    /// A place in that route's `connections`.
    pub connection: usize,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Language {
    Chinese,
    English,
}

#[derive(Clone, PartialEq)]
pub struct LocalCommand {
    pub name: String,
    /// Its `args` still hold their `{param}` placeholders.
    pub program: Program,
    pub description: Option<String>,
    /// Raw JSON, an object.
    pub input_schema: Option<String>,
    pub timeout: Duration,
}
