//! One host as reached in one way, and how a new connection to it is made.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ureq::config::{Config, ConfigBuilder};
use ureq::http::Uri;
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{ConnectionDetails, Connector, NextTimeout, Transport};
use ureq::{Error, Proxy, ProxyProtocol};

use super::tls::{Dialer, Trust};
use super::{errors, pool, proxy};
use crate::config::ProxyChoice;
use crate::threads::lock;
use crate::url::Url;

/// Below the default `listTimeoutMs`, so that the user hears the cause and not just that time ran out.
pub const CONNECT_TIME: Duration = Duration::from_secs(8);

pub struct Origin {
    pub running: pool::Counts,
    /// Host and port, for messages.
    pub address: String,
    pub proxy: Result<Option<Proxy>, String>,
    is_secure: bool,
    trust: Arc<Trust>,
    /// Whether the last attempt to connect worked.
    reached: AtomicBool,
    on_reached: Box<dyn Fn() + Send + Sync>,
    timed_out: Mutex<Option<Instant>>,
}

impl Origin {
    pub fn new(
        url: &Url,
        choice: &ProxyChoice,
        trust: Arc<Trust>,
        on_reached: Box<dyn Fn() + Send + Sync>,
    ) -> Origin {
        Origin {
            running: pool::Counts::default(),
            address: format!("{}:{}", url.host(), url.port()),
            proxy: proxy::choose(url, choice, |name| std::env::var(name).ok()),
            is_secure: url.is_secure(),
            trust,
            reached: AtomicBool::new(false),
            on_reached,
            timed_out: Mutex::default(),
        }
    }

    pub fn is_reached(&self) -> bool {
        self.reached.load(SeqCst)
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
            .max_idle_age(super::wire::MOST_IDLE)
            .max_response_header_size(32 * 1024 - 1)
            .input_buffer_size(32 * 1024)
            .output_buffer_size(16 * 1024)
    }

    pub fn connect(&self, details: &ConnectionDetails) -> Result<Box<dyn Transport>, Error> {
        let needs_tls =
            self.is_secure || self.proxy().is_some_and(|proxy| proxy.protocol() == ProxyProtocol::Https);
        let connection = self.trust.connect(needs_tls, |dialer| self.dial(dialer, details));
        *lock(&self.timed_out) = connection.as_ref().is_err_and(errors::is_timeout).then(Instant::now);
        if !self.reached.swap(connection.is_ok(), SeqCst) && connection.is_ok() {
            (self.on_reached)();
        }
        connection
    }

    fn dial(&self, dialer: &Dialer, details: &ConnectionDetails) -> Result<Box<dyn Transport>, Error> {
        let config = self.config().tls_config(dialer.tls.clone()).build();
        let resolver = NameLookup;
        let addrs = match self.proxy() {
            Some(proxy) if !proxy.resolve_target() => resolver.empty(),
            _ => resolver.resolve(details.uri, &config, details.timeout)?,
        };
        let connector = dialer.connector.clone();
        let connect = move |details: &ConnectionDetails| {
            connector.connect(details, None)?.ok_or(Error::ConnectionFailed)
        };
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

/// The system's resolver, with one error for every way in which it fails.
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
            Error::Io(_) => Error::HostNotFound,
            other => other,
        })
    }
}
