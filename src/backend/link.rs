//! One live connection, over whichever transport.

use std::time::Duration;

use super::local::{Commands, Fixture};
use super::transport::{Failure, HttpLink, Outgoing, Pool, Post, ProcessLink, Reach, Report};
use crate::config::{Endpoint, HttpFlavor};

pub enum Link {
    Process(ProcessLink),
    Http(HttpLink),
    Fixture(Fixture),
    Commands(Commands),
}

impl Link {
    pub fn open(
        name: &str,
        endpoint: &Endpoint,
        sse: bool,
        pool: &Pool,
        limit: usize,
        post: Post,
    ) -> Result<Link, Failure> {
        Ok(match endpoint {
            Endpoint::Process(process) => {
                Link::Process(ProcessLink::spawn(name, &process.program, limit, post))
            }
            Endpoint::Http(http) => {
                let flavor = if sse { HttpFlavor::Sse } else { HttpFlavor::Streamable };
                Link::Http(HttpLink::open(name, http, flavor, pool, post))
            }
            Endpoint::Fixture(file) => Link::Fixture(Fixture::new(file.clone())),
            Endpoint::Commands(commands) => Link::Commands(Commands::new(commands.clone(), limit, post)),
            Endpoint::Broken(reason) => return Err(Failure { reach: Reach::NotSent, text: reason.clone() }),
        })
    }

    /// A backend in this process returns its report, with the time to hold it back.
    pub fn send(&mut self, outgoing: Outgoing, org: Option<&str>) -> Option<(Report, Duration)> {
        match self {
            Link::Process(process) => process.send(outgoing),
            Link::Http(http) => http.send(outgoing),
            Link::Fixture(fixture) => return fixture.answer(outgoing, org),
            Link::Commands(commands) => return commands.answer(outgoing),
        }
        None
    }

    /// Returns true if the request was never sent.
    pub fn cancel(&mut self, ticket: u64) -> bool {
        match self {
            Link::Process(process) => process.cancel(ticket),
            Link::Http(http) => http.cancel(ticket),
            Link::Fixture(_) => false,
            Link::Commands(commands) => {
                commands.stop(ticket);
                false
            }
        }
    }
}
