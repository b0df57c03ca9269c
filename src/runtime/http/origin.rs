//! One host as reached in one way, and how a new connection to it is made.

use std::io::ErrorKind;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ureq::config::{Config, ConfigBuilder};
use ureq::http::Uri;
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{ConnectionDetails, NextTimeout, Transport};
use ureq::{Error, Proxy, ProxyProtocol};

use super::addresses::Addresses;
use super::queue::Load;
use super::tls::{Dialer, Trust};
use super::{errors, proxy};
use crate::config::ProxyChoice;
use crate::threads::lock;
use crate::url::Url;

/// Below the default `listTimeoutMs`, so that the user hears the cause and not just that time ran out.
pub const CONNECT_TIME: Duration = Duration::from_secs(8);
/// Node, uvicorn and Apache close an idle connection after 5 s. A request that crosses the close may or may
/// not have run, so a connection is given up before that.
pub const MAX_IDLE: Duration = Duration::from_secs(4);

pub struct Origin {
    pub load: Arc<Load>,
    /// Host and port, for messages.
    pub address: String,
    pub proxy: Result<Option<Proxy>, String>,
    is_secure: bool,
    trust: Arc<Trust>,
    addresses: Arc<Addresses>,
    timed_out: Mutex<Option<Instant>>,
}

impl Origin {
    pub fn new(url: &Url, choice: &ProxyChoice, trust: Arc<Trust>) -> Origin {
        Origin {
            load: Arc::default(),
            address: format!("{}:{}", url.host(), url.port()),
            proxy: proxy::choose(url, choice, |name| std::env::var(name).ok()),
            is_secure: url.is_secure(),
            trust,
            addresses: Arc::default(),
            timed_out: Mutex::default(),
        }
    }

    /// Whether connecting has timed out since then, and not worked after that.
    pub fn timed_out_since(&self, moment: Instant) -> bool {
        lock(&self.timed_out).is_some_and(|when| when > moment)
    }

    pub fn proxy(&self) -> Option<&Proxy> {
        self.proxy.as_ref().ok()?.as_ref()
    }

    /// The loop keeps the deadlines of requests, so only connecting has one here.
    pub fn config(&self) -> ConfigBuilder<AgentScope> {
        Config::builder()
            .proxy(self.proxy().cloned())
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(CONNECT_TIME))
            .max_idle_age(MAX_IDLE)
            .max_response_header_size(32 * 1024 - 1)
            .input_buffer_size(32 * 1024)
            .output_buffer_size(16 * 1024)
    }

    pub fn connect(&self, details: &ConnectionDetails) -> Result<Box<dyn Transport>, Error> {
        let needs_tls =
            self.is_secure || self.proxy().is_some_and(|proxy| proxy.protocol() == ProxyProtocol::Https);
        let connection = self.trust.connect(needs_tls, |dialer| self.dial(dialer, details));
        *lock(&self.timed_out) = connection.as_ref().is_err_and(errors::is_timeout).then(Instant::now);
        connection
    }

    fn dial(&self, dialer: &Dialer, details: &ConnectionDetails) -> Result<Box<dyn Transport>, Error> {
        let config = self.config().tls_config(dialer.tls.clone()).build();
        let resolver = NameLookup;
        let addrs = match self.proxy() {
            Some(proxy) if !proxy.resolve_target() => resolver.empty(),
            _ => resolver.resolve(details.uri, &config, details.timeout)?,
        };
        let (connector, addresses) = (dialer.connector.clone(), self.addresses.clone());
        let connect = move |details: &ConnectionDetails| addresses.connect(&connector, details);
        connect(&ConnectionDetails {
            addrs,
            config: &config,
            resolver: &resolver,
            run_connector: Arc::new(connect.clone()),
            current_time: details.current_time.clone(),
            register_shutdown: details.register_shutdown.clone(),
            ..*details
        })
    }
}

/// The system's resolver, with one error for every way in which a name is not found.
#[derive(Debug)]
struct NameLookup;

impl Resolver for NameLookup {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        // A timeout costs a thread, which an address in digits does not need.
        let is_address = uri.host().is_some_and(|host| proxy::address(host).is_some());
        let timeout = if is_address { NextTimeout::default() } else { timeout };
        DefaultResolver::default().resolve(uri, config, timeout).map_err(|error| match error {
            Error::Io(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::OutOfMemory) => {
                let remedy = "raise the limit on processes or memory";
                Error::Other(format!("cannot start a thread to look up a name ({error}); {remedy}").into())
            }
            Error::Io(_) => errors::check_descriptors().err().unwrap_or(Error::HostNotFound),
            other => other,
        })
    }
}
