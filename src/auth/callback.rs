//! The browser's way back: a request on loopback, or an address that the person pastes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv6Addr, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use super::{address, say};
use crate::url::Url;
use crate::{percent, threads};

const TIMEOUT: Duration = Duration::from_secs(600);
const READ_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REQUEST_BYTES: u64 = 64 * 1024;

/// A read of stdin cannot be called off, so all logins of a run share one reader.
static PASTED: LazyLock<Mutex<Receiver<String>>> = LazyLock::new(|| {
    let (sender, lines) = mpsc::channel();
    let _ = threads::start("stdin", move || {
        for line in io::stdin().lines().map_while(Result::ok) {
            let _ = sender.send(line);
        }
    });
    Mutex::new(lines)
});

pub struct Callback {
    pub redirect_uri: String,
    listeners: Vec<TcpListener>,
}

impl Callback {
    /// Listens at the config's address, or on any free port.
    pub fn open(written: Option<&str>) -> Result<Callback, String> {
        let (url, _) = Url::parse(written.unwrap_or("http://127.0.0.1:0"))?;
        let Some(host) = address::literal(&url).filter(|host| host.is_loopback() && !url.is_secure()) else {
            return Err("`oauth.redirectUri` must start with http://localhost or http://127.0.0.1".into());
        };
        let listen = |host| {
            let listener = TcpListener::bind((host, url.port()))?;
            listener.set_nonblocking(true)?;
            io::Result::Ok((listener.local_addr()?, listener))
        };
        let (bound, listener) = listen(host).map_err(|error| {
            format!(
                "cannot listen at {} ({error}); free that port, or change `oauth.callbackPort`",
                url.origin()
            )
        })?;
        let mut listeners = vec![listener];
        // A browser may try this one first.
        if url.host().eq_ignore_ascii_case("localhost") {
            listeners.extend(listen(Ipv6Addr::LOCALHOST.into()).map(|(_, listener)| listener));
        }
        let redirect_uri = written.map_or_else(|| format!("http://{bound}/callback"), String::from);
        Ok(Callback { redirect_uri, listeners })
    }

    /// The query of the first redirect that has this `state`. Any page can send others, so they end nothing.
    pub fn wait(self, state: &str) -> Result<String, String> {
        let (sender, queries) = mpsc::channel();
        let start = Instant::now();
        while start.elapsed() < TIMEOUT {
            for (stream, _) in self.listeners.iter().filter_map(|listener| listener.accept().ok()) {
                let (sender, state) = (sender.clone(), state.to_owned());
                // Browsers open connections that they never use, which must not hold up the real one.
                let _ = threads::start("callback", move || {
                    if let Some(query) = answer(&stream, &state) {
                        let _ = sender.send(query);
                    }
                });
            }
            for line in threads::lock(&PASTED).try_iter().filter(|line| !line.trim().is_empty()) {
                match query_with_state(line.trim(), state) {
                    Some(query) => return Ok(query),
                    None => say("That address is not from this login. Paste the whole address."),
                }
            }
            if let Ok(query) = queries.recv_timeout(Duration::from_millis(20)) {
                return Ok(query);
            }
        }
        Err(format!("the browser did not come back in {} minutes; log in again", TIMEOUT.as_secs() / 60))
    }
}

fn answer(mut stream: &TcpStream, state: &str) -> Option<String> {
    stream.set_nonblocking(false).and_then(|()| stream.set_read_timeout(Some(READ_TIMEOUT))).ok()?;
    // The whole head is read, since closing with bytes unread would reset the connection.
    let lines = BufReader::new(stream.take(MAX_REQUEST_BYTES)).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let query = query_with_state(head.first()?.split(' ').nth(1)?, state);
    let (status, page) = match query {
        Some(_) => ("200 OK", "You can close this tab. The terminal says how the login went."),
        None => ("400 Bad Request", "This is not the login that mcp-multi-auth is waiting for."),
    };
    let length = page.len();
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{page}"
    );
    let _ = stream.write_all(response.as_bytes());
    query
}

fn query_with_state(address: &str, state: &str) -> Option<String> {
    let (_, query) = address.split('#').next()?.split_once('?')?;
    (percent::form_value(query, "state")? == state).then(|| query.to_owned())
}
