//! The user's headers for one backend: those written down, and those that `headersCommand` prints.
//!
//! A stored login stands in for that command where the config gives none.

use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use ureq::http::{HeaderMap, HeaderName, HeaderValue, header};

use super::login::{self, Login};
use super::mail::{Mail, Post, RunRequest};
use crate::config::{Http, Program};
use crate::link::{Failure, Headers, Reach, Report};
use crate::login::command::PROGRAM;
use crate::login::store::Tokens;
use crate::protocol::json::{self, Object};
use crate::runtime::child::Output;
use crate::runtime::incoming;
use crate::threads::lock;
use crate::{secrets, text};

const COMMAND_TIME: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: usize = 1024 * 1024;
/// How long a login that did not help is left alone, unless the stored one changes.
const LOGIN_BACKOFF: Duration = Duration::from_secs(60);

pub struct UserHeaders {
    written: Headers,
    post: Post,
    printer: Option<Printer>,
    /// Held while the command runs, so that all who need it share one run.
    last_run: Mutex<Option<LastRun>>,
    no_renewal_until: Mutex<Option<Instant>>,
}

enum Printer {
    Command(Program),
    Login(Login),
}

struct LastRun {
    output: Result<Arc<Headers>, Failure>,
    /// A failure is also the answer to all who asked before this.
    fails_until: Instant,
    /// The stored login's header when the run began.
    stored: Option<String>,
}

impl UserHeaders {
    pub fn new(name: &str, config: &Http, basic: Option<String>, post: Post) -> UserHeaders {
        if let Some(value) = &basic {
            secrets::register(value);
        }
        let basic = basic.map(|value| ("Authorization".into(), value));
        let command = config.headers_command.clone().map(Printer::Command);
        UserHeaders {
            post,
            written: basic.into_iter().chain(config.headers.iter().cloned()).collect(),
            printer: command.or_else(|| Login::of(name, config).map(Printer::Login)),
            last_run: Mutex::default(),
            no_renewal_until: Mutex::default(),
        }
    }

    /// What the command prints, if there is one. It is run anew if its last output is the `refused` one, or
    /// is not the token that is stored.
    pub fn printed(&self, refused: Option<&Arc<Headers>>) -> Result<Option<Arc<Headers>>, Failure> {
        let Some(printer) = &self.printer else { return Ok(None) };
        let asked = Instant::now();
        let mut last_run = lock(&self.last_run);
        let refused = refused.filter(|_| lock(&self.no_renewal_until).is_none_or(|until| until <= asked));
        let tokens = self.login().map(Login::stored).transpose()?.flatten();
        let stored = tokens.as_ref().map(Tokens::authorization);
        let is_current = |pairs: &Headers| {
            self.login().is_none()
                || authorization(pairs) == stored.as_deref()
                    && !tokens.as_ref().is_some_and(Tokens::is_expired)
        };
        let still_holds = |run: &&LastRun| match &run.output {
            Ok(pairs) => is_current(pairs) && !refused.is_some_and(|refused| Arc::ptr_eq(refused, pairs)),
            Err(_) => run.fails_until > asked && run.stored == stored,
        };
        if let Some(run) = last_run.as_ref().filter(still_holds) {
            return run.output.clone().map(Some);
        }
        if stored.is_none() && self.login().is_some_and(|login| login.needs_person) {
            return Ok(None);
        }
        let output = self.run(printer, refused.and_then(|pairs| authorization(pairs))).map(Arc::new);
        let mut fails_until = Instant::now();
        match &output {
            Ok(pairs) => self.announce(pairs),
            Err(failure) if failure.reach != Reach::LoginNeeded => {}
            // A token that cannot be renewed may still be good for other requests.
            Err(_) if refused.is_some() => self.pause_renewals(),
            Err(_) => fails_until += LOGIN_BACKOFF,
        }
        last_run.insert(LastRun { output, fails_until, stored }).output.clone().map(Some)
    }

