//! Opens a TCP connection to a host name, racing its addresses as RFC 8305 describes.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::Context;
use itertools::Itertools;
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;
use url::{Host, Url};

use super::connect::RequestError;
use super::tcp;

/// The lead that each address has over the next. RFC 8305 allows 100 ms to 2 s.
const ATTEMPT_DELAY: Duration = Duration::from_millis(200);
/// Spares a look-up for each connection, and is too short to hide a move.
const LOOKUP_LIFETIME: Duration = Duration::from_secs(1);

pub struct Dialer {
    host: String,
    port: u16,
    lookup: Mutex<Option<Lookup>>,
    /// The family of this address goes first, so that a dead family delays only one connection.
    last_winner: Mutex<Option<SocketAddr>>,
}

struct Lookup {
    addresses: Vec<SocketAddr>,
    expires: Instant,
}

impl Dialer {
    fn new(host: String, port: u16) -> Self {
        Self { host, port, lookup: Mutex::default(), last_winner: Mutex::default() }
    }

    pub fn to(url: &Url) -> anyhow::Result<Self> {
        let host = match url.host().context("the URL has no host")? {
            Host::Ipv6(address) => address.to_string(),
            host => host.to_string(),
        };
        Ok(Self::new(host, url.port_or_known_default().context("the URL has no port")?))
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    /// With the port, even the usual one.
    pub fn authority(&self) -> String {
        let Self { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    /// It has no deadline of its own.
    pub async fn connect(&self) -> Result<TcpStream, RequestError> {
        let addresses = self.addresses().await?;
        if let [only] = addresses[..] {
            return tcp::connect(only).await.map_err(|error| failure(only, &error));
        }
        let order = alternate_families(addresses, *self.last_winner.lock());
        let (winner, stream) = race(order).await?;
        *self.last_winner.lock() = Some(winner);
        Ok(stream)
    }

    async fn addresses(&self) -> Result<Vec<SocketAddr>, RequestError> {
        if let Some(lookup) = &*self.lookup.lock()
            && Instant::now() < lookup.expires
        {
            return Ok(lookup.addresses.clone());
        }
        let addresses: Vec<_> = match tokio::net::lookup_host((self.host.as_str(), self.port)).await {
            Ok(found) => found.collect(),
            // A resolver that can open no file or socket says only that it does not know the name.
            Err(error) => {
                return Err(RequestError::during("resolving the host name", &tcp::shortage().unwrap_or(error)));
            }
        };
        *self.lookup.lock() = Some(Lookup { addresses: addresses.clone(), expires: Instant::now() + LOOKUP_LIFETIME });
        Ok(addresses)
    }
}

/// Keeps the resolver's order within each family. It starts with that of `preferred`, or else of the first address.
fn alternate_families(addresses: Vec<SocketAddr>, preferred: Option<SocketAddr>) -> Vec<SocketAddr> {
    let Some(leader) = preferred.or(addresses.first().copied()) else { return addresses };
    let (first, second): (Vec<_>, Vec<_>) =
        addresses.into_iter().partition(|address| address.is_ipv4() == leader.is_ipv4());
    first.into_iter().interleave(second).collect()
}

/// Starts the next attempt whenever one fails or `ATTEMPT_DELAY` passes, and takes the first that connects.
async fn race(addresses: Vec<SocketAddr>) -> Result<(SocketAddr, TcpStream), RequestError> {
    let mut untried = addresses.into_iter();
    let mut attempts = JoinSet::new();
    let mut reported = RequestError::Unreachable("the host name has no address".into());
    let mut is_telling = false;
    loop {
        if let Some(address) = untried.next() {
            attempts.spawn(async move { (address, tcp::connect(address).await) });
        }
        let Ok(finished) = timeout(ATTEMPT_DELAY, attempts.join_next()).await else { continue };
        match finished {
            Some(Ok((address, Ok(stream)))) => return Ok((address, stream)),
            Some(Ok((address, Err(error)))) => {
                let failure = failure(address, &error);
                // An address that we could not try might have worked, and a refusal says more than a missing route.
                let is_ours = matches!(failure, RequestError::Exhausted(_));
                if is_ours || !is_telling {
                    is_telling = is_ours || error.kind() == ErrorKind::ConnectionRefused;
                    reported = failure;
                }
            }
            Some(Err(_)) | None => return Err(reported),
        }
    }
}

fn failure(address: SocketAddr, error: &io::Error) -> RequestError {
    // The same error comes when this machine has no address of that family.
    if error.kind() == ErrorKind::AddrNotAvailable && tcp::has_route_to(address) {
        return RequestError::Exhausted("no local port is free".into());
    }
    RequestError::during("connecting", error)
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use tokio::net::TcpSocket;

    use super::*;

    /// An address that refuses connections for as long as the socket lives.
    fn refusing() -> (TcpSocket, SocketAddr) {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let address = socket.local_addr().unwrap();
        (socket, address)
    }

    #[test]
    fn families_alternate_and_the_last_winners_goes_first() {
        let [a6, b6, c6, a4, b4] =
            ["[::1]:1", "[::1]:2", "[::1]:3", "127.0.0.1:1", "127.0.0.1:2"].map(|text| text.parse().unwrap());
        assert_eq!(alternate_families(vec![a6, b6, c6, a4, b4], None), [a6, a4, b6, b4, c6]);
        assert_eq!(alternate_families(vec![a6, b6, c6, a4, b4], Some(b4)), [a4, a6, b4, b6, c6]);
        assert_eq!(alternate_families(vec![a6, b6], Some(a4)), [a6, b6]);
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn addresses_that_drop_packets_or_refuse_give_way_to_one_that_answers() {
        // Linux drops the SYNs for a listener whose queue is full.
        let (socket, silent) = refusing();
        let _full = (socket.listen(0).unwrap(), TcpStream::connect(silent).await.unwrap());
        let (_socket, closed) = refusing();
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let open = server.local_addr().unwrap();

        // The kernel would keep trying the first for two minutes.
        let outcome = timeout(Duration::from_secs(90), race(vec![silent, closed, silent, open])).await.unwrap();
        assert_eq!(outcome.ok().unwrap().0, open);
    }

    #[tokio::test]
    async fn when_every_address_fails_the_cause_is_given() {
        let (_socket, closed) = refusing();
        let failure = race(vec![closed, closed]).await.err().unwrap();
        assert!(failure.cause().contains("refused"), "{}", failure.cause());
    }
}
