//! The top-level settings that backends inherit.

use std::path::PathBuf;
use std::time::Duration;

use super::section::Section;
use super::value::Value;
use super::{Connection, Endpoint, ProxyChoice, Scope, Server, http};

pub struct Defaults {
    /// A wrong one fails only the backends that would use it.
    pub ca_file: Result<Option<PathBuf>, String>,
    pub proxy: Result<ProxyChoice, String>,
    pub pass_env: Vec<String>,
    pub call_timeout: Duration,
    list_timeout: Option<Duration>,
}

impl Defaults {
    pub fn of(top: &Section) -> Self {
        let pass_env = ["passEnv", "defaultPassthroughEnv"].map(|key| top.tolerant(key, Value::texts));
        Defaults {
            ca_file: top.strict("caFile", Value::path),
            proxy: top
                .strict("proxy", http::proxy)
                .map(|proxy| proxy.unwrap_or(ProxyChoice::FromEnvironment)),
            pass_env: pass_env.into_iter().flatten().flatten().collect(),
            call_timeout: top.tolerant("callTimeoutMs", Value::timeout).unwrap_or(Duration::from_secs(300)),
            list_timeout: top.tolerant("listTimeoutMs", Value::timeout),
        }
    }

    pub fn server(&self, name: String, endpoint: Endpoint) -> Server {
        Server { name, description: None, scope: Scope::default(), connection: self.connection(endpoint) }
    }

    pub fn connection(&self, endpoint: Endpoint) -> Connection {
        // A child may be downloading itself.
        let usual = Duration::from_secs(if matches!(endpoint, Endpoint::Process(_)) { 120 } else { 10 });
        Connection {
            endpoint,
            list_timeout: self.list_timeout.unwrap_or(usual),
            call_timeout: self.call_timeout,
        }
    }
}
