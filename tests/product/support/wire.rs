//! Raw TCP on either side of the proxy, for what no HTTP library would send.

use std::net::SocketAddr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::{client::tcp, within};

pub struct Wire(pub TcpStream);

impl Wire {
    pub async fn connect(address: SocketAddr) -> Self {
        Self(tcp(address).await)
    }

    pub async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        within("a write", self.0.write_all(bytes.as_ref())).await.unwrap();
    }

    /// Reads up to and including `end`, and no further.
    pub async fn read_through(&mut self, end: &str) -> String {
        let mut bytes = Vec::new();
        while !bytes.ends_with(end.as_bytes()) {
            let byte = within(end, self.0.read_u8()).await;
            bytes.push(byte.unwrap_or_else(|error| panic!("{error} after {:?}", String::from_utf8_lossy(&bytes))));
        }
        String::from_utf8_lossy(&bytes).into()
    }

    /// Writes until the peer takes no more, and returns how many bytes that took.
    pub async fn fill(&mut self) -> usize {
        let (filling, patience, mut total) = ([b'x'; 16 << 10], std::time::Duration::from_millis(200), 0);
        while let Ok(Ok(count)) = tokio::time::timeout(patience, self.0.write(&filling)).await {
            total += count;
        }
        total
    }

    pub async fn skip(&mut self, bytes: usize) {
        within("more bytes", self.0.read_exact(&mut vec![0; bytes])).await.unwrap();
    }

    pub async fn read_head(&mut self) -> String {
        self.read_through("\r\n\r\n").await
    }

    /// Everything until the peer closes or resets the connection.
    pub async fn read_to_close(&mut self) -> String {
        let mut bytes = Vec::new();
        let _ = within("the connection to close", self.0.read_to_end(&mut bytes)).await;
        String::from_utf8_lossy(&bytes).into()
    }

    pub fn reset(self) {
        socket2::SockRef::from(&self.0).set_linger(Some(std::time::Duration::ZERO)).unwrap();
    }
}

/// A port that refuses connections, and its MCP endpoint. It is bound, so no other test can take it.
pub fn closed_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/mcp", socket.local_addr().unwrap());
    (socket, url)
}

pub struct RawUpstream {
    pub listener: TcpListener,
    /// Its MCP endpoint.
    pub url: String,
}

impl RawUpstream {
    pub async fn start() -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").await.unwrap())
    }

    pub fn on(listener: TcpListener) -> Self {
        Self { url: format!("http://{}/mcp", listener.local_addr().unwrap()), listener }
    }

    pub async fn accept(&self) -> Wire {
        Wire(within("a connection at the upstream", self.listener.accept()).await.unwrap().0)
    }
}
