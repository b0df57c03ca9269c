//! One connection, leased to one request at a time, and what is known about the bytes on it.
//!
//! Each has a ureq agent of its own, because an agent can be shut down only as a whole.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fmt, io, mem};

use ureq::config::Config;
use ureq::http::{Request, Response, Uri};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};
use ureq::{Agent, Body, Error, Timeout};

use super::origin::{MAX_IDLE, Origin};
use crate::threads::lock;

const MAX_HELD_BYTES: usize = 8 * 1024;

#[derive(Clone)]
pub struct Lease {
    agent: Agent,
    wire: Arc<Wire>,
}

struct Wire {
    origin: Arc<Origin>,
    /// This request has asked for a new connection.
    dialed: AtomicBool,
    /// The whole of this request has left.
    sent: AtomicBool,
    cut: AtomicBool,
    deadline: Mutex<Option<Instant>>,
}

impl Lease {
    pub fn new(origin: &Arc<Origin>) -> Lease {
        let [dialed, sent, cut] = [false; 3].map(AtomicBool::new);
        let wire = Arc::new(Wire { origin: origin.clone(), dialed, sent, cut, deadline: Mutex::default() });
        Lease { agent: Agent::with_parts(origin.config().build(), Socket(wire.clone()), LookUpLater), wire }
    }

    pub fn leads_to(&self, origin: &Arc<Origin>) -> bool {
        Arc::ptr_eq(&self.wire.origin, origin)
    }

    /// Bounds all reading and writing from now on, or lifts the bound.
    pub fn allow(&self, time: Option<Duration>) {
        *lock(&self.wire.deadline) = time.map(|time| Instant::now() + time);
    }

    pub fn run(&self, request: Request<()>, body: Option<&str>) -> Result<Response<Body>, Error> {
        self.wire.dialed.store(false, SeqCst);
        self.wire.sent.store(false, SeqCst);
        match body {
            Some(body) => self.agent.run(request.map(|()| body)),
            None => self.agent.run(request),
        }
    }

    /// Whether the last request may have arrived whole.
    pub fn was_sent(&self) -> bool {
        self.wire.sent.load(SeqCst)
    }

    pub fn was_reused(&self) -> bool {
        !self.wire.dialed.load(SeqCst)
    }

    /// Closes the connection under whoever is using it.
    pub fn cut(self) {
        self.wire.cut.store(true, SeqCst);
        self.agent.shutdown();
    }
}

/// ureq would look the name up for every request. `Origin` does so when it has to connect.
#[derive(Debug)]
struct LookUpLater;

impl Resolver for LookUpLater {
    fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        Ok(self.empty())
    }
}

#[derive(Debug)]
struct Socket(Arc<Wire>);

impl Connector for Socket {
    type Out = Watched;

    fn connect(&self, details: &ConnectionDetails, _: Option<()>) -> Result<Option<Watched>, Error> {
        self.0.dialed.store(true, SeqCst);
        let inner = self.0.origin.connect(details)?;
        Ok(Some(Watched { inner, wire: self.0.clone(), held: Vec::new(), just_read: false, hung_up: false }))
    }
}

#[derive(Debug)]
struct Watched {
    inner: Box<dyn Transport>,
    wire: Arc<Wire>,
    /// ureq writes the head and the body apart. Held and sent as one, they wake the server once.
    held: Vec<u8>,
    just_read: bool,
    /// The server stopped reading. It may have said why, such as 413, so writing on only pretends to work.
    hung_up: bool,
}

impl Watched {
    fn time_left(&self) -> Result<NextTimeout, Error> {
        if self.wire.cut.load(SeqCst) {
            return Err(io::Error::from(io::ErrorKind::NotConnected).into());
        }
        // On Windows a shutdown does not wake a blocked read, so the read has to look for itself.
        let mut timeout =
            NextTimeout { per_read: cfg!(windows).then_some(MAX_IDLE.into()), ..Default::default() };
        if let Some(deadline) = *lock(&self.wire.deadline) {
            let left =
                deadline.checked_duration_since(Instant::now()).ok_or(Error::Timeout(Timeout::Global))?;
            timeout.after = left.into();
        }
        Ok(timeout)
    }

    fn flush(&mut self) -> Result<(), Error> {
        for piece in self.held.chunks(self.inner.buffers().output().len()) {
            if self.hung_up {
                break;
            }
            self.inner.buffers().output()[..piece.len()].copy_from_slice(piece);
            match self.inner.transmit_output(piece.len(), self.time_left()?) {
                Err(Error::Io(_)) => self.hung_up = true,
                result => result?,
            }
        }
        self.held.clear();
        Ok(())
    }
}

impl Transport for Watched {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), Error> {
        self.held.extend(&self.inner.buffers().output()[..amount]);
        if self.held.len() > MAX_HELD_BYTES { self.flush() } else { Ok(()) }
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, Error> {
        self.flush()?;
        self.wire.sent.store(!self.hung_up, SeqCst);
        self.just_read = true;
        loop {
            match self.inner.await_input(self.time_left()?) {
                Err(Error::Timeout(Timeout::PerRead)) => {}
                Err(Error::Io(error)) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }

    /// ureq probes a connection both after and before each use. Only the second tells anything.
    fn is_open(&mut self) -> bool {
        !self.hung_up && (mem::take(&mut self.just_read) || self.inner.is_open())
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}

impl fmt::Debug for Wire {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.origin.address)
    }
}
