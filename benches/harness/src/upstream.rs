//! A server that answers with canned bytes. A request names its reply in a header.

use std::{
    io,
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Arc, RwLock, mpsc},
    time::Duration,
};

use anyhow::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::client::{number_after, split_head};

pub const REPLY_HEADER: &str = "x-reply: ";

#[derive(Default)]
pub struct Reply {
    /// Each goes out in a write of its own.
    pub pieces: Vec<Vec<u8>>,
    pub pause: Duration,
    /// Afterwards the connection is given to the measurement, which writes the rest.
    pub stays_open: bool,
}

type Replies = Arc<RwLock<Vec<Arc<Reply>>>>;

pub struct Upstream {
    pub address: SocketAddr,
    replies: Replies,
    left_open: mpsc::Receiver<TcpStream>,
}

impl Upstream {
    pub fn start() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        listener.set_nonblocking(true)?;
        let (hand_over, left_open) = mpsc::channel();
        let upstream = Self { address: listener.local_addr()?, replies: Replies::default(), left_open };
        let (runtime, replies) =
            (tokio::runtime::Builder::new_current_thread().enable_all().build()?, upstream.replies.clone());
        std::thread::spawn(move || runtime.block_on(accept(listener, replies, hand_over)).expect("the upstream runs"));
        Ok(upstream)
    }

    /// The number by which requests ask for this reply.
    pub fn learn(&self, reply: Reply) -> usize {
        let mut replies = self.replies.write().expect("no writer panics");
        replies.push(reply.into());
        replies.len() - 1
    }

    /// The server's end of the oldest reply that stays open.
    pub fn open_stream(&self) -> Result<TcpStream> {
        let stream = self.left_open.recv_timeout(Duration::from_secs(30))?;
        stream.set_nonblocking(false)?;
        Ok(stream)
    }
}

async fn accept(listener: TcpListener, replies: Replies, hand_over: mpsc::Sender<TcpStream>) -> io::Result<()> {
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        tokio::spawn(serve(listener.accept().await?.0, replies.clone(), hand_over.clone()));
    }
}

async fn serve(mut stream: tokio::net::TcpStream, replies: Replies, hand_over: mpsc::Sender<TcpStream>) -> Result<()> {
    stream.set_nodelay(true)?;
    let mut request = Vec::with_capacity(4096);
    while stream.read_buf(&mut request).await? > 0 {
        let Some(number) = wanted_reply(&request) else { continue };
        request.clear();
        let reply = replies.read().expect("no writer panics")[number].clone();
        for piece in &reply.pieces {
            stream.write_all(piece).await?;
            if !reply.pause.is_zero() {
                tokio::time::sleep(reply.pause).await;
            }
        }
        if reply.stays_open {
            return Ok(hand_over.send(stream.into_std()?)?);
        }
    }
    Ok(())
}

/// `None` until the request is whole.
fn wanted_reply(request: &[u8]) -> Option<usize> {
    let (head, body) = split_head(request)?;
    (body.len() >= number_after(&head, "content-length: ").unwrap_or(0)).then(|| number_after(&head, REPLY_HEADER))?
}