    /// Keeps a server that refuses every token from costing a refresh for each request.
    pub fn pause_renewals(&self) {
        if self.login().is_some() {
            *lock(&self.no_renewal_until) = Some(Instant::now() + LOGIN_BACKOFF);
        }
    }

    /// For a server that lets nobody in without a login. Until there is one, no request waits to hear that.
    pub fn await_login(&self, text: &str) {
        if self.login().is_some() {
            let output = Err(Failure::new(Reach::LoginNeeded, text));
            *lock(&self.last_run) =
                Some(LastRun { output, fails_until: Instant::now() + LOGIN_BACKOFF, stored: None });
        }
    }

    fn login(&self) -> Option<&Login> {
        if let Some(Printer::Login(login)) = &self.printer { Some(login) } else { None }
    }

    fn run(&self, printer: &Printer, refused: Option<&str>) -> Result<Headers, Failure> {
        let (what, command) = match printer {
            Printer::Command(command) => ("`headersCommand`", Ok(command.clone())),
            Printer::Login(login) => (PROGRAM, login.command(refused)),
        };
        let failed = |cause: String| Failure::new(Reach::NotSent, &format!("{what} failed: {cause}"));
        match command.and_then(|command| run(command, &self.post)).map_err(failed)? {
            output if !output.success && self.login().is_some() => Err(login::failure(&output)),
            output => parse(&output).map_err(failed),
        }
    }

    fn announce(&self, pairs: &Headers) {
        let mut suspects = secrets::Secrets::default();
        for (name, value) in pairs {
            match secrets::is_secret(name, value) {
                true => secrets::register(value),
                false => suspects.note_named(name, value),
            }
        }
        secrets::register_config(suspects);
        (self.post)(Mail::Report(Report::Printed(pairs.clone())));
    }

    /// The headers of one request. Later ones win, so the protocol's own come last.
    pub fn map(&self, printed: Option<&Headers>, protocol: &[(String, String)]) -> Result<HeaderMap, String> {
        let mut map = HeaderMap::with_capacity(self.written.len() + protocol.len() + 6);
        for (name, value) in self.written.iter().chain(printed.into_iter().flatten()).chain(protocol) {
            let pair = HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
            let (name, value) = pair.ok_or_else(|| {
                format!(
                    "the header `{}` has a character that HTTP does not allow; remove it",
                    text::shorten(name, 40)
                )
            })?;
            // The length of a body is not the user's to state.
            if name != header::CONTENT_LENGTH && name != header::TRANSFER_ENCODING {
                map.try_insert(name, value).map_err(|_| "there are too many headers; send fewer")?;
            }
        }
        Ok(map)
    }
}

fn authorization(pairs: &Headers) -> Option<&str> {
    pairs.iter().find(|(name, _)| name == "Authorization").map(|(_, value)| value.as_str())
}

fn run(program: Program, post: &Post) -> Result<Output, String> {
    let (done, finished) = mpsc::channel();
    let deadline = Instant::now() + COMMAND_TIME;
    post(Mail::Run(RunRequest { program, limit: MAX_OUTPUT_BYTES, deadline, done }));
    finished.recv().map_err(|_| "the bridge is ending")?
}

fn parse(output: &Output) -> Result<Headers, String> {
    if !output.success {
        let stderr = incoming::whole(output.stderr.trim_ascii());
        return Err(format!("it ended with {}; its stderr: {}", output.status, text::shorten(&stderr, 500)));
    }
    // The output is never shown, since it is meant to hold a secret.
    let stdout = String::from_utf8_lossy(&output.stdout);
    let pairs = Object::parse(stdout.trim_start_matches('\u{feff}')).and_then(|object| {
        object.iter().map(|(name, value)| Some((name.into(), json::string(value)?.trim().into()))).collect()
    });
    pairs.ok_or_else(|| {
        r#"it must print one JSON object of strings, such as {"Authorization":"Bearer …"}"#.into()
    })
}
