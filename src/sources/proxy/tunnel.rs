//! After a 101, bytes pass both ways unaudited.

use bytes::Bytes;
use tokio::io::{self, AsyncReadExt};

use crate::net::socket::Socket;

pub struct TunnelEnd {
    pub socket: Socket,
    /// Read from the socket together with the HTTP head.
    pub unread: Bytes,
}

pub async fn join(client: TunnelEnd, upstream: TunnelEnd) -> io::Result<()> {
    let [mut client, mut upstream] = [client, upstream].map(|end| {
        let (reader, writer) = io::split(end.socket);
        io::join(std::io::Cursor::new(end.unread).chain(reader), writer)
    });
    io::copy_bidirectional(&mut client, &mut upstream).await.map(drop)
}
