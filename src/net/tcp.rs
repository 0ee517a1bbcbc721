//! Opens TCP sockets, with the options that all of ours share.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};
use std::os::fd::AsFd;
use std::time::Duration;

use socket2::{Domain, SockRef, Socket, TcpKeepalive, Type};
use tokio::net::{TcpSocket, TcpStream};

/// Finds peers that vanished without a word, and keeps NAT entries of silent streams alive.
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(60)).with_interval(Duration::from_secs(15));
/// Left alone, each of a socket's buffers grows to megabytes behind a slow reader, and a container pays for them.
/// Linux allows twice the figure for receiving.
const RECEIVE_BUFFER: usize = 96 << 10;
#[cfg(target_os = "linux")]
const UNSENT_BYTES: u32 = 32 << 10;

/// Listens with `SO_REUSEADDR`, so that a restart need not wait; a port in use still fails.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = open(address)?;
    socket.set_reuse_address(true)?;
    socket.bind(&address.into())?;
    socket.listen(4096)?;
    Ok(socket.into())
}

pub async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    TcpSocket::from_std_stream(open(address)?.into()).connect(address).await
}

/// The peer can then send no more than that in a round trip. A listener passes it on to its connections.
pub fn limit_receiving(socket: &impl AsFd) -> io::Result<()> {
    SockRef::from(socket).set_recv_buffer_size(RECEIVE_BUFFER)
}

/// Accepted connections inherit these options.
fn open(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    socket.set_tcp_nodelay(true)?;
    socket.set_tcp_keepalive(&KEEPALIVE)?;
    // Bytes in flight do not count, so it costs no speed. A sandbox's kernel may lack the option.
    #[cfg(target_os = "linux")]
    let _ = socket.set_tcp_notsent_lowat(UNSENT_BYTES);
    Ok(socket)
}

/// The failure is this machine's, not the peer's.
pub fn is_out_of_resources(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOBUFS | libc::ENOMEM))
}

/// The error, if this machine can open no more sockets at present.
pub fn shortage() -> Option<io::Error> {
    Socket::new(Domain::IPV4, Type::STREAM, None).err().filter(is_out_of_resources)
}

/// Connecting a UDP socket only chooses a route and a source address; it sends nothing.
pub fn has_route_to(address: SocketAddr) -> bool {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None);
    socket.and_then(|socket| UdpSocket::from(socket).connect(address)).is_ok()
}

/// A listener on every address is reached on loopback.
pub fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}
