//! Which of a host's addresses to connect to. ureq waits seconds for a dead one, and remembers nothing.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ureq::Error;
use ureq::unversioned::transport::{ConnectionDetails, Connector, DefaultConnector, NextTimeout, Transport};

use crate::threads::lock;

/// How long an address gets to accept a connection before the next is tried.
const ATTEMPT_TIME: Duration = Duration::from_millis(750);
/// After so many short attempts, all addresses share the time that is left.
const MAX_ATTEMPTS: usize = 4;

#[derive(Default)]
pub struct Addresses {
    last_good: Mutex<Option<SocketAddr>>,
}

impl Addresses {
    pub fn connect(
        &self,
        connector: &DefaultConnector,
        details: &ConnectionDetails,
    ) -> Result<Box<dyn Transport>, Error> {
        // With a proxy, the connector comes back here for the proxy's own addresses.
        if details.addrs.len() < 2 || details.config.proxy().is_some() {
            return connector.connect(details, None)?.ok_or(Error::ConnectionFailed);
        }
        let deadline = Instant::now() + *details.timeout.after;
        let has_accepted = Arc::new(AtomicBool::new(false));
        let attempt = |addresses: &[SocketAddr], time: Duration| {
            let mut addrs = details.resolver.empty();
            for &address in addresses {
                addrs.push(address);
            }
            let time = time.min(deadline.saturating_duration_since(Instant::now()));
            let (register, has_accepted) = (details.register_shutdown.clone(), has_accepted.clone());
            let narrowed = ConnectionDetails {
                addrs,
                now: (details.current_time)(),
                timeout: NextTimeout { after: time.into(), ..details.timeout },
                // ureq calls this between TCP and TLS.
                register_shutdown: Arc::new(move |socket| {
                    has_accepted.store(true, SeqCst);
                    register(socket)
                }),
                run_connector: details.run_connector.clone(),
                current_time: details.current_time.clone(),
                ..*details
            };
            connector.connect(&narrowed, None)?.ok_or(Error::ConnectionFailed)
        };
        let ordered = order(&details.addrs, *lock(&self.last_good));
        for &address in ordered.iter().take(MAX_ATTEMPTS) {
            let outcome = attempt(&[address], ATTEMPT_TIME);
            if outcome.is_ok() || has_accepted.load(SeqCst) {
                *lock(&self.last_good) = Some(address);
                return match outcome {
                    // The address is alive, and only TLS needs longer.
                    Err(Error::Timeout(_)) => attempt(&[address], Duration::MAX),
                    outcome => outcome,
                };
            }
        }
        attempt(&ordered, Duration::MAX)
    }
}

/// The one that last worked, then IPv6 and IPv4 in turn, since a whole family tends to be dead.
fn order(addresses: &[SocketAddr], last_good: Option<SocketAddr>) -> Vec<SocketAddr> {
    let mut ordered = addresses.to_vec();
    ordered.sort_by_key(|address| {
        let mut family = addresses.iter().filter(|other| other.is_ipv4() == address.is_ipv4());
        (Some(*address) != last_good, family.position(|other| other == address))
    });
    ordered
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_good_address_comes_first_and_families_take_turns() {
        let all @ [a, b, c, d] =
            ["[::1]:1", "[::1]:2", "127.0.0.1:1", "127.0.0.1:2"].map(|text| text.parse().unwrap());
        assert_eq!(super::order(&all, None), [a, c, b, d]);
        assert_eq!(super::order(&all, Some(d)), [d, a, c, b]);
    }
}
