//! The user's headers for one backend: those written down, and those that `headersCommand` prints.

use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use ureq::http::{HeaderMap, HeaderName, HeaderValue, header};

use super::mail::{Mail, Post, RunRequest};
use crate::config::{Http, Program};
use crate::link::Report;
use crate::protocol::json::{self, Object};
use crate::runtime::incoming;
use crate::threads::lock;
use crate::{secrets, text};

const COMMAND_TIME: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: usize = 1024 * 1024;

pub type Pairs = Vec<(String, String)>;

pub struct Headers {
    written: Pairs,
    post: Post,
    command: Option<Program>,
    /// Held while the command runs, so that all who need it share one run.
    last_run: Mutex<Option<LastRun>>,
}

struct LastRun {
    ended: Instant,
    output: Result<Arc<Pairs>, String>,
}

impl Headers {
    pub fn new(config: &Http, basic: Option<String>, post: Post) -> Headers {
        if let Some(value) = &basic {
            secrets::register(value);
        }
        let basic = basic.map(|value| ("Authorization".into(), value));
        let written = basic.into_iter().chain(config.headers.iter().cloned()).collect();
        Headers { post, written, command: config.headers_command.clone(), last_run: Mutex::default() }
    }

    /// What the command prints, if there is one. It is run anew if its last output is the `refused` one.
    pub fn printed(&self, refused: Option<&Arc<Pairs>>) -> Result<Option<Arc<Pairs>>, String> {
        let Some(command) = &self.command else { return Ok(None) };
        let asked = Instant::now();
        let mut last_run = lock(&self.last_run);
        let still_holds = |run: &&LastRun| match &run.output {
            Ok(pairs) => !refused.is_some_and(|refused| Arc::ptr_eq(refused, pairs)),
            Err(_) => run.ended > asked,
        };
        if let Some(run) = last_run.as_ref().filter(still_holds) {
            return run.output.clone().map(Some);
        }
        let output = run(command, &self.post)
            .map(Arc::new)
            .map_err(|cause| format!("`headersCommand` failed: {cause}"));
        if let Ok(pairs) = &output {
            for (name, value) in pairs.iter() {
                if secrets::is_secret(name, value) {
                    secrets::register(value);
                }
            }
            (self.post)(Mail::Report(Report::Printed(pairs.to_vec())));
        }
        last_run.insert(LastRun { ended: Instant::now(), output }).output.clone().map(Some)
    }

    /// The headers of one request. Later ones win, so the protocol's own come last.
    pub fn map(&self, printed: Option<&Pairs>, protocol: &[(String, String)]) -> Result<HeaderMap, String> {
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

fn run(command: &Program, post: &Post) -> Result<Pairs, String> {
    let (done, finished) = mpsc::channel();
    let deadline = Instant::now() + COMMAND_TIME;
    post(Mail::Run(RunRequest { program: command.clone(), limit: MAX_OUTPUT_BYTES, deadline, done }));
    let output = finished.recv().map_err(|_| "the bridge is ending")??;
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
